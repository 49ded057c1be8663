"""An idle library leaves a replica's memory, and a busy one holds up no other."""

import threading
from pathlib import Path

import pytest

from tagweave.index import servicer
from tagweave.index.replication import libraries
from tagweave.index.replication.library_loop import LibraryLoop
from tests.support.index_cluster import eventually, running
from tests.support.index_library import fill, wait_until

pytestmark = pytest.mark.usefixtures("rough_codes")


@pytest.fixture
def replicas(monkeypatch):
    """The libraries of each replica that starts."""
    made = []
    monkeypatch.setattr(servicer, "Libraries", lambda *parts: made.append(libraries.Libraries(*parts)) or made[-1])
    return made


@pytest.mark.parametrize("limit", ["_IDLE_SECONDS", "_MOST_KEPT"])
def test_an_idle_library_leaves_memory_and_comes_back_whole(served, replicas, monkeypatch, limit):
    keys = fill(served, 20)
    query = served.features[keys[3]].descriptors[:50]
    with running(served, "a") as one:
        answers = one.answers(query)
        monkeypatch.setattr(libraries, limit, 0)
        wait_until(lambda: not replicas[0]._kept)
        if (maps := Path("/proc/self/maps")).exists():
            wait_until(lambda: str(one.folder("a")) not in maps.read_text())
        assert [one.answers(query) for _ in range(5)] == [answers] * 5
        wait_until(lambda: not replicas[0]._kept)
        served.remove(keys[3])  # with no hint, and no search
        wait_until(lambda: one.has_saved("a") and not one.generations("a")[0]["tombstones"])
        served.deleted = True
        wait_until(lambda: not one.folder("a").exists())


def test_a_restart_loads_large_libraries_alone(served, replicas, monkeypatch):
    [key, *_] = fill(served, 20)
    polls, listing = [], libraries.Logs.listing
    monkeypatch.setattr(libraries.Logs, "listing", lambda *given: polls.append(1) or listing(*given))
    with running(served, "a") as one:
        wait_until(lambda: one.has_saved("a"))
        one.stop("a")
        polls.clear()
        one.start("a")
        wait_until(lambda: len(polls) > 2)
        assert not replicas[1]._kept
        monkeypatch.setattr(libraries, "_PRELOADED_FEATURES", 1000)
        wait_until(lambda: replicas[1].newest(served.uid))
        assert eventually(lambda: one.ranked(served.features[key]))[0] == key


def test_a_long_job_takes_one_thread_and_is_done_again_if_asked_meanwhile():
    begun, release = [], threading.Event()

    def job(library):
        begun.append(library)
        if library == "bulk":
            release.wait()

    loop = LibraryLoop("follow", job, threads=2)
    with loop.running():
        try:
            loop.request("bulk")
            wait_until(lambda: begun)
            for library in ("bulk", "bulk", "quiet"):
                loop.request(library)
            wait_until(lambda: "quiet" in begun)
        finally:
            release.set()
        wait_until(lambda: not loop.has_work("bulk"))
    assert begun == ["bulk", "quiet", "bulk"]
