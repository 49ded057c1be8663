from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from tagweave.domain.errors import Unavailable
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.proposals import Proposals
from tagweave.index.embeddings.cache import EmbeddingCache, EmbeddingCacheOptions
from tagweave.index.quantisation.quantiser import Picture
from tagweave.index.storage.generation import Generation


def cache_of(count, **options):
    """Each library has this many pictures, all with one embedding."""
    generation = Generation(
        unindexed=tuple(Picture(key, StoredImage(str(key), 9, 9), 0) for key in range(1, count + 1))
    )
    vector = np.ones(2, np.float32)
    source = SimpleNamespace(read=lambda encoder, image: vector)
    cache = EmbeddingCache(
        source, lambda _: generation, lambda _: "", nullcontext, None, EmbeddingCacheOptions(**options)
    )

    def scanned(library):
        matrix = cache.matrix(library, generation, "any", lambda embedding, _: (np.tile(embedding, (1, 3)),))
        return np.concatenate([keys for keys, _ in matrix.blocks(generation.live_keys)])

    return cache, scanned


def test_every_picture_of_a_large_library_is_searched_whatever_the_memory_budget():
    cache, scanned = cache_of(120_000, memory_bytes=1, idle_seconds=0, patience_seconds=600)
    assert np.array_equal(np.sort(scanned("large")), np.arange(1, 120_001))
    cache._round()
    assert len(cache.matrices["large"].rows.keys) == 120_000


@pytest.mark.parametrize(("idle_seconds", "kept"), [(0, "ac"), (600, "abc")])
def test_over_the_budget_the_library_searched_longest_ago_makes_room_once_it_is_idle(idle_seconds, kept):
    cache, scanned = cache_of(10, memory_bytes=600, idle_seconds=idle_seconds)
    for library in "abca":
        scanned(library)
    cache._round()
    assert sorted(cache.matrices) == list(kept)


def test_late_proposals_that_were_read_before_the_store_failed_are_not_lost():
    cache, _ = cache_of(4, late_seconds=0)
    generation, found = cache._newest("any"), [Proposals.none()]

    def searched():
        matrix = cache.matrix("any", generation, "any", lambda embedding, read: (embedding[None], has_some(read())))
        cache._round()
        return matrix.rows.take(generation.keys)[1][1].tolist()

    def has_some(proposals):
        return np.array([proposals is found[0]])

    def down_at_the_second(image):
        if image.folder == "2":
            raise Unavailable("the blob store is unavailable")
        return found[0]

    for read in (lambda _: None, down_at_the_second):
        cache.source.read_proposals = read
        assert not all(searched())
    cache.source.read_proposals = lambda _: found[0]
    searched()
    assert all(searched())
