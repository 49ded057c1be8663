"""Which exemplars a new picture may show. One search serves them all: the picture is the query."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.exemplars.records import Exemplar
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import TOKEN_WIDTH, unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.descriptors import with_contrast_flipped
from tagweave.domain.vision.matches import Matches


@dataclass(frozen=True)
class ShortlistOptions:
    pictures: int = 300  # of those that hold exemplars, the most whose matches are counted
    # A match votes for a turn and a change of size. Both drift with viewpoint, so two neighbouring bins are summed.
    angle_bins: int = 24
    scale_bin_octaves: float = 0.5
    sharpness: float = 2  # weights count by this power: a few close matches say more than many loose ones
    least_cosine: float = 0.55  # between an exemplar's mean token and the picture's nearest; less is no resemblance


def shortlist(
    search: ExemplarSearch, image: StoredImage, exemplars: Collection[Exemplar], options: ShortlistOptions
) -> list[Exemplar]:
    """The exemplars that anything in the picture resembles, the likeliest first. The caller verifies the first few."""
    if not exemplars:
        return []
    rankings = (rank(search, image, exemplars, options) for rank in (_by_features, _by_appearance))
    return list(dict.fromkeys(each for pair in zip_longest(*rankings) for each in pair if each))


def is_whole(exemplars: Iterable[Exemplar], options: ShortlistOptions) -> bool:
    """Whether a shortlist of these exemplars counts the matches of them all."""
    return len({each.key for each in exemplars}) <= options.pictures


def _pooled(search: ExemplarSearch, exemplars: Iterable[Exemplar]) -> dict[Exemplar, NDArray[np.float32]]:
    return {each: token for each in exemplars if (token := search.cache.pooled(search.library, each)) is not None}


def _by_appearance(
    search: ExemplarSearch,
    image: StoredImage,
    exemplars: Collection[Exemplar],
    options: ShortlistOptions,
) -> list[Exemplar]:
    """One product of the picture's tokens with a mean token for each exemplar."""
    if not (pooled := _pooled(search, exemplars)) or (grid := search.resources.read_grid(image)) is None:
        return []
    with search.resources.turn():
        cosines = np.stack(list(pooled.values())) @ unit(grid.tokens.reshape(-1, TOKEN_WIDTH)).T
        best = dict(zip(pooled, cosines.max(axis=1).tolist(), strict=True))
    return sorted((each for each in best if best[each] >= options.least_cosine), key=lambda each: -best[each])


def _by_features(
    search: ExemplarSearch,
    image: StoredImage,
    exemplars: Collection[Exemplar],
    options: ShortlistOptions,
) -> list[Exemplar]:
    if not (stored := search.resources.read_features(image)):
        return []
    features = with_contrast_flipped(stored)
    among = search.shortlists.among({each.key for each in exemplars})
    found = {each.key: each.matches for each in among.by_features(features.descriptors, options.pictures, set())()}
    with search.resources.turn():
        listed = (each for each in exemplars if each.key in found)
        votes = {each: _votes(features.keypoints, found[each.key], each.box, options) for each in listed}
    return sorted((each for each in votes if votes[each] > 0), key=lambda each: -votes[each])


def _votes(keypoints: NDArray[np.float32], matches: Matches, box: Box, options: ShortlistOptions) -> float:
    """The weight of the matches in a box that agree on a turn and a size, so a large box wins little by chance.

    The box is given, so unlike `geometry.voting` and `paper.voting` this takes no vote on position. It also needs no
    described region, which the first of those does, and so it can rank thousands of exemplars.
    """
    x, y = matches.keypoints[:, :2].T
    inside = (box.x0 <= x) & (x <= box.x1) & (box.y0 <= y) & (y <= box.y1)
    if not inside.any():
        return 0.0
    ours, theirs = keypoints[matches.features[inside]], matches.keypoints[inside]
    turns = np.floor((ours[:, 3] - theirs[:, 3]) / (2 * np.pi) * options.angle_bins).astype(int) % options.angle_bins
    sizes = np.floor(np.log2(ours[:, 2] / theirs[:, 2]) / options.scale_bin_octaves).astype(int)
    bins = np.zeros((options.angle_bins, np.ptp(sizes) + 2))
    np.add.at(bins, (turns, sizes - sizes.min()), matches.weights[inside] ** options.sharpness)
    bins += np.roll(bins, 1, axis=0)
    return float((bins[:, 1:] + bins[:, :-1]).max())
