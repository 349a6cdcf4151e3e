from typing import Literal

import pytest
from pydantic import BaseModel, Field

from routing.models.structured import get_json_schema, parse_structured
from tests.routing.models.gateways import SampleVerdict


def test_schema_is_closed_inlined_and_requires_every_property():
    class Inner(BaseModel):
        default: Literal["a", "b"] = "a"

    class Outer(BaseModel):
        title: Inner = Field(description="A nested model.")
        others: list[Inner] | None = None

    inner = {
        "type": "object",
        "properties": {"default": {"enum": ["a", "b"], "type": "string"}},
        "required": ["default"],
        "additionalProperties": False,
    }
    assert get_json_schema(Outer) == {
        "type": "object",
        "properties": {
            "title": inner | {"description": "A nested model."},
            "others": {"anyOf": [{"type": "array", "items": inner}, {"type": "null"}]},
        },
        "required": ["title", "others"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    "text",
    [
        '{"support": "full"}',
        '```json\n{"support": "full"}\n```',
        'The format is {support}. Not {"support": "none"}. Answer: {"support": "full"} Done.',
        'Here it is,\n{"support": "full"}',
        '{"support": "full", "note": "two\nlines with a } brace"}',
    ],
)
def test_last_top_level_object_is_parsed(text):
    assert parse_structured(text, SampleVerdict) == SampleVerdict(support="full")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "full",
        '{"support": "maybe"}',
        '{"support": "none", "nested": {"support": "full"}',
        '{"support": "none", "nested": [{"support": "none"}, {"support": "full"}',
    ],
)
def test_invalid_or_incomplete_object_is_rejected(text):
    with pytest.raises(ValueError, match=r"no JSON object|support: literal_error"):
        parse_structured(text, SampleVerdict)
