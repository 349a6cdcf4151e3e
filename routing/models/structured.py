"""Structured output: a strict JSON Schema for the request, and lenient parsing of the completion."""

import json
import re
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ValidationError

_OBJECT_START_PATTERN = re.compile(r'(?P<nested>(?:":|\[|\}\s*,)\s*)?\{')
_DROPPED_KEYWORDS = frozenset({"$defs", "default", "discriminator", "title"})


@lru_cache(maxsize=128)
def get_json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    """Return the schema in the subset that strict mode accepts. `schema` must not be recursive or have dict fields."""
    root = schema.model_json_schema()
    return _make_strict(root, root.get("$defs", {}))


def _make_strict(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in node:  # inlined, because strict mode rejects a reference that has a description
        node = definitions[node["$ref"].rpartition("/")[2]] | node
        del node["$ref"]
    strict_schema = {keyword: value for keyword, value in node.items() if keyword not in _DROPPED_KEYWORDS}
    if variants := strict_schema.pop("oneOf", None) or strict_schema.get("anyOf"):
        strict_schema["anyOf"] = [_make_strict(variant, definitions) for variant in variants]
    if "items" in strict_schema:
        strict_schema["items"] = _make_strict(strict_schema["items"], definitions)
    if "properties" in strict_schema:
        properties = {name: _make_strict(value, definitions) for name, value in strict_schema["properties"].items()}
        strict_schema |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict_schema


def parse_structured[T: BaseModel](text: str, schema: type[T]) -> T:
    """Parse the last top-level JSON object in `text`. Raises ValueError, whose message quotes none of `text`."""
    text = text[: text.rfind("}") + 1]
    for match in _OBJECT_START_PATTERN.finditer(text):
        if match["nested"]:
            continue
        try:
            value = json.loads(text[match.start() :], strict=False)  # small models leave newlines unescaped
        except ValueError, RecursionError:
            continue
        try:
            return schema.model_validate_json(json.dumps(value))
        except ValidationError as error:
            first_error = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first_error['loc'])) or 'root'}: {first_error['type']}") from None
    raise ValueError("no JSON object")
