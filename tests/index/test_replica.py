from contextlib import contextmanager, nullcontext

import numpy as np
import pytest

from tagweave.domain.errors import Unavailable
from tagweave.domain.images import StoredImage
from tagweave.index.replica import Change, LogPage, Replica
from tagweave.index.search import SearchOptions, search
from tests.index.planted import HEIGHT, WIDTH, clutter, indexed


class Model:
    """A library in memory, with the truth about what it holds."""

    def __init__(self, folder, seed):
        self.folder, self.random = folder, np.random.default_rng(seed)
        self.features, self.changes = {}, []
        self.during_work = None
        self.restart()

    def restart(self):
        self.replica = Replica(self.folder, self.read_log, self.read, self.turn)

    def read_log(self, after):
        page = self.changes[after:][:50]
        return LogPage(page, min(after + len(page), len(self.changes)), after + len(page) < len(self.changes))

    def read(self, image):
        return self.features.get(int(image.folder))

    @contextmanager
    def turn(self):
        work, self.during_work = self.during_work, None
        if work:
            work()
        yield

    def add(self, count, features=200):
        for key in range(len(self.changes) + 1, len(self.changes) + 1 + count):
            self.features[key] = indexed(clutter(self.random, features))
            self.changes.append(Change(key, key, StoredImage(str(key), WIDTH, HEIGHT)))

    def remove(self, count):
        for key in self.random.permutation(list(self.features))[:count].tolist():
            del self.features[key]
            self.changes.append(Change(len(self.changes) + 1, key, None))

    def check(self):
        generation = self.replica.at_least(len(self.changes))
        assert sorted(generation.keys[generation.live]) == list(self.features)
        for key in self.random.permutation([key for key, features in self.features.items() if len(features)])[:3]:
            descriptors = self.features[key].descriptors[:30]
            found = search(generation, generation.live, descriptors, 5, self.read, nullcontext, SearchOptions())
            assert (found[0].key, found[0].image.folder) == (key, str(key))
        return generation


@pytest.mark.parametrize("seed", range(3))
def test_the_replica_holds_what_the_log_says_after_any_history(tmp_path, seed):
    model = Model(tmp_path, seed)
    steps = [
        lambda: model.add(model.random.integers(1, 60)),
        lambda: model.add(model.random.integers(1, 60)),
        lambda: model.add(1, features=0),
        lambda: model.remove(model.random.integers(1, 40)),
        lambda: model.replica.flush(),
        lambda: model.replica.is_outgrown() and model.replica.retrain(),
        model.restart,
    ]
    for step in model.random.integers(len(steps), size=30):
        steps[step]()
        model.check()


def test_writes_and_searches_during_retraining_are_kept(tmp_path):
    model = Model(tmp_path, 0)
    model.add(100)
    old = model.check()

    def meanwhile():
        model.add(70)
        model.remove(30)
        assert model.check().vocabulary is old.vocabulary

    model.during_work = meanwhile
    model.replica.retrain()
    assert model.check().vocabulary is not old.vocabulary
    assert len(list(tmp_path.glob("vocabulary-*"))) == 1
    model.restart()
    assert model.replica.at_least(0).change_number == len(model.changes)
    model.check()


def test_an_index_that_is_ahead_of_a_restored_catalog_is_rebuilt(tmp_path):
    model = Model(tmp_path, 0)
    model.add(100)
    model.check()
    model.replica.flush()
    del model.changes[60:]
    model.features = {key: model.features[key] for key in range(1, 61)}
    model.add(5)
    model.restart()
    model.check()


def test_closing_stops_retraining_and_leaves_the_old_generation(tmp_path):
    model = Model(tmp_path, 0)
    model.add(100)
    model.check()
    files = set(tmp_path.iterdir())
    model.during_work = model.replica.close
    with pytest.raises(Unavailable):
        model.replica.retrain()
    assert set(tmp_path.iterdir()) == files


def test_segments_stay_few_and_small_and_shed_removed_pictures(tmp_path):
    model = Model(tmp_path, 0)
    for _ in range(10):
        model.add(5, features=2000)
        model.check()
        model.replica.flush()
    assert len(model.check().segments) <= 4
    assert sum(path.stat().st_size for path in tmp_path.glob("segment-*")) < 50 * 37_000
    model.remove(50)
    model.check()
    model.replica.flush()
    assert not list(tmp_path.glob("segment-*"))
    assert not model.check().tombstones


def test_a_vocabulary_can_be_trained_on_almost_nothing(tmp_path):
    model = Model(tmp_path, 0)
    model.add(120, features=1)
    assert model.replica.at_least(120).vocabulary is not None
    model.add(3)
    generation = model.replica.at_least(123)
    wanted = model.features[122].descriptors
    assert search(generation, generation.live, wanted, 1, model.read, nullcontext, SearchOptions())[0].key == 122
