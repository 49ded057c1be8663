"""A picture's edges and letters without its light, and how well two pictures agree in them, place by place."""

import math
from typing import NamedTuple

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.cells import Floats

_FINEST, _COARSEST = 1.0, 4.0  # in pixels: the band in which two pictures are compared
_WINDOW = 3.0  # in pixels, about a letter. Windows lie up to this far apart.
_LEAST_WINDOWS = 32  # along a side
_PLAIN = 0.2  # of a picture's usual contrast; a place with less has no structure
_MARGIN = 0.15  # of a side, which may be background
_LEAST_HALVED = 100**2, 24  # pixels, in all and along a side


class Structure(NamedTuple):
    """Of an object. The last two have an entry for each window."""

    bands: list[Floats]
    energy: Floats
    weights: Floats


def structure_of(grey: cv2.typing.MatLike, rows: float, columns: float) -> Structure:
    """At about that size."""
    stride = int(min(min(rows, columns) / _LEAST_WINDOWS, _WINDOW))
    down, across = round(rows / stride), round(columns / stride)
    shrunk = cv2.resize(grey, (across * stride, down * stride), interpolation=cv2.INTER_AREA)
    bands = bands_of(np.asarray(shrunk, np.uint8), flipped=False)
    energy = _blurred(cv2.resize(bands[0] ** 2, (across, down), interpolation=cv2.INTER_AREA), _WINDOW / stride)
    return Structure(bands, energy, np.outer(_taper(down), _taper(across)))


def bands_of(grey: NDArray[np.uint8], flipped: bool) -> list[Floats]:
    """Its structure in units of its usual contrast, and the same at each halving of its size."""
    plane, bands = grey.astype(np.float32), []
    while True:
        band = _blurred(plane, _FINEST) - _blurred(plane, _COARSEST)
        band *= (-1 if flipped else 1) / max(math.sqrt(np.vdot(band, band) / band.size), 2)
        bands.append(band)
        if plane.size < _LEAST_HALVED[0] or min(plane.shape) < _LEAST_HALVED[1]:
            return bands
        plane = np.asarray(cv2.resize(plane, (plane.shape[1] // 2, len(plane) // 2)), np.float32)


def correlations(ours: Structure, band: Floats, moves: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each window's correlation, and its weight as far as both pictures have structure there. `moves` is the flow."""
    size, stride = band.shape[::-1], len(band) // len(weights)
    places, flags = cv2.resize(moves * np.array(size, np.float32), size), cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    bent = np.asarray(cv2.remap(band, places, None, flags, None, cv2.BORDER_REFLECT), np.float32)
    return _correlate(_blurred(_products(ours.bands[0], bent, band, stride), _WINDOW / stride), ours.energy, weights)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _products(here: Floats, bent: Floats, there: Floats, stride: int) -> Floats:
    """Means over squares of `stride` pixels: of each of the other two times the first, and times itself."""
    rows, columns = here.shape
    means, line = np.zeros((rows // stride, columns // stride, 4), np.float32), np.empty((4, columns), np.float32)
    share = np.float32(1 / stride**2)
    for row in range(len(means)):
        line[:] = 0
        for y in range(row * stride, (row + 1) * stride):
            a, b, c, p, q, r, s = here[y], bent[y], there[y], line[0], line[1], line[2], line[3]
            for x in range(columns):
                p[x] += a[x] * b[x]
                q[x] += b[x] * b[x]
                r[x] += a[x] * c[x]
                s[x] += c[x] * c[x]
        for column in range(means.shape[1]):
            for offset in range(stride):
                for kind in range(4):
                    means[row, column, kind] += share * line[kind, np.uint64(column * stride + offset)]
    return means


@numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=True)
def _correlate(windows: Floats, energy: Floats, weights: Floats) -> tuple[Floats, Floats]:
    correlation, both, tiny = np.empty_like(energy), np.empty_like(energy), np.float32(1e-6)
    for y in range(energy.shape[0]):
        for x in range(energy.shape[1]):
            own = energy[y, x]
            # The flow is led astray at the object's edge, where the pose alone is right.
            bent = windows[y, x, 0] / np.sqrt(own * windows[y, x, 1] + tiny)
            correlation[y, x] = max(bent, windows[y, x, 2] / np.sqrt(own * windows[y, x, 3] + tiny))
            least = min(own, windows[y, x, 1])
            share = least / (least + np.float32(_PLAIN**2))
            both[y, x] = weights[y, x] * share * share + np.float32(1e-9)
    return correlation, both


def _blurred(values: cv2.typing.MatLike, deviation: float) -> Floats:
    size = 2 * math.ceil(2 * deviation) + 1
    return np.asarray(cv2.GaussianBlur(values, (size, size), deviation), np.float32)


def _taper(length: int) -> Floats:
    places = (np.arange(length, dtype=np.float32) + 0.5) / length
    return np.asarray(np.minimum(np.minimum(places, 1 - places) / _MARGIN, 1), np.float32)
