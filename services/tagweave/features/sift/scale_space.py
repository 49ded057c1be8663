"""The Gaussian scale space of a picture, and the extrema of its differences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.kernels.simd import SIMD_WIDTH, at_most, first_element, lesser, load, store

Plane = NDArray[np.float32]

_SIGMA = 1.6  # of an octave's first layer, in its own pixels
_FIRST_BLUR = 1.45  # what a sharp picture lacks of that
_LAYERS = 3  # to an octave
_REACH = 3  # of a blur, in deviations
_BORDER = 5
_LEAST_SIDE = SIMD_WIDTH + 2 * _BORDER
_EDGE_RATIO = 10  # between the curvatures at a point; more is an edge, along which it could slide
_MOVES = 4  # to a neighbouring pixel, while an extremum is interpolated


@dataclass(frozen=True)
class Layer:
    plane: Plane
    spacing: int  # of its pixels, in those of the picture
    extrema: NDArray[np.float32]  # (n, 4): x, y and deviation in its own pixels, and contrast in grey levels


def layers(grey: cv2.typing.MatLike, least_contrast: float) -> Iterator[Layer]:
    """The finest first."""
    first, spacing = _blur(np.asarray(grey, np.float32), _FIRST_BLUR), 1
    while min(first.shape) >= _LEAST_SIDE:
        planes = [first]
        for number in range(_LAYERS + 2):
            planes.append(_blur(planes[-1], _deviation(number) * math.sqrt(2 ** (2 / _LAYERS) - 1)))
        for number in range(1, _LAYERS + 1):
            finest, finer, coarser, coarsest = planes[number - 1 : number + 3]
            extrema = _extrema(finest, finer, coarser, coarsest, least_contrast)
            extrema[:, 2] = _deviation(number) * 2 ** (extrema[:, 2] / _LAYERS)
            yield Layer(planes[number], spacing, extrema)
        first, spacing = np.ascontiguousarray(planes[_LAYERS][::2, ::2]), 2 * spacing


def _deviation(number: int) -> float:
    return float(_SIGMA * 2 ** (number / _LAYERS))


def _blur(plane: Plane, deviation: float) -> Plane:
    radius = round(_REACH * deviation)
    if min(plane.shape) < _LEAST_SIDE:
        return plane  # it has no layer
    weights = cv2.getGaussianKernel(2 * radius + 1, deviation).ravel()[radius:]
    return _convolve(plane, weights.astype(np.float32), np.empty(plane.shape, np.float32))


@numba.njit(nogil=True, cache=True)
def _convolve(plane: Plane, weights: NDArray[np.float32], blurred: Plane) -> Plane:
    """Down and then across, with mirrored edges. `weights` run from the centre outwards."""
    (rows, columns), radius = plane.shape, len(weights) - 1
    line, above, below = np.empty(columns + 2 * radius, np.float32), np.arange(radius + 1), np.arange(radius + 1)
    # The rows in use are copied an odd number of cache lines apart. In a plane 2,048 wide they would evict one another.
    held, pitch = 2 * radius + 1, (columns // SIMD_WIDTH + 1 | 1) * SIMD_WIDTH
    ring = np.empty(held * pitch, np.float32)
    for y in range(-radius, rows):
        if y + radius < rows:
            for start in range(0, columns, SIMD_WIDTH):
                x = min(start, columns - SIMD_WIDTH)
                store(ring, (y + radius) % held * pitch + x, load(plane, (y + radius) * columns + x))
        if y < 0:
            continue
        for tap in range(radius + 1):
            above[tap], below[tap] = abs(y - tap) % held * pitch, (rows - 1 - abs(rows - 1 - y - tap)) % held * pitch
        for start in range(0, columns, SIMD_WIDTH):
            x = min(start, columns - SIMD_WIDTH)
            total = load(ring, above[0] + x) * weights[0]
            for tap in range(np.uint64(1), np.uint64(radius + 1)):
                total = total + (load(ring, above[tap] + x) + load(ring, below[tap] + x)) * weights[tap]
            store(line, radius + x, total)
        for out in range(1, radius + 1):
            line[radius - out], line[radius + columns - 1 + out] = line[radius + out], line[radius + columns - 1 - out]
        for start in range(0, columns, SIMD_WIDTH):
            x = min(start, columns - SIMD_WIDTH) + radius
            total = load(line, x) * weights[0]
            for out in range(1, radius + 1):
                total = total + (load(line, x - out) + load(line, x + out)) * weights[np.uint64(out)]
            store(blurred, y * columns + x - radius, total)
    return blurred


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _extrema(finest: Plane, finer: Plane, coarser: Plane, coarsest: Plane, least: float) -> NDArray[np.float32]:
    """Of the difference of the middle two planes. The third column is the offset in layers."""
    rows, columns = finer.shape
    found, count, cube = np.empty((rows * columns // 32, 4), np.float32), 0, np.empty((3, 3, 3), np.float32)
    for y in range(_BORDER, rows - _BORDER):
        for x in range(_BORDER, columns - _BORDER, SIMD_WIDTH):
            at = y * columns + x
            value = load(coarser, at) - load(finer, at)
            # Times the value, every gap to a neighbour is positive at a maximum and at a minimum alike.
            room = value * value - (0.8 * least) ** 2
            for near in (-1, 1, -columns, columns, -columns - 1, -columns + 1, columns - 1, columns + 1):
                room = lesser(room, (value - load(coarser, at + near) + load(finer, at + near)) * value + 1e-5)
            room = lesser(room, (value - load(finer, at) + load(finest, at)) * value)
            room = lesser(room, (value - load(coarsest, at) + load(coarser, at)) * value)
            peaks = at_most(0, room) & (1 << min(columns - _BORDER - x, SIMD_WIDTH)) - 1
            while peaks and count < len(found):
                column, row = x + first_element(peaks), y
                peaks &= peaks - 1
                for move in range(_MOVES + 1):
                    for down in range(3):
                        for across in range(3):
                            v, u = np.uint64(row + down - 1), np.uint64(column + across - 1)
                            cube[0, down, across] = finer[v, u] - finest[v, u]
                            cube[1, down, across] = coarser[v, u] - finer[v, u]
                            cube[2, down, across] = coarsest[v, u] - coarser[v, u]
                    if not move and not _is_extreme(cube):
                        break
                    right, lower, larger, contrast = _interpolate(cube)
                    if max(abs(right), abs(lower)) <= 0.6:
                        if contrast >= least and abs(larger) <= 1:
                            found[count, 0], found[count, 1] = column + right, row + lower
                            found[count, 2], found[count, 3] = larger, contrast
                            count += 1
                        break
                    column += int(right > 0.6) - int(right < -0.6)
                    row += int(lower > 0.6) - int(lower < -0.6)
    return found[:count].copy()


@numba.njit(nogil=True, cache=True, inline="always")
def _is_extreme(cube: NDArray[np.float32]) -> bool:
    """Of equal neighbours, only the first is."""
    centre, beaten = cube[1, 1, 1], 0
    for place in range(27):
        gap = (centre - cube[place // 9, place // 3 % 3, place % 3]) * centre
        beaten += gap <= 0 if place < 13 else gap < 0
    return not beaten


@numba.njit(nogil=True, cache=True, error_model="numpy", inline="always")
def _interpolate(cube: NDArray[np.float32]) -> tuple[float, float, float, float]:
    """The top of the quadratic through 27 values, as offsets in x, y and layer, and its contrast: 0 on an edge."""
    centre = cube[1, 1, 1]
    x, y, s = (
        (cube[1, 1, 2] - cube[1, 1, 0]) / 2,
        (cube[1, 2, 1] - cube[1, 0, 1]) / 2,
        (cube[2, 1, 1] - cube[0, 1, 1]) / 2,
    )
    xx, yy = cube[1, 1, 2] + cube[1, 1, 0] - 2 * centre, cube[1, 2, 1] + cube[1, 0, 1] - 2 * centre
    ss = cube[2, 1, 1] + cube[0, 1, 1] - 2 * centre
    xy = (cube[1, 2, 2] - cube[1, 2, 0] - cube[1, 0, 2] + cube[1, 0, 0]) / 4
    xs = (cube[2, 1, 2] - cube[2, 1, 0] - cube[0, 1, 2] + cube[0, 1, 0]) / 4
    ys = (cube[2, 2, 1] - cube[2, 0, 1] - cube[0, 2, 1] + cube[0, 0, 1]) / 4
    # The cofactors of the Hessian.
    a, b, c = yy * ss - ys * ys, xs * ys - xy * ss, xy * ys - xs * yy
    d, e, f = xx * ss - xs * xs, xy * xs - xx * ys, xx * yy - xy * xy
    scale = -1 / (xx * a + xy * b + xs * c)
    right, lower, larger = (
        (a * x + b * y + c * s) * scale,
        (b * x + d * y + e * s) * scale,
        (c * x + e * y + f * s) * scale,
    )
    is_corner = (xx + yy) ** 2 * _EDGE_RATIO < (_EDGE_RATIO + 1) ** 2 * f
    return right, lower, larger, abs(centre + (x * right + y * lower + s * larger) / 2) if is_corner else 0.0
