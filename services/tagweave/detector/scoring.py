"""How far to believe an alignment: how much agrees, and whether the agreement covers the whole object."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.query import Query
from tagweave.detector.refinement import Alignment

_TYPICAL_SIZE = 0.05  # of a keypoint, in the box's frame


@dataclass(frozen=True)
class ScoringOptions:
    even_odds: float = 4.6  # the evidence at which a match is right half of the time
    steepness: float = 4.5  # the odds grow as this power of the evidence, so the score never quite reaches 1
    second_hand: float = 0.68  # what evidence is worth when it comes through other photos
    # A shared background or a half-hidden copy can give any amount of evidence, but only in a part of the box.
    partial_score: float = 0.8  # the most that a match can score when a side or the centre of the box is bare
    certain_score: float = 0.98  # other words in the same type reach about 0.97
    certain_evenness: float = 0.72  # chance matches stay under about 0.65
    certain_balance: float = 0.29  # glare on a whole copy seldom takes more from one side


def judge(query: Query, alignment: Alignment, options: ScoringOptions) -> tuple[float, bool]:
    """The score, and whether the match is certain."""
    evidence, evenness, balance = _measure(
        alignment.features, alignment.weights, query.keypoints, query.cells, query.cell_shares, query.parts
    )
    evidence *= (1 + evenness) / 2 * (options.second_hand if query.second_hand else 1)
    odds = (evidence / options.even_odds) ** options.steepness
    ceiling = float(np.interp(balance, (0, options.certain_balance), (options.partial_score, 1)))
    score = ceiling * odds / (1 + odds)
    whole = evenness >= options.certain_evenness and balance >= options.certain_balance
    return score, score >= options.certain_score and whole and not query.second_hand


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _measure(
    features: NDArray[np.int64],
    weights: NDArray[np.float64],
    keypoints: NDArray[np.float64],
    cells: NDArray[np.int64],
    cell_shares: NDArray[np.float64],
    parts: NDArray[np.float64],
) -> tuple[float, float, float]:
    """Evidence, evenness and balance.

    Evidence counts the inliers of one cell by the root of their sum, as they are not independent,
    and large features for more than small ones. Evenness is the Bhattacharyya coefficient between where the
    inliers are and where the query's features are. Balance is what the worst part of the box has of its fair share.
    """
    in_cells, sized, in_parts = np.zeros_like(cell_shares), np.zeros_like(cell_shares), np.zeros(parts.shape[1])
    total = 0.0
    for inlier, feature in enumerate(features):
        mass = weights[inlier] ** 2
        total += mass
        in_cells[cells[feature]] += mass
        sized[cells[feature]] += mass * math.sqrt(min(keypoints[feature, 2] / _TYPICAL_SIZE, 4))
        for part in range(len(in_parts)):
            in_parts[part] += mass * parts[feature, part]
    evidence = evenness = 0.0
    for cell in range(len(cell_shares)):
        evidence += math.sqrt(sized[cell])
        evenness += math.sqrt(cell_shares[cell] * in_cells[cell] / total)
    return evidence, evenness, in_parts.min() / total
