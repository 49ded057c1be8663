"""The text channel on real servers, with made-up embeddings."""

import math
from functools import partial

import numpy as np
import pytest

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.proposals import Proposals
from tagweave.domain.vision.text_query import TEXT_CHANNEL, TextMatches, TextQuery
from tagweave.index import servicer
from tagweave.index.embeddings import matrix
from tagweave.index.embeddings.cache import EmbeddingCacheOptions
from tagweave.index.embeddings.source import EmbeddingSource
from tagweave.store.blobs.arrays import packed
from tagweave.store.blobs.storage import write_durably
from tests.support.index_cluster import channels_made, eventually, running
from tests.support.index_library import fill, flip_a_bit, wait_until, word_vector

pytestmark = pytest.mark.usefixtures("rough_codes")


@pytest.fixture
def channels(monkeypatch):
    monkeypatch.setattr(matrix, "_BLOCK_PICTURES", 4)
    monkeypatch.setattr(servicer, "EmbeddingCacheOptions", partial(EmbeddingCacheOptions, round_seconds=0.05))
    return channels_made(monkeypatch, TEXT_CHANNEL)


def add(library, count, word):
    """Every third picture has the same embedding, so their scores tie."""
    keys = fill(library, count, seed=library.number)
    for key in keys:
        vector = 0.25 * word_vector(word) + word_vector(f"picture {key if key % 3 else 0}")
        library.embed(key, vector / np.linalg.norm(vector))
    return keys


def search(cluster, text="cat", limit=100, max_score=1.0, encoder="siglip-first", **scope):
    query = TextQuery(text, encoder, limit, max_score)
    return cluster.index.search_channel(TEXT_CHANNEL, cluster.request(None, **scope), query, TextMatches)


def keys_found(cluster, *arguments, **named):
    return sorted(search(cluster, *arguments, **named).keys.tolist())


def paged(cluster, limit, **scope):
    pages = [search(cluster, limit=limit, **scope)]
    while pages[-1].more:
        pages.append(search(cluster, limit=limit, max_score=math.nextafter(pages[-1].scores[-1], 0), **scope))
    return [(page.keys.tolist(), page.scores.tolist(), page.searched_pictures) for page in pages]


def held(channels, library):
    matrices = [channel.embeddings.matrices.get(library.uid) for channel in channels]
    return sorted(key for each in matrices if each for key in each.rows.keys.array().tolist())


@pytest.mark.parametrize("size", [6, 21], ids=["exact", "tree"])
def test_three_shards_give_the_pages_of_one_and_no_picture_twice(served, channels, size):
    cats, dogs = add(served, size, "cat"), add(served, size, "dog")
    scopes = [{}, {"allowed_keys": frozenset([*cats[1:4], dogs[0]])}, {"allowed_keys": frozenset()}]
    with running(served, "a", "b", "c") as three, running(served, "z") as one:
        answers = eventually(lambda: [paged(three, 2, **scope) for scope in scopes])
        assert [paged(one, 2, **scope) for scope in scopes] == answers
        assert [keys_found(three, text) for text in ("dog", "violin", "xq", "12")] == [dogs, [], [], []]
    assert [sorted(key for keys, _, _ in pages for key in keys) for pages in answers] == [cats, cats[1:4], []]
    assert [pages[0][2] for pages in answers] == [2 * size, 4, 0]
    assert len(answers[0]) > 1


def test_lost_embeddings_are_derived_again_and_are_not_counted_until_then(served, channels):
    lost, damaged, gone, featureless, whole = add(served, 5, "cat")
    served.embedding_blob(lost).unlink()
    flip_a_bit(served.embedding_blob(damaged))
    served.embedding_blob(gone).unlink()
    served.blob(featureless).unlink()
    del served.embeddings[gone], served.features[featureless]
    with running(served, "a") as one:
        assert search(one).searched_pictures < 5
        wait_until(lambda: held(channels, served) == [lost, damaged, featureless, whole])
        assert keys_found(one) == [lost, damaged, featureless, whole]
        assert search(one).searched_pictures == 4
    assert served.derived == 2


def test_a_picture_is_searched_without_its_proposals_and_then_with_them(served, channels, monkeypatch):
    options = partial(EmbeddingCacheOptions, round_seconds=0.05, late_seconds=0)
    monkeypatch.setattr(servicer, "EmbeddingCacheOptions", options)
    first, second = add(served, 2, "cat")
    ones = np.ones(1, np.float32)
    nothing_in_it = Proposals.encoded(np.float32([[0, 0, 900, 900]]), ones, ones, -9 * ones, np.zeros((1, 512), "f"))
    with running(served, "a") as one:
        before = search(one)
        assert sorted(before.keys.tolist()) == [first, second]
        write_durably(served.settings.blobs_folder / served.image(first).proposals_key, packed(vars(nothing_in_it)))
        wait_until(lambda: search(one).scores.tolist() != before.scores.tolist())
        assert held(channels, served) == [first, second]
        assert search(one).keys[0] == second


def test_reading_goes_on_after_a_search_that_could_not_wait(served, channels, monkeypatch):
    monkeypatch.setattr(servicer, "EmbeddingCacheOptions", partial(EmbeddingCacheOptions, patience_seconds=0))
    cats = add(served, 10, "cat")
    with running(served, "a") as one:
        search(one)
        wait_until(lambda: held(channels, served) == cats)
        assert keys_found(one) == cats


def test_pictures_that_the_store_cannot_give_for_now_are_not_counted(served, channels, monkeypatch):
    def away(*_):
        raise OSError("not answering")

    cats = add(served, 3, "cat")
    with running(served, "a") as one:
        with monkeypatch.context() as outage:
            outage.setattr(EmbeddingSource, "read", away)
            assert search(one).searched_pictures == 0
        assert keys_found(one) == cats


def test_deleted_pictures_and_libraries_leave_memory_with_no_search(served, channels):
    cats = add(served, 24, "cat")
    with running(served, "a", "b") as two:
        assert eventually(lambda: keys_found(two)) == cats == held(channels, served)
        for key in cats[2:20]:
            served.remove(key)
        wait_until(lambda: held(channels, served) == cats[:2] + cats[20:])
        served.deleted = True
        wait_until(lambda: not any(channel.embeddings.matrices for channel in channels))


def test_a_former_encoder_s_matrix_is_dropped_and_nothing_is_derived_with_it(served, channels):
    first, second = add(served, 2, "cat")
    with running(served, "a") as one:
        assert keys_found(one) == [first, second]
        served.encoder = "siglip-second"
        [later] = add(served, 1, "cat")
        served.embedding_blob(later).unlink()
        wait_until(lambda: not channels[0].embeddings.matrices)
        search(one)  # from a call that began before the change
        wait_until(lambda: not channels[0].embeddings.matrices)
        assert served.derived == 0
        for key, word in {first: "dog", second: "cat", later: "cat"}.items():
            served.embed(key, word_vector(word), "siglip-second")
        assert keys_found(one, encoder="siglip-second") == [second, later]


def test_keys_that_a_restored_catalog_uses_again_are_read_again(served, channels, monkeypatch):
    monkeypatch.setattr(servicer, "EmbeddingCacheOptions", partial(EmbeddingCacheOptions, round_seconds=600))
    cats = add(served, 4, "cat")
    with running(served, "a") as one:
        assert keys_found(one) == cats
        image = served.image
        served.image = lambda key: image(key) if key < 3 else StoredImage(f"restored/{key}", 9, 9)
        del served.changes[2:]
        dogs = add(served, 2, "dog")
        one.index.forget(served.uid)
        assert eventually(lambda: [keys_found(one), keys_found(one, "dog")]) == [cats[:2], dogs]


def test_a_limit_below_one_is_refused(served):
    with running(served, "a") as one, pytest.raises(InvalidArgument, match="limit"):
        search(one, limit=0)
