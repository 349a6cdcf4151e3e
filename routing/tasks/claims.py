"""Checks each claim that the verifier extracted from a reply against the tool call that it cites."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, JsonValue

from routing.tasks.state import TaskState, ToolCallEntry
from routing.tools.parameters import JsonObject, parse_json
from routing.tools.registry import REMEMBER_TOOL_NAME
from routing.tools.results import format_json_value

# A state is a short value. Longer text is a free-text note, which is untrusted.
MAX_STATE_WORDS = 7
MAX_STATE_CHARACTERS = 60
MAX_UNSPACED_STATE_CHARACTERS = 16
MAX_QUOTED_CHARACTERS = 120


class ReplyClaim(BaseModel):
    text: str
    kind: Literal["action", "recorded"]
    """An action was or will be done in this conversation. A recorded state exists independently of it."""
    call: int | None = None
    """The 1-based index of the supporting call in `TaskState.iter_entries()`."""
    ids: list[str] = []
    value: str | None = None
    """The part of the call's result that shows a recorded state."""


def find_claim_error(claim: ReplyClaim, reply: str, state: TaskState) -> str | None:
    entries = list(state.iter_entries())
    quoted_claim = f"“{claim.text[:MAX_QUOTED_CHARACTERS]}”"
    unsupported_error = f"No successful tool result supports {quoted_claim}"
    if claim.call is None or not 1 <= claim.call <= len(entries):
        return unsupported_error
    entry = entries[claim.call - 1]
    # The verifier may copy an id from the call, which the requester would not see.
    ids = [item for item in claim.ids if _contains_id(reply, item)]
    is_current_turn = any(entry is item for item in state.turns[-1].entries)
    if entry.status == "success" and (entry.is_write or entry.tool == REMEMBER_TOOL_NAME):
        is_supported = all(_contains_id(f"{entry.arguments} {entry.content}", item) for item in ids)
        # A previous turn's write must not be mistaken for the result of this turn's request.
        is_ambiguous = not is_current_turn and not ids
    elif claim.kind == "recorded" and (_is_record(entry) or (entry.refusal and is_current_turn)):
        subjects = [_describe_record(entry, item) for item in ids] or [_describe_result(entry)]
        is_supported = all(_shows_value(text, claim.value) for text in subjects)
        is_ambiguous = not ids and not all(_shows_value(text, claim.value) for text in _describe_peers(entry, entries))
    else:
        return unsupported_error
    if not is_supported:
        return unsupported_error
    return f"The reply must name the record that it means in {quoted_claim}" if is_ambiguous else None


def _is_record(entry: ToolCallEntry) -> bool:
    return entry.is_record and entry.status == "success"


def _contains_id(text: str, record_id: str) -> bool:
    bare_id = record_id.strip("# ")
    return bool(bare_id and re.search(rf"(?<!\d){re.escape(bare_id)}(?!\d)", text, re.IGNORECASE))


def _shows_value(description: str, value: str | None) -> bool:
    words = re.findall(r"\w+", (value or "").casefold())
    return bool(words) and all(word in description.casefold() for word in words)


def _describe_result(entry: ToolCallEntry) -> str:
    """Return the result's text. A refusal is trusted tool output, so it is returned in full."""
    return entry.refusal or _flatten_value(_parse_content(entry.content))


def _describe_record(entry: ToolCallEntry, record_id: str) -> str:
    """Return what the result says about one record, without the other records of a list."""
    if _contains_id(f"{entry.arguments} {entry.refusal}", record_id):
        return _describe_result(entry)
    content = _parse_content(entry.content)
    parts: list[JsonValue] = []
    if isinstance(content, list):
        parts += [line for line in content if isinstance(line, str) and _contains_id(line, record_id)]
    for record in _walk_objects(content):
        parts += [value for key, value in record.items() if _contains_id(key, record_id)]
        scalars = (value for value in record.values() if not isinstance(value, dict | list))
        if any(_contains_id(_flatten_value(value), record_id) for value in scalars):
            parts.append(record)
    return _flatten_value(parts)


def _describe_peers(entry: ToolCallEntry, entries: Sequence[ToolCallEntry]) -> Iterator[str]:
    """Describe every record that a claim with no id could mean: all that the same tool returned."""
    latest_entries = {item.arguments: item for item in entries if item.tool == entry.tool and _is_record(item)}
    for peer in latest_entries.values():
        content = _parse_content(peer.content)
        records = [item for item in content if isinstance(item, dict)] if isinstance(content, list) else []
        yield from map(_flatten_value, records) if records else [_flatten_value(content)]


def _parse_content(content: str) -> JsonValue:
    try:
        return parse_json(content)
    except ValueError:  # plain text, or truncated JSON
        return list(re.split(r'\n|,\s*(?="\w+":)', content))


def _walk_objects(value: JsonValue) -> Iterator[JsonObject]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _walk_objects(child)


def _flatten_value(value: JsonValue) -> str:
    """Join the short values, and the names of the fields that are set, such as `refunded_at`."""
    if isinstance(value, dict):
        return " ".join(f"{name} {_flatten_value(child)}" for name, child in value.items() if child)
    if isinstance(value, list):
        return " ".join(map(_flatten_value, value))
    text = format_json_value(value)
    max_characters = MAX_STATE_CHARACTERS if " " in text or text.isascii() else MAX_UNSPACED_STATE_CHARACTERS
    return text if len(text.split()) <= MAX_STATE_WORDS and len(text) <= max_characters else ""
