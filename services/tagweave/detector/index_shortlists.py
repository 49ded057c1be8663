"""A search's shortlists, from the index service."""

from collections.abc import Callable, Collection, Set

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.matches import Candidate
from tagweave.domain.vision.meaning import (
    BACKGROUND_CHANNEL,
    MEANING_CHANNEL,
    Background,
    BackgroundQuery,
    MeaningQuery,
    NearPictures,
)
from tagweave.internal.v1 import index_pb2
from tagweave.runtime.clients.index_shards import IndexShards
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.match_wire import key_set_message, keys_from


class IndexShortlists:
    def __init__(self, index: IndexShards, scope: index_pb2.SearchRequest) -> None:
        self._index, self._scope, self._excluded = index, scope, keys_from(scope.excluded)

    def among(self, keys: Collection[int]) -> "IndexShortlists":
        return self.within(key_set_message(keys))

    def within(self, allowed: index_pb2.KeySet) -> "IndexShortlists":
        library, number = self._scope.library, self._scope.change_number
        scope = index_pb2.SearchRequest(library=library, change_number=number, allowed=allowed)
        return IndexShortlists(self._index, scope)

    def without(self, keys: Collection[int]) -> "IndexShortlists":
        return IndexShortlists(self._index, self._request(0, frozenset(keys)))

    def by_features(
        self, descriptors: NDArray[np.uint8], limit: int, without: Set[int]
    ) -> Callable[[], list[Candidate]]:
        request = self._request(limit, without)
        request.descriptors.CopyFrom(wire.array_message(descriptors))
        return self._index.start_search(request)

    def by_appearance(
        self, direction: NDArray[np.float32], limit: int, without: Set[int]
    ) -> Callable[[], dict[int, StoredImage]]:
        request = index_pb2.SearchAppearanceRequest(
            search=self._request(limit, without), direction=wire.array_message(direction)
        )
        return self._index.start_search_appearance(request)

    def background(self, sample_size: int = 0) -> Background:
        return self._index.search_channel(BACKGROUND_CHANNEL, self._scope, BackgroundQuery(sample_size), Background)

    def by_meaning(self, query: MeaningQuery, without: Set[int]) -> dict[int, StoredImage]:
        return self._index.search_channel(MEANING_CHANNEL, self._request(0, without), query, NearPictures).by_key()

    def as_paper(self, descriptors: NDArray[np.uint8], skip: int, limit: int) -> list[Candidate]:
        request = index_pb2.SearchAsPaperRequest(search=self._request(limit, frozenset()), skip=skip)
        request.search.descriptors.CopyFrom(wire.array_message(descriptors))
        return self._index.search_as_paper(request)

    def _request(self, limit: int, without: Set[int]) -> index_pb2.SearchRequest:
        request = index_pb2.SearchRequest()
        request.CopyFrom(self._scope)
        request.limit = limit
        request.excluded.CopyFrom(key_set_message(self._excluded.union(without)))
        return request
