"""JSON and YAML parsing with a nesting limit. The interpreter's own limit varies with its version and stack size."""

import json
import re
from itertools import accumulate
from typing import Any

import yaml

MAX_NESTING_LEVELS = 100

# The closing quote is optional, so that an unterminated string is scanned once.
_JSON_NON_BRACKET_PATTERN = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++)++', re.DOTALL)


class NestingError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it is nested too deeply (the limit is {MAX_NESTING_LEVELS} levels)")


def load_json(text: str, **options: Any) -> Any:
    """Parse `text` with `json.loads(**options)`. Raises NestingError, before parsing, above MAX_NESTING_LEVELS."""
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in _JSON_NON_BRACKET_PATTERN.sub("", text))
    if any(depth > MAX_NESTING_LEVELS for depth in depths):
        raise NestingError
    return json.loads(text, **options)


class DepthLimitedLoader(yaml.BaseLoader):
    """Loads every scalar as a string. Raises NestingError above MAX_NESTING_LEVELS; aliases are not expanded."""

    _depth = 0

    def get_event(self) -> Any:
        event = super().get_event()  # type: ignore[no-untyped-call]
        self._depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if self._depth > MAX_NESTING_LEVELS:
            raise NestingError
        return event
