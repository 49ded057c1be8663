"""Finds an object in a library, by composing the features, index and detector services."""

import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tagweave.domain.box import Box
from tagweave.domain.descriptors import with_contrast_flipped
from tagweave.domain.errors import Unavailable
from tagweave.domain.images import Image
from tagweave.domain.local_features import LocalFeatures
from tagweave.domain.matches import Hit
from tagweave.internal.v1 import (
    detector_pb2,
    detector_pb2_grpc,
    features_pb2,
    features_pb2_grpc,
    index_pb2,
    index_pb2_grpc,
)
from tagweave.runtime import wire
from tagweave.runtime.calls import call, private_channel, upload
from tagweave.runtime.settings import Settings

__all__ = ["DEFAULT_MIN_SCORE", "Hit", "ObjectSearch", "Region", "Scope", "key_set"]

DEFAULT_MIN_SCORE = 0.3  # below it a match is not worth a person's review

_MIN_FEATURES = 4  # fewer cannot be told from chance
_SHORTLIST = 150  # pictures verified in one pass
_CROWDED = 60  # a pass that verifies this many pictures has probably left others out
_BARREN_ROUNDS = 3  # in a row, before a sweep gives up on look-alikes that fill the shortlist and do not verify
_HINT_SECONDS = 5


@dataclass(frozen=True)
class Scope:
    """The pictures to search, as of one change to their library."""

    library: str
    change_number: int
    allowed_keys: frozenset[int] | None = None  # None allows all
    excluded_keys: frozenset[int] = frozenset()

    def without(self, keys: Collection[int]) -> "Scope":
        return replace(self, excluded_keys=self.excluded_keys.union(keys))


@dataclass(frozen=True)
class Region:
    """A box and the features in it."""

    features: LocalFeatures
    box: Box


class ObjectSearch:
    def __init__(self, settings: Settings) -> None:
        self._channels = [private_channel(settings, name) for name in ("features", "index", "detector")]
        self._features = features_pb2_grpc.FeatureServiceStub(self._channels[0])
        self._index = index_pb2_grpc.IndexServiceStub(self._channels[1])
        self._detector = detector_pb2_grpc.DetectorServiceStub(self._channels[2])

    def describe(self, image: Image, box: Box) -> Region:
        requests = (
            features_pb2.DescribeRegionRequest(image=part, box=wire.box_message(box))
            for part in wire.image_parts(image)
        )
        response = upload(self._features.DescribeRegion, requests)
        return Region(wire.local_features_from(response.features), wire.box_from(response.box))

    def why_empty(self, region: Region) -> str:
        """Why nothing can match this region, or "" if something can."""
        if len(region.features) >= _MIN_FEATURES:
            return ""
        return "The box has too little texture to search for. Draw it around something with print or detail."

    def find(self, region: Region, scope: Scope, limit: int, min_score: float, own_key: int | None = None) -> list[Hit]:
        """The best hits, best first. `own_key` is the region's own picture, which is searched like any other."""
        hits: list[Hit] = []
        for found in self._rounds(region, scope, own_key):
            hits += found
            verified = _verified_keys(found)
            if len(verified) < _CROWDED or sum(hit.score >= DEFAULT_MIN_SCORE for hit in hits) >= limit:
                break
        return _best_first([hit for hit in _distinct(hits) if hit.score >= min_score])[:limit]

    def sweep(self, region: Region, scope: Scope, own_key: int | None = None) -> Iterator[list[Hit]]:
        """Every hit worth a review, in rounds. All hits of one picture come in the same round."""
        for found in self._rounds(region, scope, own_key):
            if verified := [hit for hit in found if hit.score >= DEFAULT_MIN_SCORE]:
                yield verified

    def follow(self, library: str, change_number: int) -> None:
        """Tell the index of a write. A lost hint costs only time, since a search carries the number too."""
        request = index_pb2.FollowRequest(library=library, change_number=change_number)
        pending = self._index.Follow.future(request, timeout=_HINT_SECONDS)
        pending.add_done_callback(lambda _: None)  # gRPC cancels a call that nothing refers to

    def forget(self, library: str) -> None:
        # An index that is down finds out when it starts again.
        with suppress(Unavailable):
            call(self._index.Forget, index_pb2.ForgetRequest(library=library))

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def _rounds(self, region: Region, scope: Scope, own_key: int | None) -> Iterator[list[Hit]]:
        """Search again without the pictures found until nothing new verifies: near copies crowd one another out."""
        if self.why_empty(region) or scope.allowed_keys == frozenset():
            return
        first = detector_pb2.DetectRequest(
            features=wire.local_features_message(region.features),
            box=wire.box_message(region.box),
            expand=True,
            own_key=own_key or 0,
        )
        second, barren = None, 0
        while barren < _BARREN_ROUNDS:
            response, shortlist = self._detect(first, scope)
            hits = _hits(response)
            if response.expansion_keys:
                first.expand = False
                second = detector_pb2.DetectRequest(
                    features=first.features, box=first.box, expansion=response.expansion
                )
            if second is not None and len(_verified_keys(hits)) < _CROWDED:
                # Query expansion (Chum et al. 2007). Its sources would only match themselves.
                settled = {hit.key for hit in hits if hit.certain}.union(response.expansion_keys)
                hits += _hits(self._detect(second, scope.without(settled))[0])
            yield _distinct(hits)
            verified = _verified_keys(hits)
            if not verified and len(shortlist) < _SHORTLIST:
                return
            barren = 0 if verified else barren + 1
            scope = scope.without(verified or shortlist)

    def _detect(self, query: detector_pb2.DetectRequest, scope: Scope) -> tuple[detector_pb2.DetectResponse, set[int]]:
        """The detections, and the keys that were shortlisted."""
        sought = query.expansion if query.HasField("expansion") else query.features
        search = index_pb2.SearchRequest(
            library=scope.library,
            change_number=scope.change_number,
            descriptors=wire.array_message(with_contrast_flipped(wire.local_features_from(sought)).descriptors),
            allowed=None if scope.allowed_keys is None else key_set(scope.allowed_keys),
            excluded=key_set(scope.excluded_keys),
            limit=_SHORTLIST,
        )
        request = detector_pb2.DetectRequest(candidates=call(self._index.Search, search).candidates)
        request.MergeFrom(query)
        return call(self._detector.Detect, request), {candidate.key for candidate in request.candidates}


def key_set(keys: frozenset[int]) -> index_pb2.KeySet:
    numbers = np.fromiter(keys, np.int64, len(keys))
    bitmap = np.zeros(numbers.max(initial=0) // 8 + 1, np.uint8)
    np.bitwise_or.at(bitmap, numbers // 8, (1 << numbers % 8).astype(np.uint8))
    return index_pb2.KeySet(bitmap=zlib.compress(bitmap.tobytes(), 1))


def _hits(response: detector_pb2.DetectResponse) -> list[Hit]:
    return [Hit(found.key, wire.box_from(found.box), found.score, found.certain) for found in response.detections]


def _verified_keys(hits: list[Hit]) -> set[int]:
    return {hit.key for hit in hits if hit.score >= DEFAULT_MIN_SCORE}


def _best_first(hits: list[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.key))


def _distinct(hits: list[Hit]) -> list[Hit]:
    """Of the hits that several passes make on one copy, the best."""
    kept: dict[int, list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: hit.standing, reverse=True):
        others = kept.setdefault(hit.key, [])
        if not any(hit.is_same_copy(other) for other in others):
            others.append(hit)
    return _best_first([hit for others in kept.values() for hit in others])
