import pytest

from knowledge.sources import KnowledgeSource, Passage
from routing.interpretation.excerpts import build_excerpt

SECTIONS = [("Intro", "aaaa"), ("On", "on-1"), ("On", "on-2"), ("On", "on-3"), ("Off", "of-1"), ("Off", "of-2")]
DOCUMENT = KnowledgeSource(
    "alerts.md", "Alerts", tuple(Passage(("Alerts", heading), text) for heading, text in SECTIONS)
)


@pytest.mark.parametrize(
    ("passage_indexes", "max_characters", "expected_blocks"),
    [
        ([4], 24, ["## Intro", "aaaa", "## On", "on-1", "on-2", "on-3", "## Off", "of-1", "of-2"]),
        ([2], 20, ["[…]", "## On", "on-1", "on-2", "on-3", "[…]"]),
        ([5, 2], 20, ["[…]", "## On", "on-1", "on-2", "on-3", "## Off", "of-1", "of-2"]),
        ([2, 5], 8, ["[…]", "## On", "on-2", "on-3", "[…]"]),
        ([0, 5], 12, ["## Intro", "aaaa", "[…]", "## Off", "of-1", "of-2"]),
        ([5], 1, ["[…]", "## Off", "of-2"]),
    ],
)
def test_excerpt_contains_complete_sections_in_document_order(passage_indexes, max_characters, expected_blocks):
    assert build_excerpt(DOCUMENT, passage_indexes, max_characters).split("\n\n") == expected_blocks
