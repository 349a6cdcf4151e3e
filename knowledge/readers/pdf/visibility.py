"""Decides whether text can be seen by rendering its page.

One test covers text in the background's color, under a shape, clipped, in a hidden layer and outside the page.
"""

import ctypes
import math

import pypdfium2
from pypdfium2 import raw

from knowledge.readers.pdf.geometry import Box, ReadingFrame
from knowledge.readers.pdf.graphics import PageGraphics

MIN_CONTRAST = 12
"""In gray levels out of 255."""
_MAX_BITMAP_SIDE_PIXELS = 1200
_SUBPIXELS = 1000


class RenderedPage:
    def __init__(
        self, page: pypdfium2.PdfPage, frame: ReadingFrame, graphics: PageGraphics, *, has_light_text: bool
    ) -> None:
        # Decoding images is slow, and only light text needs them to be seen.
        if not has_light_text:
            for _, handle in graphics.images:
                raw.FPDFPageObj_SetIsActive(handle, False)
        bitmap = page.render(
            min(1, _MAX_BITMAP_SIDE_PIXELS / max(page.get_size())), grayscale=True, may_draw_forms=False
        )
        self._pixels = bytes(bitmap.buffer)
        self._width, self._height, self._stride = bitmap.width, bitmap.height, bitmap.stride
        bitmap.close()

        def map_to_pixel(x: float, y: float) -> complex:
            column, row = ctypes.c_int(), ctypes.c_int()
            size = self._width * _SUBPIXELS, self._height * _SUBPIXELS
            raw.FPDF_PageToDevice(page.raw, 0, 0, *size, 0, *frame.map_point(x, y), column, row)
            return complex(column.value, row.value) / _SUBPIXELS

        self._origin = map_to_pixel(0, 0)
        self._x_step = (map_to_pixel(1000, 0) - self._origin) / 1000
        self._y_step = (map_to_pixel(0, 1000) - self._origin) / 1000

    def has_contrast(self, box: Box, gray_level: int | None = None) -> bool:
        """Return whether the pixels in `box` differ from each other, or from `gray_level` if it is given."""
        first = self._origin + box.left * self._x_step + box.top * self._y_step
        last = self._origin + box.right * self._x_step + box.bottom * self._y_step
        left, right = _clip_range(first.real, last.real, self._width)
        top, bottom = _clip_range(first.imag, last.imag, self._height)
        levels = set() if gray_level is None else {gray_level}
        for row in range(top, bottom if left < right else top):
            levels.update(self._pixels[row * self._stride + left : row * self._stride + right])
            if max(levels) - min(levels) >= MIN_CONTRAST:
                return True
        return False


def _clip_range(start: float, end: float, size: int) -> tuple[int, int]:
    """Return the pixel range between `start` and `end`, without the edges that a neighboring glyph may touch."""
    start, end = min(start, end), max(start, end)
    margin = 1.5 if end - start > 10 else 0
    return max(math.floor(start + margin), 0), min(math.ceil(end - margin), size)
