"""Background work, library by library."""

import heapq
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from tagweave.domain.errors import FailedPrecondition, ResourceExhausted, Unavailable, is_disk_full
from tagweave.runtime.process.background import Loop

logger = logging.getLogger(__name__)

_IDLE_SECONDS = 3600.0  # any length will do, since a request wakes the loop
_RETRY_SECONDS = 1.0  # while another service is away or busy
_FAILURE_RETRY_SECONDS = 30.0  # after a full disk, say


class LibraryLoop:
    """Does one job for each library that asks, in the order that they fall due. Requests that wait count as one.

    A library has one of the threads at most, so its long job leaves the others free.
    """

    def __init__(self, name: str, job: Callable[[str], None], threads: int = 1) -> None:
        self._name, self._job = name, job
        self._due: dict[str, float] = {}
        self._order: list[tuple[float, str]] = []  # a heap; an entry that `_due` does not bear out is void
        self._running: set[str] = set()
        self._lock = threading.Lock()
        self._loops = [Loop(name, _IDLE_SECONDS, self._round) for _ in range(threads)]

    def request(self, library: str, delay: float = 0) -> None:
        due = time.monotonic() + delay
        with self._lock:
            if self._due.get(library, math.inf) <= due:
                return
            self._due[library] = due
            heapq.heappush(self._order, (due, library))
        for loop in self._loops:
            loop.wake()

    def has_work(self, library: str) -> bool:
        with self._lock:
            return library in self._due or library in self._running

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaving waits for the jobs under way, which may be writing to the replica's folder."""
        with ExitStack() as threads:
            for loop in self._loops:
                threads.enter_context(loop.running(patience=None))
            yield

    def stop(self) -> None:
        for loop in self._loops:
            loop.stop()

    def _round(self) -> float | None:
        with self._lock:
            if not self._order:
                return None
            due, library = self._order[0]
            if (wait := due - time.monotonic()) > 0:
                return wait
            heapq.heappop(self._order)
            if self._due.get(library) != due or library in self._running:
                return 0
            del self._due[library]
            self._running.add(library)
        self._attempt(library)
        with self._lock:
            self._running.remove(library)
            if library in self._due:  # it may have been passed over meanwhile
                heapq.heappush(self._order, (self._due[library], library))
        return 0

    def _attempt(self, library: str) -> None:
        try:
            self._job(library)
        except (Unavailable, ResourceExhausted):
            self.request(library, _RETRY_SECONDS)
        except FailedPrecondition as error:
            logger.error("could not %s library %s: %s", self._name, library, error)
            self.request(library, _FAILURE_RETRY_SECONDS)
        except Exception as error:
            if is_disk_full(error):
                logger.error("could not %s library %s: the disk is full", self._name, library)
            elif not self._loops[0].stopping.is_set():
                logger.exception("could not %s library %s", self._name, library)
            self.request(library, _FAILURE_RETRY_SECONDS)
