"""Joins spans into lines of Markdown. A wide gap ends a line, so that no line crosses a column boundary."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

from knowledge.readers.pdf.geometry import Box, enclose_boxes
from knowledge.readers.pdf.spans import SOFT_HYPHEN, TextSpan
from knowledge.readers.superscripts import format_subscript, format_superscript

BULLETS = "•◦▪●○■\uf0b7\uf0a7–-"

_LIST_MARKER_PATTERN = re.compile(rf"[{BULLETS}]|\(?(?:\d{{1,2}}|[a-z]|[ivx]+)[.)]")
_CLAUSE_NUMBER_PATTERN = re.compile(r"\d+(?:\.\d+)+\.?")
_MARKUP_PATTERN = re.compile(r"[\\`*<]")
_CONTROL_PATTERN = re.compile(r"[\x00-\x08]")
_CHINESE_PATTERN = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
_MIN_CLAUSE_LETTERS = 15
# In multiples of the font size.
_MAX_WORD_GAP = 1.0
_MAX_JUSTIFIED_WORD_GAP = 2.0
_MAX_LIST_INDENT = 3.0
_MAX_TAB_STOP_DISTANCE = 8.0


@dataclass(frozen=True, slots=True)
class TextLine:
    text: str
    box: Box
    size: float
    baseline: float
    index: float
    """The position in reading order."""
    is_upright: bool


@dataclass(frozen=True, slots=True)
class PdfTable:
    rows: list[list[str]]
    box: Box
    index: float


def build_lines(spans: Iterable[TextSpan]) -> list[TextLine]:
    rows: list[list[TextSpan]] = []
    for span in spans:
        if rows and _is_on_same_row(rows[-1][-1], span):
            rows[-1].append(span)
        else:
            rows.append([span])
    groups = [_split_at_gaps(row) for row in rows]
    for index, row in enumerate(rows):
        if len(groups[index]) > 1 and any(
            len(neighbor) == 1 and _is_justified_like(row, neighbor[0])
            for neighbor in groups[max(index - 1, 0) : index + 2]
        ):
            groups[index] = [row]
    baselines_by_tab_stop: dict[int, list[float]] = {}
    for row_groups in groups:
        for span, *_ in row_groups[1:]:
            baselines_by_tab_stop.setdefault(round(span.box.left * 4), []).append(span.style.baseline)

    def is_at_tab_stop(span: TextSpan) -> bool:
        """The widest cell of a column can end less than a word gap before the next column."""
        baselines = baselines_by_tab_stop.get(round(span.box.left * 4), ()) if span.separator in ("\t", "\n") else ()
        return any(
            abs(baseline - span.style.baseline) < _MAX_TAB_STOP_DISTANCE * span.style.size for baseline in baselines
        )

    lines: list[TextLine] = []
    for group in chain.from_iterable(groups):
        starts = [0, *(index for index, span in enumerate(group) if index and is_at_tab_stop(span)), len(group)]
        parts = ([span for span in group[start:end] if span.text] for start, end in pairwise(starts))
        lines += map(_build_line, filter(None, parts))
    return lines


def _is_on_same_row(previous: TextSpan, span: TextSpan) -> bool:
    if not (previous.style.is_upright and span.style.is_upright):
        return previous.style.is_upright == span.style.is_upright and span.separator != "\n"
    return abs(previous.style.baseline - span.style.baseline) < 0.6 * max(previous.style.size, span.style.size)


def _measure_gap(previous: TextSpan, span: TextSpan) -> float:
    """Return the distance in multiples of the font size, for text in either direction."""
    gap = max(span.box.left - previous.box.right, previous.box.left - span.box.right)
    return gap / max(previous.style.size, span.style.size, 1)


def _has_equal_word_gaps(row: list[TextSpan]) -> bool:
    """Justification widens all spaces of a line equally."""
    gaps = [gap for pair in pairwise(row) if (gap := _measure_gap(*pair)) > 0.1]
    return bool(gaps) and max(gaps) < 1.1 * min(gaps)


def _is_justified_like(row: list[TextSpan], neighbor: list[TextSpan]) -> bool:
    """Return whether `row` and the adjacent line `neighbor` belong to one justified paragraph."""
    return (
        abs(row[-1].box.right - neighbor[-1].box.right) < 1
        and abs(row[0].box.left - neighbor[0].box.left) < 1
        and abs(row[0].style.baseline - neighbor[0].style.baseline) < 1.8 * row[0].style.size
        and _has_equal_word_gaps(row)
    )


def _split_at_gaps(row: list[TextSpan]) -> list[list[TextSpan]]:
    gaps = [_measure_gap(previous, span) for previous, span in pairwise(row)]
    widest_gap = max(gaps, default=0)
    if widest_gap <= _MAX_WORD_GAP or (
        widest_gap < _MAX_JUSTIFIED_WORD_GAP and sum(gap > 0.1 for gap in gaps) > 1 and _has_equal_word_gaps(row)
    ):
        return [row]
    # The number of a clause, unlike a decimal number in a table, is followed by prose.
    if (
        _CLAUSE_NUMBER_PATTERN.fullmatch(row[0].text)
        and max(gaps[1:], default=0) <= _MAX_WORD_GAP
        and sum(character.isalpha() for span in row for character in span.text) >= _MIN_CLAUSE_LETTERS
    ):
        return [row]
    # A producer that types its spaces leaves a gap without one only between cells.
    has_typed_spaces = any(span.separator == " " for span in row[1:])
    groups = [[row[0]]]
    for span, gap in zip(row[1:], gaps, strict=True):
        previous_spans = groups[-1]
        is_list_item = (
            gap < _MAX_LIST_INDENT
            and len(previous_spans) == 1
            and _LIST_MARKER_PATTERN.fullmatch(previous_spans[0].text)
            and (len(groups) == 1 or previous_spans[0].text not in "–-")
        )
        is_cell_start = gap > _MAX_WORD_GAP or (has_typed_spaces and span.separator == "\t" and gap > 0.2)
        if is_list_item or not is_cell_start:
            previous_spans.append(span)
        else:
            groups.append([span])
    return groups


def _build_line(spans: list[TextSpan]) -> TextLine:
    largest = max(spans, key=lambda span: (span.style.size, len(span.text))).style

    def get_markup(pair: tuple[str, TextSpan]) -> tuple[str, int]:
        style = pair[1].style
        rise = (largest.baseline - style.baseline) / max(largest.size, 1) if style.is_upright else 0
        is_subscript = rise < -0.08 and style.size < 0.9 * largest.size
        return pair[1].link, 1 if rise > 0.2 else -1 if is_subscript else 0

    separators = [""] + [
        " " if span.separator in (" ", "\t") or _measure_gap(previous, span) > 0.15 else ""
        for previous, span in pairwise(spans)
    ]
    parts = []
    for (link, direction), group in groupby(zip(separators, spans, strict=True), get_markup):
        leading_separator, *pieces = (piece for separator, span in group for piece in (separator, span.text))
        text = _MARKUP_PATTERN.sub(r"\\\g<0>", _CONTROL_PATTERN.sub("", "".join(pieces)))
        if direction:
            text = format_superscript(text) if direction > 0 else format_subscript(text)
        parts += [leading_separator, _format_link(text, link) if link else text]
    size = _get_dominant_size(spans)
    return TextLine(
        "".join(parts),
        enclose_boxes(span.box for span in spans),
        size,
        largest.baseline,
        spans[0].index,
        largest.is_upright,
    )


def _get_dominant_size(spans: list[TextSpan]) -> float:
    """A large bullet or initial does not make its line a heading."""
    lengths: Counter[float] = Counter()
    for span in spans:
        lengths[span.style.size] += len(span.text)
    return lengths.most_common(1)[0][0]


def _format_link(label: str, target: str) -> str:
    if label.rstrip(".,") == target:
        return label
    label = re.sub(r"[\[\]]", r"\\\g<0>", label)
    return f"[{label}]({re.sub(r'[\s()]', lambda match: f'%{ord(match[0]):02X}', target)})"


def get_line_separator(previous_text: str, text: str) -> str:
    """Return what joins two lines of one paragraph. The soft hyphen itself is removed later."""
    if previous_text.endswith(SOFT_HYPHEN):
        return "" if text[:1].islower() else "-"
    return "" if _CHINESE_PATTERN.match(text) and _CHINESE_PATTERN.match(previous_text[-1:]) else " "


def join_lines(lines: Iterable[TextLine]) -> str:
    text = ""
    for line in lines:
        text += get_line_separator(text, line.text) + line.text if text else line.text
    return text
