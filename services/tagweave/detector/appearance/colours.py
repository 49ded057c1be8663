"""How far a copy's colours are from the object's, once light and saturation are allowed for."""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.cells import Floats, weighted_quantiles

COLOUR_CELLS = 400
SAMPLES = 4  # along each side of a cell

_WHITE_BALANCE = 0.3  # the most that the light changes the logarithm of a channel against the others
# Cameras scale colours by a half to twice. Each picture takes the root of that.
_GAINS = np.sqrt(np.geomspace(0.5, 2, 5, dtype=np.float32))


@numba.njit(nogil=True, cache=True, error_model="numpy")
def chroma_of(pixels: NDArray[np.uint8], pose: NDArray[np.float64], moves: Floats) -> Floats:
    """(3, cells): logarithms of a cell's channels against their mean, which shade leaves alone.

    `moves` has the flow at each sample, and `pose` takes shares of the box's sides into the pixels.
    """
    (down, across, _), (rows, columns, _) = moves.shape, pixels.shape
    colours = np.zeros((3, down * across // SAMPLES**2), np.float32)
    for row in range(down):
        for column in range(across):
            x, y = (column + 0.5) / across + moves[row, column, 0], (row + 0.5) / down + moves[row, column, 1]
            nearness = 1 / (pose[2, 0] * x + pose[2, 1] * y + pose[2, 2])
            u = min(max(int((pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) * nearness), 0), columns - 1)
            v = min(max(int((pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) * nearness), 0), rows - 1)
            cell = row // SAMPLES * (across // SAMPLES) + column // SAMPLES
            for channel in range(3):
                colours[channel, cell] += pixels[v, u, channel] / SAMPLES**2
    offset = np.float32(0.25 * colours.mean() + 4)  # quiets the noise of black
    for cell in range(colours.shape[1]):
        red, green, blue = (
            np.log(colours[0, cell] + offset),
            np.log(colours[1, cell] + offset),
            np.log(colours[2, cell] + offset),
        )
        mean = (red + green + blue) / 3
        colours[0, cell], colours[1, cell], colours[2, cell] = red - mean, green - mean, blue - mean
    return colours


def colour_gaps(ours: Floats, theirs: Floats, weights: Floats) -> tuple[float, float]:
    """Of two chromas: the mean difference, and the worst tenth of its part in hue."""
    first, second = ours * _GAINS[:, None, None], theirs / _GAINS[:, None, None]  # (saturations, channels, cells)
    light = np.sort(first - second, axis=2)[..., len(weights) // 2].astype(np.float32)  # the median
    mean, in_hue = _least_gaps(first, np.asarray(second, np.float32), light, weights)
    return mean, weighted_quantiles(in_hue, weights, [0.9])[0]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _least_gaps(first: Floats, second: Floats, light: Floats, weights: Floats) -> tuple[float, Floats]:
    """Under the saturation that suits them best."""
    least, best, in_hue = np.inf, 0, np.empty((len(first), len(weights)), np.float32)
    for gain in range(len(first)):
        strength = np.sqrt(light[gain, 0] ** 2 + light[gain, 1] ** 2 + light[gain, 2] ** 2)
        allowed, total = min(1, _WHITE_BALANCE / max(strength, 1e-9)), 0.0
        for cell in range(len(weights)):
            gap = one = other = 0.0
            for channel in range(3):
                a, b = first[gain, channel, cell], second[gain, channel, cell] + allowed * light[gain, channel]
                gap, one, other = gap + (a - b) ** 2, one + a * a, other + b * b
            total += weights[cell] * np.sqrt(gap)
            in_hue[gain, cell] = np.sqrt(max(gap - one - other + 2 * np.sqrt(one * other), 0))
        if total < least:
            least, best = total, gain
    return least / weights.sum(), in_hue[best]


def graphic_share(pixels: NDArray[np.uint8]) -> float:
    """The share of a picture in its few commonest colours."""
    some = np.ascontiguousarray(pixels[::3, ::3])
    counts = cv2.calcHist([some], (0, 1, 2), None, (11,) * 3, (0, 11 * 24) * 3).ravel()
    return float(np.partition(counts, -3)[-3:].sum() / counts.sum())
