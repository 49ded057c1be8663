"""The context paper's measures (sections IV-A and IV-B e). Tables are (photos, tags), and every tag is on a photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.evaluation.album_set import TaggedPhoto

_TOP = 5


@dataclass(frozen=True)
class TagFigures:
    map: float
    f: float  # of the two below
    precision: float  # each tag's among the photos' top five, averaged over the tags
    recall: float
    words_recalled: int
    group_accuracy: float  # the share of photos whose heaviest group is their own


def marks(photos: Sequence[TaggedPhoto], words: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([[word in photo.tags for word in words] for photo in photos], bool)


def tag_figures(truth: NDArray[np.bool_], scores: NDArray[np.float64], right_groups: Sequence[bool]) -> TagFigures:
    given = np.zeros_like(truth)
    np.put_along_axis(given, np.argsort(-scores, axis=1, kind="stable")[:, :_TOP], True, axis=1)
    hits = (given & truth).sum(axis=0)
    precision = float((hits / np.maximum(given.sum(axis=0), 1)).mean())
    recall = float((hits / truth.sum(axis=0)).mean())
    return TagFigures(
        map=float(np.mean([average_precision(*column) for column in zip(truth.T, scores.T, strict=True)])),
        f=2 * precision * recall / (precision + recall) if hits.any() else 0.0,
        precision=precision,
        recall=recall,
        words_recalled=int(np.count_nonzero(hits)),
        group_accuracy=float(np.mean(right_groups)),
    )


def average_precision(right: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """Photos with equal scores are taken together, so their order does not count."""

    def at_least_each_right(some: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.asarray(len(some) - np.searchsorted(np.sort(some), scores[right]))

    return float((at_least_each_right(scores[right]) / at_least_each_right(scores)).mean())
