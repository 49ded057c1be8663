"""What a channel provides: a search of one shard, and the merge of all shards' raw results.

A channel has four types. The caller sends a Query and gets a Result. The replica that takes the call sends a Plan to
each shard, and gets a Raw back. Those that travel are dataclasses of arrays, numbers and strings.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from tagweave.index.approximate.cache import IndexCache
from tagweave.index.embeddings.cache import EmbeddingCache
from tagweave.index.quantisation.quantiser import Picture, ReadFeatures
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.generation import Generation
from tagweave.index.storage.key_bitmap import KeyBitmap

Query = TypeVar("Query")
Plan = TypeVar("Plan")
Raw = TypeVar("Raw")
Result = TypeVar("Result")
_Sent = TypeVar("_Sent", contravariant=True)


@dataclass(frozen=True)
class Resources:
    """What the service gives each channel when it starts."""

    read: ReadFeatures
    turn: Turn
    embeddings: EmbeddingCache
    text_evidence: EmbeddingCache  # five times as large, so only a library that is searched by text has it
    indexes: IndexCache
    newest: Callable[[str], Generation | None]  # of a library that is in memory


@dataclass(frozen=True)
class ShardView:
    """One shard of one library, as one search sees it."""

    library: str
    generation: Generation
    in_scope: Callable[[KeyBitmap], KeyBitmap]  # those of these keys that the caller's filter allows

    @cached_property
    def searched_keys(self) -> KeyBitmap:
        return self.in_scope(self.generation.live_keys)

    @cached_property
    def searched(self) -> NDArray[np.bool_]:
        """One entry for each of the generation's rows."""
        return self.generation.rows_in(self.searched_keys)


class Shards(Protocol[_Sent, Raw]):
    """All shards of the library, held for one search. No turn at a core may be held while they are called."""

    own: ShardView
    live_pictures: int
    searched_pictures: int

    def whole(self) -> ShardView | None:
        """This replica's view, if it holds every picture of the library."""

    def few(self) -> ShardView | None:
        """The searched pictures of all shards, if they are few enough for an exact scan."""

    def count(self, terms: NDArray[Any]) -> NDArray[Any]:
        """The sum of every shard's `Channel.count`."""

    def search(self, plan: _Sent) -> list[Raw]:
        """Every shard's `Channel.search_shard`."""

    def pictures(self, keys: NDArray[np.int64]) -> list[Picture]:
        """In the order of the keys."""


class Channel(ABC, Generic[Query, Plan, Raw, Result]):
    """Several shards must give the result that one shard with all the pictures would, approximate indexes aside."""

    query_type: type[Query]
    plan_type: type[Plan]
    raw_type: type[Raw]

    def count(self, shard: ShardView, terms: NDArray[Any]) -> NDArray[Any]:
        """Only for a channel whose plan depends on counts over the whole library, as IDF does."""
        raise NotImplementedError

    @abstractmethod
    def search_shard(self, shard: ShardView, query: Query, plan: Plan) -> Raw:
        """Raw distances and counts, with no weight or cut-off that depends on the other shards."""

    @abstractmethod
    def merge(self, shards: Shards[Plan, Raw], query: Query) -> Result:
        """Runs on the replica that took the call. It makes the plan, has the shards searched, and merges."""


AnyChannel = Channel[Any, Any, Any, Any]
