"""The searches of one call, each of which is an ordinary `Search` for one region."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol

from tagweave.detector.exemplars.cache import ExemplarCache
from tagweave.detector.exemplars.records import Exemplar
from tagweave.detector.meaning import Meaning, Space
from tagweave.detector.resources import Embedding, Gist, Resources
from tagweave.detector.search import Search, SearchOptions, Shortlists
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Hit
from tagweave.domain.vision.meaning import Background
from tagweave.domain.vision.region import Region

_CROP_MARGIN = 0.06  # of a box's sides, since an outline may be a little too tight
_CROP_STEP = 1 / 6  # of about its sides. Edges go to multiples of this, so that two outlines of a thing share a crop.


class ScopedShortlists(Shortlists, Protocol):
    """Shortlists from which those of another scope in the same library can be made."""

    def among(self, keys: Collection[int]) -> Shortlists:
        """Of just these pictures, whether or not they are in this scope."""

    def without(self, keys: Collection[int]) -> Shortlists:
        """Of this scope, less these pictures."""

    def background(self, sample_size: int) -> Background: ...


@dataclass(frozen=True)
class ExemplarSearch:
    library: str
    shortlists: ScopedShortlists
    cache: ExemplarCache
    resources: Resources
    options: SearchOptions
    pictures: dict[int, StoredImage] = field(default_factory=dict)  # of all hits so far, by key
    _spaces: dict[int, Space] = field(default_factory=dict)

    def space(self, sample_size: int = 0) -> Space:
        if sample_size not in self._spaces:
            self._spaces[sample_size] = Space(self.shortlists.background(sample_size))
        return self._spaces[sample_size]

    def for_region(self, region: Region, own_key: int, shortlists: Shortlists) -> Search:
        """Someone may be waiting, so the region is embedded roughly."""
        crop = self.resources.embed_pixels(self.space().background.encoder, region.patch, True)
        return self._search(region, Meaning(self.space(), crop), own_key, shortlists)

    def for_exemplar(self, exemplar: Exemplar, shortlists: Shortlists) -> Search | None:
        """None if its picture has been deleted."""
        region = self.cache.region(self.library, exemplar)
        if region is None or (crop := self.crop(exemplar.image, exemplar.box)) is None:
            return None
        return self._search(region, Meaning(self.space(), lambda: crop), exemplar.key, shortlists)

    def hits_among(self, exemplar: Exemplar, keys: Collection[int], min_score: float = DEFAULT_MIN_SCORE) -> list[Hit]:
        """The copies of an exemplar in some pictures."""
        confined, limit = self.shortlists.among(keys), self.options.copies_a_picture
        if len(keys) == 1 and (search := self.for_exemplar(exemplar, confined)):
            hits = search.best(limit, min_score)
            if len(hits) < limit:  # else there may be more, and `find_all` has no limit
                return hits
        search = self.for_exemplar(exemplar, confined) if keys else None
        return [hit for hits in search.find_all(min_score) for hit in hits] if search else []

    def embedding(self, image: StoredImage) -> Embedding | None:
        return self.resources.read_embedding(self.space().background.encoder, image)

    def crop(self, image: StoredImage, box: Box) -> Embedding | None:
        return self.resources.embed_crop(self.space().background.encoder, image, crop_of(box, image))

    def gist(self, exemplar: Exemplar) -> Gist | None:
        encoder, image = self.space().background.encoder, exemplar.image
        return self.cache.gist(self.library, encoder, image, crop_of(exemplar.box, image))

    def _search(self, region: Region, meaning: Meaning, own_key: int, shortlists: Shortlists) -> Search:
        return Search(region, meaning, own_key, shortlists, self.resources, self.options, self.pictures)


def crop_of(box: Box, image: StoredImage) -> Box:
    """The part of a picture that is embedded for a box. Its edges are whole."""

    def span(start: float, end: float, whole: int) -> tuple[int, int]:
        margin, step = _CROP_MARGIN * (end - start), max(2 ** round(math.log2(_CROP_STEP * max(end - start, 1))), 1)
        first = min(max(round((start - margin) / step) * step, 0), whole - 1)
        return first, min(max(round((end + margin) / step) * step, first + 1), whole)

    (x0, x1), (y0, y1) = span(box.x0, box.x1, image.width), span(box.y0, box.y1, image.height)
    return Box(x0, y0, x1, y1)
