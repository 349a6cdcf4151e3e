"""Classifies a conversation with the hand-off classification rules, so that triage and hand-offs agree."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.config.desk import DEFAULT_CATEGORY, DeskConfig
from bot.db.models.triage import ModelClassification
from bot.handoffs import classification
from bot.handoffs.view import TranscriptLine, summarise_conversation
from bot.triage.loader import TriageInput
from routing.decision import Priority, RoutingOutcome
from routing.masking import mask_secrets
from routing.memory.text import truncate_text

MAX_SUMMARY_CHARACTERS = 600
_MAX_QUOTE_CHARACTERS = 1000


@dataclass(frozen=True, slots=True)
class TriageResult:
    category: str
    priority: Priority
    summary: str
    reason: str
    review_reasons: tuple[str, ...]


def classify_conversation(
    config: DeskConfig,
    triage_input: TriageInput,
    model_classification: ModelClassification | None = None,
    model_error: str = "",
) -> TriageResult:
    text, handoff = triage_input.text, triage_input.active_handoff
    category, reason = classification.select_category(config, triage_input.source_category, text)
    if handoff and handoff.category not in (category, DEFAULT_CATEGORY, ""):
        category, reason = handoff.category, ""
    elif model_classification and (not handoff or handoff.category in (DEFAULT_CATEGORY, "")):
        category, reason = model_classification.category, f"The model says: {model_classification.reason}"
    # The model can raise the configured priority but not lower it.
    outcome = RoutingOutcome(
        "handoff", "", priority=min(model_classification.priority, "P2") if model_classification else "P2"
    )
    priority = handoff.priority if handoff else classification.determine_priority(config, outcome, category, text)
    if handoff:
        reason = f"{reason} Handed off: {handoff.reason}".strip()
    summary = truncate_text(
        " ".join((model_classification.summary if model_classification else _build_summary(triage_input)).split()),
        MAX_SUMMARY_CHARACTERS,
    )
    review_reasons = (
        *_iter_review_reasons(config, triage_input, category),
        *filter(None, [model_error]),
        *triage_input.extraction_errors,
    )
    return TriageResult(category, priority, summary, reason, review_reasons)


def _iter_review_reasons(config: DeskConfig, triage_input: TriageInput, category: str) -> Iterator[str]:
    """Yield the reasons to review. The texts are stored and compared, so changing one flags conversations again."""
    if triage_input.active_handoff and triage_input.active_handoff.is_urgent:
        yield "It is an urgent matter."
    if any(run.feedback == "not_helpful" for run in triage_input.runs):
        yield "The requester said that an answer did not help."
    has_bot_reply = any(run.action != "handoff" for run in triage_input.runs)
    if (
        category == DEFAULT_CATEGORY
        and config.categories.keys() - {DEFAULT_CATEGORY}
        and triage_input.requester_messages
        and not has_bot_reply
    ):
        yield "No category fits it, and the bot had no answer."


def _build_summary(triage_input: TriageInput) -> str:
    lines = [
        TranscriptLine(
            message.speaker,
            "",
            message.created_at,
            mask_secrets(message.text[:_MAX_QUOTE_CHARACTERS]) if message.speaker == "asker" else "",
            "",
            "" if message.is_delivered else "not sent",
            (),
        )
        for message in triage_input.messages
    ]
    return summarise_conversation(triage_input.conversation, lines)
