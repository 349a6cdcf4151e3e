"""Finds a model's quote in its source, and restores the context that the quote omits."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import regex
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_Span = tuple[int, int]

_MARKDOWN = MarkdownIt("commonmark").enable("table").disable(["inline", "lheading"])
_ELLIPSIS_PATTERN = re.compile(r"\.{3,}|…")
_LINK_TARGET_PATTERN = re.compile(r"(?<=\])\([^\s()]*\)")
_LIST_NUMBER_PATTERN = re.compile(r"^[ \t>]*\d{1,3}[.)](?=\s)", re.MULTILINE)
_SIGNIFICANT_PATTERN = regex.compile(r"[\p{L}\p{N}]\p{M}*|(?<=\d)[.,](?=\d)")
# Arabic is omitted because it attaches conjunctions and prepositions to the next word.
_INSIDE_WORD_PATTERN = regex.compile(r"(?<=\d)\d|(?<=[\p{Latin}\p{Cyrillic}\p{Greek}])[\p{Latin}\p{Cyrillic}\p{Greek}]")
# A period before a lowercase letter or a digit, or after a short capitalized word, may end an abbreviation.
_SENTENCE_END_PATTERN = regex.compile(
    r"(?:(?<!\b\p{Lu}\p{Ll}{0,2}|\.\p{L}|\b\d{1,2})\.|(?!\.)\p{Sentence_Terminal})[\"'”’»)*_]*\s+(?![\p{Ll}\d\s])"
    r"|[。！？][”’」）]*"
)


def locate_quote(quote: str, source_text: str) -> str | None:
    """Return `quote` as `source_text` has it, or None if it is absent.

    Matching ignores case, spacing, punctuation and Markdown, and an ellipsis stands for a gap. The result consists of
    whole sentences, list items or table rows, gaps included, below their headings, list lead-in or table header.
    """
    source_text = re.sub(r"\r\n?", "\n", source_text)
    for ignored_patterns in ((), (_LINK_TARGET_PATTERN,), (_LINK_TARGET_PATTERN, _LIST_NUMBER_PATTERN)):
        if span := _find_span(_blank_matches(quote, ignored_patterns), _blank_matches(source_text, ignored_patterns)):
            return _expand_span(span, source_text)
    return None


def split_sentences(text: str) -> list[str]:
    """Split `text` at sentence ends and line breaks, but not at an ambiguous period, as in an abbreviation."""
    lines = filter(str.strip, text.splitlines())
    return [line[start:end].strip() for line in lines for start, end in _find_sentence_spans((0, len(line)), line)]


def _blank_matches(text: str, patterns: Sequence[re.Pattern[str]]) -> str:
    for pattern in patterns:
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    return text


def _normalize_text(text: str) -> tuple[str, list[_Span]]:
    """Return the significant characters of `text`, and the span that each came from."""
    characters: list[str] = []
    spans: list[_Span] = []
    for match in _SIGNIFICANT_PATTERN.finditer(text):
        # Turkish dotted and dotless I do not round-trip through casefold.
        folded_text = unicodedata.normalize("NFKD", match[0]).casefold().replace("ı", "i").replace("i\u0307", "i")
        characters += folded_text
        spans += [match.span()] * len(folded_text)
    return "".join(characters), spans


def _find_span(quote: str, source_text: str) -> _Span | None:
    normalized_text, spans = _normalize_text(source_text)
    matched_spans: list[_Span] = []
    offset = 0
    for piece in filter(None, (_normalize_text(part)[0] for part in _ELLIPSIS_PATTERN.split(quote))):
        while (index := normalized_text.find(piece, offset)) >= 0:
            span = spans[index][0], spans[index + len(piece) - 1][1]
            if not any(_INSIDE_WORD_PATTERN.match(source_text, edge) for edge in span):
                break
            offset = index + 1
        else:
            return None
        matched_spans.append(span)
        offset = index + len(piece)
    return (matched_spans[0][0], matched_spans[-1][1]) if matched_spans else None


def _expand_span(span: _Span, text: str) -> str:
    line_offsets = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]

    def get_span(node: SyntaxTreeNode) -> _Span:
        first_line, end_line = node.map or (0, 0)
        return line_offsets[first_line], line_offsets[end_line]

    def is_quoted(candidate: _Span) -> bool:
        return candidate[0] < span[1] and span[0] < candidate[1]

    def select_spans(blocks: Sequence[SyntaxTreeNode]) -> Iterator[_Span]:
        headings: dict[str, _Span] = {}
        introduction_spans: list[_Span] = []
        for block in blocks:
            if block.type == "heading":
                headings = {tag: context_span for tag, context_span in headings.items() if tag < block.tag}
                headings[block.tag] = get_span(block)
            if is_quoted(get_span(block)):
                yield from headings.values()
                if block.type != "paragraph" or any(
                    text[slice(*context_span)].rstrip("*_ \n")[-1:] in ":：" for context_span in introduction_spans
                ):
                    yield from introduction_spans
                yield from select_block_spans(block)
            if block.type in ("paragraph", "heading"):
                introduction_spans = (
                    _find_sentence_spans(get_span(block), text)[-1:] if block.type == "paragraph" else []
                )

    def select_block_spans(block: SyntaxTreeNode) -> Iterator[_Span]:
        if block.type == "paragraph":
            yield from filter(is_quoted, _find_sentence_spans(get_span(block), text))
        elif block.type == "table":
            header, *rows = (get_span(node) for node in block.walk() if node.type == "tr")
            yield header
            yield from filter(is_quoted, rows)
        elif block.type in ("bullet_list", "ordered_list"):
            for item in (child_node for child_node in block.children if is_quoted(get_span(child_node))):
                for child in item.children:
                    yield from select_block_spans(child) if child.type.endswith("_list") else [get_span(child)]
        else:
            yield get_span(block)

    merged_spans: list[_Span] = []
    for start, end in sorted([span, *select_spans(SyntaxTreeNode(_MARKDOWN.parse(text)).children)]):
        if merged_spans and start <= merged_spans[-1][1]:
            start, end = merged_spans[-1][0], max(merged_spans.pop()[1], end)
        merged_spans.append((start, end))
    return "\n".join(text[start:end].strip() for start, end in merged_spans)


def _find_sentence_spans(paragraph: _Span, text: str) -> list[_Span]:
    start, end = paragraph
    ends = [
        match.end() for match in _SENTENCE_END_PATTERN.finditer(text, start, end) if text[match.end() : end].strip()
    ]
    return list(zip([start, *ends], [*ends, end], strict=True))
