"""Judges matches by what an object's reviews have taught: how wide it is, and where it ends.

One box cannot say whether a tag means this very thing, this product or this brand. Its examples can. Each object has
two small models of its own, and a regression that is the same for all objects turns their answers into a chance.
"""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.meaning import Space, Vectors
from tagweave.detector.scoring import TaughtMeasures
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Hit

_FAR = -0.3  # a rival that lags the nearest example by more than this is as good as none
_USUAL_SPREAD = 0.85  # counts for one example, so that an object starts narrow
_RIDGE = 0.3


@dataclass(frozen=True)
class TeachingOptions:
    least_score: float = 0.04  # of a match from the search, for it to be judged
    faint_matches: int = 50  # the most that are judged of those that would be new tags; each is a crop to embed
    sample: int = 100  # of the library's pictures, which stand for all that the object is not


class _OwnModel:
    """Kernel ridge regression, from 1 on the examples to 0 on all else."""

    def __init__(self, space: Space, examples: Vectors, others: Sequence[Vectors]) -> None:
        from sklearn.kernel_ridge import KernelRidge  # slow to import, and only a taught object needs it

        self._space, self._known = space, np.concatenate([examples, *(each for each in others if len(each))])
        marks = np.arange(len(self._known)) < len(examples)
        self._ridge = KernelRidge(_RIDGE, kernel="precomputed").fit(self._kernel(self._known), marks.astype(float))

    def of(self, vectors: Vectors) -> NDArray[np.float64]:
        return np.asarray(self._ridge.predict(self._kernel(vectors)))

    def _kernel(self, vectors: Vectors) -> NDArray[np.float64]:
        return np.exp(self._space.centred(vectors, self._known).astype(np.float64) - 1)


class ObjectModel:
    def __init__(
        self, search: ExemplarSearch, known: KnownObject, on_examples: Sequence[Hit], options: TeachingOptions
    ) -> None:
        """`on_examples` are the hits of each example on the others."""
        self.known, self._search, self._space = known, search, search.space(options.sample)
        self._crops, self._rejections = self._embedded(known.examples), self._embedded(known.rejections)
        self._others = self._embedded(known.others)
        self._photos = _stacked([search.embedding(each.image) for each in known.examples])
        self._tolerated = np.max([(0, 0), *(hit.differences for hit in on_examples)], axis=0)
        if not self.is_empty:
            sample = self._space.background.sample
            between = self._space.plain(self._crops, self._crops) - 9 * np.eye(len(self._crops))
            self._spread = np.mean([_USUAL_SPREAD, *(between.max(axis=1) if len(between) > 1 else ())])
            with search.resources.turn():
                self._by_crop = _OwnModel(self._space, self._crops, [self._rejections, self._others, sample])
                self._by_photo = _OwnModel(self._space, self._photos, [sample])

    @property
    def is_empty(self) -> bool:
        """Its examples have just been deleted."""
        return not (len(self._crops) and len(self._photos))

    def judged(self, found: Sequence[ExampleHit]) -> list[ExampleHit]:
        """Those worth a review. One that is certain or outdone already stays as it is."""
        scorer, kept = self._search.options.fusion.scorer, [each for each in found if each.hit.certain]
        is_fitted = self._space.encoder_name == scorer.encoder
        kept += [each for each in found if each.hit.outdone and each.hit.score >= DEFAULT_MIN_SCORE]
        for each in found:
            if not (each.hit.certain or each.hit.outdone) and (measures := self.measures(each.hit)):
                score, certain = scorer.weigh_taught(measures)
                if score >= DEFAULT_MIN_SCORE:
                    sure = certain and is_fitted
                    kept.append(replace(each, hit=replace(each.hit, score=score, certain=sure, taught=sure)))
        return kept

    def measures(self, hit: Hit) -> TaughtMeasures | None:
        """None if its picture has been deleted."""
        image = self._search.pictures[hit.key]
        crop, photo = self._search.crop(image, hit.box), self._search.embedding(image)
        if self.is_empty or crop is None or photo is None:
            return None
        nearest = float(self._space.plain(self._crops, crop).max())

        def lead(rivals: Vectors) -> float:
            return max(float(self._space.plain(rivals, crop).max()) - nearest, _FAR) if len(rivals) else _FAR

        score = min(max(hit.score, 0.01), 0.99)
        colour, conflict = np.maximum(hit.differences - self._tolerated, 0).tolist()
        return TaughtMeasures(
            found=math.log(score / (1 - score)),
            aligned=not hit.by_appearance,
            nearest=nearest,
            spread=float(self._spread),
            nearest_photo=float(self._space.centred(self._photos, photo).max()),
            by_crop=self._by_crop.of(crop[None]).item(),
            by_photo=self._by_photo.of(photo[None]).item(),
            rejected=lead(self._rejections),
            other=lead(self._others),
            colour=colour,
            conflict=conflict,
            examples=math.log(len(self._crops)),
        )

    def _embedded(self, exemplars: Sequence[Exemplar]) -> Vectors:
        return _stacked([self._search.crop(each.image, each.box) for each in exemplars])


def is_taught(known: KnownObject) -> bool:
    return len(known.examples) > 1 or bool(known.rejections)


def worth_judging(
    found: Sequence[ExampleHit], options: TeachingOptions, tagged: Set[int] = frozenset()
) -> list[ExampleHit]:
    """All that are worth a review, and the best faint match of each `tagged` picture and of some further ones."""
    ranked = sorted(found, key=lambda each: -each.hit.score)
    kept = [each for each in ranked if each.hit.score >= DEFAULT_MIN_SCORE]
    faint = {each.hit.key: each for each in reversed(ranked) if each.hit.score >= options.least_score}
    for each in kept:
        faint.pop(each.hit.key, None)
    kept += [faint.pop(key) for key in sorted(faint.keys() & tagged)]
    return kept + sorted(faint.values(), key=lambda each: -each.hit.score)[: options.faint_matches]


def hits_on(examples: Sequence[Exemplar], found: Sequence[ExampleHit]) -> list[Hit]:
    """For each example, the best hit on it of any other."""
    on_each = (
        [each.hit for each in found if each.example != example and example.is_under(each.hit)] for example in examples
    )
    return [max(hits, key=lambda hit: hit.rank) for hits in on_each if hits]


def _stacked(vectors: Sequence[Vectors | None]) -> Vectors:
    return np.array([each for each in vectors if each is not None], np.float32)
