"""A photo's probability of each tag, from the global model, its album's groups and the tag's own word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.candidates import Columns, global_prior_ratios
from tagweave.contexts.embedding.examples import Examples
from tagweave.contexts.embedding.options import ScoringOptions
from tagweave.contexts.embedding.ridge import Ridge
from tagweave.contexts.family import Estimate, Features, WeightedGroup
from tagweave.contexts.records import Record
from tagweave.domain.network import logistic

_UNLIKELY, _ORDER = 0.45, 0.04  # a capped probability stays under a half, and keeps its order


@dataclass(frozen=True)
class _Answer:
    outputs: NDArray[np.float64]  # (photos, candidates), with 0 for those that the model does not know
    nearest: NDArray[np.float32]  # each photo's similarity to the model's nearest landmark
    margins: NDArray[np.float64]  # (photos, candidates), as `Examples.margins` gives them


class _CandidateRidge:
    def __init__(self, model: Record, candidates: Sequence[str], scales: NDArray[np.float64] | float = 1) -> None:
        self._ridge, self._examples = Ridge.from_record(model), Examples.from_record(model)
        self._scales = scales
        self.columns = Columns(model, candidates)

    def answer(self, photos: Features) -> _Answer:
        similarity = self._ridge.similarity(photos)
        outputs = self._ridge.kernel.of(similarity) @ self._ridge.weights
        margins = self.columns.spread(self._examples.margins(similarity), np.nan)
        return _Answer(self.columns.spread(outputs * self._scales), similarity.max(axis=1), margins)


class _Group:
    """Its own model, and its hypergroup's if it borrows."""

    def __init__(self, group: WeightedGroup, candidates: Sequence[str], prior_from: Record | None) -> None:
        self.score, self.weight = group.score, group.weight
        self._shares = [share for _, share in group.shares()]
        self._ridges = [
            _CandidateRidge(model, candidates, global_prior_ratios(model, prior_from) if prior_from else 1)
            for model, _ in group.shares()
        ]

    def answer(self, photos: Features, options: ScoringOptions) -> _Answer:
        """A small group's own model yields on the photos that only its hypergroup has seen the like of."""
        answers = [ridge.answer(photos) for ridge in self._ridges]
        nearest = np.array([answer.nearest for answer in answers])
        shares = np.array(self._shares)[:, None] * np.interp(nearest.max(axis=0) - nearest, options.photo_lags, (1, 0))
        outputs = np.einsum("mp,mpt->pt", shares / shares.sum(axis=0), np.array([each.outputs for each in answers]))
        return _Answer(outputs, nearest.max(axis=0), np.fmax.reduce([each.margins for each in answers]))


class EmbeddingScorer:
    def __init__(
        self,
        global_model: Record,
        groups: Sequence[WeightedGroup],
        candidates: Sequence[str],
        global_prior: bool,
        options: ScoringOptions,
    ) -> None:
        self._options = options
        self._global = _CandidateRidge(global_model, candidates)
        prior_from = global_model if global_prior else None
        self._groups = [_Group(group, candidates, prior_from) for group in groups if group.shares()]
        self._usual_affinities = self._global.columns.spread(global_model.arrays["usual_affinities"], np.nan)

    def estimate(self, photos: Features, affinities: NDArray[np.float32]) -> Estimate:
        options, overall = self._options, self._global.answer(photos)
        outputs, familiarity, margins = overall.outputs, self._familiarity(overall.nearest), overall.margins
        if self._groups:
            answers = [group.answer(photos, options) for group in self._groups]
            best = np.max([overall.nearest, *(answer.nearest for answer in answers)], axis=0)
            known = [
                self._familiarity(answer.nearest + group.score * options.album_credit)
                for group, answer in zip(self._groups, answers, strict=True)
            ]
            trust = np.array(known) * [
                self._trust(group, best - answer.nearest) for group, answer in zip(self._groups, answers, strict=True)
            ]
            # The groups divide a photo by weight, and together have as much say as the most trusted one would alone.
            shares = trust * np.array([group.weight for group in self._groups])[:, None]
            shares *= trust.max(axis=0) / np.maximum(shares.sum(axis=0), 1e-12)
            change = np.einsum("gp,gpt->pt", shares, np.array([answer.outputs for answer in answers]) - outputs)
            # A tag too rare for the global model has the groups only.
            outputs = outputs + change * np.where(self._global.columns.known, options.group_share, 1)
            familiarity = np.max([familiarity, *known], axis=0)
            margins = np.fmax.reduce([margins, *(answer.margins for answer in answers)])
        # Against the tag's usual affinity, so that a name which means nothing to the encoder is not held against it.
        surprise = np.nan_to_num(affinities - self._usual_affinities)
        logits = options.ridge_weight * np.arcsinh(outputs / options.ridge_knee) + options.affinity_weight * surprise
        chances = logistic(logits + options.bias)
        beyond = np.interp(np.nan_to_num(margins, nan=1), options.reach_margins, (1, 0))
        return Estimate(chances - beyond * np.maximum(chances - _UNLIKELY - _ORDER * chances, 0), familiarity)

    def _familiarity(self, nearest: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(
            np.interp(nearest, (self._options.unfamiliar_similarity, self._options.familiar_similarity), (0, 1))
        )

    def _trust(self, group: _Group, lags: NDArray[np.float32]) -> NDArray[np.float64]:
        """A group has no say where photos outside it are nearer: for one odd photo, or for its share of the album."""
        own_lags = np.sort(lags)[: max(round(group.weight * len(lags)), 1)]
        with_album = np.interp(np.median(own_lags), self._options.album_lags, (1, 0))
        return np.asarray(group.score * with_album * np.interp(lags, self._options.photo_lags, (1, 0)))
