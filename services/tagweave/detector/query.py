"""The object being looked for, in a frame of its own."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.box import Box
from tagweave.domain.descriptors import with_contrast_flipped
from tagweave.domain.local_features import LocalFeatures

_SPOT = 0.04  # in the box's frame: features closer than about this describe the same detail


@dataclass(frozen=True)
class Query:
    """The box's frame has its origin at the centre of the box, and half of the diagonal as its unit."""

    box: Box  # in the query photo's pixels
    # The query's features, and then as many with their contrast flipped.
    keypoints: NDArray[np.float64]  # (n, 4) in the box's frame
    directions: NDArray[np.float64]  # (n, 2): the cosine and sine of each angle
    descriptors: NDArray[np.uint8]
    # (n,) numbered from 0. One detail gives several features (orientations, sizes, views), and counts once.
    spots: NDArray[np.int64]
    second_hand: bool  # the features come from copies found earlier, not from the query photo

    @property
    def unit(self) -> float:
        return _unit(self.box)

    @cached_property
    def half_sides(self) -> NDArray[np.float64]:
        return np.array([self.box.width, self.box.height]) / (2 * self.unit)

    @property
    def own_count(self) -> int:
        return len(self.spots) // 2

    def in_pixels(self, keypoints: NDArray[np.float64]) -> NDArray[np.float32]:
        return (keypoints * [self.unit, self.unit, self.unit, 1] + _origin(self.box)).astype(np.float32)


def prepare_query(features: LocalFeatures, box: Box, second_hand: bool = False) -> Query:
    features, unit = with_contrast_flipped(features), _unit(box)
    keypoints = (features.keypoints - _origin(box)) / [unit, unit, unit, 1]
    column, row = np.floor(keypoints[:, :2].T / _SPOT).astype(np.int64)
    spots = np.unique(row * 2**20 + column, return_inverse=True)[1]
    directions = np.stack([np.cos(keypoints[:, 3]), np.sin(keypoints[:, 3])], axis=1)
    return Query(box, keypoints, directions, features.descriptors, spots, second_hand)


def _unit(box: Box) -> float:
    return math.hypot(box.width, box.height) / 2


def _origin(box: Box) -> NDArray[np.float64]:
    return np.array([(box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2, 0, 0])
