"""Lets exemplars be searched for in a picture that came with the call, which neither the index nor the blobs hold."""

from collections.abc import Callable, Collection, Set
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.exemplars.search import ExemplarSearch, ScopedShortlists
from tagweave.detector.geometry.detection import Turn
from tagweave.detector.resources import Embedding, Pixels
from tagweave.detector.search import Shortlists
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import TokenGrid
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.descriptors import UNIT_LENGTH
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.domain.vision.matches import Candidate, Matches
from tagweave.domain.vision.meaning import Background, MeaningQuery
from tagweave.domain.vision.region import patch_in

SENT_KEY = -1  # no stored picture has it

_NEIGHBOURS = 16  # of each feature: enough for a picture that shows several copies
_MAX_MATCHES = 600  # more add nothing to a vote on the pose
_MIN_MARGIN = 0.002  # neighbours that tie still vote


@dataclass(frozen=True)
class SentPicture:
    image: StoredImage  # with no folder
    features: LocalFeatures
    grid: TokenGrid
    pixels: Pixels


def including(search: ExemplarSearch, sent: SentPicture) -> ExemplarSearch:
    """A search to which the picture looks like a stored one with the key `SENT_KEY`."""
    stored = search.resources

    @cache
    def embedded(encoder: str, box: Box) -> Embedding:
        part = box.scaled(1 / sent.image.width, 1 / sent.image.height)
        return stored.embed_pixels(encoder, patch_in(sent.pixels, part), False)()

    whole = Box(0, 0, sent.image.width, sent.image.height)
    resources = replace(
        stored,
        read_features=lambda image: sent.features if image == sent.image else stored.read_features(image),
        read_grid=lambda image: sent.grid if image == sent.image else stored.read_grid(image),
        read_proposals=lambda image: None if image == sent.image else stored.read_proposals(image),
        read_pixels=lambda image, share: sent.pixels if image == sent.image else stored.read_pixels(image, share),
        read_embedding=lambda encoder, image: (
            embedded(encoder, whole) if image == sent.image else stored.read_embedding(encoder, image)
        ),
        embed_crop=lambda encoder, image, box: (
            embedded(encoder, box) if image == sent.image else stored.embed_crop(encoder, image, box)
        ),
    )
    return replace(search, shortlists=_Shortlists(sent, search.shortlists, stored.turn), resources=resources)


def nearest_matches(descriptors: NDArray[np.uint8], picture: LocalFeatures) -> Matches:
    """As in the index, a match counts by its margin over the farthest neighbour, and bursts are marked down."""
    ours, theirs = (each.astype(np.float32) / UNIT_LENGTH for each in (descriptors, picture.descriptors))
    distances = (theirs**2).sum(axis=1) - 2 * ours @ theirs.T  # less a constant in each row
    count = min(_NEIGHBOURS, len(picture))
    partners = np.argpartition(distances, count - 1, axis=1)[:, :count]
    nearest = np.take_along_axis(distances, partners, axis=1)
    margins = nearest.max(axis=1, keepdims=True) - nearest + _MIN_MARGIN
    weights = (margins / np.sqrt(count * np.bincount(partners.ravel())[partners])).ravel()
    kept = np.argsort(-weights, kind="stable")[:_MAX_MATCHES]
    features = (kept // count).astype(np.int32)
    return Matches(features, picture.keypoints[partners.ravel()[kept]], weights[kept].astype(np.float32))


@dataclass(frozen=True)
class _Shortlists:
    """Of the sent picture, and of any stored ones `beside` it. Other scopes are the library's."""

    sent: SentPicture
    library: ScopedShortlists
    turn: Turn
    beside: Shortlists | None = None

    def among(self, keys: Collection[int]) -> Shortlists:
        if SENT_KEY not in keys:
            return self.library.among(keys)
        stored = set(keys) - {SENT_KEY}
        return replace(self, beside=self.library.among(stored)) if stored else self

    def without(self, keys: Collection[int]) -> Shortlists:
        return self.library.among(()) if SENT_KEY in keys else self

    def background(self, sample_size: int) -> Background:
        return self.library.background(sample_size)

    def by_meaning(self, query: MeaningQuery, without: Set[int]) -> dict[int, StoredImage]:
        return self._unless(without) | (self.beside.by_meaning(query, without - {SENT_KEY}) if self.beside else {})

    def by_features(
        self, descriptors: NDArray[np.uint8], limit: int, without: Set[int]
    ) -> Callable[[], list[Candidate]]:
        stored = self.beside.by_features(descriptors, limit, without - {SENT_KEY}) if self.beside else list[Candidate]

        def candidates() -> list[Candidate]:
            if SENT_KEY in without or not len(self.sent.features):
                return []
            with self.turn():
                return [Candidate(SENT_KEY, self.sent.image, nearest_matches(descriptors, self.sent.features))]

        return lambda: candidates() + stored()

    def by_appearance(
        self, direction: NDArray[np.float32], limit: int, without: Set[int]
    ) -> Callable[[], dict[int, StoredImage]]:
        sent = self._unless(without)
        if self.beside is None:
            return lambda: sent
        stored = self.beside.by_appearance(direction, limit, without - {SENT_KEY})
        return lambda: sent | stored()

    def _unless(self, without: Set[int]) -> dict[int, StoredImage]:
        return {} if SENT_KEY in without else {SENT_KEY: self.sent.image}
