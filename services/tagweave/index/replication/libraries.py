"""The replicas of the libraries that are in use, and the background work that keeps them fresh."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tagweave.domain.errors import Cancelled, DeadlineExceeded, InvalidArgument, NotFound, Unavailable
from tagweave.index.quantisation.quantiser import ReadFeatures, Sample, TrainingOptions
from tagweave.index.quantisation.tree import Turn
from tagweave.index.replication.builder import BuildContext, Builder
from tagweave.index.replication.change_log import Logs
from tagweave.index.replication.library_loop import LibraryLoop
from tagweave.index.replication.peers import Peers
from tagweave.index.replication.replica import Holding, Replica
from tagweave.index.replication.statistics import is_outgrown, sample_of
from tagweave.index.storage.files import IndexFiles
from tagweave.index.storage.generation import Generation

logger = logging.getLogger(__name__)

_UID = re.compile(r"[\w-]{1,128}", re.ASCII)  # it names a folder
_FLUSH_SECONDS = 2.0  # an unsaved tail costs only its replay, so writes are gathered
_PURGE_SECONDS = 30.0  # a segment is rewritten once for all the removals of this time
_POLL_SECONDS = 10.0  # a hint reaches one replica of a shard; the others find out by themselves
_ALIGN_SECONDS = 0.5  # gathers the news of a quantiser, which every search may bring
_RETIRE_SECONDS = 2.0  # between surveys of whether a former generation is still needed
_AUDIT_SECONDS = 3600.0
_EVERY_LIBRARY = "*"
_THREADS = 4  # of each loop. Turns at the cores bound their work
_TRAININGS = 2  # at once, since each holds its sample in memory
# A small library leaves memory this long after its last use. A larger one takes longer to load, so it stays longer.
_IDLE_SECONDS = 60.0
_SMALL_PICTURES = 20
_MOST_KEPT = 500  # beyond which small libraries leave before their time
_PRELOADED_FEATURES = 200_000  # a library with more is loaded at the start, and not by its first search


@dataclass
class _Kept:
    replica: Replica
    published_checked: bool = False
    growth_checked: int = -1  # at this change number
    unread_reported: int = 0
    users: int = 0
    used_time: float = field(default_factory=time.monotonic)
    audited_time: float = field(default_factory=time.monotonic)

    @property
    def size(self) -> float:
        """In small libraries."""
        return max([1, *(len(generation.keys) / _SMALL_PICTURES for generation in self.replica.held())])


class Libraries:
    def __init__(
        self, folder: Path, logs: Logs, peers: Peers, build_context: BuildContext, read: ReadFeatures, turn: Turn
    ) -> None:
        self._folder, self._logs, self._peers, self._build_context = folder, logs, peers, build_context
        self._read, self._turn = read, turn
        self._kept: dict[str, _Kept] = {}
        self._lock = threading.Lock()
        self._stopped = False
        self._loops: list[LibraryLoop] = []
        self._position: int | None = None  # of the last listing
        self._follower = self._loop("follow", self._catch_up)
        self._flusher = self._loop("flush", lambda _, kept: kept.replica.flush())
        self._purger = self._loop("purge", lambda _, kept: kept.replica.purge())
        self._builder = self._loop("retrain", self._build, _TRAININGS)
        self._retirer = self._loop("retire a generation of", self._retire)
        self._auditor = self._loop("audit", self._audit, 1)
        self._poller = LibraryLoop("poll", self._poll)
        self._loops.append(self._poller)
        self._poller.request(_EVERY_LIBRARY)
        self._running = ExitStack()
        for loop in self._loops:
            self._running.enter_context(loop.running())

    def holding(self, library: str, change_number: int, heard_of: str | None = None) -> Holding:
        """`heard_of` is another replica's newest quantiser."""
        with self._using(library) as kept:
            kept.used_time = time.monotonic()
            try:
                holding = kept.replica.at_least(change_number)
                if heard_of and holding[0].quantiser is None:
                    kept.replica.adopt_first()
                    holding = kept.replica.at_least(change_number)
            except NotFound:
                self.forget(library)
                raise
            except (Cancelled, DeadlineExceeded, Unavailable):
                self._follower.request(library)  # a rebuild can outlast any one caller
                raise
            self._tend(library, kept)
        if heard_of is not None:
            self.hear(library, holding, heard_of)
        return holding

    def newest(self, library: str) -> Generation | None:
        """As it is, without waiting. None for a library that is not in memory. This does not count as a use."""
        kept = self._kept.get(library)
        return held[0] if kept and (held := kept.replica.held()) else None

    def hear(self, library: str, holding: Holding, quantiser: str) -> None:
        """Of another replica's newest quantiser, or that it has none."""
        if all(generation.quantiser_name != quantiser for generation in holding):
            self._builder.request(library, _ALIGN_SECONDS)

    def follow(self, library: str, change_number: int) -> None:
        with self._using(library) as kept:
            kept.used_time = time.monotonic()
            if not kept.replica.has_reached(change_number):
                self._follower.request(library)

    def forget(self, library: str) -> None:
        with self._using(library) as kept:
            kept.replica.erase()
        with self._lock:
            if self._kept.get(library) is kept:  # or it was forgotten twice at once, and is being built again
                del self._kept[library]

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for kept in self._kept.values():
                kept.replica.close()
        for loop in self._loops:
            loop.stop()

    def join(self) -> None:
        self._running.close()

    def _loop(self, name: str, job: Callable[[str, _Kept], None], threads: int = _THREADS) -> LibraryLoop:
        def run(library: str) -> None:
            if library in self._kept or loop is self._follower:  # no other job brings a library into memory
                with self._using(library) as kept:
                    try:
                        job(library, kept)
                    except NotFound:
                        self.forget(library)

        self._loops.append(loop := LibraryLoop(name, run, threads))
        return loop

    @contextmanager
    def _using(self, library: str) -> Iterator[_Kept]:
        """It stays in memory meanwhile."""
        if not _UID.fullmatch(library):
            raise InvalidArgument("library", f"{library!r} is not a library's uid")
        with self._lock:
            if self._stopped:
                raise Unavailable("the search index is closing")
            if (kept := self._kept.get(library)) is None:
                read_log, builder = partial(self._logs.read, library), Builder(self._build_context, library, self._read)
                replica = Replica(self._folder / library, self._peers.shard, read_log, self._read, builder, self._turn)
                kept = self._kept[library] = _Kept(replica)
            kept.users += 1
        try:
            yield kept
        finally:
            with self._lock:
                kept.users -= 1

    def _unload_idle(self) -> None:
        for library, kept in sorted(self._kept.copy().items(), key=lambda item: item[1].used_time):
            size = kept.size
            with self._lock:
                is_idle = time.monotonic() - kept.used_time >= _IDLE_SECONDS * size
                may_go = is_idle or (size == 1 and len(self._kept) > _MOST_KEPT)
                is_busy = kept.users or any(loop.has_work(library) for loop in self._loops)
                if may_go and not is_busy and self._kept.get(library) is kept:
                    self._kept.pop(library).replica.unload()

    def _tend(self, library: str, kept: _Kept) -> None:
        if not (held := kept.replica.held()):
            return
        self._flusher.request(library, _FLUSH_SECONDS)
        if any(generation.tombstones for generation in held):
            self._purger.request(library, _PURGE_SECONDS)
        if len(held) > 1:
            self._retirer.request(library, _RETIRE_SECONDS)
        elif kept.growth_checked != held[0].change_number and self._may_be_outgrown(held[0]):
            kept.growth_checked = held[0].change_number
            self._builder.request(library)
        if not kept.published_checked:
            self._builder.request(library, _ALIGN_SECONDS)

    def _may_be_outgrown(self, generation: Generation) -> bool:
        """If the library is, this holds of its fullest shard."""
        return is_outgrown(generation, generation.indexed_features * self._peers.shard.count)

    def _poll(self, _: str) -> None:
        self._poller.request(_EVERY_LIBRARY, _POLL_SECONDS)
        self._unload_idle()
        for library, kept in self._kept.copy().items():
            if time.monotonic() - kept.audited_time >= _AUDIT_SECONDS:
                self._auditor.request(library)
            if any(generation.unread for generation in kept.replica.held()):
                self._follower.request(library)
        listing = self._logs.listing(self._position)
        for library, number in listing.numbers.items():
            if not self._rests_at(library, number):
                self._follower.request(library)
        if (gone := listing.deleted) is None:
            stored = (path.name for path in self._folder.glob("*/") if _UID.fullmatch(path.name))
            gone = list({*stored, *self._kept.copy()} - listing.numbers.keys())
        for library in (each for each in gone if each in self._kept or (self._folder / each).exists()):
            try:
                self._logs.read(library, 0)  # it may be newer than the list
            except NotFound:
                self.forget(library)
        self._position = listing.position

    def _rests_at(self, library: str, number: int) -> bool:
        """Whether this replica has nothing to do for a library whose log goes that far."""
        if kept := self._kept.get(library):
            return any(generation.change_number == number for generation in kept.replica.held())
        if not (folder := self._folder / library).exists():
            return not number
        return IndexFiles(folder, self._peers.shard).resting_number(_PRELOADED_FEATURES) == number

    def _catch_up(self, library: str, kept: _Kept) -> None:
        if kept.replica.read_on():
            self._follower.request(library)  # after the others that wait
            return
        self._tend(library, kept)
        while any(generation.unread for generation in kept.replica.held()) and kept.replica.read_again():
            self._tend(library, kept)
        unread = max((len(generation.unread) for generation in kept.replica.held()), default=0)
        if unread > kept.unread_reported:
            logger.warning("%d pictures of library %s cannot be searched until their blobs are back", unread, library)
        kept.unread_reported = unread

    def _build(self, library: str, kept: _Kept) -> None:
        replica = kept.replica
        if not kept.published_checked:
            replica.check_published()
            kept.published_checked = True
        replica.align()
        if self._is_outgrown(library, replica.at_least(0)):
            quantiser = replica.train(lambda: self._sample(library, replica.at_least(0)[0]))
            self._peers.announce(library, quantiser.name)
            replica.align()
            kept.growth_checked = -1
        self._tend(library, kept)

    def _is_outgrown(self, library: str, holding: Holding) -> bool:
        if len(holding) > 1 or not self._may_be_outgrown(holding[0]):
            return False
        shards = self._peers.statistics(library, holding[0], 0)
        indexed = sum(shard.indexed_features for shard in shards)
        return is_outgrown(holding[0], indexed) and any(shard.picture_count for shard in shards)

    def _sample(self, library: str, own: Generation) -> Sample:
        count = sum(shard.picture_count for shard in self._peers.statistics(library, own, 0))
        sample = sample_of(self._peers.statistics(library, own, TrainingOptions().stride(count)))
        if not sample.pictures:
            raise Unavailable("the library has just been emptied")
        return sample

    def _retire(self, library: str, kept: _Kept) -> None:
        names = [generation.quantiser_name for generation in kept.replica.held()]
        if len(names) > 1 and self._peers.all_hold(library, names[0]):
            kept.replica.retire_former(names[0])
            kept.growth_checked = -1
        self._tend(library, kept)

    def _audit(self, library: str, kept: _Kept) -> None:
        kept.audited_time = time.monotonic()
        kept.replica.check_files()
        kept.published_checked = False
        self._follower.request(library)
