"""Generalised Hough transform over the box's centre and scale (Ivanov et al. 2010, section 3.2.3), and rotation."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.query import Query
from tagweave.domain.box import Box
from tagweave.domain.matches import Matches


class VotingOptions(NamedTuple):
    scale_ratio: float = 1.7  # wide: a keypoint's scale drifts with viewpoint
    angle: float = 0.55  # radians, likewise
    slack: float = 0.06  # of position, in the box's frame
    drift: float = 0.35  # further slack for each unit between two matches, as errors of scale and angle grow with it
    seeds: int = 32  # the heaviest matches, at whose poses the votes are counted


@dataclass(frozen=True)
class Peak:
    """Matches that agree on a pose."""

    votes: float
    flipped: bool  # the copy's contrast is the reverse of the query's
    here: NDArray[np.float64]  # (n, 4) keypoints in the box's frame
    there: NDArray[np.float64]  # (n, 4) and in the photo


class Ballot:
    """Votes are counted in a window around each seed's pose rather than in bins, so no peak is split by an edge."""

    def __init__(self, query: Query, matches: Matches, options: VotingOptions) -> None:
        self._options = options
        self._here = query.keypoints[matches.features]
        self._there = matches.keypoints.astype(np.float64)
        self._spots = query.spots[matches.features]
        self._flipped = matches.features >= query.own_count
        self._weights = matches.weights.astype(np.float64)
        self._open = np.ones(len(self._weights), bool)
        self.peak = self._best_peak()

    def advance(self, explained: Box | None) -> None:
        """Move to the next peak. This one's matches vote no more, nor do those in an explained part of the photo."""
        if explained:
            x, y = self._there[:, 0], self._there[:, 1]
            self._open &= (x < explained.x0) | (x > explained.x1) | (y < explained.y0) | (y > explained.y1)
        self.peak = self._best_peak()

    def _best_peak(self) -> Peak | None:
        if not self._open.any():
            return None
        votes, members = _count_votes(
            self._here, self._there, self._spots, self._flipped, self._weights, self._open, self._options
        )
        self._open[members] = False
        return Peak(votes, bool(self._flipped[members[0]]), self._here[members], self._there[members])


@numba.njit(nogil=True, cache=True)
def _count_votes(
    here: NDArray[np.float64],
    there: NDArray[np.float64],
    spots: NDArray[np.int64],
    flipped: NDArray[np.bool_],
    weights: NDArray[np.float64],
    is_open: NDArray[np.bool_],
    options: VotingOptions,
) -> tuple[float, NDArray[np.int64]]:
    """The best seed's votes and the rows that cast them. The matches are in order of weight."""
    rows = np.flatnonzero(is_open)
    scales, angles = there[:, 2] / here[:, 2], there[:, 3] - here[:, 3]
    cosines, sines, least_cosine = np.cos(angles), np.sin(angles), math.cos(options.angle)
    members, best, most = np.empty(len(rows), np.int64), rows[:1], 0.0
    voted = np.full(spots.max() + 1, -1)
    for seed in rows[: options.seeds]:
        scale, cosine, sine = scales[seed], cosines[seed], sines[seed]
        smallest, largest = scale / options.scale_ratio, scale * options.scale_ratio
        members[0], count, votes, voted[spots[seed]] = seed, 1, weights[seed], seed
        for row in rows:
            agrees = (cosines[row] * cosine + sines[row] * sine > least_cosine) & (flipped[row] == flipped[seed])
            if not agrees & (scales[row] > smallest) & (scales[row] < largest) or voted[spots[row]] == seed:
                continue
            x, y = here[row, 0] - here[seed, 0], here[row, 1] - here[seed, 1]
            miss_x = (there[row, 0] - there[seed, 0]) / scale - (cosine * x - sine * y)
            miss_y = (there[row, 1] - there[seed, 1]) / scale - (sine * x + cosine * y)
            miss = (miss_x**2 + miss_y**2) / (options.slack + options.drift * math.sqrt(x * x + y * y)) ** 2
            if miss < 1:
                members[count], voted[spots[row]] = row, seed
                count += 1
                votes += weights[row] * (1 - miss / 2)
        if votes > most:
            most, best = votes, members[:count].copy()
    return most, best
