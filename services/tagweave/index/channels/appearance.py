"""The pictures with a region whose appearance is near an object's, by their binary codes."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tagweave.index.approximate.code_lists import CodeLists
from tagweave.index.approximate.live_index import Contents
from tagweave.index.channels.channel import Channel, Resources, Shards, ShardView
from tagweave.index.quantisation.quantiser import Picture
from tagweave.index.retrieval.binary_codes import (
    BinaryCodeOptions,
    CodeMatches,
    merge_code_matches,
    most_alike,
    nearest_codes,
)


@dataclass(frozen=True)
class AppearanceQuery:
    direction: NDArray[np.float32]  # (384,)
    limit: int


@dataclass(frozen=True)
class CodePlan:
    reranked: int  # the most pictures that a shard returns


class AppearanceChannel(Channel[AppearanceQuery, CodePlan, CodeMatches, list[Picture]]):
    query_type, plan_type, raw_type = AppearanceQuery, CodePlan, CodeMatches

    def __init__(self, resources: Resources, options: BinaryCodeOptions) -> None:
        self._read, self._turn, self.options = resources.read, resources.turn, options
        self._indexes, self._newest = resources.indexes, resources.newest

    def search_shard(self, shard: ShardView, query: AppearanceQuery, plan: CodePlan) -> CodeMatches:
        rows = self._candidates(shard, query)
        with self._turn():
            return nearest_codes(shard.generation, rows, query.direction, plan.reranked)[1]

    def merge(self, shards: Shards[CodePlan, CodeMatches], query: AppearanceQuery) -> list[Picture]:
        direction, limit, options = query.direction, query.limit, self.options
        if view := shards.whole():
            return most_alike(
                view.generation, self._candidates(view, query), direction, limit, self._read, self._turn, options
            )
        shares = shards.search(CodePlan(options.reranked))
        return shards.pictures(merge_code_matches(shares, options.reranked, limit))

    def _candidates(self, shard: ShardView, query: AppearanceQuery) -> NDArray[np.bool_]:
        """The rows to scan."""
        scope, visited = shard.searched_keys, self._indexes.options.exact_pictures
        # Under a filter the lists' other codes are passed over at full cost, which a scan of its pictures spares.
        if len(scope) ** 2 <= visited * len(shard.generation.live_keys):
            return shard.searched
        if not (
            indexed := self._indexes.covering(shard.library, CodeLists, partial(self._codes, shard.library), scope)
        ):
            return shard.searched
        lists, covered = indexed
        with self._turn():
            found = lists.nearest(query.direction, covered, self.options.reranked, visited)
        return shard.generation.rows_in(found | scope - covered) if len(found) >= query.limit else shard.searched

    def _codes(self, library: str) -> Contents | None:
        if (generation := self._newest(library)) is None or generation.quantiser is None:
            return None
        return Contents(
            generation.live_keys, lambda keys: (keys, [generation.binary_codes(keys)]), generation.picture_with
        )
