"""Damage, lost blobs and deletions, on real servers."""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from tagweave.domain.errors import FailedPrecondition, Unavailable
from tagweave.index.replication import jobs, libraries
from tagweave.index.retrieval.paper import PaperIndex
from tagweave.index.storage import formats
from tagweave.store.blobs.storage import Blobs
from tests.support.index_cluster import eventually, published, running
from tests.support.index_library import DAMAGES, fill, flip_a_bit, wait_until

pytestmark = pytest.mark.usefixtures("rough_codes")


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_published_quantiser_is_published_again_by_a_holder(served, damage):
    [key, *_] = fill(served, 20)
    with running(served, "a") as one:
        wait_until(lambda: one.has_saved("a"))
        one.stop("a")
        [path] = published(served)
        whole = path.read_bytes()
        damage(path)
        one.start("a")
        eventually(lambda: one.ranked(served.features[key]))  # which loads the library
        wait_until(lambda: whole in contents(path.parent))


def test_shards_agree_again_after_a_new_replica_meets_a_damaged_quantiser(served):
    keys = fill(served, 20)
    with running(served, "a", "b") as two:
        wait_until(lambda: two.has_saved("ab"))
        two.stop("b")
        shutil.rmtree(two.folder("b"))
        flip_a_bit(published(served)[0])
        keys += fill(served, 2, seed=1)  # so that it trains another
        two.start("b")
        assert eventually(lambda: [two.ranked(served.features[key])[0] for key in keys[-2:]]) == keys[-2:]
        wait_until(lambda: two.quantisers("a") == two.quantisers("b") == [p.stem for p in published(served)])


def contents(folder):
    """Of the files that are still there when they are read."""
    found = []
    for path in folder.glob("*.safetensors"):
        try:
            found.append(path.read_bytes())
        except FileNotFoundError:
            continue
    return found


def test_damage_while_serving_is_found_and_repaired(served, monkeypatch):
    monkeypatch.setattr(libraries, "_AUDIT_SECONDS", 0.2)
    keys = fill(served, 20)
    with running(served, "a") as one:
        wait_until(lambda: one.has_saved("a"))
        [segment] = one.folder("a").glob("segment-*")
        with segment.open("r+b") as file:
            file.seek(-9, 2)
            file.write(b"bit rot")
        wait_until(lambda: not segment.exists() and one.has_saved("a"))
        assert one.ranked(served.features[keys[3]])[0] == keys[3]


def test_a_newer_format_is_refused_by_name_and_left_alone(served):
    [key, *_] = fill(served, 20)
    newer = f"index format {formats.FORMAT + 1}, and this tagweave reads format {formats.FORMAT}"
    with running(served, "a") as one:
        wait_until(lambda: one.has_saved("a"))
    (one.folder("a") / "manifest.json").write_text(json.dumps({"format": formats.FORMAT + 1}))
    files = sorted(contents(one.folder("a")))
    with running(served, "a") as one, pytest.raises(FailedPrecondition, match=newer):
        one.ranked(served.features[key])
    assert sorted(contents(one.folder("a"))) == files

    data = safetensors.numpy.save({"format": np.array([formats.FORMAT + 1])})
    (path := published(served)[0].with_name(f"000002-{formats.checksum(data)}.safetensors")).write_bytes(data)
    with running(served, "z") as other, pytest.raises(FailedPrecondition, match=newer):
        other.ranked(served.features[key])
    assert path.exists()


@pytest.mark.parametrize("size", [2, 30], ids=["exact", "tree"])
def test_a_picture_whose_blobs_are_gone_is_indexed_when_they_are_back(served, size):
    *_, key = fill(served, size)
    features = served.features.pop(key)
    served.blob(key).unlink()
    with running(served, "a") as one:
        assert key not in one.ranked(features)
        wait_until(lambda: one.has_saved("a"))
    with running(served, "a") as one:
        served.features[key] = features
        wait_until(lambda: one.ranked(features)[0] == key)


def test_no_search_is_answered_without_a_picture_that_cannot_be_read_for_now(served, monkeypatch):
    fill(served, 20)

    def away(*_):
        raise Unavailable("not answering")

    with running(served, "a") as one:
        wait_until(lambda: one.has_saved("a"))
        for owner, name in (Blobs, "read_arrays"), (type(served), "_write"):
            with monkeypatch.context() as outage:
                outage.setattr(owner, name, away)
                key = served.add_without_blobs(served.features[1])
                with pytest.raises(Unavailable):
                    one.ranked(served.features[key])
            assert key in one.ranked(served.features[key])


def test_deleted_pictures_leave_the_disk_and_memory_in_one_rewrite(served, monkeypatch):
    monkeypatch.setattr(libraries, "_PURGE_SECONDS", 1)
    papers, made = [], PaperIndex.__init__
    monkeypatch.setattr(PaperIndex, "__init__", lambda self, *rest: papers.append(self) or made(self, *rest))
    keys = fill(served, 60)
    codes = [safetensors.numpy.load_file(served.blob(key))["sketch"].tobytes() for key in keys[:4]]
    with running(served, "a", "b") as two:
        two.answers(served.features[keys[0]].descriptors[:50])
        assert all(len(paper._weights) == 1 for paper in papers)

        def on_disk():
            return [any(own in data for name in "ab" for data in contents(two.folder(name))) for own in codes]

        assert on_disk() == [True] * 4
        for key in keys[:3]:
            served.remove(key)
        wait_until(lambda: on_disk() == [False, False, False, True])
        wait_until(lambda: not any(len(paper._weights) + len(paper._holders) for paper in papers))
        wait_until(lambda: not any(two.generations(name)[0]["tombstones"] for name in "ab"))
        if (maps := Path("/proc/self/maps")).exists():
            own = str(served.settings.data)
            wait_until(
                lambda: not [line for line in maps.read_text().splitlines() if own in line and "deleted" in line]
            )


def test_a_dead_builder_s_lease_runs_out_and_its_work_is_cleared_away(served, monkeypatch):
    monkeypatch.setattr(jobs, "_LEASE_SECONDS", 1)
    [key, *_] = fill(served, 20)
    blobs, folder = Blobs(served.settings.blobs_folder), f"libraries/{served.uid}/index"
    blobs.write(f"{folder}/work/train.gone.1.1/step0.json", b"[]")
    blobs.write(f"{folder}/leases/train.gone.1.1", str(time.time()).encode())
    with running(served, "a") as one:
        assert one.ranked(served.features[key])[0] == key
    assert blobs.names(f"{folder}/work") == blobs.names(f"{folder}/leases") == []
