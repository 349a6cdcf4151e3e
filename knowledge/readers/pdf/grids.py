"""Finds the tables whose cells have borders."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

lazy from pdfplumber import table as table_finder

from knowledge.readers.pdf.geometry import Box, enclose_boxes
from knowledge.readers.pdf.lines import PdfTable, TextLine, build_lines, join_lines
from knowledge.readers.pdf.spans import TextSpan

_TOLERANCE_POINTS = 3
# Cell detection is quadratic in the number of crossings. A finer grid is a chart or graph paper.
_MAX_CROSSINGS = 2500


def extract_ruled_tables(spans: list[TextSpan], rules: list[Box]) -> tuple[list[PdfTable], list[TextSpan]]:
    """Return the tables that `rules` outline, and the spans outside them."""
    tables = []
    for cells in _find_grids(rules):
        bounds = enclose_boxes(cells)
        if table := _fill_grid(cells, bounds, [span for span in spans if bounds.contains_point(*span.box.center)]):
            tables.append(table)
            spans = [span for span in spans if not bounds.contains_point(*span.box.center)]
    return tables, spans


def _find_grids(rules: list[Box]) -> list[list[Box]]:
    if len({rule.width > rule.height for rule in rules}) < 2:
        return []
    edges = _merge_edges([_build_edge(rule) for rule in set(rules)])
    horizontals = [edge for edge in edges if edge["orientation"] == "h"]
    verticals = [edge for edge in edges if edge["orientation"] == "v"]
    if len(horizontals) * len(verticals) > 20 * _MAX_CROSSINGS:
        return []
    edges += [_build_edge(border) for vertical in verticals for border in _infer_outer_borders(vertical, horizontals)]
    crossings = table_finder.edges_to_intersections(_merge_edges(edges), _TOLERANCE_POINTS, _TOLERANCE_POINTS)
    if len(crossings) > _MAX_CROSSINGS:
        return []
    grids = table_finder.cells_to_tables(table_finder.intersections_to_cells(crossings))
    return [[Box(*cell) for cell in grid] for grid in grids]


def _infer_outer_borders(vertical: dict[str, Any], horizontals: list[dict[str, Any]]) -> Iterator[Box]:
    """Yield the outer borders that many table styles omit, at the ends of `vertical` and the edges that cross it."""
    top, bottom = vertical["top"], vertical["bottom"]
    crossed_edges = [
        edge
        for edge in horizontals
        if edge["x0"] < vertical["x0"] < edge["x1"]
        and top - _TOLERANCE_POINTS < edge["top"] < bottom + _TOLERANCE_POINTS
    ]
    if len(crossed_edges) > 1:
        left, right = min(edge["x0"] for edge in crossed_edges), max(edge["x1"] for edge in crossed_edges)
        yield from (Box(x, top, x, bottom) for x in (left, right))
        for y in (top, bottom):
            if all(abs(edge["top"] - y) > _TOLERANCE_POINTS for edge in crossed_edges):
                yield Box(left, y, right, y)


def _build_edge(rule: Box) -> dict[str, Any]:
    x, y = rule.center
    box = rule._replace(top=y, bottom=y) if rule.width > rule.height else rule._replace(left=x, right=x)
    edge = dict(zip(("x0", "top", "x1", "bottom"), box, strict=True))
    return edge | {"width": box.width, "height": box.height, "orientation": "h" if box.width else "v"}


def _merge_edges(edges: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return table_finder.merge_edges(edges, *[_TOLERANCE_POINTS] * 4)


def _fill_grid(cells: list[Box], bounds: Box, spans: list[TextSpan]) -> PdfTable | None:
    """Return None if the cells do not account for the rows of `spans`, which alignment may then explain."""
    lefts, tops = sorted({cell.left for cell in cells}), sorted({cell.top for cell in cells})
    cell_by_slot = {
        (row, column): cell
        for cell in cells
        for row in range(bisect_left(tops, cell.top), bisect_left(tops, cell.bottom))
        for column in range(bisect_left(lefts, cell.left), bisect_left(lefts, cell.right))
    }
    spans_by_cell: dict[Box, list[TextSpan]] = {}
    for span in spans:
        x, y = span.box.center
        if (cell := cell_by_slot.get((bisect_right(tops, y) - 1, bisect_right(lefts, x) - 1))) is None:
            return None
        spans_by_cell.setdefault(cell, []).append(span)
    lines_by_cell = {cell: lines for cell, cell_spans in spans_by_cell.items() if (lines := build_lines(cell_spans))}
    # Double borders and cell spacing make rows and columns in which no text starts.
    used_rows = sorted({bisect_left(tops, cell.top) for cell in lines_by_cell})
    used_columns = sorted({bisect_left(lefts, cell.left) for cell in lines_by_cell})
    if min(len(used_rows), len(used_columns)) < 2 or _lacks_row_borders(lines_by_cell, tops[used_rows[-1]], used_rows):
        return None
    text_by_cell = {cell: join_lines(lines) for cell, lines in lines_by_cell.items()}
    rows = []
    for row in used_rows:
        row_cells = [cell_by_slot.get((row, column)) for column in used_columns]
        texts = [text_by_cell.get(cell, "") if cell else "" for cell in row_cells]
        # A merged cell is repeated in each of its slots, unless it is a heading across the table.
        rows.append(texts if len(set(row_cells)) > 1 else [texts[0], *[""] * (len(texts) - 1)])
    return PdfTable(rows, bounds, spans[0].index)


def _lacks_row_borders(lines_by_cell: dict[Box, list[TextLine]], last_top: float, used_rows: list[int]) -> bool:
    """Return whether only the header has a border below it, so that each body cell holds a whole column."""
    body_cells = [lines for cell, lines in lines_by_cell.items() if cell.top == last_top]
    return len(used_rows) == 2 and len(body_cells) > 1 and all(len(lines) > 1 for lines in body_cells)
