"""Guided matching: a rough pose says where each query feature should lie, and the matches found there improve it.

It reads the photo's full descriptors, so what it finds depends neither on the index nor on other photos.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.pose import fit_pose, project
from tagweave.detector.query import Query
from tagweave.domain.descriptors import UNIT_LENGTH
from tagweave.domain.distance import squared_distance
from tagweave.domain.local_features import LocalFeatures

_CELLS = 20  # along each side of the grid over a photo's features
_STRONG_MARGIN = 0.25  # of squared distance: a match that beats chance by this much has weight 1


class RefinementOptions(NamedTuple):
    radii: tuple[float, ...] = (0.14, 0.09, 0.07)  # searched around a predicted place, in the box's frame, by pass
    scale_ratio: float = 1.6  # between a keypoint's size and the predicted one
    angle: float = 0.5  # radians
    max_distance: float = 0.35  # squared, between descriptors of unit length
    rivals: int = 192  # features of the photo that show how close a chance match comes
    min_gain: float = 1.0  # a pose whose squared weights sum to less is chance, and is refined no further


@dataclass(frozen=True)
class Alignment:
    photo_from_box: NDArray[np.float64]  # (3, 3)
    flipped: bool
    # One row an inlier. No spot of the query and no feature of the photo occurs twice.
    features: NDArray[np.int64]  # of the query
    partners: NDArray[np.int64]  # in the photo
    weights: NDArray[np.float64]  # how much closer the pair is than chance, less its miss


class Aligner:
    """Aligns one query with one photo, from as many starts as it is given."""

    def __init__(self, query: Query, photo: LocalFeatures, options: RefinementOptions) -> None:
        self.query = query
        self._options = options
        self._keypoints = photo.keypoints.astype(np.float64)
        self._descriptors = np.require(photo.descriptors, requirements=["C", "W"])
        self._grid = _grid(self._keypoints)
        self._horizons = np.zeros(len(query.keypoints))  # filled in as they are needed

    def align(self, pose: NDArray[np.float64], flipped: bool) -> Alignment:
        query, options = self.query, self._options
        rows = slice(query.own_count, None) if flipped else slice(query.own_count)
        keypoints = query.keypoints[rows]
        for radius in options.radii:
            features, partners, weights = _match(
                keypoints, query.directions[rows], query.descriptors[rows], query.spots[rows], self._horizons[rows],
                self._descriptors, *self._grid, pose, radius, options,
            )  # fmt: skip
            if weights @ weights < options.min_gain:
                break
            pose = fit_pose(keypoints[features], self._keypoints[partners], weights)
        return Alignment(pose, flipped, features, partners, weights)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _grid(keypoints: NDArray[np.float64]) -> tuple[float, NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]:
    """The side of a cell, where each cell starts, the features in cell order, and their x, y, size, cos and sin."""
    side = (max(keypoints[:, 0].max(), keypoints[:, 1].max()) + 1) / _CELLS
    cells, starts = np.empty(len(keypoints), np.int64), np.zeros(_CELLS**2 + 2, np.int64)
    for i in range(len(keypoints)):
        cells[i] = max(int(keypoints[i, 1] / side), 0) * _CELLS + max(int(keypoints[i, 0] / side), 0)
        starts[cells[i] + 2] += 1
    starts = starts.cumsum()
    order, frames = np.empty(len(keypoints), np.int64), np.empty((len(keypoints), 5), np.float32)
    for i in range(len(keypoints)):
        place = starts[cells[i] + 1]
        starts[cells[i] + 1] += 1
        order[place] = i
        frames[place, 0], frames[place, 1], frames[place, 2] = keypoints[i, 0], keypoints[i, 1], keypoints[i, 2]
        frames[place, 3], frames[place, 4] = math.cos(keypoints[i, 3]), math.sin(keypoints[i, 3])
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
def _match(
    keypoints: NDArray[np.float64],
    directions: NDArray[np.float64],
    wanted: NDArray[np.uint8],
    spots: NDArray[np.int64],
    horizons: NDArray[np.float64],
    descriptors: NDArray[np.uint8],
    side: float,
    starts: NDArray[np.int64],
    order: NDArray[np.int64],
    frames: NDArray[np.float32],
    pose: NDArray[np.float64],
    radius: float,
    options: RefinementOptions,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    partners, weights = np.zeros(len(keypoints), np.int64), np.zeros(len(keypoints))
    least_cosine = math.cos(options.angle)
    for i in range(len(keypoints)):
        u, v, ux, uy, vx, vy = project(pose, keypoints[i, 0], keypoints[i, 1])
        scale = math.sqrt(max(ux * vy - uy * vx, 0))
        reach, size = radius * scale, keypoints[i, 2] * scale
        if not (scale > 0 and -reach < u < side * _CELLS + reach and -reach < v < side * _CELLS + reach):
            continue
        # A keypoint's angle is that of a gradient, which the inverse transpose carries.
        cosine, sine = directions[i, 0], directions[i, 1]
        cosine, sine = vy * cosine - vx * sine, ux * sine - uy * cosine
        aligned = least_cosine * math.sqrt(cosine**2 + sine**2)
        smallest, largest = size / options.scale_ratio, size * options.scale_ratio
        left, right = int(max(u - reach, 0) / side), int(min((u + reach) / side, _CELLS - 1))
        for row in range(int(max(v - reach, 0) / side), int(min((v + reach) / side, _CELLS - 1)) + 1):
            for j in range(starts[row * _CELLS + left], starts[row * _CELLS + right + 1]):
                miss = (frames[j, 0] - u) ** 2 + (frames[j, 1] - v) ** 2
                agrees = (frames[j, 3] * cosine + frames[j, 4] * sine > aligned) & (miss < reach**2)
                if not (agrees & (frames[j, 2] > smallest) & (frames[j, 2] < largest)):
                    continue
                distance = squared_distance(wanted, i, descriptors, order[j]) / UNIT_LENGTH**2
                if distance > options.max_distance:
                    continue
                if not horizons[i]:
                    horizons[i] = min(max(_horizon(wanted, i, descriptors, options.rivals), 0.05), 0.5)
                weight = (horizons[i] - distance) / _STRONG_MARGIN * (1 - miss / reach**2)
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
