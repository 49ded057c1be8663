"""The chance that a word fits a photo. Tagging and text search both go by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.affinity import EVEN_ODDS, Background, Levels
from tagweave.contexts.words.calibration import Calibration, inputs
from tagweave.contexts.words.detections import Detections, detect
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.domain.network import logistic
from tagweave.domain.tags.vocabulary import concept_of, concepts, kinds_of
from tagweave.domain.vision.proposals import Proposals

NO_BOX = -1

# The detector sees little in a thumbnail. Between these sides, in pixels, its say grows from none to all.
_DETECTOR_SIDES = 140, 256
_AFFINITY_SLOPE = 1.3  # from an affinity to a logit, where the embedding speaks alone
_NEIGHBOUR_SHARPNESS = 60  # on cosines between words
# The detector reads only English. A word that the encoder finds this near to a built-in one, and that the detector does
# not, is a translation and takes that word's place there.
_TRANSLATION, _UNRELATED = 0.9, 0.45
_BOX_LAG = -1.5  # a box that another word fits better by more than this is that other thing's
_LIKELY = 0.5


@dataclass(frozen=True)
class WordScores:
    chances: NDArray[np.float64]
    boxes: NDArray[np.intp]  # rows of the photo's proposals, or NO_BOX


class Setting(NamedTuple):
    """What is the same for all words in a photo. Each array is (..., 1)."""

    levels: Levels
    detector_say: NDArray[np.float64]


@dataclass(frozen=True)
class PreparedWords:
    lexicon: Lexicon
    along: NDArray[np.float32]  # the built-in words' main axis
    traits: NDArray[np.float64]  # as `calibration.inputs` takes them

    @property
    def things(self) -> NDArray[np.bool_]:
        return self.traits[:, -1] >= 0.5


class WordModel:
    """The built-in words of one encoder, with its calibration."""

    def __init__(self, built_in: Lexicon, calibration: Calibration) -> None:
        self.background, self._calibration = Background(built_in.vectors), calibration
        self.built_in = self._prepared(built_in, np.array([concepts()[word].is_thing for word in built_in.words]))

    def prepare(self, words: Lexicon) -> PreparedWords:
        """Words that are not built in. One is a thing as far as the built-in words nearest to it are."""
        built_in = self.built_in.lexicon
        cosines = words.vectors @ built_in.vectors.T
        nearness, theirs = (
            np.exp(_NEIGHBOUR_SHARPNESS * cosines.astype(np.float64)),
            built_in.detector_vectors[cosines.argmax(axis=1)],
        )
        is_foreign = (cosines.max(axis=1) >= _TRANSLATION) & (
            (theirs * words.detector_vectors).sum(axis=1) < _UNRELATED
        )
        words = replace(words, detector_vectors=np.where(is_foreign[:, None], theirs, words.detector_vectors))
        return self._prepared(words, nearness @ self.built_in.things / nearness.sum(axis=1))

    def measure(self, embedding: NDArray[np.float32], proposals: Proposals) -> tuple[NDArray[np.float32], Setting]:
        """With the cosines to the built-in words."""
        cosines, levels = self.background.measure(embedding)
        return cosines, Setting(levels, np.interp([proposals.side], _DETECTOR_SIDES, (0, 1)))

    def chances(
        self, words: PreparedWords, setting: Setting, cosines: NDArray[np.float32], found: Detections
    ) -> NDArray[np.float64]:
        both = self._calibration.network.logits(inputs(setting.levels.log_shares(cosines), found, words.traits))
        alone = _AFFINITY_SLOPE * (setting.levels.affinities(cosines, words.along) - EVEN_ODDS)
        return logistic(alone + setting.detector_say * (both - alone))

    def _prepared(self, words: Lexicon, things: NDArray[np.generic]) -> PreparedWords:
        traits = np.column_stack([self._calibration.traits.of(words), things])
        return PreparedWords(words, words.vectors @ self.background.axis, traits)


class WordScorer:
    """A built-in word is as likely as its likeliest kind. A candidate with no vectors has no chance."""

    def __init__(self, model: WordModel, others: Lexicon, candidates: Sequence[str]) -> None:
        self._model, self._others = model, model.prepare(others) if others.words else None
        rows, first_other = model.built_in.lexicon.rows, len(model.built_in.lexicon.words)

        def rows_of(tag: str) -> list[int]:
            if concept := concept_of(tag):
                return [rows[word] for word in _with_kinds(concept.word)]
            return [first_other + others.rows[tag] if tag in others.rows else -1]

        listed = list(map(rows_of, candidates))
        self._rows = np.concatenate(listed)
        self._candidate_of = np.repeat(np.arange(len(listed)), list(map(len, listed)))
        self._starts = np.searchsorted(self._candidate_of, np.arange(len(listed)))

    def score(self, embedding: NDArray[np.float32], proposals: Proposals) -> WordScores:
        return self.score_measured(embedding, proposals, *self._model.measure(embedding, proposals))

    def score_measured(
        self, embedding: NDArray[np.float32], proposals: Proposals, cosines: NDArray[np.float32], setting: Setting
    ) -> WordScores:
        each = [self._own(self._model.built_in, proposals, setting, cosines)]
        if others := self._others:
            each.append(self._own(others, proposals, setting, others.lexicon.vectors @ embedding))
        chances = np.concatenate([*(scores.chances for scores in each), [0]])[self._rows]
        boxes = np.concatenate([*(scores.boxes for scores in each), [NO_BOX]])[self._rows]
        best = np.lexsort((-chances, self._candidate_of))[self._starts]
        # The detector may box a kind by its mark, as a photographer by the camera, and that is no box for `person`.
        own = self._starts
        is_outlined = (chances[own] >= _LIKELY) & (boxes[own] != NO_BOX)
        return WordScores(chances[best], boxes[np.where(is_outlined, own, best)])

    def _own(
        self, words: PreparedWords, proposals: Proposals, setting: Setting, cosines: NDArray[np.float32]
    ) -> WordScores:
        found = detect(proposals, words.lexicon.detector_vectors)
        boxed = words.things & (found.lags >= _BOX_LAG) & (found.outlines < len(proposals.boxes))
        chances = self._model.chances(words, setting, cosines, found)
        return WordScores(chances, np.where(boxed, found.outlines, NO_BOX))


@cache
def _with_kinds(word: str) -> tuple[str, ...]:
    return word, *(kind.word for kind in kinds_of(concepts()[word]))
