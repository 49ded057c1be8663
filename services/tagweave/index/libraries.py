"""Every library's replica, and the background work that keeps them fresh."""

import logging
import re
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tagweave.domain.errors import Cancelled, DeadlineExceeded, InvalidArgument, NotFound, Unavailable
from tagweave.index.generation import Generation
from tagweave.index.replica import LogPage, Replica
from tagweave.index.tree import Turn
from tagweave.index.vocabulary import ReadFeatures

logger = logging.getLogger(__name__)

_UID = re.compile(r"[\w-]{1,128}", re.ASCII)  # it names a folder
_FLUSH_SECONDS = 2.0  # an unsaved tail costs only its replay, so writes are gathered
_RETRY_SECONDS = 1.0  # while the gateway or the features service is away
_FAILURE_RETRY_SECONDS = 30.0  # after a full disk, say


class Chore:
    """A thread that does one job for each library that asks. Requests made while it waits count as one."""

    def __init__(self, name: str, job: Callable[[str], None]) -> None:
        self._job = job
        self._due: dict[str, float] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name)
        self._thread.start()

    def request(self, library: str, delay: float = 0) -> None:
        with self._changed:
            due = time.monotonic() + delay
            self._due[library] = min(due, self._due.get(library, due))
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def join(self) -> None:
        self._thread.join()

    def _next(self) -> str | None:
        with self._changed:
            while not self._stopping:
                library = min(self._due, key=self._due.__getitem__, default=None)
                if library is None:
                    self._changed.wait()
                elif (wait := self._due[library] - time.monotonic()) > 0:
                    self._changed.wait(wait)
                else:
                    del self._due[library]
                    return library
        return None

    def _run(self) -> None:
        while (library := self._next()) is not None:
            try:
                self._job(library)
            except Unavailable:
                self.request(library, _RETRY_SECONDS)
            except Exception:
                if not self._stopping:
                    logger.exception("could not %s library %s", self._thread.name, library)
                self.request(library, _FAILURE_RETRY_SECONDS)


class Libraries:
    def __init__(self, folder: Path, read_log: Callable[[str, int], LogPage], read: ReadFeatures, turn: Turn) -> None:
        self._folder, self._read_log, self._read, self._turn = folder, read_log, read, turn
        self._replicas: dict[str, Replica] = {}
        self._lock = threading.Lock()
        self._follower = Chore("follow", self._catch_up)
        self._flusher = Chore("flush", self._flush)
        self._builder = Chore("retrain", self._retrain)
        # This also clears away the libraries that were deleted while the index was down.
        for path in folder.glob("*/"):
            if _UID.fullmatch(path.name):
                self._replica(path.name)
                self._follower.request(path.name)

    def generation(self, library: str, change_number: int) -> Generation:
        replica = self._replica(library)
        try:
            generation = replica.at_least(change_number)
        except NotFound:
            self.forget(library)
            raise
        except (Cancelled, DeadlineExceeded):
            self._follower.request(library)  # a rebuild can outlast any one caller
            raise
        self._tend(library, replica)
        return generation

    def follow(self, library: str, change_number: int) -> None:
        if not self._replica(library).has_reached(change_number):
            self._follower.request(library)

    def forget(self, library: str) -> None:
        self._replica(library).erase()
        with self._lock:
            self._replicas.pop(library, None)

    def stop(self) -> None:
        with self._lock:
            for replica in self._replicas.values():
                replica.close()
        for chore in (self._follower, self._flusher, self._builder):
            chore.stop()

    def join(self) -> None:
        for chore in (self._follower, self._flusher, self._builder):
            chore.join()

    def _replica(self, library: str) -> Replica:
        if not _UID.fullmatch(library):
            raise InvalidArgument("library", f"{library!r} is not a library's uid")
        with self._lock:
            if library not in self._replicas:
                read_log = partial(self._read_log, library)
                self._replicas[library] = Replica(self._folder / library, read_log, self._read, self._turn)
            return self._replicas[library]

    def _tend(self, library: str, replica: Replica) -> None:
        self._flusher.request(library, _FLUSH_SECONDS)
        if replica.is_outgrown():
            self._builder.request(library)

    def _catch_up(self, library: str) -> None:
        if replica := self._replicas.get(library):
            try:
                replica.catch_up()
            except NotFound:
                self.forget(library)
            else:
                self._tend(library, replica)

    def _flush(self, library: str) -> None:
        if replica := self._replicas.get(library):
            replica.flush()

    def _retrain(self, library: str) -> None:
        if (replica := self._replicas.get(library)) and replica.is_outgrown():
            replica.retrain()
            self._tend(library, replica)
