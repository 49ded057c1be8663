"""Shares an album among groups: the set of related groups that the context paper's section V looks ahead to."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_STEPS = 8


@dataclass(frozen=True)
class MixtureOptions:
    sharpness: float  # on a photo's log likelihood, whose scale is the family's own
    parsimony: float = 1.5  # power of the weights at each step; above 1, groups that add little die out
    max_groups: int = 4
    min_weight: float = 0.1


def softmax(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """Along the last axis."""
    raised = np.exp(np.asarray(logits, np.float64) - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def share_out(log_likelihoods: NDArray[np.floating], options: MixtureOptions) -> dict[int, NDArray[np.float64]]:
    """From (photos, groups), each photo's part in each group that is kept, by column, the heaviest group first.

    The album is a mixture of the groups, fitted by expectation maximisation. A group's weight is its mean part.
    """
    fits = softmax(options.sharpness * log_likelihoods) + 1e-30
    weights = np.ones(fits.shape[1])
    for _ in range(_STEPS):
        weights = (weights * ((1 / (fits @ weights)) @ fits) / len(fits)) ** options.parsimony
    weights **= 1 / options.parsimony
    order = np.argsort(-weights, kind="stable")[: options.max_groups]
    kept = order[weights[order] >= min(options.min_weight, weights.max())]
    parts = fits[:, kept] * weights[kept]
    parts /= parts.sum(axis=1, keepdims=True)
    return {int(kept[place]): parts[:, place] for place in np.argsort(-parts.sum(axis=0), kind="stable")}
