"""A smooth optical flow between two pictures that are nearly aligned (Lucas and Kanade 1981).

It follows a curved page or a bottle, and is too stiff to turn one letter into another.
"""

import math
from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.cells import Floats, cell_grid

_CELLS = 14**2  # at which the flow is known
_WINDOW = np.exp(-0.5 * (np.arange(4, dtype=np.float32) / 1.15) ** 2)  # weights of the cells that move together
_SAMPLES = 3500  # about how many pixels a step looks at
_STEPS = 3  # at each scale
_DAMPING = 0.02  # of a window's usual structure: a plain place hardly moves
_STRONG = 0.5  # a gradient, past which an edge counts little more


def flow(here: Sequence[Floats], there: Sequence[Floats]) -> Floats:
    """(cells down, cells across, 2): how far each place of the first has moved in the second, in shares of the sides.

    Each is one picture's structure at several scales, the finest first.
    """
    moves = np.zeros((*cell_grid(here[0].shape, _CELLS), 2), np.float32)
    for first, second in zip(reversed(here), reversed(there), strict=True):
        _refine(moves, first, second, max(round(math.sqrt(first.size / _SAMPLES)), 1))
    return moves


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _refine(moves: Floats, here: Floats, there: Floats, stride: int) -> None:
    rows, columns = here.shape
    for _ in range(_STEPS):
        sums = _spread(_spread(_equations(moves, here, there, stride)))
        damping = _DAMPING * (sums[..., 0].mean() + sums[..., 2].mean()) + 1e-6
        for row in range(moves.shape[0]):
            for column in range(moves.shape[1]):
                xx, xy, yy = sums[row, column, 0] + damping, sums[row, column, 1], sums[row, column, 2] + damping
                x, y = sums[row, column, 3], sums[row, column, 4]
                determinant = xx * yy - xy * xy
                moves[row, column, 0] -= (yy * x - xy * y) / (determinant * columns)
                moves[row, column, 1] -= (xx * y - xy * x) / (determinant * rows)


@numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=True)
def _equations(moves: Floats, here: Floats, there: Floats, stride: int) -> Floats:
    """Each cell's normal equations: xx, xy and yy of the gradient, and its products with the error."""
    (rows, columns), (down, across, _), one = here.shape, moves.shape, np.float32(1)
    sums, line = np.zeros((down, across, 5), np.float32), np.empty((across, 2), np.float32)
    lefts, rightwards = _between(columns, across)
    uppers, downwards = _between(rows, down)
    cells = np.arange(columns) * across // columns
    for y in range(1, rows - 1, stride):
        upper, row = uppers[y], np.uint64(y * down // rows)
        for cell in range(across):
            for axis in range(2):
                above = moves[upper, cell, axis]
                line[cell, axis] = (above + downwards[y] * (moves[upper + 1, cell, axis] - above)) * here.shape[
                    1 - axis
                ]
        for x in range(1, columns - 1, stride):
            left, right, at = np.uint64(lefts[x]), np.uint64(lefts[x] + 1), np.uint64(x)
            u = np.float32(x) + line[left, 0] + rightwards[at] * (line[right, 0] - line[left, 0])
            v = np.float32(y) + line[left, 1] + rightwards[at] * (line[right, 1] - line[left, 1])
            if not (0 <= u < columns - 1 and 0 <= v < rows - 1):
                continue
            x0, y0, x1, y1 = np.uint64(u), np.uint64(v), np.uint64(u) + np.uint64(1), np.uint64(v) + np.uint64(1)
            u, v = u - np.float32(x0), v - np.float32(y0)
            top = there[y0, x0] + u * (there[y0, x1] - there[y0, x0])
            bottom = there[y1, x0] + u * (there[y1, x1] - there[y1, x0])
            error = top + v * (bottom - top) - here[np.uint64(y), at]
            gx = (here[np.uint64(y), np.uint64(x + 1)] - here[np.uint64(y), np.uint64(x - 1)]) * np.float32(0.5)
            gy = (here[np.uint64(y + 1), at] - here[np.uint64(y - 1), at]) * np.float32(0.5)
            weight, column = one / (one + (gx * gx + gy * gy) * np.float32(_STRONG**-2)), np.uint64(cells[at])
            sums[row, column, 0] += weight * gx * gx
            sums[row, column, 1] += weight * gx * gy
            sums[row, column, 2] += weight * gy * gy
            sums[row, column, 3] += weight * gx * error
            sums[row, column, 4] += weight * gy * error
    return sums


@numba.njit(nogil=True, cache=True)
def _between(pixels: int, cells: int) -> tuple[NDArray[np.int64], Floats]:
    """For each pixel along a side, the cell whose centre is before it, and how far it is towards the next."""
    before, towards = np.empty(pixels, np.int64), np.empty(pixels, np.float32)
    for pixel in range(pixels):
        place = min(max((pixel + 0.5) * cells / pixels - 0.5, 0), cells - 1)
        before[pixel] = min(int(place), cells - 2)
        towards[pixel] = place - before[pixel]
    return before, towards


@numba.njit(nogil=True, cache=True, fastmath=True)
def _spread(sums: Floats) -> Floats:
    """Blurs down the columns, and swaps rows with columns."""
    rows, columns, depth = sums.shape
    flat, line = sums.reshape(rows, -1), np.empty(columns * depth, np.float32)
    spread = np.empty((columns, rows, depth), np.float32)
    for row in range(rows):
        line[:] = 0
        for other in range(max(row + 1 - len(_WINDOW), 0), min(row + len(_WINDOW), rows)):
            weight = _WINDOW[abs(other - row)]
            for place in range(len(line)):
                line[place] += weight * flat[other, place]
        for column in range(columns):
            for layer in range(depth):
                spread[column, row, layer] = line[column * depth + layer]
    return spread
