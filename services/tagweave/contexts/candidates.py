"""Lines up the tags that a model knows with those that a caller asks about."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.records import Record


class Columns:
    def __init__(self, model: Record, candidates: Sequence[str]) -> None:
        places = {tag: place for place, tag in enumerate(model.texts["tags"])}
        self.known = np.array([tag in places for tag in candidates], bool)
        self.places = [places[tag] for tag in candidates if tag in places]

    def spread(self, values: NDArray[np.floating], unknown: float = 0) -> NDArray[np.float64]:
        """(..., the model's tags) to (..., candidates)."""
        spread = np.full((*values.shape[:-1], len(self.known)), unknown, np.float64)
        spread[..., self.known] = values[..., self.places]
        return spread


def frequencies(model: Record, tags: Sequence[str]) -> NDArray[np.float64]:
    """P(t|g) of equation 3: the share of the model's tagged photos that have each tag."""
    return Columns(model, tags).spread(model.arrays["frequencies"])


def global_prior_ratios(model: Record, global_model: Record) -> NDArray[np.float64]:
    """P(t) / P(t|g) for each of a group's tags, which by Bayes' rule takes the group's prior out of its answers."""
    return frequencies(global_model, model.texts["tags"]) / np.asarray(model.arrays["frequencies"], np.float64)
