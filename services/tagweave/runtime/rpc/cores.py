"""Bounds the work that a service does at once."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from weakref import WeakValueDictionary

from tagweave.domain.errors import Cancelled
from tagweave.runtime.rpc.calls import busy, stop_if_cancelled

_LOOK_UP_SECONDS = 0.25  # how soon a waiter whose caller has gone leaves the queue


class Cores:
    """Turns go in order of asking, so a loop that ends one turn cannot take the next ahead of a waiter."""

    def __init__(self, count: int, *, queue: int | None = None) -> None:
        """Past `queue` waiters a turn is refused. Without it, the service's bound on calls is the only one."""
        self._count = self._free = count
        self._shares: WeakValueDictionary[str, Cores] = WeakValueDictionary()
        self._queue = queue
        self._waiters: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def waiting(self) -> int:
        return len(self._waiters)

    def turn(self) -> AbstractContextManager[None]:
        return self  # not a generator: a search takes hundreds of turns

    @contextmanager
    def turn_of(self, owner: str, most: int | None = None) -> Iterator[None]:
        """An owner holds or awaits at most one turn for each core, or `most`. Others go ahead of its backlog."""
        with self._lock:
            share = self._shares.setdefault(owner, Cores(most or self._count))
        with share, self:
            yield

    def __enter__(self) -> None:
        self._take()
        try:
            stop_if_cancelled()
        except Cancelled:
            self._pass_on()
            raise

    def __exit__(self, *_: object) -> None:
        self._pass_on()

    def _take(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            if self._queue is not None and len(self._waiters) >= self._queue:
                raise busy()
            self._waiters.append(given := threading.Event())
        while not given.wait(_LOOK_UP_SECONDS):
            try:
                stop_if_cancelled()
            except Cancelled:
                with self._lock:
                    if not given.is_set():
                        self._waiters.remove(given)
                        raise

    def _pass_on(self) -> None:
        with self._lock:
            if self._waiters:
                self._waiters.popleft().set()
            else:
                self._free += 1
