"""Works in the background on every library that is behind, a batch at a time."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import sqlalchemy as sql

from tagweave.domain.errors import Cancelled, TagweaveError
from tagweave.gateway.operations.transient_errors import is_transient
from tagweave.runtime.process.background import Heartbeat, Loop
from tagweave.store.catalog import arrival_leases, libraries
from tagweave.store.catalog.database import Catalog, Library, new_id
from tagweave.store.catalog.operations import LEASE_SECONDS

logger = logging.getLogger(__name__)

_POLL_SECONDS = 1
_MAX_FAILURES = 5  # of one batch, before the photos that fail are passed over so that they hold up no others


class LibraryWorker(ABC):
    """It works on a library under a lease. Only progress renews that, so a gateway that is idle or stuck loses it."""

    def __init__(self, name: str, catalog: Catalog, leases: sql.Table) -> None:
        self._name, self._catalog, self._table = name, catalog, leases
        self._holder = new_id()
        self._leases: dict[str, Heartbeat] = {}  # by the library's uid
        self._failures: Counter[str] = Counter()
        self._loop = Loop(name, _POLL_SECONDS, lambda: 0 if self.round() else None)

    @abstractmethod
    def behind(self, db: sql.Connection) -> Iterable[str]:
        """The uids of the libraries that have work."""

    @abstractmethod
    def work(self, library: Library, hold: Callable[[], None], *, pass_over_failures: bool) -> bool:
        """One batch. Says whether more is waiting. `hold` renews the lease, and raises if that is another gateway's."""

    def wake(self) -> None:
        self._loop.wake()

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with self._loop.running(patience=0):
                self.wake()
                yield
        finally:
            for uid in list(self._leases):
                self._give_up(uid)

    def round(self) -> bool:
        """One batch for each library that is behind, so that none waits for another's import. Says if any got on."""
        with self._catalog.snapshot() as db:
            uids = list(self.behind(db))
            held = arrival_leases.holders(db, self._table) if uids or self._leases else {}
            behind = [libraries.by_uid(db, uid) for uid in uids if held.get(uid, self._holder) == self._holder]
        self._leases = {uid: lease for uid, lease in self._leases.items() if held.get(uid) == self._holder}
        self._failures &= Counter(dict.fromkeys(uids, _MAX_FAILURES))  # a deleted library's are forgotten
        return sum(self._step(library) for library in behind if not self._loop.stopping.is_set()) > 0

    def _step(self, library: Library) -> bool:
        giving_up = self._failures[library.uid] >= _MAX_FAILURES
        try:
            if library.uid not in self._leases:
                self._take(library)
                self._leases[library.uid] = Heartbeat(LEASE_SECONDS, partial(self._take, library))
            more = self.work(library, self._leases[library.uid].on_progress, pass_over_failures=giving_up)
        except Exception as error:
            if is_transient(error):  # or another gateway came first
                self._give_up(library.uid)  # to one that may reach what this cannot
            elif not self._loop.stopping.is_set():
                self._failures[library.uid] += 1
                logger.warning("the %s of %r will try again: %r", self._name, library.library_id, error)
            return False
        del self._failures[library.uid]
        return more

    def _take(self, library: Library) -> None:
        with self._catalog.writing(library) as tx:
            if not arrival_leases.take(tx, self._table, self._holder):
                raise Cancelled("another gateway has taken over")

    def _give_up(self, uid: str) -> None:
        if self._leases.pop(uid, None):
            with suppress(TagweaveError), self._catalog.recording() as db:  # else it runs out
                arrival_leases.give_up(db, self._table, uid, self._holder)
