"""Fair locks for the catalog's writers: among the threads of a process, and among the processes on a SQLite file.

SQLite's own locks let a checkpoint run beside another connection's write, and before 3.51.3 that race can corrupt the
database ("The WAL-Reset Bug", section 11 of https://sqlite.org/wal.html). The automatic checkpoint is one of them: it
runs within COMMIT, after SQLite has let the next writer in.
"""

import fcntl
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tagweave.domain.errors import Unavailable

_POLL_SECONDS = 0.002  # flock has no time limit of its own


class FairLock:
    """Goes to its waiters in order. A plain lock mostly goes back to the thread that has just released it."""

    def __init__(self) -> None:
        self._queue: deque[threading.Event] = deque()  # the first holds it
        self._lock = threading.Lock()

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        with self._lock:
            self._queue.append(own := threading.Event())
            self._queue[0].set()
        try:
            if not own.wait(seconds):
                raise Unavailable("the catalog is busy with a long write; try again")
            yield
        finally:
            with self._lock:
                self._queue.remove(own)
                if self._queue:
                    self._queue[0].set()


@contextmanager
def write_lock(database: Path, seconds: float) -> Iterator[None]:
    """Lets one process at a time write or checkpoint the file.

    A waiter holds a second lock, which every process must pass, so one that has just written cannot cut in again.
    """
    end = time.monotonic() + seconds
    with ExitStack() as held:
        with _flock(f"{database}-queue", end):
            held.enter_context(_flock(f"{database}-lock", end))
        yield


@contextmanager
def _flock(path: str, end: float) -> Iterator[None]:
    """On a file of its own, since closing any descriptor of the database would release SQLite's locks on it."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise Unavailable(f"the catalog's file cannot be used: {error.strerror}") from None
    try:
        while not _take(descriptor):
            if time.monotonic() > end:
                raise Unavailable("the catalog is busy with another process's write; try again")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
