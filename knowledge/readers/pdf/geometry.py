"""Rectangles on a page, in points. `top` is less than `bottom`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

type Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def center(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def contains_point(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def overlaps(self, other: Box) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


def enclose_boxes(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def enclose_points(points: Iterable[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


@dataclass(frozen=True, slots=True)
class ReadingFrame:
    """Coordinates in which a page's text runs left to right. `cosine` and `sine` give its direction in PDF space."""

    cosine: int
    sine: int

    def map_point(self, x: float, y: float) -> Point:
        """Convert from PDF space, or to it: the mapping is its own inverse."""
        return x * self.cosine + y * self.sine, x * self.sine - y * self.cosine

    def map_box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        (x0, y0), (x1, y1) = self.map_point(x0, y0), self.map_point(x1, y1)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
