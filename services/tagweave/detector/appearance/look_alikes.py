"""Boxes the places in a picture that look like the object, with no help from local features."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.cells import Floats
from tagweave.detector.appearance.outlines import Outlining, floor_of, outlines
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import FINE, TOKEN_LENGTH, Appearance, TokenGrid, unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.proposals import Proposals

Doubles = NDArray[np.float64]

_BAND = 0.25  # of a place's sides


@dataclass(frozen=True)
class LookAlikeOptions:
    # Colour outlines a small object far better than tokens do, but a logo comes in many colours. The score chooses.
    outlinings: tuple[Outlining, Outlining] = (Outlining(colour=0.0, level=0.6), Outlining(colour=0.8, level=0.5))
    proposals: int = 4  # of a picture's region proposals, those that stand out most from what surrounds them


class Place(NamedTuple):
    box: Box
    measures: tuple[float, ...]  # the first of `scoring.LookAlikeMeasures`, which a picture's tokens alone give


def look_alikes(
    appearance: Appearance,
    aspect: float,
    image: StoredImage,
    grid: TokenGrid,
    proposals: Proposals | None,
    options: LookAlikeOptions,
) -> list[Place]:
    """They may overlap. The similarity map is each token's product with the object's direction: about 1 on it."""
    similarity_map = _similarities(grid.tokens, appearance.direction * np.float32(1 / TOKEN_LENGTH))
    fine = np.maximum(cv2.resize(similarity_map, None, fx=FINE, fy=FINE), 0, dtype=np.float32)
    odds = appearance.colour_odds.take(grid.colours)
    ways = [outlines(fine, odds, way) for way in options.outlinings]
    sums, sides = _running_sums(similarity_map), np.array([image.width, image.height] * 2, np.float64)
    if proposals and options.proposals:
        ways.append(_standing_out(sums, proposals.boxes / sides, options.proposals))
    if not len(parts := np.concatenate(ways)):
        return []
    outlinings = np.repeat(np.arange(len(ways)), [len(way) for way in ways])
    squareness, summary = image.width / (image.height * aspect), float(unit(grid.summary) @ appearance.summary)
    measures = _measure(parts, outlinings, sums, _running_sums(odds), fine, floor_of(similarity_map), squareness)
    return [
        Place(Box(*box), (*row, summary)) for box, row in zip((parts * sides).tolist(), measures.tolist(), strict=True)
    ]


def compile_kernels() -> None:
    plane, whole = np.ones((1, 1), np.float32), np.array([[0.0, 0, 1, 1]])
    sums, fine = _running_sums(plane), np.ones((FINE, FINE), np.float32)
    floor_of(_similarities(np.ones((1, 1, 1), np.int8), plane[0]))
    outlines(fine, fine, LookAlikeOptions().outlinings[0])
    _measure(_standing_out(sums, whole, 1), np.zeros(1, np.int64), sums, sums, plane, 0.0, 1.0)


@numba.njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _similarities(tokens: NDArray[np.int8], direction: Floats) -> Floats:
    products = np.empty(tokens.shape[:2], np.float32)
    for row in range(tokens.shape[0]):
        for column in range(tokens.shape[1]):
            token, total = tokens[row, column], np.float32(0)
            for axis in range(len(direction)):
                total += np.float32(token[axis]) * direction[axis]
            products[row, column] = total
    return products


def _running_sums(values: NDArray[np.floating]) -> Doubles:
    return np.asarray(cv2.integral(values, sdepth=cv2.CV_64F), np.float64)


@numba.njit(nogil=True, cache=True)
def _standing_out(sums: Doubles, parts: Doubles, count: int) -> Doubles:
    parts, dullness = np.minimum(np.maximum(parts, 0), 1), np.full(len(parts), np.inf)
    for number, part in enumerate(parts):
        if part[2] > part[0] and part[3] > part[1]:
            inside, surround = _in_and_around(sums, part)
            dullness[number] = surround - 2 * inside
    return parts[np.argsort(dullness)[: min(count, int(np.isfinite(dullness).sum()))]]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _measure(
    parts: Doubles,
    outlinings: NDArray[np.int64],
    sums: Doubles,
    colour_sums: Doubles,
    fine: Floats,
    floor: float,
    squareness: float,
) -> Doubles:
    """A row of `Place.measures` for each part of the picture, but for the last."""
    measures, (rows, columns), best = np.empty((len(parts), 9)), fine.shape, np.float32(0)
    for value in fine.ravel():
        best = max(best, value)
    for number, part in enumerate(parts):
        width, height, top, steadiness = part[2] - part[0], part[3] - part[1], np.float32(0), 0.0
        for row in range(int(part[1] * rows), min(int(part[3] * rows) + 1, rows)):
            for column in range(int(part[0] * columns), min(int(part[2] * columns) + 1, columns)):
                top = max(top, fine[row, column])
        for other in parts[outlinings != outlinings[number]]:
            across = max(min(part[2], other[2]) - max(part[0], other[0]), 0)
            shared = across * max(min(part[3], other[3]) - max(part[1], other[1]), 0)
            steadiness = max(
                steadiness, shared / (width * height + (other[2] - other[0]) * (other[3] - other[1]) - shared)
            )
        inside, surround = _in_and_around(sums, part)
        peak = min(max((float(top) - floor) / max(float(best) - floor, 1e-6), 0), 1)
        size, misshape = np.log1p(width * height * fine.size / FINE**2), abs(np.log(width / height * squareness))
        colour = _in_and_around(colour_sums, part)[0]
        measures[number] = inside, surround, floor, np.float64(best), peak, steadiness, size, misshape, colour
    return measures


@numba.njit(nogil=True, cache=True)
def _in_and_around(sums: Doubles, part: Doubles) -> tuple[float, float]:
    """A map's means in a part of the picture, and in a band round it. A part that fills the picture has no band."""
    x0, y0, x1, y1 = part
    across, down = _BAND * (x1 - x0), _BAND * (y1 - y0)
    inner, area = _sum_in(sums, x0, y0, x1, y1)
    outer, wider = _sum_in(sums, max(x0 - across, 0), max(y0 - down, 0), min(x1 + across, 1), min(y1 + down, 1))
    return inner / max(area, 1e-9), (outer - inner) / max(wider - area, 0.1)


@numba.njit(nogil=True, cache=True)
def _sum_in(sums: Doubles, x0: float, y0: float, x1: float, y1: float) -> tuple[float, float]:
    """With the number of cells. A cell counts as far as it is inside."""
    rows, columns, total = sums.shape[0] - 1, sums.shape[1] - 1, 0.0
    for x, y, sign in ((x0, y0, 1), (x1, y0, -1), (x0, y1, -1), (x1, y1, 1)):
        column, row = min(int(x * columns), columns - 1), min(int(y * rows), rows - 1)
        right, lower = x * columns - column, y * rows - row
        above = (1 - right) * sums[row, column] + right * sums[row, column + 1]
        below = (1 - right) * sums[row + 1, column] + right * sums[row + 1, column + 1]
        total += sign * ((1 - lower) * above + lower * below)
    return total, (x1 - x0) * columns * (y1 - y0) * rows
