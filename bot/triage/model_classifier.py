"""Classifies a conversation with the cheap model and validates the response against the config."""

from importlib.resources import files
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from bot.config.desk import DEFAULT_CATEGORY, CategoryName, DeskConfig
from bot.db.models.triage import ModelClassification
from bot.records.drafts import to_single_line
from bot.triage.loader import TriageInput
from routing.decision import Priority
from routing.errors import ModelError, ModelResponseError
from routing.execution_log import ExecutionLog
from routing.masking import mask_secrets
from routing.memory.text import truncate_text
from routing.models.chat import ChatMessage
from routing.models.gateway import ModelGateway
from routing.tools.parameters import to_canonical_json

_PROMPT = files("bot.triage").joinpath("triage.md").read_text(encoding="utf-8")
_MAX_INPUT_CHARACTERS = 4000
_MAX_FIELD_CHARACTERS = 240

NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Classification(BaseModel):
    category: CategoryName
    priority: Priority
    summary: NonEmptyText
    reason: NonEmptyText


async def classify_with_model(
    gateway: ModelGateway, config: DeskConfig, triage_input: TriageInput
) -> tuple[ModelClassification | None, str]:
    """Return (classification, "") on success, or (None, error message) on failure."""
    team_categories = (category for team in config.teams.values() for category in team.categories)
    categories = dict.fromkeys(
        filter(None, [*config.categories, *team_categories, triage_input.source_category.strip().lower()])
    )
    categories[DEFAULT_CATEGORY] = None
    priorities = "\n".join(f"  - {name}: {level.means}" for name, level in config.priorities.items())
    messages = [
        ChatMessage("system", _PROMPT.format(categories=", ".join(categories), priorities=priorities)),
        ChatMessage("user", to_canonical_json(mask_secrets(triage_input.text[:_MAX_INPUT_CHARACTERS]))),
    ]
    try:
        response = await gateway.complete_structured("cheap", messages, Classification, ExecutionLog())
    except ModelResponseError:
        return None, "The model's triage did not match the required schema."
    except ModelError as error:
        return None, f"The model could not triage it. {mask_secrets(str(error))}"
    if response.category not in categories:
        return None, "The model chose a category that is not in the config."
    summary, reason = (
        truncate_text(mask_secrets(to_single_line(text)), _MAX_FIELD_CHARACTERS)
        for text in (response.summary, response.reason)
    )
    return ModelClassification(response.category, response.priority, summary, reason), ""
