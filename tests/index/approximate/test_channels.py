"""Replicas whose shards count as large, against one that scans exactly."""

import math
from functools import partial

import numpy as np
import pytest

from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.meaning import MEANING_CHANNEL, MeaningQuery, NearPictures
from tagweave.domain.vision.text_query import TEXT_CHANNEL, TextMatches, TextQuery
from tagweave.index import servicer
from tagweave.index.approximate.cache import IndexCache
from tagweave.index.approximate.live_index import ApproximateOptions
from tagweave.index.channels import text
from tagweave.internal.v1 import index_pb2
from tagweave.runtime.rpc.wire import array_message
from tests.support.index_cluster import eventually, running
from tests.support.index_library import fill, wait_until, word_vector

pytestmark = pytest.mark.usefixtures("rough_codes")

WORDS = "cat", "dog", "xylophonist"


def add(library, count):
    keys = fill(library, count, seed=library.number)
    for key in keys:
        library.embed(key, unit(0.3 * word_vector(WORDS[key % 3]) + word_vector(f"picture {key}")))
    return keys


def by_text(cluster, words, scope, **options):
    query = partial(TextQuery, words, "siglip-first", 4, **options)
    pages = [cluster.index.search_channel(TEXT_CHANNEL, scope, query(), TextMatches)]
    while pages[-1].more:
        below = math.nextafter(pages[-1].scores[-1], 0)
        pages.append(cluster.index.search_channel(TEXT_CHANNEL, scope, query(below), TextMatches))
    found = [pair for page in pages for pair in zip(page.keys.tolist(), page.scores.tolist(), strict=True)]
    return found, any(page.approximate for page in pages)


def answers(cluster, **scope):
    request, direction = cluster.request(None, **scope), np.random.default_rng(0).normal(size=384).astype(np.float32)
    request.limit = 5
    alike = index_pb2.SearchAppearanceRequest(search=request, direction=array_message(direction))
    meaning = MeaningQuery("siglip-first", 0 * word_vector("cat"), word_vector("cat"), 5)
    return {
        "appearance": list(cluster.index.start_search_appearance(alike)()),
        "meaning": cluster.index.search_channel(MEANING_CHANNEL, request, meaning, NearPictures).keys.tolist(),
        "word": by_text(cluster, "cat", request),
        "other": by_text(cluster, WORDS[2], request, exhaustive=True),
    }


def test_two_indexed_shards_answer_as_an_exact_scan_while_pictures_come_and_go(served, monkeypatch):
    keys, caches, used = add(served, 60), [], set()

    class Watched(IndexCache):
        def covering(self, library, train, *others):
            if found := super().covering(library, train, *others):
                used.add((self, train))
            return found

    with running(served, "z") as exact:
        options = ApproximateOptions(exact_pictures=24, least_batch=4, purge_seconds=0, round_seconds=0.02)
        monkeypatch.setattr(servicer, "IndexCache", lambda turn, _: caches.append(Watched(turn, options)) or caches[-1])
        monkeypatch.setattr(text, "_LEAST_CANDIDATES", 1)
        monkeypatch.setattr(text, "_EXAMPLES", 2)
        monkeypatch.setattr(text, "_STEPS", 1)
        with running(served, "a", "b") as indexed:
            wait_until(lambda: eventually(lambda: answers(indexed)) and len(used) == 6)
            first = answers(exact)
            assert all(first.values()) and len(first["word"][0]) == len(first["other"][0]) == 20
            found, approximate = by_text(indexed, WORDS[2], indexed.request(None))
            assert approximate and found and set(found) <= set(first["other"][0])
            for removed in (first["appearance"][0], first["meaning"][0]):
                for scope in ({}, {"excluded_keys": frozenset(keys[:3])}, {"allowed_keys": frozenset(keys[5:15])}):
                    assert answers(indexed, **scope) == answers(exact, **scope)
                served.remove(removed)
                add(served, 5)
            served.deleted = True
            wait_until(lambda: not any(cache.kept for cache in caches))
