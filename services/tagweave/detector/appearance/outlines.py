"""Outlines the peaks of a similarity map."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.cells import Floats
from tagweave.domain.vision.appearance import FINE


class Outlining(NamedTuple):
    colour: float  # the share of a cell's similarity that goes if its colour is not the object's
    level: float  # of the outline, from the picture's floor at 0 to the peak at 1
    least_peak: float = 0.7  # against the picture's best; a lower peak is not outlined
    max_places: int = 8  # which bounds the time spent on one picture
    margin: int = 2  # colour cells around a place, which cannot start another


@numba.njit(nogil=True, cache=True)
def outlines(similarity_map: Floats, colour_odds: Floats, way: Outlining) -> NDArray[np.float64]:
    """The region around each peak, as x0, y0, x1 and y1 in shares of the picture's sides."""
    left = _smoothed(similarity_map * (np.float32(1 - way.colour) + np.float32(way.colour) * colour_odds))
    (rows, columns), floor = left.shape, floor_of(left[FINE // 2 :: FINE, FINE // 2 :: FINE].copy())
    found, best = np.empty((way.max_places, 4)), 0.0
    for count in range(way.max_places):
        peak = _highest(left.ravel())
        height = left[peak // columns, peak % columns] - floor
        best = max(best, height)
        if height <= way.least_peak * best:
            return found[:count]
        x0, y0, x1, y1 = _flood(left, peak, floor + way.level * height)
        left[max(y0 - way.margin, 0) : y1 + way.margin, max(x0 - way.margin, 0) : x1 + way.margin] = floor
        found[count] = x0 / columns, y0 / rows, x1 / columns, y1 / rows
    return found


@numba.njit(nogil=True, cache=True)
def floor_of(similarity_map: Floats) -> float:
    """Its lowest tenth lies below this."""
    return float(np.partition(similarity_map.ravel(), similarity_map.size // 10)[similarity_map.size // 10])


@numba.njit(nogil=True, cache=True)
def _highest(values: Floats) -> int:
    place, top = 0, values[0]
    for each in range(len(values)):
        if values[each] > top:
            place, top = each, values[each]
    return place


@numba.njit(nogil=True, cache=True)
def _smoothed(plane: Floats) -> Floats:
    """By weights of 1, 2 and 1 each way, with mirrored edges."""
    rows, columns = plane.shape
    smooth, line = np.empty_like(plane), np.empty(columns + 2, np.float32)
    for y in range(rows):
        above, own, below, out = plane[abs(y - 1)], plane[y], plane[rows - 1 - abs(rows - 2 - y)], smooth[y]
        for x in range(columns):
            line[x + 1] = above[x] + own[x] + own[x] + below[x]
        line[0], line[-1] = line[2], line[-3]
        for x in range(columns):
            out[x] = (line[x] + line[x + 1] + line[x + 1] + line[x + 2]) * np.float32(1 / 16)
    return smooth


@numba.njit(nogil=True, cache=True)
def _flood(plane: Floats, start: int, level: float) -> tuple[int, int, int, int]:
    """The bounds of the cells from `level` up that are joined to one. It lowers those cells."""
    rows, columns = plane.shape
    waiting, count = np.empty((plane.size, 2), np.int64), 1
    x0 = x1 = waiting[0, 0] = start % columns
    y0 = y1 = waiting[0, 1] = start // columns
    plane[y0, x0] = -np.inf
    while count:
        count -= 1
        x, y = waiting[count, 0], waiting[count, 1]
        x0, y0, x1, y1 = min(x0, x), min(y0, y), max(x1, x), max(y1, y)
        for u, v in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
            if 0 <= u < columns and 0 <= v < rows and plane[v, u] >= level:
                plane[v, u], waiting[count, 0], waiting[count, 1] = -np.inf, u, v
                count += 1
    return x0, y0, x1 + 1, y1 + 1
