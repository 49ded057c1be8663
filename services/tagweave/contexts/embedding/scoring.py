"""A photo's probability of each tag, from the global model, its album's groups and the tag's own word."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.embedding.options import ScoringOptions
from tagweave.contexts.embedding.ridge import Ridge
from tagweave.contexts.family import Estimate, Features, WeightedGroup
from tagweave.contexts.records import Record
from tagweave.contexts.words import logistic


class _CandidateRidge:
    """A ridge model whose outputs are the candidates, with 0 for those that it does not know."""

    def __init__(self, model: Record, candidates: Sequence[str], options: ScoringOptions) -> None:
        self._ridge = Ridge.from_record(model)
        self._ramp = options.unfamiliar_likeness, options.familiar_likeness
        places = {tag: place for place, tag in enumerate(self._ridge.tags)}
        self.known = np.array([tag in places for tag in candidates], bool)
        self.places = [places[tag] for tag in candidates if tag in places]
        self._weights = self._ridge.weights[:, self.places]

    def predict(self, photos: Features, credit: float = 0) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The outputs, and each photo's familiarity once `credit` is added to its likeness."""
        likeness = self._ridge.likeness(photos)
        outputs = np.zeros((len(photos), len(self.known)))
        outputs[:, self.known] = self._ridge.kernel.of(likeness) @ self._weights
        return outputs, np.interp(likeness.max(axis=1) + credit, self._ramp, (0, 1))


class EmbeddingScorer:
    def __init__(
        self, global_model: Record, groups: Sequence[WeightedGroup], candidates: Sequence[str], options: ScoringOptions
    ) -> None:
        self._options = options
        self._global = _CandidateRidge(global_model, candidates, options)
        self._groups = [
            (_CandidateRidge(group.model, candidates, options), group.weight)
            for group in groups
            if group.model.texts["tags"]  # a group that nobody tagged is no evidence against any tag
        ]
        self._usual_affinities = np.full(len(candidates), np.nan)
        self._usual_affinities[self._global.known] = global_model.arrays["usual_affinities"][self._global.places]

    def estimate(self, photos: Features, affinities: NDArray[np.float32]) -> Estimate:
        options = self._options
        global_outputs, familiarity = self._global.predict(photos)
        outputs = global_outputs.copy()
        for group, weight in self._groups:
            group_outputs, in_group = group.predict(photos, weight * options.album_credit)
            # An odd photo in the album is left to the global model. A tag too rare for that model has the group only.
            shares = np.outer(weight * in_group, np.where(self._global.known, options.group_share, 1))
            outputs += shares * (group_outputs - global_outputs) / len(self._groups)
            familiarity = np.maximum(familiarity, in_group)
        # Against the tag's usual affinity, so that a name which means nothing to the encoder is not held against it.
        surprise = np.nan_to_num(affinities - self._usual_affinities)
        logits = options.ridge_weight * np.arcsinh(outputs / options.ridge_knee) + options.affinity_weight * surprise
        return Estimate(logistic(logits + options.bias), familiarity)
