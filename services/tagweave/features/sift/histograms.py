"""A keypoint's directions and its descriptor, from the gradients on a grid in its own frame."""

import math

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_STEP = 0.6  # between samples, in the keypoint's deviations
_DIRECTIONS = 36
_NEARLY_AS_STRONG = 0.8  # a direction that is gets a keypoint of its own
_CELLS, _BINS, _SAMPLES_A_CELL = 4, 8, 5
_MOST_ENTRY = 0.2  # of a descriptor's length, so that one hard edge does not decide a match


def _falling(side: int, deviation: float) -> Floats:
    """A Gaussian weight for each sample of a square grid."""
    line = np.exp(-0.5 * ((np.arange(side) - (side - 1) / 2) * _STEP / deviation) ** 2)
    return np.outer(line, line).astype(np.float32)


_NEAR = _falling(13, 1.5)
_SIDE = (_CELLS + 1) * _SAMPLES_A_CELL - 1
_WINDOW = _falling(_SIDE, _CELLS * _SAMPLES_A_CELL * _STEP / 2)
# (cells, samples along a side): each sample is shared between the two nearest cells.
_PLACES = (np.arange(_SIDE) - (_SIDE - 1) / 2) / _SAMPLES_A_CELL + (_CELLS - 1) / 2
_SHARES = (1 - np.abs(_PLACES - np.arange(_CELLS)[:, None])).clip(0).astype(np.float32)


def directions(plane: Floats, points: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The rows of `points` (x, y, deviation) and their angles in radians. A point may have several, or none."""
    lengths, angles = _polar(plane, points, np.zeros(len(points), np.float32), _NEAR)
    votes = _direction_votes(lengths, angles)
    for _ in range(2):
        votes = np.asarray(np.roll(votes, 1, 1) + 2 * votes + np.roll(votes, -1, 1), np.float32)
    before, after = np.roll(votes, 1, 1), np.roll(votes, -1, 1)
    peaks = np.nonzero((votes > before) & (votes >= after) & (votes >= _NEARLY_AS_STRONG * votes.max(1, keepdims=True)))
    before, top, after = before[peaks], votes[peaks], after[peaks]
    bins = peaks[1] + (before - after) / (before - 2 * top + after) / 2
    return peaks[0], (bins % _DIRECTIONS * (math.tau / _DIRECTIONS)).astype(np.float32)


def descriptors(plane: Floats, points: Floats, angles: Floats) -> Floats:
    """(n, 128), of no fixed length."""
    found = _cell_votes(*_polar(plane, points, angles, _WINDOW), _SHARES)
    return np.asarray(np.minimum(found, _MOST_ENTRY * np.linalg.norm(found, axis=1, keepdims=True)), np.float32)


def _polar(plane: Floats, points: Floats, angles: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """(n, samples): the weighted gradients' lengths, and their angles from the keypoint's. There must be a point."""
    lengths, turns = cv2.cartToPolar(*_gradients(plane, np.ascontiguousarray(points), angles, weights))
    return np.asarray(lengths, np.float32), np.asarray(turns, np.float32)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _gradients(plane: Floats, points: Floats, angles: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Along each keypoint's direction and across it. They are 0 outside the plane."""
    side, (rows, columns) = len(weights), plane.shape
    along, across = np.empty((len(points), side * side), np.float32), np.empty((len(points), side * side), np.float32)
    levels, inside = np.empty((side + 1, side + 1), np.float32), np.empty((side + 1, side + 1), np.float32)
    right, bottom, one = np.float32(columns - 1.01), np.float32(rows - 1.01), np.uint32(1)
    for point in range(len(points)):
        step = _STEP * points[point, 2]
        cosine, sine = np.float32(step * math.cos(angles[point])), np.float32(step * math.sin(angles[point]))
        for row in range(np.uint64(side + 1)):
            first_x = np.float32(points[point, 0] - side / 2 * cosine - (row - side / 2) * sine)
            first_y = np.float32(points[point, 1] - side / 2 * sine + (row - side / 2) * cosine)
            for column in range(np.uint64(side + 1)):
                wanted_x, wanted_y = first_x + np.float32(column) * cosine, first_y + np.float32(column) * sine
                x, y = min(max(wanted_x, np.float32(0)), right), min(max(wanted_y, np.float32(0)), bottom)
                u, v = np.uint32(x), np.uint32(y)
                x, y = x - np.float32(u), y - np.float32(v)
                upper = plane[v, u] + x * (plane[v, u + one] - plane[v, u])
                lower = plane[v + one, u] + x * (plane[v + one, u + one] - plane[v + one, u])
                levels[row, column] = upper + y * (lower - upper)
                inside[row, column] = (0 <= wanted_x <= right) & (0 <= wanted_y <= bottom)
        for row in range(np.uint64(side)):
            for column in range(np.uint64(side)):
                falling = levels[row + one, column + one] - levels[row, column]
                rising = levels[row, column + one] - levels[row + one, column]
                weight, sample = weights[row, column] * inside[row, column], row * np.uint64(side) + column
                along[point, sample], across[point, sample] = weight * (falling + rising), weight * (falling - rising)
    return along, across


@numba.njit(nogil=True, cache=True, fastmath=True)
def _direction_votes(lengths: Floats, angles: Floats) -> Floats:
    votes = np.zeros((len(lengths), _DIRECTIONS + 2), np.float32)
    for point in range(len(lengths)):
        for sample in range(lengths.shape[1]):
            place = angles[point, sample] * np.float32(_DIRECTIONS / math.tau)
            first = np.uint32(place)
            beyond = lengths[point, sample] * (place - np.float32(first))
            votes[point, first] += lengths[point, sample] - beyond
            votes[point, first + np.uint32(1)] += beyond
        votes[point, 0] += votes[point, _DIRECTIONS]
        votes[point, 1] += votes[point, _DIRECTIONS + 1]
    return votes[:, :_DIRECTIONS]


@numba.njit(nogil=True, cache=True, fastmath=True)
def _cell_votes(lengths: Floats, angles: Floats, shares: Floats) -> Floats:
    """By row of cells, by column, and by angle, which runs anticlockwise as a viewer sees it."""
    votes = np.zeros((len(lengths), _CELLS, _CELLS * _BINS), np.float32)
    in_row, in_columns = np.empty((_SIDE, _BINS), np.float32), np.empty((_CELLS, _SIDE * _BINS), np.float32)
    flat = in_row.reshape(-1)
    for point in range(len(lengths)):
        in_columns[:] = 0
        for row in range(_SIDE):
            flat[:] = 0
            for column in range(_SIDE):
                sample = np.uint64(row * _SIDE + column)
                place = np.float32(2 * _BINS) - angles[point, sample] * np.float32(_BINS / math.tau)
                first = np.uint32(place)
                beyond = lengths[point, sample] * (place - np.float32(first))
                in_row[column, first & np.uint32(_BINS - 1)] = lengths[point, sample] - beyond
                in_row[column, first + np.uint32(1) & np.uint32(_BINS - 1)] = beyond
            for down in range(_CELLS):
                share = shares[down, row]
                if share > 0:
                    for entry in range(_SIDE * _BINS):
                        in_columns[down, entry] += share * flat[entry]
        for down in range(_CELLS):
            for cell in range(_CELLS):
                for column in range(cell * _SAMPLES_A_CELL, (cell + 2) * _SAMPLES_A_CELL - 1):
                    share = shares[cell, column]
                    for angle in range(_BINS):
                        votes[point, down, cell * _BINS + angle] += share * in_columns[down, column * _BINS + angle]
    return votes.reshape(len(lengths), _CELLS * _CELLS * _BINS)
