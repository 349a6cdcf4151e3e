"""Classifies tool results as success, empty or error, and filters and truncates them for the model."""

import json
import re
from collections.abc import Collection

from pydantic import JsonValue

from routing.tools.errors import InvalidToolCallError
from routing.tools.parameters import parse_json

MAX_RESPONSE_BYTES = 2_000_000

_CHANGE_COUNT_PATTERN = re.compile(
    r"(?:rows?|records?|n|num)?_?(?:changed|updated|modified|deleted|created|inserted|affected|changes)"
    r"_?(?:rows|records|count)?|rowcount",
    re.IGNORECASE,
)
_UNCHANGED_PATTERN = re.compile(
    r"\W*(?:nothing (?:to|was|has|changed)|no[ _-]?(?:changes?|op)\b"
    r"|(?:no|0) (?:matching )?(?:row|record|item|order)s?\b"
    r"|unchanged|not[ _](?:modified|found)|(?:updated|changed|deleted|modified) 0\b)",
    re.IGNORECASE,
)
_FAILURE_PATTERN = re.compile(r"\W*(?:error|failed|failure)\b", re.IGNORECASE)
_WRAPPER_KEYS = frozenset({"data", "result", "results", "items", "records", "rows", "count", "total"})


def parse_remote_result(body: str, is_write: bool) -> JsonValue:
    """Parse `body` as JSON or text. An empty response to a write means success, unlike a function's empty result."""
    try:
        value = parse_json(body)
    except ValueError:
        value = body.strip()
    return "Accepted." if is_write and value in ("", {}) else value


def raise_for_failure(value: JsonValue, is_write: bool) -> None:
    """Raise InvalidToolCallError if `value` reports a failure, as many services do in a successful response."""
    if not isinstance(value, dict):
        has_failed = is_write and isinstance(value, str) and bool(_FAILURE_PATTERN.match(value))
    else:
        # In a read, "status" and "error" may be fields of the record, such as a failed payment.
        reports_error = value.get("error") or value.get("errors") or _FAILURE_PATTERN.match(str(value.get("status")))
        has_failed = value.get("ok") is False or value.get("success") is False or bool(is_write and reports_error)
    if has_failed:
        raise InvalidToolCallError(format_json_value(value))


def is_empty_result(value: JsonValue, is_write: bool) -> bool:
    if isinstance(value, dict):
        if value.keys() <= _WRAPPER_KEYS and value.keys() - {"count", "total"}:
            return all(item == 0 or is_empty_result(item, is_write) for item in value.values())
        counts = [item for name, item in value.items() if _CHANGE_COUNT_PATTERN.fullmatch(name) and item is not None]
        status_values = (value.get(name) for name in ("status", "result", "message"))
        is_unchanged = not any(counts) if counts else any(_UNCHANGED_PATTERN.match(str(item)) for item in status_values)
        return not value or (is_write and is_unchanged)
    if is_write:
        return not value or (isinstance(value, str) and bool(_UNCHANGED_PATTERN.match(value)))
    return value in (None, "", [])


def remove_fields(value: JsonValue, field_names: Collection[str]) -> JsonValue:
    if isinstance(value, dict):
        return {name: remove_fields(item, field_names) for name, item in value.items() if name not in field_names}
    return [remove_fields(item, field_names) for item in value] if isinstance(value, list) else value


def format_json_value(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def truncate_result(text: str, max_length: int) -> str:
    if len(text) <= max_length:
        return text
    return f"{text[:max_length]}\n[Cut: {len(text) - max_length:,} more characters. Ask for less to see the rest.]"
