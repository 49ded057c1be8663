"""The pictures whose embeddings are nearest to an object's, by an exact scan, and the library's mean embedding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.meaning import Background, BackgroundQuery, MeaningQuery, NearPictures
from tagweave.domain.vision.proposals import Proposals
from tagweave.index.channels.channel import Channel, Resources, Shards, ShardView
from tagweave.index.embeddings.cache import EmbeddingCache

_SHUFFLE = 2654435761, 2**32  # a multiplier and a modulus that scatter keys (Knuth's multiplicative hash)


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
        parts = []
        for keys, embeddings in _blocks(self._cache, shard, plan.encoder):
            allowed = np.flatnonzero(shard.in_scope(keys))
            some = allowed[_shuffled(keys[allowed])[: query.sample_size]]
            parts.append(Sums(len(keys), embeddings.sum(0, np.float64, keepdims=True), keys[some], embeddings[some]))
        return _summed(parts, query.sample_size)

    def merge(self, shards: Shards[EncoderPlan, Sums], query: BackgroundQuery) -> Background:
        encoder = self._cache.encoder_for(shards.own.library)
        sums = _summed(shards.search(EncoderPlan(encoder)), query.sample_size)
        return Background(encoder, sums.count, (sums.total.ravel() / sums.count).astype(np.float32), sums.sample)


class MeaningChannel(Channel[MeaningQuery, EncoderPlan, Nearest, NearPictures]):
    query_type, plan_type, raw_type = MeaningQuery, EncoderPlan, Nearest

    def __init__(self, resources: Resources) -> None:
        self._cache = resources.embeddings

    def search_shard(self, shard: ShardView, query: MeaningQuery, plan: EncoderPlan) -> Nearest:
        parts, mean = [], query.mean
        for keys, embeddings in _blocks(self._cache, shard, plan.encoder):
            if not (allowed := shard.in_scope(keys)).any():
                continue
            along, towards_mean = np.einsum("pd,wd->wp", embeddings, np.stack([query.direction, mean]))
            lengths = np.sqrt(np.maximum(1 - 2 * towards_mean + mean @ mean, 1e-6))
            parts.append(Nearest(keys[allowed], ((along - query.direction @ mean) / lengths)[allowed]))
        return _nearest(parts, query.limit)

    def merge(self, shards: Shards[EncoderPlan, Nearest], query: MeaningQuery) -> NearPictures:
        keys = _nearest(shards.search(EncoderPlan(query.encoder)), query.limit).keys
        images = [picture.image for picture in shards.pictures(keys)]
        sizes = np.array([(image.width, image.height) for image in images], np.int64).reshape(-1, 2)
        return NearPictures(keys, np.array([image.folder for image in images], np.str_), sizes)


def _embedding_alone(embedding: NDArray[np.float32], _: Callable[[], Proposals]) -> tuple[NDArray[np.float32]]:
    return (embedding[None],)


def _blocks(
    cache: EmbeddingCache, shard: ShardView, encoder: str
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.float32]]]:
    generation = shard.generation
    matrix = cache.matrix(shard.library, generation, encoder, _embedding_alone)
    return ((keys, embeddings) for keys, (embeddings,) in matrix.blocks(generation.keys[generation.live]))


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
