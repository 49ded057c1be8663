"""Joins geometry, appearance and meaning into scored hits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.differences import Template
from tagweave.detector.appearance.look_alikes import LookAlikeOptions, Place, look_alikes
from tagweave.detector.appearance.resemblance import Agreement, ResemblanceOptions, agreement, traits_of
from tagweave.detector.geometry.detection import Detection
from tagweave.detector.geometry.query import Query
from tagweave.detector.geometry.scene import scene_matches
from tagweave.detector.meaning import Likeness, Meaning
from tagweave.detector.resources import Embedding, Pixels, Resources
from tagweave.detector.scoring import (
    LIKELY,
    CopyMeasures,
    LookAlikeMeasures,
    SameMeasures,
    Scorer,
    fitted_scorer,
)
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.matches import Hit, distinct
from tagweave.domain.vision.region import Region, is_monochrome

Pictures = Mapping[int, StoredImage]

_UNCOMPARED = 0.8  # about the most that another variant scores, which a copy may be until it is compared closely


@dataclass(frozen=True)
class FusionOptions:
    least_support: float = 0.1  # a detection with a lower geometric score is not worth reading its tokens for
    expanding_score: float = 0.3  # of a copy whose local features are sought too, if its geometry is strong
    # Query expansion by appearance: the object's direction moves towards the mean of its likely copies.
    most_widening: float = 0.7  # the share that any number of copies can have, so the query always counts
    half_widening: int = 2  # this many copies have half of that share
    company: int = 10  # pictures that speak for the object's meaning beside its crop
    enough_certain: float = math.inf  # copies, after which no more are compared closely or sought by expansion
    resemblance: ResemblanceOptions = field(default_factory=ResemblanceOptions)
    look_alikes: LookAlikeOptions = field(default_factory=LookAlikeOptions)
    scorer: Scorer = field(default_factory=lambda: fitted_scorer())


@dataclass(frozen=True)
class Copy:
    hit: Hit
    detection: Detection
    agreement: Agreement
    measures: CopyMeasures
    pose: NDArray[np.float64]  # takes shares of the box's sides into the photo
    same: SameMeasures | None = None  # once it has been compared closely


class Fusion:
    """For one search."""

    def __init__(self, region: Region, meaning: Meaning, resources: Resources, options: FusionOptions) -> None:
        self._region, self._meaning, self._resources, self._options = region, meaning, resources, options
        self.appearance = region.appearance  # its direction moves towards the copies that geometry verifies
        self._traits = traits_of(region.appearance, options.resemblance)
        self._template = Template(region.patch)
        self._embeddings: dict[int, Embedding | None] = {}

    def copies(self, query: Query, detections: Iterable[Detection]) -> list[Copy]:
        """Scored, but yet to be compared closely."""
        (across, down), found = query.half_sides, []
        box_from_sides = np.array([[2 * across, 0, -across], [0, 2 * down, -down], [0, 0, 1]])
        supported = (each for each in detections if each.hit.score >= self._options.least_support)
        by_picture: defaultdict[tuple[int, StoredImage], list[Detection]] = defaultdict(list)
        for each in supported:
            by_picture[each.hit.key, each.image].append(each)
        likenesses = self._likenesses(dict(by_picture.keys()))
        for (key, image), some in by_picture.items():
            if (likeness := likenesses.get(key)) is None or (grid := self._resources.read_grid(image)) is None:
                continue
            with self._resources.turn():
                for each in some:
                    pose, flipped = each.alignment.photo_from_box @ box_from_sides, each.alignment.flipped
                    appearance, support = self._region.appearance, each.support
                    seen = agreement(appearance, grid, image, each.hit.box, pose, flipped, self._options.resemblance)
                    spread = math.log(support.evidence), support.evenness, support.balance, support.second_hand
                    measures = CopyMeasures(*spread, *seen[:-1], *self._traits, likeness.plain, likeness.centred)
                    found.append(Copy(each.hit, each, seen, measures, pose))
        scores = self._options.scorer.chances([copy.measures for copy in found])
        return [
            replace(copy, hit=Hit(copy.hit.key, copy.hit.box, s, False)) for copy, s in zip(found, scores, strict=True)
        ]

    def compared(self, copies: Sequence[Copy]) -> list[Copy]:
        """The best of each place, with the likely ones compared closely, which alone can make them certain."""
        best = set(distinct(copy.hit for copy in copies if not copy.same))
        settled = [copy.hit for copy in copies if copy.hit.certain]
        due: defaultdict[StoredImage, list[Copy]] = defaultdict(list)
        found = []
        for copy in sorted(copies, key=lambda copy: -copy.hit.score):
            if copy.hit in best and copy.hit.score >= LIKELY and not any(map(copy.hit.is_same_copy, settled)):
                due[copy.detection.image].append(copy)
            elif copy.same or copy.hit in best:
                found.append(copy)
        for image, some in due.items():
            if len(settled) < self._options.enough_certain:
                found += (done := self._compared(image, some))
                settled += [copy.hit for copy in done if copy.hit.certain]
            else:
                found += [replace(each, hit=replace(each.hit, score=min(each.hit.score, _UNCOMPARED))) for each in some]
        return found

    def learn(self, copies: Sequence[Copy]) -> None:
        """Moves the object's direction towards the likely ones."""
        options, own = self._options, self._region.appearance
        if seen := [copy.agreement.pooled for copy in copies if copy.hit.score >= LIKELY]:
            share = options.most_widening * len(seen) / (len(seen) + options.half_widening)
            theirs = share * unit(np.mean(seen, axis=0))
            direction = (1 - share) * own.direction + theirs
            direction /= direction @ unit((1 - share) * own.pooled + theirs)
            self.appearance = replace(own, direction=np.asarray(direction, np.float32))

    def keep_company(self, pictures: Pictures) -> None:
        self._meaning.keep_company(self._embedded(pictures))

    def places(self, pictures: Pictures) -> dict[int, list[Place]]:
        found, aspect = {}, self._region.box.width / self._region.box.height
        for key, image in pictures.items():
            if (grid := self._resources.read_grid(image)) is not None:
                proposals = self._resources.read_proposals(image)
                with self._resources.turn():
                    found[key] = look_alikes(self.appearance, aspect, image, grid, proposals, self._options.look_alikes)
        return found

    def look_alikes(
        self, pictures: Pictures, places: Mapping[int, Sequence[Place]], evidence: float
    ) -> list[tuple[Hit, LookAlikeMeasures]]:
        """None is certain. `evidence` is the best geometric support that the object has found in another picture."""
        rigidity, found = min(math.log(max(evidence / 8, 1), 5), 1), []
        for key, likeness in self._likenesses({key: pictures[key] for key in places}).items():
            rest = *likeness, rigidity, self._traits.patterning
            found += [(key, place.box, LookAlikeMeasures._make((*place.measures, *rest))) for place in places[key]]
        scores = self._options.scorer.chances([measures for *_, measures in found])
        return [
            (Hit(key, box, score, False, by_appearance=True), measures)
            for (key, box, measures), score in zip(found, scores, strict=True)
        ]

    def _compared(self, image: StoredImage, copies: Sequence[Copy]) -> list[Copy]:
        region, scorer, found = self._region, self._options.scorer, []
        needed = math.sqrt(region.patch.size / 3 / min(copy.hit.box.area for copy in copies))
        if (pixels := self._resources.read_pixels(image, needed)) is None:
            return list(copies)
        in_colour = not (region.is_monochrome or is_monochrome(pixels))
        for copy in copies:
            same = self.measure_closely(self._template, copy, pixels, in_colour)
            score, certain = scorer.weigh_copy(copy.hit.score, same)
            # The scene is dear to measure, so that is done only where it could decide.
            if (
                not certain
                and scorer.weigh_copy(copy.hit.score, same._replace(scene=math.log1p(len(region.features))))[1]
            ):
                same = same._replace(scene=self.measure_scene(copy))
                score, certain = scorer.weigh_copy(copy.hit.score, same)
            hit = replace(copy.hit, score=score, certain=certain, differences=(same.colour, same.misprint))
            found.append(replace(copy, hit=hit, same=same))
        return found

    def measure_closely(self, template: Template, copy: Copy, pixels: Pixels, in_colour: bool) -> SameMeasures:
        """All but the scene, which is left at 0."""
        image, own = copy.detection.image, copy.measures
        pose = np.diag([pixels.shape[1] / image.width, pixels.shape[0] / image.height, 1]) @ copy.pose
        with self._resources.turn():
            apart = template.differences(pixels, pose, copy.detection.alignment.flipped, in_colour)
        return SameMeasures(*apart, 0, own.evidence, own.evenness, own.centre, own.sameness, own.visible)

    def measure_scene(self, copy: Copy) -> float:
        if (features := self._resources.read_features(copy.detection.image)) is None:
            return 0
        with self._resources.turn():
            return math.log1p(scene_matches(self._region.features, features, copy.hit.box))

    def _likenesses(self, pictures: Pictures) -> dict[int, Likeness]:
        if not (found := self._embedded(pictures)):
            return {}
        return dict(zip(found, self._meaning.of(list(found), np.array(list(found.values()))), strict=True))

    def _embedded(self, pictures: Pictures) -> dict[int, Embedding]:
        """Those that have not been deleted."""
        for key in pictures.keys() - self._embeddings.keys():
            self._embeddings[key] = self._resources.read_embedding(
                self._meaning.space.background.encoder, pictures[key]
            )
        return {key: embedding for key in pictures if (embedding := self._embeddings[key]) is not None}
