"""Writers get their turns in order, library by library."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tagweave.domain.errors import Unavailable
from tagweave.store.catalog import libraries
from tagweave.store.catalog.write_lock import FairLock, _flock, write_lock
from tests.support.stack import until


@pytest.mark.parametrize("catalog_location", ["sqlite"], indirect=True)
def test_a_write_goes_ahead_of_another_librarys_backlog(catalog):
    with catalog.changing() as db:
        libraries.create(db, "quiet")
    order = []

    def write(library, name):
        with catalog.writing(library):
            order.append(name)

    with ThreadPoolExecutor(4) as threads:
        with catalog.writing("one"):
            for number in range(3):
                threads.submit(write, "one", number)
                until(lambda number=number: len(catalog._queues["library one"]._queue) == number + 2)
            threads.submit(write, "quiet", "quiet")
            until(lambda: len(catalog._writer._queue) == 2)
        write("one", "again")
    assert order == ["quiet", 0, 1, 2, "again"]


def test_a_waiter_that_gives_up_leaves_the_queue():
    lock = FairLock()
    with lock.held(0), pytest.raises(Unavailable, match="busy"), lock.held(0):
        pass
    with lock.held(0):
        assert len(lock._queue) == 1


def test_a_process_that_has_just_written_goes_behind_one_that_waits(tmp_path):
    """flock goes by the open file, so threads stand for processes."""
    file, order = tmp_path / "catalog", []

    def write(name):
        with write_lock(file, 60):
            order.append(name)

    def is_awaited():
        try:
            with _flock(f"{file}-queue", 0):
                return False
        except Unavailable:
            return True

    with ThreadPoolExecutor() as threads:
        with write_lock(file, 0):
            threads.submit(write, "waiting")
            until(is_awaited)
        write("again")
    assert order == ["waiting", "again"]
