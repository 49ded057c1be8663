"""Boxes, in pixels of the upright, full-size photo."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tagweave.domain.errors import InvalidArgument

# Two boxes outline the same object above this intersection over union (Ivanov et al. 2010, section 3.2.4).
SAME_OBJECT_OVERLAP = 0.5
LOOSE_OVERLAP = 0.25  # likewise, where one was drawn by appearance alone and may be a part, such as a dog's head


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, coordinates: Sequence[float]) -> "Box":
        """The smallest that holds the points x, y, x, y and so on."""
        across, down = coordinates[::2], coordinates[1::2]
        return cls(min(across), min(down), max(across), max(down))

    @classmethod
    def centred(cls, x: float, y: float, width: float, height: float) -> "Box":
        return cls.around([x - width / 2, y - height / 2, x + width / 2, y + height / 2])

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        x0, y0, x1, y1 = self
        return (x1 - x0) * (y1 - y0) if x1 > x0 and y1 > y0 else 0.0

    def scaled(self, across: float, down: float) -> "Box":
        return Box(self.x0 * across, self.y0 * down, self.x1 * across, self.y1 * down)

    def intersection(self, other: "Box") -> "Box":
        return Box(max(self.x0, other.x0), max(self.y0, other.y0), min(self.x1, other.x1), min(self.y1, other.y1))

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def is_mostly_shared(self, other: "Box") -> bool:
        """Whether over half of the smaller lies in the larger. A search asks this thousands of times."""
        (x0, y0, x1, y1), (left, top, right, bottom) = self, other
        across = (x1 if x1 < right else right) - (x0 if x0 > left else left)
        down = (y1 if y1 < bottom else bottom) - (y0 if y0 > top else top)
        if across <= 0 or down <= 0:
            return False
        return 2 * across * down > min((x1 - x0) * (y1 - y0), (right - left) * (bottom - top))

    def is_same_object(self, other: "Box") -> bool:
        return self.overlap(other) > SAME_OBJECT_OVERLAP

    def __str__(self) -> str:
        return ",".join(f"{edge:g}" for edge in self)


def checked_box(box: Box, width: int, height: int, field: str = "box") -> Box:
    """The box, if it has an area and lies in the photo. Up to a pixel of rounding past an edge is cut off."""
    if not all(map(math.isfinite, box)):
        raise InvalidArgument(field, f"{box} has an edge that is not a number")
    if box.area == 0:
        raise InvalidArgument(field, f"{box} has no area; the edges are x0,y0,x1,y1 with x0 < x1 and y0 < y1")
    inside = box.intersection(Box(0, 0, width, height))
    if inside.area == 0 or max(abs(cut - edge) for cut, edge in zip(inside, box, strict=True)) > 1:
        raise InvalidArgument(field, f"{box} reaches outside the photo, which is {width} x {height} pixels upright")
    return inside
