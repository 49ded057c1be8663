"""Guided matching: a rough pose says where each query feature should lie, and the matches found there improve it.

It reads the photo's full descriptors, so what it finds depends neither on the index nor on other photos.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.geometry.pose import fit_pose, project
from tagweave.detector.geometry.query import Query
from tagweave.domain.kernels.distance import squared_distance
from tagweave.domain.kernels.simd import SIMD_WIDTH, at_most, first_element, lesser, load
from tagweave.domain.vision.descriptors import UNIT_LENGTH
from tagweave.domain.vision.local_features import LocalFeatures

# Along each side of the grid over a photo's features. It is not an option: Numba compiles it into the kernels' loops.
_CELLS = 20

_Grid = tuple[float, NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]


class RefinementOptions(NamedTuple):
    radii: tuple[float, ...] = (0.14, 0.09, 0.07)  # searched around a predicted place, in the box's frame, by pass
    scale_ratio: float = 1.6  # between a keypoint's size and the predicted one
    angle: float = 0.5  # radians between a keypoint's direction and the predicted one
    max_distance: float = 0.35  # squared, between descriptors of unit length
    rivals: int = 192  # features of the photo that show how close a chance match comes
    strong_margin: float = 0.25  # of squared distance: a match that beats chance by this much has weight 1
    min_gain: float = 1.0  # a pose whose squared weights sum to less is chance, and is refined no further


@dataclass(frozen=True)
class Alignment:
    photo_from_box: NDArray[np.float64]  # (3, 3)
    flipped: bool
    # One row an inlier. No spot of the query and no feature of the photo occurs twice.
    features: NDArray[np.int64]  # of the query
    partners: NDArray[np.int64]  # in the photo
    weights: NDArray[np.float64]  # how much closer the pair is than chance, less its miss


class Target(NamedTuple):
    """A photo's features, ready to be aligned with."""

    keypoints: NDArray[np.float32]
    descriptors: NDArray[np.uint8]
    grid: _Grid

    @classmethod
    def of(cls, photo: LocalFeatures) -> "Target":
        keypoints = np.require(photo.keypoints, np.float32, ["C", "W"])
        return cls(keypoints, np.require(photo.descriptors, requirements=["C", "W"]), _grid(keypoints))


class Aligner:
    """Aligns one query with one photo, from as many starts as it is given."""

    def __init__(self, query: Query, photo: Target, options: RefinementOptions) -> None:
        self.query = query
        self._photo, self._options = photo, options
        self._horizons = np.zeros(len(query.keypoints))  # filled in as they are needed

    def align(self, pose: NDArray[np.float64], flipped: bool) -> Alignment:
        query = self.query
        rows = slice(query.own_count, None) if flipped else slice(query.own_count)
        pose, features, partners, weights = _align(
            query.keypoints[rows], query.directions[rows], query.descriptors[rows], query.spots[rows],
            self._horizons[rows], *self._photo, pose, self._options,
        )  # fmt: skip
        return Alignment(pose, flipped, features, partners, weights)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _align(
    keypoints: NDArray[np.float64],
    directions: NDArray[np.float64],
    wanted: NDArray[np.uint8],
    spots: NDArray[np.int64],
    horizons: NDArray[np.float64],
    photo_keypoints: NDArray[np.float32],
    descriptors: NDArray[np.uint8],
    grid: _Grid,
    pose: NDArray[np.float64],
    options: RefinementOptions,
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    for radius in options.radii:
        features, partners, weights = _match(
            keypoints, directions, wanted, spots, horizons, descriptors, grid, pose, radius, options
        )
        if np.sum(weights * weights) < options.min_gain:
            break
        pose = fit_pose(keypoints[features], photo_keypoints[partners].astype(np.float64), weights)
    return pose, features, partners, weights


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _grid(keypoints: NDArray[np.float32]) -> _Grid:
    """The side of a cell, where each cell starts, the features in cell order, and their frames in that order.

    The frames are five rows: x, y, size, cosine and sine. Each is padded, so a SIMD load can start at any feature.
    """
    farthest = 0.0
    for i in range(len(keypoints)):
        farthest = max(farthest, max(keypoints[i, 0], keypoints[i, 1]))
    side = (farthest + 1) / _CELLS
    cells, starts = np.empty(len(keypoints), np.int64), np.zeros(_CELLS**2 + 2, np.int64)
    for i in range(len(keypoints)):
        cells[i] = max(int(keypoints[i, 1] / side), 0) * _CELLS + max(int(keypoints[i, 0] / side), 0)
        starts[cells[i] + 2] += 1
    starts = starts.cumsum()
    order, frames = np.empty(len(keypoints), np.int64), np.zeros((5, len(keypoints) + SIMD_WIDTH), np.float32)
    for i in range(len(keypoints)):
        place = starts[cells[i] + 1]
        starts[cells[i] + 1] += 1
        order[place] = i
        frames[0, place], frames[1, place], frames[2, place] = keypoints[i, 0], keypoints[i, 1], keypoints[i, 2]
        frames[3, place], frames[4, place] = math.cos(keypoints[i, 3]), math.sin(keypoints[i, 3])
    return side, starts, order, frames


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _horizon(wanted: NDArray[np.uint8], feature: int, descriptors: NDArray[np.uint8], rivals: int) -> float:
    """How close the photo's features come by chance: the third nearest of an even sample.

    Like the ratio test (Lowe 2004), but it bears a dozen copies of the object in the photo.
    """
    first = second = third = 2 * UNIT_LENGTH**2
    count = min(rivals, len(descriptors))
    step = len(descriptors) / count
    for rival in range(count):
        distance = squared_distance(wanted, feature, descriptors, int(rival * step))
        if distance < third:
            first, second, third = min(first, distance), min(second, max(first, distance)), max(second, distance)
    return third / UNIT_LENGTH**2


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _windows(
    keypoints: NDArray[np.float64],
    directions: NDArray[np.float64],
    pose: NDArray[np.float64],
    radius: float,
    options: RefinementOptions,
) -> NDArray[np.float64]:
    """Where a pose has each query feature's partner.

    The rows are x, y, the reach around them, the least and greatest size, and a direction. A partner's own
    direction has a dot product with that of at least the last row.
    """
    windows, least_cosine = np.empty((8, len(keypoints))), math.cos(options.angle)
    for i in range(len(keypoints)):
        u, v, ux, uy, vx, vy = project(pose, keypoints[i, 0], keypoints[i, 1])
        scale = math.sqrt(max(ux * vy - uy * vx, 0))
        size = keypoints[i, 2] * scale
        # A keypoint's angle is that of a gradient, which the inverse transpose carries.
        cosine, sine = directions[i, 0], directions[i, 1]
        cosine, sine = vy * cosine - vx * sine, ux * sine - uy * cosine
        windows[0, i], windows[1, i], windows[2, i] = u, v, radius * scale
        windows[3, i], windows[4, i] = size / options.scale_ratio, size * options.scale_ratio
        windows[5, i], windows[6, i], windows[7, i] = cosine, sine, least_cosine * math.sqrt(cosine**2 + sine**2)
    return windows


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _pairs(windows: NDArray[np.float64], grid: _Grid) -> NDArray[np.int64]:
    """Each window's number above the place, in the grid's order, of each feature that lies in it."""
    side, starts, order, frames = grid
    stride, cells_a_pixel = frames.shape[1], 1 / side
    # SIMD vectors with a feature in the window are listed first and unpacked after, which spares a branch for each.
    most = len(order) // SIMD_WIDTH + _CELLS + 1  # runs of one window
    runs, used, count = np.empty((windows.shape[1] + most, 2), np.int64), 0, 0
    for i in range(windows.shape[1]):
        u, v, reach, smallest = windows[0, i], windows[1, i], windows[2, i], windows[3, i]
        largest, cosine, sine, aligned = windows[4, i], windows[5, i], windows[6, i], windows[7, i]
        if not (reach > 0 and -reach < u < side * _CELLS + reach and -reach < v < side * _CELLS + reach):
            continue
        if used + most > len(runs):
            runs = np.concatenate((runs, runs))
        left, right = int(max(u - reach, 0) * cells_a_pixel), int(min((u + reach) * cells_a_pixel, _CELLS - 1))
        top, bottom = int(max(v - reach, 0) * cells_a_pixel), int(min((v + reach) * cells_a_pixel, _CELLS - 1))
        for row in range(top, bottom + 1):
            first, stop = starts[np.uint64(row * _CELLS + left)], starts[np.uint64(row * _CELLS + right + 1)]
            while first < stop:
                across, down = load(frames, first) - u, load(frames, stride + first) - v
                sizes = load(frames, 2 * stride + first)
                turns = load(frames, 3 * stride + first) * cosine + load(frames, 4 * stride + first) * sine
                # A feature agrees in place, angle and size if it has room to spare in each.
                room = lesser(reach**2 - across * across - down * down, turns - aligned)
                room = lesser(room, lesser(sizes - smallest, largest - sizes))
                agreeing = at_most(0, room) & (1 << min(stop - first, SIMD_WIDTH)) - 1
                runs[np.uint64(used), 0], runs[np.uint64(used), 1] = i << 32 | first, agreeing
                used += agreeing != 0
                first += SIMD_WIDTH
    pairs = np.empty(used * SIMD_WIDTH, np.int64)
    for run in range(used):
        agreeing = runs[run, 1]
        while agreeing:
            pairs[np.uint64(count)] = runs[run, 0] + first_element(agreeing)
            agreeing &= agreeing - 1
            count += 1
    return pairs[:count]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _match(
    keypoints: NDArray[np.float64],
    directions: NDArray[np.float64],
    wanted: NDArray[np.uint8],
    spots: NDArray[np.int64],
    horizons: NDArray[np.float64],
    descriptors: NDArray[np.uint8],
    grid: _Grid,
    pose: NDArray[np.float64],
    radius: float,
    options: RefinementOptions,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    partners, weights = np.zeros(len(keypoints), np.int64), np.zeros(len(keypoints))
    _, _, order, frames = grid
    windows = _windows(keypoints, directions, pose, radius, options)
    for pair in _pairs(windows, grid):
        i, j = pair >> 32, pair & 0xFFFFFFFF
        distance = squared_distance(wanted, i, descriptors, order[j]) / UNIT_LENGTH**2
        if distance > options.max_distance:
            continue
        if not horizons[i]:
            horizons[i] = min(max(_horizon(wanted, i, descriptors, options.rivals), 0.05), 0.5)
        miss = (frames[0, j] - windows[0, i]) ** 2 + (frames[1, j] - windows[1, i]) ** 2
        weight = (horizons[i] - distance) / options.strong_margin * max(1 - miss / windows[2, i] ** 2, 0)
        if weight > weights[i]:
            partners[i], weights[i] = order[j], weight
    found = np.flatnonzero(weights)
    spot_taken, partner_taken = np.zeros(spots.max() + 1, np.bool_), np.zeros(len(descriptors), np.bool_)
    inliers, count = np.empty(len(found), np.int64), 0
    for i in found[np.argsort(-weights[found], kind="mergesort")]:
        if not spot_taken[spots[i]] and not partner_taken[partners[i]]:
            spot_taken[spots[i]] = partner_taken[partners[i]] = True
            inliers[count] = i
            count += 1
    return inliers[:count], partners[inliers[:count]], weights[inliers[:count]]
