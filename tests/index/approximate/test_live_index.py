"""Each kind of lists, kept in step with pictures that come and go, against an exact scan."""

from contextlib import nullcontext

import numpy as np
import pytest

from tagweave.domain.vision.appearance import unit
from tagweave.index.approximate.cache import IndexCache
from tagweave.index.approximate.chance_lists import ChanceLists
from tagweave.index.approximate.code_lists import CodeLists
from tagweave.index.approximate.live_index import ApproximateOptions, Contents
from tagweave.index.approximate.vector_lists import VectorLists
from tagweave.index.storage.key_bitmap import KeyBitmap

OPTIONS = ApproximateOptions(exact_pictures=100, least_batch=16, most_batch=200, purge_seconds=0)


class Pictures:
    """Vectors in clusters, of which some are held."""

    def __init__(self, train, seed=0, count=2000):
        self.random, self.train = np.random.default_rng(seed), train
        shape = (count, 4, 384) if train is CodeLists else (count, 32)
        topics = self.random.normal(size=(40, shape[-1]))
        self.vectors = (topics[self.random.integers(40, size=shape[:-1])] + self.random.normal(0, 0.7, shape)).astype(
            "f"
        )
        self.rows = np.packbits(self.vectors > 0, axis=-1).view(np.uint64) if train is CodeLists else self.vectors
        self.held, self.revised, self.origin = set(), [], "first"
        self.cache = IndexCache(nullcontext, OPTIONS)

    def contents(self):
        keys = KeyBitmap.of(list(self.held))
        return Contents(keys, lambda keys: (keys, [self.rows[keys]]), lambda _: self.origin, self.revised)

    def covering(self, scope=None):
        return self.cache.covering("library", self.train, self.contents, KeyBitmap.of(list(scope or self.held)))

    def settled(self, scope=None):
        self.covering()
        while self.cache.advance():
            pass
        return self.covering(scope)

    def query(self, key):
        return self.vectors[key, 0] if self.train is CodeLists else self.vectors[key][None]

    def best(self, key, scope):
        keys = np.array(sorted(scope))
        if self.train is CodeLists:
            scores = ((self.vectors[keys] > 0) @ self.query(key)).max(axis=1)
        else:
            scores = unit(self.vectors[keys] - self.vectors.mean(axis=0)) @ self.vectors[key]
        return set(keys[np.argsort(-scores)[:5]].tolist())


def keys_of(bitmap):
    return set(bitmap.array().tolist())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("train", [CodeLists, VectorLists])
def test_the_lists_hold_just_the_pictures_there_are_and_keep_the_best_in_any_scope(train, seed):
    pictures, trainings, kept = Pictures(train, seed), set(), []
    for start in range(0, 2000, 400):
        pictures.held |= set(range(start, start + 400))
        pictures.held -= set(pictures.random.integers(start + 400, size=60).tolist())
        lists, covered = pictures.settled()
        trainings.add(lists)
        everything = lists.nearest(pictures.query(0), KeyBitmap.of(range(2000)), 2000, 2000)
        assert keys_of(covered) == keys_of(everything) == pictures.held
        for share in (1, 0.4):
            scope = {key for key in pictures.held if pictures.random.random() < share}
            lists, covered = pictures.covering(scope)
            for key in pictures.random.integers(2000, size=10):
                found = keys_of(lists.nearest(pictures.query(key), covered, 30, 100))
                assert found <= scope
                kept.append(len(found & pictures.best(key, scope)) / 5)
    assert np.mean(kept) >= 0.95
    assert len(trainings) == 2


def test_what_the_lists_lack_or_hold_out_of_date_is_left_to_the_exact_scan():
    pictures = Pictures(VectorLists)
    pictures.held = set(range(500))
    assert pictures.covering() is None
    pictures.settled()
    pictures.held = set(range(3, 505))
    pictures.revised.append(7)
    assert keys_of(pictures.covering()[1]) == keys_of(pictures.settled()[1]) == set(range(3, 500)) - {7}
    assert pictures.covering(range(100, 200)) is None
    pictures.held |= set(range(505, 520))
    assert keys_of(pictures.settled()[1]) == pictures.held


def test_the_lists_start_anew_when_keys_stand_for_other_pictures_and_go_when_they_are_few():
    pictures = Pictures(VectorLists)
    pictures.held = set(range(500))
    before, _ = pictures.settled()
    pictures.origin = "restored"
    assert pictures.covering() is None
    assert pictures.settled()[0] is not before
    pictures.held = set(range(100))
    pictures.cache.advance()
    assert not pictures.cache.kept


@pytest.mark.parametrize("train", [CodeLists, VectorLists])
def test_pictures_that_are_all_the_same_can_be_indexed(train):
    pictures = Pictures(train)
    pictures.held, pictures.rows[:] = set(range(300)), pictures.rows[0]
    lists, covered = pictures.settled()
    assert keys_of(lists.nearest(pictures.query(0), covered, 300, 300)) == pictures.held


@pytest.mark.parametrize("seed", range(20))
def test_the_lists_of_chances_give_all_above_some_chance_and_enough_for_a_page(seed):
    random, lists = np.random.default_rng(seed), ChanceLists()
    chances = random.random((600, 3)).round(1 + seed % 3).astype(np.float16)
    for keys in np.split(random.permutation(600), 3):
        lists.add(keys, [chances[keys]])
    lists.remove(KeyBitmap.of(range(50)))
    words, most, scope = [[1], [0, 2]][seed % 2], random.uniform(0.5, 1.1), random.choice(600, 400, replace=False)
    keys, found = lists.best(words, KeyBitmap.of(scope), 10, most)
    least = chances[:, words].min(axis=1)
    assert np.array_equal(found, least[keys])
    assert set(keys.tolist()) == {key for key in scope.tolist() if key >= 50 and least[key] >= found.min()}
    assert np.count_nonzero((found < most) & (found > found.min())) >= 10 or found.min() < 0.41
