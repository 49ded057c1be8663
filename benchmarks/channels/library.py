"""One shard of real photos among distractors, searched through the index's own channels with no server."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.lexicon import Lexicon
from tagweave.gateway.backends.scope import Scope
from tagweave.index.approximate.cache import IndexCache
from tagweave.index.approximate.live_index import ApproximateOptions
from tagweave.index.channels.channel import Resources
from tagweave.index.channels.table import CHANNELS
from tagweave.index.embeddings.cache import EmbeddingCache, EmbeddingCacheOptions
from tagweave.index.embeddings.row_store import Rows
from tagweave.index.sharding.coordinator import Coordinator
from tagweave.index.sharding.shard_session import ChannelSearch, ShardSession
from tagweave.index.storage.generation import MAX_SEGMENT_PICTURES, Generation
from tagweave.index.storage.segment import Segment
from tagweave.runtime.rpc.match_wire import key_set_message

_NAME = "padded"  # of the library, and of every picture's folder
_UNUSED: Any = SimpleNamespace(name="none")  # for the local features' quantiser and reader

Part = tuple[NDArray[np.int64], Rows]


class Library:
    """Its pictures have no local features and no blobs. Their rows go straight to where the index would put them."""

    def __init__(
        self, size: int, real_count: int, encoder: str, embed: Callable[[Sequence[str]], Lexicon], folder: Path
    ) -> None:
        self.size, self.encoder = size, encoder
        self.real_keys = np.random.default_rng(0).choice(size, real_count, replace=False) + 1  # by row
        self.generation = Generation()
        source: Any = SimpleNamespace(embed_words=lambda _, words: embed(words))
        options = EmbeddingCacheOptions()
        self._cache = EmbeddingCache(source, lambda _: self.generation, lambda _: encoder, nullcontext, folder, options)
        self._indexes = IndexCache(nullcontext, ApproximateOptions())
        resources = Resources(_UNUSED, nullcontext, self._cache, self._cache, self._indexes, lambda _: self.generation)
        self.channels = {name: make(resources) for name, make in CHANNELS.items()}

    def parts(self, real: Rows, distractors: Callable[[int], Rows]) -> Iterator[Part]:
        """A segment's worth at a time."""
        for start in range(1, self.size + 1, MAX_SEGMENT_PICTURES):
            keys = np.arange(start, min(start + MAX_SEGMENT_PICTURES, self.size + 1))
            rows, here = distractors(len(keys)), np.isin(self.real_keys, keys)
            for array, own in zip(rows, real, strict=True):
                array[self.real_keys[here] - start] = own[here]
            yield keys, rows

    def add_codes(self, keys: NDArray[np.int64], binary_codes: NDArray[np.uint64]) -> None:
        segment = Segment(
            keys=keys,
            sizes=np.ones((len(keys), 2), np.int32),
            feature_counts=np.zeros(len(keys), np.int32),
            folders=np.tile(np.frombuffer(_NAME.encode(), np.uint8), (len(keys), 1)),
            binary_codes=binary_codes,
            starts=np.empty(0, np.uint32),
            slots=np.empty(0, np.uint16),
            geometry=np.empty(0, np.uint32),
            codes=np.empty(0, np.uint8),
        )
        self.generation = Generation(quantiser=_UNUSED, segments=(*self.generation.segments, segment))

    def add_rows(self, keys: NDArray[np.int64], rows: Rows) -> None:
        self.add_codes(keys, np.empty((len(keys), 0, 6), np.uint64))
        matrix = self._cache.matrix(_NAME, Generation(), self.encoder, _UNUSED)
        matrix.rows.add(keys, np.full(len(keys), hash(_NAME)), rows)

    def search(self, channel: str, query: object, without: Collection[int] = ()) -> Any:
        """All that the service does between a request and its answer."""
        scope = Scope(_NAME, 0).request()
        scope.excluded.CopyFrom(key_set_message(without))
        session = ShardSession((self.generation,), ChannelSearch(channel, self.channels[channel], scope, query))
        return self.channels[channel].merge(Coordinator(session, _UNUSED.name, [], []), query)

    def build_indexes(self) -> None:
        """Of the channels that have been searched, as the background would."""
        while self._indexes.advance():
            pass
