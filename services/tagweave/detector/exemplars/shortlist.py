"""Which exemplars a new picture may show. One search serves them all: the picture is the query."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.exemplars.records import Exemplar
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.interleaved_shortlists import interleaved
from tagweave.detector.resources import Gist
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import TOKEN_WIDTH, unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.descriptors import with_contrast_flipped
from tagweave.domain.vision.matches import Matches


@dataclass(frozen=True)
class ShortlistOptions:
    pictures: int = 300  # of those that hold exemplars, the most whose matches are counted
    crowding: float = 0.1  # the share of them that found objects must fill for the rest to be shortlisted again
    # A match votes for a turn and a change of size. Both drift with viewpoint, so two neighbouring bins are summed.
    angle_bins: int = 24
    scale_bin_octaves: float = 0.5
    sharpness: float = 2  # weights count by this power: a few close matches say more than many loose ones
    least_cosine: float = 0.52  # between an exemplar's mean token and the picture's nearest; less is no resemblance
    least_meaning: float = 0.15  # likewise between their embeddings, once the library's mean is taken out


def shortlist(
    search: ExemplarSearch, image: StoredImage, exemplars: Collection[Exemplar], options: ShortlistOptions
) -> list[Exemplar]:
    """The exemplars that anything in the picture resembles, the likeliest first. The caller verifies the first few."""
    if not exemplars:
        return []
    gists = {each: gist for each in exemplars if (gist := search.gist(each))}
    by_gist = (rank(search, image, gists, options) for rank in (_by_meaning, _by_appearance) if gists)
    return list(dict.fromkeys(interleaved([_by_features(search, image, exemplars, options), *by_gist])))


def may_crowd_out(some: Collection[Exemplar], exemplars: Iterable[Exemplar], options: ShortlistOptions) -> bool:
    """Whether a shortlist of the exemplars may lack the matches of others because of these."""
    is_large = len({each.key for each in some}) >= options.crowding * options.pictures
    return is_large and len({each.key for each in exemplars}) > options.pictures


def _by_meaning(
    search: ExemplarSearch, image: StoredImage, gists: Mapping[Exemplar, Gist], options: ShortlistOptions
) -> list[Exemplar]:
    """Among hundreds of objects, some always agree with a picture by chance in features or tokens, but few in this."""
    if (embedding := search.embedding(image)) is None:
        return []
    space = search.space()
    with search.resources.turn():
        cosines = space.centred(np.array([each.embedding for each in gists.values()]), embedding)
    return _best_first(list(gists), cosines, options.least_meaning)


def _by_appearance(
    search: ExemplarSearch, image: StoredImage, gists: Mapping[Exemplar, Gist], options: ShortlistOptions
) -> list[Exemplar]:
    """One product of the picture's tokens with a mean token for each exemplar."""
    if (grid := search.resources.read_grid(image)) is None:
        return []
    with search.resources.turn():
        cosines = np.array([each.token for each in gists.values()]) @ unit(grid.tokens.reshape(-1, TOKEN_WIDTH)).T
    return _best_first(list(gists), cosines.max(axis=1), options.least_cosine)


def _best_first(exemplars: list[Exemplar], scores: NDArray[np.floating], least: float) -> list[Exemplar]:
    """Of those that score more than the least."""
    return [exemplars[row] for row in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > least)]]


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
    in_picture: defaultdict[int, list[Exemplar]] = defaultdict(list)
    for each in exemplars:
        in_picture[each.key].append(each)
    listed, votes = list[Exemplar](), list[float]()
    with search.resources.turn():
        for key, matches in found.items():
            listed += in_picture[key]
            votes += _votes(features.keypoints, matches, [each.box for each in in_picture[key]], options)
    return _best_first(listed, np.array(votes), 0)


def _votes(
    keypoints: NDArray[np.float32], matches: Matches, boxes: Sequence[Box], options: ShortlistOptions
) -> list[float]:
    """For each box, the weight of its matches that agree on a turn and a size, so a large box wins little by chance.

    The box is given, so unlike `geometry.voting` and `paper.voting` this takes no vote on position. It also needs no
    described region, which the first of those does, and so it can rank thousands of exemplars.
    """
    ours, theirs, edges = keypoints[matches.features], matches.keypoints, np.array(boxes)[:, None]
    rows, inside = np.nonzero(((edges[..., :2] <= theirs[:, :2]) & (theirs[:, :2] <= edges[..., 2:])).all(axis=2))
    if not len(rows):
        return [0.0] * len(boxes)
    turns = np.floor((ours[:, 3] - theirs[:, 3]) / (2 * np.pi) * options.angle_bins).astype(int)[inside]
    sizes = np.floor(np.log2(ours[:, 2] / theirs[:, 2]) / options.scale_bin_octaves).astype(int)[inside]
    sizes -= sizes.min()
    # A match counts in its own bin and the next, along both axes.
    width, weights = sizes.max() + 2, matches.weights[inside] ** options.sharpness
    cells = [(rows * options.angle_bins + (turns + step) % options.angle_bins) * width + sizes for step in (0, 1)]
    every = np.concatenate([*cells, *(each + 1 for each in cells)])
    bins = np.bincount(every, np.tile(weights, 4), len(boxes) * options.angle_bins * width)
    return [*bins.reshape(len(boxes), -1).max(axis=1).tolist()]
