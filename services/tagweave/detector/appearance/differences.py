"""Compares a copy with the object pixel by pixel, once local features have aligned the two.

Two flavours of one cereal, or two invoices on one template, agree in most local features and in all tokens.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.appearance import cell_shares

_LEAST_SIDE = 32  # pixels; optical flow needs room
_FINEST, _COARSEST = 1.0, 4.0  # in pixels: the band in which the two are compared
_WINDOW = 3.0  # in pixels, about a letter
_PLAIN = 0.2  # of a picture's usual contrast; a place with less has no structure
_AGREEING = 0.85  # a correlation
_CONFLICT = 0.4, 0.8  # between these, a correlation goes from other structure to a poorer view of the same
_FLAT = 0.94, 0.98  # of the best places
_SPOT = 0.08  # a share of the structure
_CELLS = 28**2
_BEYOND = 0.05  # what colour counts for outside the span of the agreeing places
_BENDING = 1 / 14  # of the box's side: flow follows a curved page at this scale, and cannot turn a letter into another
_COLOUR_CELLS = 400
_WHITE_BALANCE = 0.3  # the most that the light changes the logarithm of a channel against the others
# Cameras scale colours by a half to twice. Each picture takes the root of that.
_GAINS = np.sqrt(np.geomspace(0.5, 2, 5, dtype=np.float32))[:, None, None]

Floats = NDArray[np.float32]


class Differences(NamedTuple):
    """Each is of the whole box, with less weight on its margins, which may be background."""

    agreement: float  # the mean local correlation, where both have structure
    extent: float  # the share of the box that the agreeing places span
    conflict: float  # the share of the structure well within that span which is other structure
    worst_conflict: float  # that share in the worst region
    misprint: float  # that, as far as the best places agree as those of a flat thing in a good view do
    wide_misprint: float  # that, unless the conflict is one small spot, as parallax leaves on a solid thing
    # Differences in chroma, once light and saturation are allowed for.
    colour: float  # their mean
    hue: float  # the worst tenth, of those between two colours: a grey against a colour may be glare or a background
    graphic: float  # the share of the object in its few commonest colours: high for a page or a sign, low for a house


def differences(
    patch: NDArray[np.uint8], pixels: NDArray[np.uint8], pose: NDArray[np.float64], flipped: bool, in_colour: bool
) -> Differences:
    """`pose` takes shares of the box's sides into the pixels of the copy's picture. `in_colour`: both photos are."""
    ours, theirs, visible = _side_by_side(patch, pixels, pose)
    here, there = _band(ours), _band(theirs) * (-1 if flipped else 1)
    energy = _blurred(here * here, _WINDOW)
    places = _flow(here, there, energy)
    bent, theirs = (
        np.asarray(cv2.remap(each, *places, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), np.float32)
        for each in (there, theirs)
    )
    weights = visible * np.outer(*map(_taper, visible.shape))

    # The flow is led astray at the object's edge, where the pose alone is right.
    energies = [_blurred(each * each, _WINDOW) for each in (bent, there)]
    pairs = zip((bent, there), energies, strict=True)
    correlation = np.maximum(*(_blurred(here * each, _WINDOW) / np.sqrt(energy * own + 1e-6) for each, own in pairs))
    least = np.minimum(energy, energies[0])
    both = weights * (least / (least + _PLAIN**2)) ** 2 + np.float32(1e-9)
    span = _span(correlation, both)
    within = both * cv2.resize(cv2.erode(span, np.ones((3, 3), np.uint8)), both.shape[::-1]) + np.float32(1e-9)
    conflicting = within * ((_CONFLICT[1] - correlation) / (_CONFLICT[1] - _CONFLICT[0])).clip(0, 1)
    regions, structure = (cv2.blur(_cells(each, _CELLS), (4, 4)) for each in (conflicting, within))
    gaps, shares = _colour_gaps(ours, theirs, weights * (_BEYOND + cv2.resize(span, weights.shape[::-1])))
    if not in_colour:
        gaps[:] = 0
    worst = float((regions / np.maximum(structure, both.mean())).max())
    conflict = float(conflicting.sum() / within.sum())
    misprint = worst * float(np.interp(_quantile(correlation[::3, ::3], both[::3, ::3], 0.9), _FLAT, (0, 1)))
    return Differences(
        agreement=float((both * correlation).sum() / both.sum()),
        extent=float(span.mean()),
        conflict=conflict,
        worst_conflict=worst,
        misprint=misprint,
        wide_misprint=misprint * min(conflict / _SPOT, 1),
        colour=float(np.average(gaps[0], weights=shares)),
        hue=_quantile(gaps[1], shares, 0.9),
        graphic=_graphic(ours),
    )


def _span(correlation: Floats, weights: Floats) -> Floats:
    """Cells: 1 inside the convex hull of those that agree. What lies outside may be the box's background."""
    structure = _cells(weights, _CELLS)
    agreeing = (_cells(weights * correlation, _CELLS) > _AGREEING * structure) & (structure > 0.3 * structure.mean())
    agreeing &= cv2.blur(agreeing.astype(np.float32), (3, 3)) > 0.4  # not by chance
    span = np.zeros(structure.shape, np.float32)
    if agreeing.any():
        cv2.fillConvexPoly(span, cv2.convexHull(np.argwhere(agreeing)[:, ::-1].astype(np.int32)), (1,))
    return span


def _side_by_side(
    patch: NDArray[np.uint8], pixels: NDArray[np.uint8], pose: NDArray[np.float64]
) -> tuple[Floats, Floats, Floats]:
    """Both in the patch's frame, as finely as the coarser shows it, and where the copy is inside its picture."""
    corners = cv2.perspectiveTransform(np.array([[(0, 0), (1, 0), (1, 1), (0, 1)]], np.float64), pose)[0]
    (rows, columns), their_side = patch.shape[:2], math.sqrt(max(cv2.contourArea(corners.astype(np.float32)), 1))
    side = min(their_side, math.sqrt(rows * columns))
    width, height = (max(round(each * side / math.sqrt(rows * columns)), _LEAST_SIDE) for each in (columns, rows))
    finer = min(round(their_side / side), 4)  # so that the warp skips no pixels
    across, down = width * finer, height * finer
    from_samples = np.array([[1 / across, 0, 0.5 / across], [0, 1 / down, 0.5 / down], [0, 0, 1]])
    warp, flags = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ pose @ from_samples, cv2.WARP_INVERSE_MAP
    seen = cv2.warpPerspective(pixels, warp, (across, down), None, flags | cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
    inside: cv2.typing.MatLike = np.ones((height, width), np.uint8)
    if corners.min() < 0 or (corners > pixels.shape[1::-1]).any():
        inside = cv2.warpPerspective(np.ones(pixels.shape[:2], np.uint8), warp, (across, down), None, flags)
    ours, theirs, visible = (
        np.asarray(cv2.resize(each, (width, height), interpolation=cv2.INTER_AREA), np.float32)
        for each in (patch, seen, inside)
    )
    return ours, theirs, visible


def _band(picture: Floats) -> Floats:
    """Its structure, in units of its usual contrast."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    band = _blurred(grey, _FINEST) - _blurred(grey, _COARSEST)
    return np.asarray(band / max(band.std(), 2), np.float32)


def _flow(here: Floats, there: Floats, energy: Floats) -> tuple[Floats, Floats]:
    """Where each place of the first lies in the second. `energy` is that of the first."""
    first, second = (np.asarray(128 + 100 * np.tanh(each / 2), np.uint8) for each in (here, there))
    (rows, columns), method = here.shape, cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    # A coarser flow is quicker, but then a flat thing passes for a solid one, whose lettering is judged less strictly.
    method.setFinestScale(int(min(rows, columns) >= 4 * _LEAST_SIDE))
    # A plain place has no flow of its own, and follows the structure near it.
    weights = np.minimum(energy, 1)[..., None] + np.float32(1e-3)
    coarse = _cells(np.dstack([method.calc(first, second, None) * weights, weights]), _CELLS)  # type: ignore[call-overload]
    coarse = _blurred(coarse, 28 * _BENDING)
    flow = cv2.resize(coarse[..., :2] / coarse[..., 2:], (columns, rows))
    across, down = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)[:, None]
    return across + flow[..., 0], down + flow[..., 1]


def _colour_gaps(ours: Floats, theirs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each cell: the whole difference, and its part in hue. With the cells' weights."""
    shares = _cells(weights, _COLOUR_CELLS).ravel() + np.float32(1e-9)
    first, second = (_chroma(_cells(each, _COLOUR_CELLS).reshape(-1, 3).T.copy()) for each in (ours, theirs))
    first, second = first * _GAINS, np.asarray(second / _GAINS, np.float32)  # (saturations, channels, cells)
    light = np.sort(first - second, axis=2)[..., len(shares) // 2, None]  # the median
    second += light * np.minimum(1, _WHITE_BALANCE / np.maximum(np.linalg.norm(light, axis=1, keepdims=True), 1e-9))
    gaps = np.linalg.norm(first - second, axis=1)
    best = (gaps @ shares).argmin()
    in_strength = np.linalg.norm(first[best], axis=0) - np.linalg.norm(second[best], axis=0)
    return np.stack([gaps[best], np.sqrt(np.maximum(gaps[best] ** 2 - in_strength**2, 0))]), shares


def _graphic(picture: Floats) -> float:
    counts = cv2.calcHist(
        [np.ascontiguousarray(picture[::3, ::3])], (0, 1, 2), None, (11,) * 3, (0, 11 * 24) * 3
    ).ravel()
    return float(np.partition(counts, -3)[-3:].sum() / counts.sum())


def _chroma(colours: Floats) -> Floats:
    """Logarithms of the channels against their mean, which shade leaves alone. The offset quiets the noise of black."""
    logs = np.log(colours + 0.25 * colours.mean() + 4)
    return np.asarray(logs - logs.mean(axis=0), np.float32)


def _blurred(values: cv2.typing.MatLike, deviation: float) -> Floats:
    size = 2 * math.ceil(2 * deviation) + 1
    return np.asarray(cv2.GaussianBlur(values, (size, size), deviation), np.float32)


def _cells(values: cv2.typing.MatLike, count: int) -> Floats:
    """The means of about that many square cells."""
    step = math.sqrt(values.shape[0] * values.shape[1] / count)
    down, across = (_averaging(length, max(round(length / step), 2)) for length in values.shape[:2])
    rows = down @ values.reshape(len(values), -1)
    return np.asarray(rows @ across.T if values.ndim == 2 else across @ rows.reshape(len(down), *values.shape[1:]))


@lru_cache(maxsize=256)
def _averaging(length: int, cells: int) -> Floats:
    """(cells, length). Products with it are several times as quick as OpenCV's resizing by area."""
    return cell_shares(np.linspace(0, 1, cells + 1).tolist(), length) * np.float32(cells / length)


def _taper(length: int) -> Floats:
    places = (np.arange(length, dtype=np.float32) + 0.5) / length
    return np.asarray(np.minimum(np.minimum(places, 1 - places) / 0.15, 1), np.float32)


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = values.argsort(axis=None)
    below = weights.ravel()[order].cumsum(dtype=np.float64)
    return float(values.ravel()[order[np.searchsorted(below, share * below[-1])]])
