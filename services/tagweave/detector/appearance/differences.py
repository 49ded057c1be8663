"""Compares a copy with the object pixel by pixel, once local features have aligned the two.

Two flavours of one cereal, or two invoices on one template, agree in most local features and in all tokens.
"""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.cells import Floats, cell_grid, cell_means, weighted_quantiles
from tagweave.detector.appearance.colours import COLOUR_CELLS, SAMPLES, chroma_of, colour_gaps, graphic_share
from tagweave.detector.appearance.flow import flow
from tagweave.detector.appearance.structure import Structure, bands_of, correlations, structure_of

Pixels = NDArray[np.uint8]

_LEAST_SIDE = 32  # pixels; the flow needs room
_SIZES = 3  # to an octave, at which the object is prepared
_AGREEING = 0.85  # a correlation
# A correlation above this is only a poorer view of the same structure. The better the view, the less it excuses.
_VIEW, _POORER = (0.9, 0.98), (0.8, 0.92)
_CONFLICT = 0.4  # this far below that, it is other structure
_FLAT = 0.94, 0.98  # of the best places
_SPOT = 0.08  # a share of the structure
_CELLS = 28**2
_BEYOND = 0.05  # what colour counts for outside the span of the agreeing places
_CORNERS = np.array([[(0, 0), (1, 0), (1, 1), (0, 1)]], np.float64)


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


class Template:
    """An object's pixels, to be compared with any number of copies."""

    def __init__(self, patch: Pixels) -> None:
        self._patch = np.require(patch, requirements=["C", "W"])  # Numba would compile once more for another kind
        self._colour_grid = cell_grid(patch.shape, COLOUR_CELLS)
        self._samples = SAMPLES * self._colour_grid[1], SAMPLES * self._colour_grid[0]
        self._structures: dict[int, Structure] = {}

    def differences(self, pixels: Pixels, pose: NDArray[np.float64], flipped: bool, in_colour: bool) -> Differences:
        """`pose` takes shares of the box's sides into the pixels of the copy's picture. `in_colour`: both are."""
        corners = cv2.perspectiveTransform(_CORNERS, pose)[0]
        side = math.sqrt(max(cv2.contourArea(corners.astype(np.float32)), 1))
        ours = self._structure(side)
        theirs = bands_of(_rectified(pixels, pose, corners, side, ours.bands[0].shape), flipped)
        moves, weights = flow(ours.bands, theirs), ours.weights
        if corners.min() < 0 or (corners > pixels.shape[1::-1]).any():
            weights = weights * _warped(np.ones(pixels.shape[:2], np.uint8), pose, weights.shape, cv2.BORDER_CONSTANT)
        correlation, both = correlations(ours, theirs[0], moves, weights)
        typical, best = weighted_quantiles(correlation[::2, ::2], both[::2, ::2], (0.5, 0.9))
        against = ((float(np.interp(typical, _VIEW, _POORER)) - correlation) / _CONFLICT).clip(0, 1)
        planes = np.stack([both, both * correlation, both * against, weights])
        structure, agreeing, conflicting, shown = cell_means(planes, cell_grid(ours.bands[0].shape, _CELLS))

        span, usual = _span(agreeing, structure), float(structure.mean())
        inner = cv2.erode(span, np.ones((3, 3), np.uint8)) + np.float32(1e-6)
        within, conflicting = structure * inner, conflicting * inner
        worst = float((cv2.blur(conflicting, (4, 4)) / np.maximum(cv2.blur(within, (4, 4)), usual)).max())
        conflict = float(conflicting.sum() / within.sum())
        misprint = worst * float(np.interp(best, _FLAT, (0, 1)))
        colour = hue = 0.0
        if in_colour:
            shares = cell_means(shown * (_BEYOND + span), self._colour_grid).ravel() + np.float32(1e-9)
            at_samples = np.asarray(cv2.resize(moves, self._samples), np.float32)
            seen = chroma_of(np.require(pixels, requirements=["C", "W"]), pose, at_samples)
            colour, hue = colour_gaps(self._chroma, seen, shares)
        return Differences(
            agreement=float(agreeing.mean()) / usual,
            extent=float(span.mean()),
            conflict=conflict,
            worst_conflict=worst,
            misprint=misprint,
            wide_misprint=misprint * min(conflict / _SPOT, 1),
            colour=colour,
            hue=hue,
            graphic=self._graphic,
        )

    def _structure(self, side: float) -> Structure:
        """About as fine as the coarser of the two shows the box. Copies of much the same size share one."""
        step = max(round(_SIZES * math.log2(math.sqrt(self._patch.size / 3) / side)), 0)
        if step not in self._structures:
            rows, columns = (max(each * 2 ** (-step / _SIZES), _LEAST_SIDE) for each in self._patch.shape[:2])
            self._structures[step] = structure_of(cv2.cvtColor(self._patch, cv2.COLOR_RGB2GRAY), rows, columns)
        return self._structures[step]

    @cached_property
    def _chroma(self) -> Floats:
        still = np.zeros((*self._samples[::-1], 2), np.float32)
        return chroma_of(self._patch, np.diag([*self._patch.shape[1::-1], 1.0]), still)

    @cached_property
    def _graphic(self) -> float:
        return graphic_share(self._patch)


def _span(agreement: Floats, structure: Floats) -> Floats:
    """Cells: 1 inside the convex hull of those that agree. What lies outside may be the box's background."""
    agreeing = (agreement > _AGREEING * structure) & (structure > 0.3 * structure.mean())
    agreeing &= cv2.blur(agreeing.astype(np.float32), (3, 3)) > 0.4  # not by chance
    span = np.zeros(structure.shape, np.float32)
    if agreeing.any():
        cv2.fillConvexPoly(span, cv2.convexHull(cv2.findNonZero(agreeing.view(np.uint8))), (1,))
    return span


def _rectified(
    pixels: Pixels, pose: NDArray[np.float64], corners: cv2.typing.MatLike, side: float, shape: tuple[int, ...]
) -> Pixels:
    """The copy in grey, in the box's frame. `corners` and `side` are its place and size in the pixels."""
    finer = min(max(round(side / math.sqrt(shape[0] * shape[1])), 1), 4)  # so that the warp skips no pixels
    last = np.array(pixels.shape[1::-1]) - 1
    (left, top), (right, bottom) = np.clip([corners.min(axis=0) - 2, corners.max(axis=0) + 2], 0, last).astype(int)
    grey = cv2.cvtColor(pixels[top : bottom + 1, left : right + 1], cv2.COLOR_RGB2GRAY)
    in_part = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ pose
    seen = _warped(grey, in_part, (shape[0] * finer, shape[1] * finer), cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(seen, shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)


def _warped(plane: cv2.typing.MatLike, pose: NDArray[np.float64], shape: tuple[int, ...], border: int) -> Pixels:
    down, across = shape
    from_samples = np.array([[1 / across, 0, 0.5 / across], [0, 1 / down, 0.5 / down], [0, 0, 1]])
    warp, flags = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ pose @ from_samples, cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpPerspective(plane, warp, (across, down), None, flags | cv2.INTER_LINEAR, border), np.uint8
    )
