"""Scores an album's photos against the candidate tags, and chooses each photo's."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.candidates import frequencies
from tagweave.contexts.family import Estimate, Family, Features, Scorer, WeightedGroup
from tagweave.contexts.records import Record
from tagweave.contexts.words.affinity import Affinities, WordVectors
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.contexts.words.scoring import NO_BOX, WordModel, WordScorer, WordScores
from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.tags.evidence import Evidence
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import UNLEARNED_VOCABULARY, built_in_vocabulary, concept_of, no_words_to_go_by
from tagweave.domain.vision.proposals import Proposals

_BATCH = 128  # photos scored together: with 10,000 candidates, a table of their scores is 10 MB
_LIKELY = 0.5
# A model of this many photos knows how its library uses a word. It then overrules the words' doubtful uses of it.
_WELL_TAUGHT_PHOTOS = 500, 2000
_SURE, _ORDER = 0.85, 0.02


@dataclass(frozen=True)
class LearnedModels:
    family: Family
    global_model: Record
    groups: Sequence[WeightedGroup]
    evidence: Evidence = Evidence.ALL
    words: WordVectors = field(default_factory=dict)  # of the tags that they know
    photos: int = 0  # that they were trained on

    def spellings(self) -> dict[str, str]:
        """Of the tags that these models know, by identity."""
        models = [self.global_model, *(model for group in self.groups for model, _ in group.shares())]
        return {tag: shown for m in models for tag, shown in zip(m.texts["tags"], m.texts["spellings"], strict=True)}

    def scorer(self, candidates: Sequence[str]) -> Scorer:
        if self.evidence == Evidence.TAGS_ONLY:
            return _FrequencyScorer(self, candidates)
        return self.family.scorer(self.global_model, self.groups, candidates, self.evidence == Evidence.APPEARANCE_ONLY)


class _FrequencyScorer:
    """The context paper's tags-only baseline: a tag's score is P(t|g), whatever the photo shows."""

    def __init__(self, learned: LearnedModels, candidates: Sequence[str]) -> None:
        parts = [(model, group.weight * share) for group in learned.groups for model, share in group.shares()]
        parts.append((learned.global_model, max(1 - sum(share for _, share in parts), 0)))
        self._scores = np.sum([share * frequencies(model, candidates) for model, share in parts], axis=0).clip(0, 1)

    def estimate(self, photos: Features, affinities: NDArray[np.float32]) -> Estimate:
        return Estimate(np.tile(self._scores, (len(photos), 1)), np.ones(len(photos)))


@dataclass(frozen=True)
class Words:
    """What tagging from words goes by. An encoder that reads no text has none."""

    model: WordModel
    others: Lexicon  # the caller's candidates that are not built in


class AlbumScorer:
    """Words speak for every tag that they can, and learned models add to that on the photos that they find familiar.

    With no vocabulary, the candidates are the learned tags and the built-in ones.
    """

    def __init__(self, learned: LearnedModels | None, words: Words | None, vocabulary: Sequence[str]) -> None:
        known = learned.spellings() if learned else {}
        shown: dict[str, str] = {}
        for tag in vocabulary or [*known.values(), *(_unlearned_words(known) if words else ())]:
            shown.setdefault(tag_identity(tag), tag)
        tags = list(shown)
        if not words and not any(tag in known for tag in tags):
            if not learned:
                raise no_words_to_go_by("no model is trained")
            raise FailedPrecondition(UNLEARNED_VOCABULARY)

        self.candidates = list(shown.values())
        self._words = WordScorer(words.model, words.others, tags) if words else None
        self._known = np.array([tag in known for tag in tags])
        self._learned = None
        self._well_taught = float(np.interp(learned.photos if learned else 0, _WELL_TAUGHT_PHOTOS, (0, 1)))
        if learned:
            vectors = {**learned.words, **(words.model.built_in.lexicon.by_word() if words else {})}
            self._learned = learned.scorer(tags), Affinities(vectors, tags)

    def scores(self, album: Features, proposals: Sequence[Proposals] = ()) -> Iterator[WordScores]:
        """For each photo, the chance and the box of each candidate. `proposals` are needed with words."""
        nothing = WordScores(np.zeros(len(self.candidates)), np.full(len(self.candidates), NO_BOX))
        for start in range(0, len(album), _BATCH):
            photos, estimate = album[start : start + _BATCH], None
            if self._learned:
                scorer, affinities = self._learned
                estimate = scorer.estimate(photos, affinities.of(photos))
            for row, photo in enumerate(photos):
                scores = self._words.score(photo, proposals[start + row]) if self._words else nothing
                if estimate:
                    trust = estimate.familiarity[row] * self._known
                    chances = trust * estimate.probabilities[row] + (1 - trust) * scores.chances
                    scores = replace(scores, chances=np.maximum(chances, self._kept(scores.chances, chances)))
                yield scores

    def _kept(self, by_words: NDArray[np.float64], learned: NDArray[np.float64]) -> NDArray[np.float64]:
        """The least that a tag scores. Against a large model, a word that is kept is only just likely."""
        taught = self._well_taught
        least = (1 - taught) * by_words + taught * (_LIKELY + _ORDER * learned)
        return np.where(by_words >= _LIKELY + taught * (_SURE - _LIKELY), least, 0)


def _unlearned_words(learned: Collection[str]) -> list[str]:
    """The built-in words, less those for which the library has a form of its own, such as `flowers` for `flower`."""
    named = {concept.word for concept in map(concept_of, learned) if concept}
    return [word for word in built_in_vocabulary() if word not in named]


def choose_tags(scores: NDArray[np.float64], top: int | None) -> NDArray[np.intp]:
    """Places in `scores`, best first: the `top` best, or else those more likely right than wrong."""
    places = np.flatnonzero(scores >= _LIKELY) if top is None else np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")[:top]]
