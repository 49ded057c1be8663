"""Gives the journal's new runs their positions, and wakes those who wait for them, whichever gateway wrote them."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager

from tagweave.runtime.process.background import Loop
from tagweave.store.catalog import journal
from tagweave.store.catalog.database import Catalog

_IDLE_SECONDS = 1.0
_WATCHED_SECONDS = 0.1  # while somebody waits


class Sequencer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._moved = threading.Condition()
        self._position = self._waiting = 0
        self._loop = Loop("journal", _IDLE_SECONDS, self._round)
        self._resting = True

    def running(self) -> AbstractContextManager[None]:
        return self._loop.running()

    def sequence(self) -> None:
        with self._catalog.snapshot() as db:
            any_pending, head = bool(journal.pending(db)), journal.head(db)
        if any_pending:
            with self._catalog.changing() as db:
                journal.sequence(db)
                head = journal.head(db)
        with self._moved:
            if head.position != self._position:  # lower after a rollback, when followers would never wait
                self._position = head.position
                self._moved.notify_all()

    def wait_for(self, position: int, seconds: float, given_up: Callable[[], bool]) -> None:
        """Until the journal reaches a position. Call `interrupt` once `given_up` has become true."""
        with self._moved:
            self._waiting += 1
            if self._resting:
                self._loop.wake()
            self._moved.wait_for(lambda: self._position >= position or given_up(), seconds)
            self._waiting -= 1

    def interrupt(self) -> None:
        with self._moved:
            self._moved.notify_all()

    def _round(self) -> float | None:
        with self._moved:
            self._resting = resting = not self._waiting
        self.sequence()
        return None if resting else _WATCHED_SECONDS
