"""Builds document excerpts from complete sections, so that steps and tables are not truncated."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from knowledge.sources import KnowledgeSource

GAP_MARKER = "[…]"


def build_excerpt(source: KnowledgeSource, passage_indexes: Sequence[int], max_characters: int) -> str:
    """Return all of `source` if it fits `max_characters`, else the sections of `passage_indexes`, best first."""
    lengths = [len(passage.text) for passage in source.passages]
    if sum(lengths) <= max_characters:
        return _render_passages(source, range(len(lengths)))
    sections = [
        list(group)
        for _, group in groupby(range(len(lengths)), lambda passage_index: source.passages[passage_index].headings)
    ]
    selected_indexes: set[int] = set()
    remaining_characters = max_characters
    for best_index in passage_indexes:
        section = next(section_indexes for section_indexes in sections if best_index in section_indexes)
        # Select passages by distance from the match, the later one first, in case the section does not fit.
        for index in sorted(section, key=lambda passage_index: (abs(passage_index - best_index), -passage_index)):
            if index in selected_indexes:
                continue
            if selected_indexes and lengths[index] > remaining_characters:
                break
            selected_indexes.add(index)
            remaining_characters -= lengths[index]
    return _render_passages(source, sorted(selected_indexes))


def _render_passages(source: KnowledgeSource, indexes: Sequence[int]) -> str:
    def generate_blocks() -> Iterator[str]:
        previous_index = -1
        previous_headings: tuple[str, ...] = ()
        for index in indexes:
            passage = source.passages[index]
            if index > previous_index + 1:
                yield GAP_MARKER
            headings = tuple(heading for heading in passage.headings if heading != source.title)
            if headings and headings != previous_headings:
                yield f"## {' > '.join(headings)}"
            yield passage.text
            previous_index, previous_headings = index, headings
        if previous_index < len(source.passages) - 1:
            yield GAP_MARKER

    return "\n\n".join(generate_blocks())
