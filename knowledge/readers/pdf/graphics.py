"""Reads the lines, shapes, images and links of a page."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2
from pypdfium2 import raw

from knowledge.readers.pdf.geometry import Box, Point, ReadingFrame, enclose_points

_MAX_RULE_THICKNESS_POINTS = 2.5
# A page with more is a drawing or a map, whose remaining paths are not worth reading.
_MAX_PATH_SEGMENTS = 30_000


@dataclass(slots=True)
class PageGraphics:
    rules: list[Box] = field(default_factory=list)
    """Horizontal and vertical lines: table borders, underlines and strike-throughs."""
    shapes: list[Box] = field(default_factory=list)
    """Filled areas, which may be behind text or cover it."""
    images: list[tuple[Box, Any]] = field(default_factory=list)
    """Each image's bounds and PDFium handle."""
    links: list[tuple[Box, str]] = field(default_factory=list)


def read_graphics(page: pypdfium2.PdfPage, frame: ReadingFrame) -> PageGraphics:
    graphics = PageGraphics(links=list(_read_links(page, frame)))
    segment_count = 0
    handles = (raw.FPDFPage_GetObject(page.raw, index) for index in range(raw.FPDFPage_CountObjects(page.raw)))
    for handle, object_type, matrix in _walk_objects(handles, pypdfium2.PdfMatrix()):
        if object_type == raw.FPDF_PAGEOBJ_IMAGE:
            graphics.images.append((frame.map_box(*matrix.on_rect(0, 0, 1, 1)), handle))
        elif (segment_count := segment_count + raw.FPDFPath_CountSegments(handle)) <= _MAX_PATH_SEGMENTS:
            _add_path(graphics, handle, matrix, frame)
    return graphics


def _walk_objects(handles: Iterator[Any], parent_matrix: pypdfium2.PdfMatrix) -> Iterator[tuple[Any, int, Any]]:
    """Yield each path and image with its type and its matrix to page space."""
    for handle in handles:
        object_type = raw.FPDFPageObj_GetType(handle)
        if object_type in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM):
            raw.FPDFPageObj_GetMatrix(handle, own_matrix := raw.FS_MATRIX())
            matrix = pypdfium2.PdfMatrix.from_raw(own_matrix).multiply(parent_matrix)
            if object_type == raw.FPDF_PAGEOBJ_FORM:
                indexes = range(raw.FPDFFormObj_CountObjects(handle))
                yield from _walk_objects(iter([raw.FPDFFormObj_GetObject(handle, index) for index in indexes]), matrix)
            else:
                yield handle, object_type, matrix


def _add_path(graphics: PageGraphics, handle: Any, matrix: pypdfium2.PdfMatrix, frame: ReadingFrame) -> None:
    raw.FPDFPath_GetDrawMode(handle, fill_mode := ctypes.c_int(), is_stroked := ctypes.c_int())
    x, y = ctypes.c_float(), ctypes.c_float()
    subpaths: list[list[Point]] = []
    for index in range(raw.FPDFPath_CountSegments(handle)):
        segment = raw.FPDFPath_GetPathSegment(handle, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not subpaths or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            subpaths.append([])
        subpaths[-1].append(frame.map_point(*matrix.on_point(x.value, y.value)))
    for points in subpaths:
        if fill_mode.value:
            box = enclose_points(points)
            (graphics.rules if _is_rule(box) else graphics.shapes).append(box)
        if is_stroked.value:
            graphics.rules += filter(_is_rule, map(enclose_points, pairwise(points)))


def _is_rule(box: Box) -> bool:
    return min(box.width, box.height) <= _MAX_RULE_THICKNESS_POINTS < max(box.width, box.height)


def _read_links(page: pypdfium2.PdfPage, frame: ReadingFrame) -> Iterator[tuple[Box, str]]:
    position, link, bounds = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page.raw, position, ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(page.pdf.raw, action, None, 0)):
            raw.FPDFAction_GetURIPath(page.pdf.raw, action, target := ctypes.create_string_buffer(size), size)
            raw.FPDFLink_GetAnnotRect(link, bounds)
            box = frame.map_box(bounds.left, bounds.top, bounds.right, bounds.bottom)
            yield box, target.value.decode(errors="replace")
