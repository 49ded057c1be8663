"""The pictures whose embeddings are nearest to an object's, and the library's mean embedding."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.meaning import Background, BackgroundQuery, MeaningQuery, NearPictures
from tagweave.domain.vision.proposals import Proposals
from tagweave.index.approximate.vector_lists import VectorLists
from tagweave.index.channels.channel import Channel, Resources, Shards, ShardView
from tagweave.index.embeddings.cache import EmbeddingCache
from tagweave.index.embeddings.matrix import EmbeddingMatrix
from tagweave.index.storage.key_bitmap import KeyBitmap

_SHUFFLE = 2654435761, 2**32  # a multiplier and a modulus that scatter keys (Knuth's multiplicative hash)
_CANDIDATES = 1000  # from an approximate index, beyond twice the limit
_REACH = 4  # pictures visited in the lists for the cost of one in an exact scan


@dataclass(frozen=True)
class EncoderPlan:
    encoder: str


@dataclass(frozen=True)
class Sums:
    count: int
    total: NDArray[np.float64]  # (1, d), or no row
    sample_keys: NDArray[np.int64]
    sample: NDArray[np.float32]


@dataclass(frozen=True)
class Nearest:
    keys: NDArray[np.int64]
    cosines: NDArray[np.float32]


class BackgroundChannel(Channel[BackgroundQuery, EncoderPlan, Sums, Background]):
    query_type, plan_type, raw_type = BackgroundQuery, EncoderPlan, Sums

    def __init__(self, resources: Resources) -> None:
        self._cache = resources.embeddings

    def search_shard(self, shard: ShardView, query: BackgroundQuery, plan: EncoderPlan) -> Sums:
        rows = _matrix(self._cache, shard, plan.encoder).rows
        count, total = rows.sum_over(shard.generation.live_keys)
        if not count:
            return _summed([], query.sample_size)
        keys, (sample,) = rows.take(_sampled(shard.searched_keys & rows.keys, query.sample_size))
        return Sums(count, total[None], keys, sample)

    def merge(self, shards: Shards[EncoderPlan, Sums], query: BackgroundQuery) -> Background:
        encoder = self._cache.encoder_for(shards.own.library)
        sums = _summed(shards.search(EncoderPlan(encoder)), query.sample_size)
        return Background(encoder, sums.count, (sums.total.ravel() / sums.count).astype(np.float32), sums.sample)


class MeaningChannel(Channel[MeaningQuery, EncoderPlan, Nearest, NearPictures]):
    query_type, plan_type, raw_type = MeaningQuery, EncoderPlan, Nearest

    def __init__(self, resources: Resources) -> None:
        self._cache, self._indexes, self._turn = resources.embeddings, resources.indexes, resources.turn

    def search_shard(self, shard: ShardView, query: MeaningQuery, plan: EncoderPlan) -> Nearest:
        parts, mean, matrix = [], query.mean, _matrix(self._cache, shard, plan.encoder)
        for keys, (embeddings,) in matrix.blocks(self._candidates(shard, query)):
            along, towards_mean = np.einsum("pd,wd->wp", embeddings, np.stack([query.direction, mean]))
            lengths = np.sqrt(np.maximum(1 - 2 * towards_mean + mean @ mean, 1e-6))
            parts.append(Nearest(keys, (along - query.direction @ mean) / lengths))
        return _nearest(parts, query.limit)

    def merge(self, shards: Shards[EncoderPlan, Nearest], query: MeaningQuery) -> NearPictures:
        keys = _nearest(shards.search(EncoderPlan(query.encoder)), query.limit).keys
        images = [picture.image for picture in shards.pictures(keys)]
        sizes = np.array([(image.width, image.height) for image in images], np.int64).reshape(-1, 2)
        return NearPictures(keys, np.array([image.folder for image in images], np.str_), sizes)

    def _candidates(self, shard: ShardView, query: MeaningQuery) -> KeyBitmap:
        scope, newest = shard.searched_keys, partial(self._cache.contents, shard.library, [0])
        if not (indexed := self._indexes.covering(shard.library, VectorLists, newest, scope)):
            return scope
        (lists, covered), visited = indexed, _REACH * self._indexes.options.exact_pictures
        with self._turn():
            found = lists.nearest(query.direction[None], covered, _CANDIDATES + 2 * query.limit, visited)
        return found | scope - covered if len(found) >= query.limit else scope


def _embedding_alone(embedding: NDArray[np.float32], _: Callable[[], Proposals]) -> tuple[NDArray[np.float32]]:
    return (embedding[None],)


def _matrix(embeddings: EmbeddingCache, shard: ShardView, encoder: str) -> EmbeddingMatrix:
    return embeddings.matrix(shard.library, shard.generation, encoder, _embedding_alone)


def _sampled(scope: KeyBitmap, count: int) -> NDArray[np.int64]:
    """The first of the scope in the order of `_shuffled`. Of a large one, only the head of that order is looked at."""
    if not count:
        return np.empty(0, np.int64)
    if len(scope) ** 2 > count * scope.highest:
        order = _all_shuffled(scope.highest.bit_length())
        head = order[: 2 * count * len(order) // len(scope)]
        if len(found := head[scope.holds(head)]) >= count:
            return found[:count]
    keys = scope.array()
    return keys[_shuffled(keys)[:count]]


@cache
def _all_shuffled(bits: int) -> NDArray[np.intp]:
    return _shuffled(np.arange(2**bits))


def _shuffled(keys: NDArray[np.int64]) -> NDArray[np.intp]:
    return np.argsort(keys * _SHUFFLE[0] % _SHUFFLE[1])


def _summed(parts: list[Sums], sample_size: int) -> Sums:
    if not (parts := [each for each in parts if each.count]):
        return Sums(0, np.empty((0, 0)), np.empty(0, np.int64), np.empty((0, 0), np.float32))
    keys, sample = np.concatenate([each.sample_keys for each in parts]), np.concatenate([each.sample for each in parts])
    kept, total = _shuffled(keys)[:sample_size], np.sum([each.total for each in parts], axis=0)
    return Sums(sum(each.count for each in parts), total, keys[kept], sample[kept])


def _nearest(parts: list[Nearest], limit: int) -> Nearest:
    keys = np.concatenate([np.empty(0, np.int64), *(each.keys for each in parts)])
    cosines = np.concatenate([np.empty(0, np.float32), *(each.cosines for each in parts)])
    order = np.lexsort((keys, -cosines))[:limit]
    return Nearest(keys[order], cosines[order])
