"""Formats a write's plan, evidence and result for the approver and the requester. Only `reason` is model prose."""

import re
import uuid
from collections.abc import Sequence

from pydantic import JsonValue

from routing.decision import WriteCall
from routing.masking import mask_secrets
from routing.memory.text import truncate_text
from routing.phrases import PhraseRenderer
from routing.tasks.state import TaskState, ToolCallEntry
from routing.tools.executor import ValidatedCall
from routing.tools.parameters import PLACEHOLDER_PATTERN, JsonObject, to_canonical_json
from routing.tools.results import format_json_value
from routing.tools.tool import Tool

_MAX_VALUE_CHARACTERS = 200
_MAX_EVIDENCE_CHARACTERS = 700
_MAX_EVIDENCE_ENTRIES = 3
_MARKUP_PATTERN = re.compile(r"[\\`*\[\]<>~&]|(?<![^\W_])_|_(?![^\W_])")


def build_task_write(tool: Tool, validated_call: ValidatedCall, reason: str, state: TaskState) -> WriteCall:
    return build_write(
        tool, validated_call, _collect_evidence(validated_call.arguments, state), reason or "The model gave no reason."
    )


def build_write(tool: Tool, validated_call: ValidatedCall, evidence: str, reason: str) -> WriteCall:
    heading = format_label(tool, validated_call.arguments) if tool.traits.label else _format_title(tool)
    # List every argument in full: a label may omit some, and the approval covers all of them.
    details = (f"{name}: {to_canonical_json(value)}" for name, value in validated_call.arguments.items())
    return WriteCall(
        call_id=uuid.uuid4().hex,
        tool=tool.name,
        arguments=to_canonical_json(validated_call.arguments),
        needs_approval=validated_call.needs_approval,
        is_idempotent=tool.is_idempotent or not tool.traits.has_side_effects,
        plan=mask_secrets("\n".join(tool.describe_call(validated_call.arguments) or [heading, *details])),
        evidence=evidence,
        reason=reason,
    )


def format_label(tool: Tool, arguments: JsonObject) -> str:
    if lines := tool.describe_call(arguments):
        return mask_secrets(lines[0])
    if tool.traits.label:
        return PLACEHOLDER_PATTERN.sub(lambda match: _format_value(arguments.get(match[1])), tool.traits.label)
    details = "; ".join(
        f"{name.replace('_', ' ')}: {text}" for name, value in arguments.items() if (text := _format_value(value))
    )
    return f"{_format_title(tool)} ({details})" if details else _format_title(tool)


def format_pending_notice(entries: Sequence[ToolCallEntry], phrasebook: PhraseRenderer, language: str) -> str:
    bullet_list = "\n".join(f"- {_escape_markup(entry.label)}" for entry in entries)
    return bullet_list and f"{phrasebook.render_phrase('awaiting_approval', language)}\n\n{bullet_list}"


def consume_unreported_results(state: TaskState, phrasebook: PhraseRenderer, language: str) -> str:
    """Return the requester-facing text for the unreported write results, and mark them as reported."""
    lines = []
    for entry in state.iter_entries():
        if entry.write_id and entry.status != "pending" and not entry.is_reported:
            entry.is_reported = True
            status_text = phrasebook.render_phrase(f"write_{entry.status}", language, what=_escape_markup(entry.label))
            lines.append(f"{status_text} {_escape_markup(entry.refusal)}".strip())
    return "\n\n".join(lines)


def _format_title(tool: Tool) -> str:
    return re.sub(r"[_-]+", " ", tool.name).capitalize()


def _format_value(value: JsonValue) -> str:
    if value is None:
        return ""
    text = ", ".join(map(format_json_value, value)) if isinstance(value, list) else format_json_value(value)
    return truncate_text(" ".join(mask_secrets(text).split()), _MAX_VALUE_CHARACTERS)


def _escape_markup(text: str) -> str:
    return _MARKUP_PATTERN.sub(r"\\\g<0>", " ".join(text.split()))


def _collect_evidence(arguments: JsonObject, state: TaskState) -> str:
    """Return the request and the reads most relevant to `arguments`. A match in a read's arguments counts double."""
    values = [value for value in _list_leaf_values(arguments) if len(value) > 2]
    reads = {(entry.tool, entry.arguments): entry for entry in state.iter_entries() if entry.status == "success"}

    def score_relevance(entry: ToolCallEntry) -> int:
        return sum(2 * (value in entry.arguments) + (value in entry.content) for value in values)

    ranked_entries = sorted(filter(score_relevance, reads.values()), key=score_relevance, reverse=True)
    lines = [
        f"{entry.tool} {entry.arguments}: {_truncate_middle(entry.content)}"
        for entry in ranked_entries[:_MAX_EVIDENCE_ENTRIES]
    ]
    request_line = f"The requester wrote: {truncate_text(state.turns[-1].request_text, _MAX_EVIDENCE_CHARACTERS)}"
    return mask_secrets("\n".join([request_line, *(lines or ["No read result mentions these arguments."])]))


def _list_leaf_values(value: JsonValue) -> list[str]:
    if isinstance(value, dict | list):
        return [
            leaf
            for child in (value.values() if isinstance(value, dict) else value)
            for leaf in _list_leaf_values(child)
        ]
    return [format_json_value(value)]


def _truncate_middle(text: str) -> str:
    half_length = _MAX_EVIDENCE_CHARACTERS // 2
    return text if len(text) <= _MAX_EVIDENCE_CHARACTERS else f"{text[:half_length]} … {text[-half_length:]}"
