"""Translates the fixed phrases with the cheap model, and verifies the result."""

import json
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, create_model

from routing.errors import ModelResponseError
from routing.execution_log import ExecutionLog, ExecutionStep
from routing.models.chat import ChatMessage
from routing.models.gateway import ModelGateway
from routing.phrases.catalog import find_placeholders, load_source_templates
from routing.phrases.config import find_template_error
from routing.verification.drafts import AnswerDraft, verify_drafts

TRANSLATION_PROMPT = files("routing.phrases").joinpath("translation.md").read_text(encoding="utf-8")


async def translate_phrases(
    language: str, language_name: str, gateway: ModelGateway, execution_log: ExecutionLog
) -> dict[str, str]:
    """Return the templates that pass every check, by name. Raise ModelError if there are none."""
    sources = load_source_templates()
    data = json.dumps({"language": f"{language_name} ({language})", "phrases": sources}, ensure_ascii=False)
    messages = [ChatMessage("system", TRANSLATION_PROMPT), ChatMessage("user", data)]
    response = await gateway.complete_structured(
        "cheap", messages, _build_schema(), execution_log, requires_qualified=True, cached=True
    )
    candidates = {
        name: template
        for name, source in sources.items()
        if (template := getattr(response, name).strip())
        and not find_template_error(name, template)
        and find_placeholders(template) == find_placeholders(source)
    }
    templates = await _select_verified_templates(candidates, gateway, execution_log)
    if not templates:
        raise ModelResponseError("No translated phrase passed verification.")
    rejected_names = ", ".join(name for name in sources if name not in templates)
    summary = f"Translated {len(templates)} of {len(sources)} fixed phrases into {language_name}."
    execution_log.add_step(
        ExecutionStep("check", summary, output=rejected_names and f"Left in English: {rejected_names}")
    )
    return templates


@cache
def _build_schema() -> type[BaseModel]:
    """Build a model with one field per phrase, because strict structured output does not allow arbitrary keys."""
    fields: dict[str, Any] = dict.fromkeys(load_source_templates(), str)
    return create_model("PhraseTranslations", **fields)


async def _select_verified_templates(
    candidates: dict[str, str], gateway: ModelGateway, execution_log: ExecutionLog
) -> dict[str, str]:
    drafts = [AnswerDraft(template, (load_source_templates()[name],)) for name, template in candidates.items()]
    verification_log = ExecutionLog()  # Keeps the check step of each phrase out of the message's execution log.
    try:
        errors = await verify_drafts(replace(gateway, caches_all=True), drafts, verification_log)
    finally:
        for step in verification_log.steps:
            if step.kind != "check":
                execution_log.add_step(step)
    return {name: candidates[name] for name, draft_errors in zip(candidates, errors, strict=True) if not draft_errors}
