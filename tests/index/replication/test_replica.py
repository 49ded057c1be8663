import errno
import itertools
import os
import shutil
import stat
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

import numpy as np
import pytest

from tagweave.domain.errors import Unavailable
from tagweave.domain.photos.images import StoredImage
from tagweave.index.quantisation.quantiser import Sample
from tagweave.index.replication import jobs
from tagweave.index.replication.replica import Change, LogPage
from tagweave.index.replication.statistics import is_outgrown
from tagweave.index.retrieval.search import SearchOptions, search
from tagweave.index.storage.files import IndexFiles
from tagweave.index.storage.shard import Shard
from tests.support.index_in_memory import replica_in
from tests.support.index_library import DAMAGES
from tests.support.planted_features import HEIGHT, WIDTH, clutter, indexed

pytestmark = pytest.mark.usefixtures("rough_codes")


class Model:
    """A library in memory, with the truth about what it holds."""

    def __init__(self, folder, seed):
        self.folder, self.random = folder, np.random.default_rng(seed)
        self.features, self.changes = {}, []
        self.during_work, self.clock = None, itertools.count(1)
        self.restart()

    def restart(self):
        self.replica = replica_in(self.folder, self.read_log, self.read, self.turn)

    def retrain(self):
        [generation] = self.replica.at_least(0)
        self.replica.train(lambda: Sample.of(generation.pictures(generation.live)))
        self.replica.align()

    def retrain_if_outgrown(self):
        [generation] = self.replica.at_least(0)
        if is_outgrown(generation, generation.indexed_features) and generation.live.any():
            self.retrain()

    def files(self, pattern="*"):
        return set((self.folder / "index").glob(pattern))

    def read_log(self, after):
        page = self.changes[after:][:50]
        time = self.changes[after - 1].time if 0 < after <= len(self.changes) else 0
        return LogPage(page, min(after + len(page), len(self.changes)), after + len(page) < len(self.changes), time)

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
            self.changes.append(Change(key, key, StoredImage(str(key), WIDTH, HEIGHT), next(self.clock)))

    def remove(self, count):
        for key in self.random.permutation(list(self.features))[:count].tolist():
            del self.features[key]
            self.changes.append(Change(len(self.changes) + 1, key, None, next(self.clock)))

    def best(self, generation, key):
        descriptors = self.features[key].descriptors[:30]
        return search(generation, generation.live, descriptors, 5, self.read, nullcontext, SearchOptions())[0]

    def check(self):
        [generation] = self.replica.at_least(len(self.changes))
        assert sorted(generation.keys[generation.live]) == list(self.features)
        for key in self.random.permutation([key for key, features in self.features.items() if len(features)])[:3]:
            found = self.best(generation, key)
            assert (found.key, found.image.folder) == (key, str(key))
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
        lambda: model.replica.purge(),
        model.retrain_if_outgrown,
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
        assert model.check().quantiser is old.quantiser

    model.replica.train(lambda: Sample.of(old.pictures(old.live)))
    model.during_work = meanwhile
    model.replica.align()
    assert model.check().quantiser is not old.quantiser
    assert len(model.files("vocabulary-*")) == 1
    model.restart()
    assert model.replica.at_least(0)[0].change_number == len(model.changes)
    model.check()


@pytest.mark.parametrize("since", [5, 45], ids=["still ahead", "overtaken"])
def test_an_index_that_was_ahead_of_a_restored_catalog_is_rebuilt(tmp_path, since):
    model = Model(tmp_path, 0)
    model.add(100)
    model.check()
    model.replica.flush()
    del model.changes[60:]
    model.features = {key: model.features[key] for key in range(1, 61)}
    model.add(since)
    model.restart()
    generation = model.check()
    assert model.best(generation, 62).key == 62


def test_closing_stops_retraining_and_leaves_the_old_generation(tmp_path):
    model = Model(tmp_path, 0)
    model.add(100)
    model.check()
    files = model.files()
    model.during_work = model.replica.close
    with pytest.raises(Unavailable):
        model.retrain()
    assert model.files() == files


def test_segments_stay_few_and_small_and_shed_removed_pictures(tmp_path):
    model = Model(tmp_path, 0)
    for _ in range(10):
        model.add(5, features=2000)
        model.check()
        model.replica.flush()
    assert len(model.check().segments) <= 4
    assert sum(path.stat().st_size for path in model.files("segment-*")) < 50 * 37_000
    model.remove(50)
    model.check()
    model.replica.purge()
    assert not model.files("segment-*")
    assert not model.check().tombstones


def test_a_quantiser_can_be_trained_on_almost_nothing(tmp_path):
    model = Model(tmp_path, 0)
    model.add(120, features=1)
    assert model.replica.at_least(120)[0].quantiser is not None
    model.add(3)
    [generation] = model.replica.at_least(123)
    wanted = model.features[122].descriptors
    assert search(generation, generation.live, wanted, 1, model.read, nullcontext, SearchOptions())[0].key == 122


def saved_model(folder):
    model = Model(folder, 0)
    model.add(70, features=60)
    model.check()
    model.replica.flush()
    return model


@pytest.mark.parametrize("pattern", ["segment-*", "vocabulary-*", "manifest.json"])
def test_damaged_files_are_rebuilt_from_the_log(tmp_path, pattern):
    model = saved_model(tmp_path)
    for damage in (*DAMAGES, lambda path: path.write_bytes(b"")):
        damage(min(model.files(pattern)))
        model.restart()
        quantiser = model.check().quantiser_name
        [stored] = IndexFiles(tmp_path / "index", Shard()).load()
        assert (stored.quantiser_name, len(stored.keys)) == (quantiser, 70)
        assert len(model.files()) == 2 + len(stored.segments)


def test_a_rewrite_does_not_give_damage_a_good_checksum(tmp_path):
    model = saved_model(tmp_path)
    for path in model.files("segment-*"):
        with path.open("r+b") as file:
            file.seek(-9, 2)
            file.write(b"bit rot")
    model.remove(1)
    assert not model.replica.read_on()
    with pytest.raises(Unavailable, match="rebuilt"):
        model.replica.purge()
    model.check()
    assert not any(b"bit rot" in path.read_bytes() for path in model.files())


def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path, monkeypatch):
    model, sync = saved_model(tmp_path), os.fsync
    room = [0]

    def filling(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            room[0] -= 1
            if room[0] < 0:
                raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", filling)
    model.add(70, features=50)
    model.remove(5)
    first = model.check().quantiser_name  # searches go on from memory
    train = partial(model.replica.train, lambda: Sample.of(model.check().pictures(model.check().live, 20)))
    for work in (model.replica.flush, model.replica.purge, train, model.replica.align):
        files = model.files()
        for room[0] in itertools.count():
            with suppress(OSError):
                work()
                break
            assert model.files() == files
            assert model.check().quantiser_name == first
    room[0] = 0
    model.restart()
    assert model.check().quantiser_name > first


def test_a_kill_at_any_moment_of_retraining_is_safe(tmp_path, monkeypatch):
    """A kill leaves the folders as they were before some rename or deletion."""
    monkeypatch.setattr(jobs, "_LEASE_SECONDS", 3600)  # a renewal would change the folders while they are copied
    model, moments = saved_model(tmp_path / "live"), []

    def keeping(change):
        def run(*arguments, **named):
            moments.append(shutil.copytree(model.folder, tmp_path / str(len(moments)), copy_function=os.link))
            change(*arguments, **named)

        return run

    with monkeypatch.context() as patches:
        for name in ("replace", "unlink"):
            patches.setattr(os, name, keeping(getattr(os, name)))
        model.retrain()
    assert len(moments) > 20
    for model.folder in moments:
        model.restart()
        model.replica.align()
        generation = model.check()
        model.replica.check_published()
        assert len(model.files()) == 2 + len(generation.segments)
        left = [path.stem for path in (model.folder / "blobs").rglob("[!.]*") if path.is_file()]
        assert left == [generation.quantiser_name]


@pytest.mark.parametrize("size", [2, 20], ids=["exact", "tree"])
def test_a_mended_picture_is_indexed_by_its_next_change_and_only_once(tmp_path, size):
    model = Model(tmp_path, 0)

    def log(*keys):
        for key in keys:
            model.changes.append(Change(len(model.changes) + 1, key, StoredImage(str(key), WIDTH, HEIGHT)))
        return model.replica.at_least(len(model.changes))[0]

    model.features = {key: indexed(clutter(model.random, 500)) for key in range(size + 1)}
    lost = model.features.pop(0)
    assert len(log(*range(size + 1), 0, 1).unread) == 1
    model.features[0] = lost
    generation = log(0, 1)
    assert sorted(generation.keys) == list(range(size + 1)) and not generation.unread
    assert bool(generation.quantiser) == (size > 2)
