"""Runs operations under a lease. Each batch commits its effects with its cursor, so a restart resumes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any, Generic

from tagweave.domain.errors import NotFound, ResourceExhausted, Unavailable
from tagweave.gateway.operations.transient_errors import is_shortage, is_transient
from tagweave.runtime.process.background import Heartbeat, Loop
from tagweave.runtime.rpc.interceptors import status_of
from tagweave.store.catalog import libraries, operations
from tagweave.store.catalog.database import Catalog, Library, Transaction
from tagweave.store.catalog.operations import Asked, Kind, Operation

logger = logging.getLogger(__name__)

_POLL_SECONDS = 1
_IDLE_SECONDS = 3600  # any length will do, since the poll wakes the threads that have work
_RETRY_SECONDS = 2
_REPORT_SECONDS = 0.5
_MAX_ATTEMPTS = 150  # five minutes or more of a service being down


class LeaseLost(Exception):
    """The operation was cancelled or taken over, or the gateway is stopping."""


class Job(Generic[Asked]):
    """One claim on an operation."""

    def __init__(
        self, catalog: Catalog, library: Library, operation: Operation[Asked], stopping: threading.Event
    ) -> None:
        self.catalog = catalog
        self.library = library
        self.operation = operation
        self.progress: dict[str, Any] = dict(operation.progress)
        self.steps_done = operation.steps_done
        self.steps_total = operation.steps_total
        self._stopping = stopping
        self._reported = 0.0

    @contextmanager
    def batch(self, *, last: bool = False) -> Iterator[Transaction]:
        """A transaction that also saves the progress."""
        with self._holding() as tx:
            yield tx
            steps = {"steps_done": self.steps_done, "steps_total": self.steps_done if last else self.steps_total}
            state = operations.SUCCEEDED if last else operations.RUNNING
            operations.change(tx, self.operation.operation_id, state=state, progress=self.progress, attempts=0, **steps)

    def report(self) -> None:
        """Save the progress now and then, which also shows whether the work is still wanted."""
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            with self.batch():
                self._reported = time.monotonic()

    def count(self, name: str) -> None:
        self.progress[name] = self.progress.get(name, 0) + 1
        self.steps_done += 1

    def put_off(self, error: Exception) -> None:
        """Shortages do not count as attempts: a full disk may stay so all night."""
        logger.warning("operation %s waits: %s", self.operation.operation_id, error)
        if is_shortage(error):
            with suppress(LeaseLost, NotFound), self._holding() as tx:
                operations.change(tx, self.operation.operation_id, attempts=0)

    def fail(self, error: Exception) -> None:
        with suppress(LeaseLost, NotFound), self._holding() as tx:
            status = status_of(error).SerializeToString()
            operations.change(tx, self.operation.operation_id, state=operations.FAILED, error=status)

    @contextmanager
    def _holding(self) -> Iterator[Transaction]:
        if self._stopping.is_set():
            raise LeaseLost
        with self.catalog.writing(self.library) as tx:
            present = operations.again(tx, self.operation)
            if present.state != operations.RUNNING or present.lease != self.operation.lease:
                raise LeaseLost
            self.operation = present  # its parameters follow a photo or album that is renamed or edited meanwhile
            yield tx


class Runner:
    """Each kind of work has threads of its own, so that an undo never waits for a search or a training."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._loops: dict[str, list[Loop]] = {}  # by kind
        self._poll = Loop("operations poll", _POLL_SECONDS, self._wake_those_with_work)
        self._stopping = threading.Event()
        self._held: dict[str, Operation] = {}

    def add(self, kind: type[Kind], work: Callable[[Job[Kind]], None], threads: int = 1) -> None:
        """Before `running`. Each thread runs one operation at a time."""
        run_next = partial(self._run_next, kind, work)
        self._loops[kind.KIND] = [Loop("operations", _IDLE_SECONDS, run_next) for _ in range(threads)]

    def wake(self) -> None:
        self._poll.wake()

    @contextmanager
    def running(self) -> Iterator[None]:
        heartbeat = Heartbeat(operations.LEASE_SECONDS, partial(self._end_leases_in, operations.LEASE_SECONDS))
        try:
            with ExitStack() as stack:
                stack.enter_context(heartbeat.in_background("leases"))
                for loop in chain(*self._loops.values(), [self._poll]):
                    stack.enter_context(loop.running(patience=0))
                self.wake()
                yield
        finally:
            self._stopping.set()
            with suppress(Unavailable, ResourceExhausted):
                self._end_leases_in(0)  # so that the next start resumes at once

    def claim(self, kind: type[Kind]) -> Job[Kind] | None:
        while not self._stopping.is_set():
            with self._catalog.snapshot() as db:
                operation = operations.next_unclaimed(db, kind)
                if operation is None:
                    break
                library = libraries.by_uid(db, operation.library)
            with suppress(NotFound):  # the library has been deleted since
                with self._catalog.writing(library) as tx:
                    operation = operations.again(tx, operation)
                    if not operations.is_unclaimed(operation):  # another thread or gateway came first
                        continue
                    operation = operations.claim(tx, operation)
                self._held[operation.lease] = operation
                return Job(self._catalog, tx.library, operation, self._stopping)
        return None

    def _wake_those_with_work(self) -> None:
        with self._catalog.snapshot() as db:
            kinds = operations.unclaimed_kinds(db)
        for kind in kinds:
            for loop in self._loops.get(kind, ()):
                loop.wake()

    def _run_next(self, kind: type[Kind], work: Callable[[Job[Kind]], None]) -> float | None:
        job = self.claim(kind)
        if job is None:
            return None
        pause: float = _RETRY_SECONDS
        try:
            work(job)
        except LeaseLost:
            pass
        except Exception as error:
            if is_shortage(error) or (is_transient(error) and job.operation.attempts < _MAX_ATTEMPTS):
                pause = max(pause, getattr(error, "retry_after", None) or 0)
                job.put_off(error)
            else:
                job.fail(error)
        finally:
            del self._held[job.operation.lease]
        with self._catalog.recording() as db:
            operations.end_lease_in(db, job.operation, pause)
        return 0

    def _end_leases_in(self, seconds: float) -> None:
        for operation in list(self._held.values()):
            with self._catalog.recording() as db:  # one each, so as not to hold one and wait for another
                operations.end_lease_in(db, operation, seconds)
