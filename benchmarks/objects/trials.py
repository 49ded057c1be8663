"""Runs the product's own search on a labelled set, and notes all that it measures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.objects.alterations import altered
from benchmarks.objects.libraries import Library
from tagweave.detector import search
from tagweave.detector.appearance.differences import Template
from tagweave.detector.fusion import Copy, Fusion
from tagweave.detector.resources import Pixels
from tagweave.detector.scoring import CopyMeasures, LookAlikeMeasures, SameMeasures, Scorer
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit, distinct
from tagweave.domain.vision.region import is_monochrome
from tagweave.evaluation.labels import Label, ObjectSet

_WORTH_COMPARING = 0.4  # lower than in the product, since other weights may find such a copy likely


@dataclass(frozen=True)
class Place:
    """One that the detector has scored, before overlapping ones are dropped."""

    photo: str
    box: Box
    measures: CopyMeasures | LookAlikeMeasures
    same: SameMeasures | None = None
    altered: Sequence[SameMeasures] = ()  # had the object other colours or other lettering


@dataclass(frozen=True)
class Trial:
    labels: ObjectSet
    places: list[list[Place]]  # for each query


class Truth:
    def __init__(self, labels: Iterable[Label]) -> None:
        self._by_photo: defaultdict[str, list[Label]] = defaultdict(list)
        for label in labels:
            self._by_photo[label.photo].append(label)

    def overlap(self, name: str, photo: str, box: Box) -> float | None:
        """With the object's nearest box. None if the photo shows the object and the truth does not say where."""
        boxes = [label.box for label in self._by_photo[photo] if label.object == name]
        return None if None in boxes else max((box.overlap(each) for each in boxes if each), default=0)

    def is_wrong(self, name: str, photo: str, box: Box) -> bool:
        """The photo lacks the object, or the box lies on another. The truth omits some boxes, so no more is asked."""
        under = self.names_under(photo, box)
        return all(label.object != name for label in self._by_photo[photo]) or (bool(under) and name not in under)

    def names_under(self, photo: str, box: Box) -> set[str]:
        return {label.object for label in self._by_photo[photo] if label.box and label.box.is_same_object(box)}


def trial(library: Library, scorer: Scorer) -> Trial:
    photos, exemplars = list(library.images), library.scored_by(scorer)
    places: list[list[Place]] = []
    random = np.random.default_rng(0)

    class Noting(Fusion):
        def copies(self, *arguments: Any) -> list[Copy]:
            found = super().copies(*arguments)
            best = set(distinct(copy.hit for copy in found))
            places[-1].extend(self._place(copy) for copy in found if copy.hit in best)
            return found

        def _place(self, copy: Copy) -> Place:
            place, region = Place(photos[copy.hit.key - 1], copy.hit.box, copy.measures), self._region
            if copy.hit.score < _WORTH_COMPARING:
                return place
            pixels, scene = exemplars.resources.read_pixels(copy.detection.image, 1), self.measure_scene(copy)
            assert pixels is not None
            in_colour = not (region.is_monochrome or is_monochrome(pixels))

            def measured(patch: Pixels) -> SameMeasures:
                return self.measure_closely(Template(patch), copy, pixels, in_colour)._replace(scene=scene)

            same = measured(region.patch)
            others = list(map(measured, altered(region.patch, same, random))) if in_colour else []
            return replace(place, same=same, altered=others)

        def look_alikes(self, *arguments: Any) -> list[tuple[Hit, LookAlikeMeasures]]:
            found = super().look_alikes(*arguments)
            places[-1].extend(Place(photos[hit.key - 1], hit.box, measures) for hit, measures in found)
            return found

    with patch.object(search, "Fusion", Noting):
        for query in library.labels.queries:
            places.append([])
            own = library.exemplar(query.photo, query.box)
            if region := exemplars.cache.region(exemplars.library, own):
                exemplars.for_region(region, own.key, exemplars.shortlists).best(300, 0)
            places[-1] = [place for place in places[-1] if place.photo != query.photo]
    return Trial(library.labels, places)


def hits_of(places: Sequence[Place], keys: Mapping[str, int], scorer: Scorer) -> list[Hit]:
    """As if the same places had been scored by this scorer."""
    hits = []
    for kind in (CopyMeasures, LookAlikeMeasures):
        some = [place for place in places if isinstance(place.measures, kind)]
        for place, chance in zip(some, scorer.chances([place.measures for place in some]), strict=True):
            score, certain = scorer.weigh_copy(chance, place.same) if place.same else (chance, False)
            hits.append(Hit(keys[place.photo], place.box, score, certain))
    return distinct(hits)
