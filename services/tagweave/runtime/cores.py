"""Bounds the work that a service does at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tagweave.runtime.calls import stop_if_cancelled


class Cores:
    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        # Whoever waits holds this, so a loop that ends one turn cannot take the next one ahead of them.
        self._next = threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._next:
            self._free.acquire()
        try:
            stop_if_cancelled()
            yield
        finally:
            self._free.release()
