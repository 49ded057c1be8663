"""One line of a label file: a class, and then a shape in fractions of the picture's sides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_tag
from tagweave.domain.vision.box import Box
from tagweave.interchange.cells import plain_spaces
from tagweave.interchange.records import Keyword

_FARTHEST = 2  # a corner of a turned box may lie outside the picture, but a larger number is in pixels


@dataclass(frozen=True)
class Classes:
    names: Mapping[int, str]
    keypoints: int = 0  # on each object, in a data set of poses


def line_for(number: int, box: Box) -> str:
    shape = (box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2, box.width, box.height
    return " ".join([str(number), *(f"{value:.8f}" for value in shape)])


def keyword_in(line: str, classes: Classes, place: str) -> Keyword:
    """A polygon or a turned box gives the box round it. A confidence at the end makes it a suggestion."""
    words = line.split()
    try:
        number, *values = (float(word.replace(",", ".")) for word in words)
    except ValueError:
        number, values = 0, []
    if len(values) < 4 or not all(map(math.isfinite, [number, *values])):
        raise InvalidArgument(place, f"{line.strip()!r:.80} is not five numbers with spaces: class x y width height")
    if number % 1 or int(number) not in classes.names:
        raise InvalidArgument(place, f"the class {words[0]} has no name")
    shape, after = _split(values, classes.keypoints)
    if max(map(abs, shape)) > _FARTHEST:
        raise InvalidArgument(place, "the coordinates must be fractions of the picture's sides, not pixels")
    box = Box.centred(*shape) if len(shape) == 4 else Box.around(shape)
    if not box.area:
        raise InvalidArgument(place, "the box has no area")
    tag = checked_tag(plain_spaces(classes.names[int(number)]), f"{place}, its class's name")
    if not after or words[-len(after)].isdecimal():  # a whole number there names a track in a video
        return Keyword(tag, box)
    return Keyword(tag, box, suggested=True, score=min(max(after[0], 0), 1))


def _split(values: list[float], keypoints: int) -> tuple[list[float], list[float]]:
    """The box or polygon, and what follows it and any keypoints."""
    for size in (3 * keypoints, 2 * keypoints):  # a keypoint may come with its visibility
        if 0 <= len(values) - 4 - size <= 1:
            return values[:4], values[4 + size :]
    paired = len(values) // 2 * 2
    return values[:paired], values[paired:]
