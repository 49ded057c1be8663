"""Weighs neighbours and shortlists the pictures that they vote for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.descriptors import variety
from tagweave.domain.matches import Candidate, Matches
from tagweave.index.generation import Generation
from tagweave.index.geometry import unpack_keypoints
from tagweave.index.scan import Neighbours


@dataclass(frozen=True)
class RankingOptions:
    # A match counts by its margin over the feature's farthest neighbour.
    # Among a thousand copies the farthest is a copy too, so the horizon has a floor. Plain edges are
    # close to one another in any library, so the floor rises with the variety of the feature's gradients.
    varieties: tuple[float, ...] = (0.6, 0.8, 0.95)
    min_horizons: tuple[float, ...] = (0.04, 0.075, 0.13)
    max_horizon: float = 0.35  # in a few pictures, the farthest neighbour is no rival at all
    min_margin: float = 0.002  # neighbours that tie still vote
    usual_matches: int = 30  # a picture with many more than this gathers them by being busy, and is marked down
    max_matches: int = 600  # handed on for one picture; more add nothing to a vote on its pose


def shortlist(
    generation: Generation, descriptors: NDArray[np.uint8], neighbours: Neighbours, limit: int, options: RankingOptions
) -> list[Candidate]:
    """The pictures with the most TF-IDF weight, best first."""
    present = np.isfinite(neighbours.distances)
    features = np.nonzero(present)[0]
    if not len(features):
        return []
    floors = np.interp(variety(descriptors), options.varieties, options.min_horizons)
    horizons = neighbours.distances.max(axis=1).clip(floors, options.max_horizon)
    margins = np.maximum(horizons[features] - neighbours.distances[present], 0) + options.min_margin
    # Ivanov et al. 2010, equation 1, plus one: an object in every picture must still be found.
    idf = 1 + np.log(neighbours.searched_pictures / neighbours.word_pictures[present])
    rows, pictures = np.unique(neighbours.rows[present], return_inverse=True)
    geometry = neighbours.geometry[present]
    # Term frequency counts by its root on both sides, or a brick wall would outvote the object (Jégou et al. 2009).
    bursts = _repeats(pictures << 32 | features) * _repeats(pictures << 32 | geometry)
    weights = (margins * idf / np.sqrt(bursts)).astype(np.float32)

    # With no geometry to check them yet, a few close matches say more than many loose ones.
    votes = np.bincount(pictures, weights * margins**2) / np.sqrt(np.bincount(pictures) + options.usual_matches)
    order = np.argsort(pictures << 32 | ~weights.view(np.uint32))  # by picture, heaviest first
    starts = np.append(0, np.bincount(pictures).cumsum())
    candidates = []
    for best in np.argsort(-votes, kind="stable")[:limit]:
        picture = generation.picture(int(rows[best]))
        own = order[starts[best] : starts[best + 1]][: options.max_matches]
        keypoints = unpack_keypoints(geometry[own], picture.image)
        matches = Matches(features[own].astype(np.int32), keypoints, weights[own])
        candidates.append(Candidate(picture.key, picture.image, matches))
    return candidates


def _repeats(values: NDArray[np.int64]) -> NDArray[np.intp]:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]
