"""Keeps one shard of one library's index in step with the change log and the published quantiser."""

import logging
import random
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tagweave.domain.errors import Unavailable
from tagweave.domain.photos.images import StoredImage
from tagweave.index.quantisation.quantiser import Quantiser, ReadFeatures, Sample
from tagweave.index.quantisation.tree import Turn
from tagweave.index.replication.builder import AWAITING_WORKERS, Builder
from tagweave.index.replication.segment_writer import TAIL_PICTURES, SegmentWriter
from tagweave.index.retrieval.search import is_small
from tagweave.index.storage.files import IndexFiles
from tagweave.index.storage.formats import UnusableIndex
from tagweave.index.storage.generation import MAX_SEGMENT_PICTURES, Arrival, Generation
from tagweave.index.storage.shard import Shard

logger = logging.getLogger(__name__)

_REBUILDING = "the search index is being rebuilt; try again shortly"

# The generations that a replica serves, the newest first, all at one change number. A former one stays, and is
# kept up to date, until every replica of every shard has the newest quantiser.
Holding = tuple[Generation, ...]


@dataclass(frozen=True)
class Change:
    number: int
    key: int
    added: StoredImage | None  # None removes the picture
    time: int = 0


@dataclass(frozen=True)
class LogPage:
    changes: Sequence[Change]
    through_number: int
    more: bool
    after_time: int = 0  # of the change before the page


class Replica:
    """Searches read the current holding without a lock. Writers replace it, one at a time."""

    def __init__(
        self,
        folder: Path,
        shard: Shard,
        read_log: Callable[[int], LogPage],
        read: ReadFeatures,
        builder: Builder,
        turn: Turn,
    ) -> None:
        self._folder, self._shard, self._read_log = folder, shard, read_log
        self._builder, self._shared_turn = builder, turn
        self._files = IndexFiles(folder, shard)
        self._segments = SegmentWriter(shard, self._files, builder, read, self._turn)
        self._writing = threading.Lock()
        self._writing_since = time.monotonic()
        self._reindexing = threading.Lock()
        self._closed = False
        self._current: Holding | None = None  # until the files are first needed
        self._saved: Holding = (Generation(),)
        self._log_seen = False  # the files are not trusted before that
        self._discards = 0
        self._long_rebuild = False

    def held(self) -> Holding:
        """As it is, without waiting. Empty until the replica has read the log."""
        return (self._current or ()) if self._log_seen else ()

    def has_reached(self, change_number: int) -> bool:
        return any(generation.change_number >= change_number for generation in self.held())

    def at_least(self, change_number: int) -> Holding:
        """Generations that reflect the log up to this number."""
        if (held := self.held()) and held[0].change_number >= change_number:
            return held
        with self._writer():
            while not self.has_reached(change_number) and self._pull_page():
                pass
            if not self.has_reached(change_number):
                raise Unavailable("the search index has not caught up with the library; try again shortly")
            return self._holding()

    def read_on(self) -> bool:
        """Read the next page of the log, and say whether there is more."""
        with self._writer():
            return self._pull_page()

    def read_again(self) -> bool:
        """Try the next few pictures whose blobs were gone, and say whether any is back."""
        with self._writer():
            before = self._holding()
            after = tuple(self._segments.read_again(generation) for generation in before)
            if after != before:
                self._advance(after)
        return any(len(new.unread) < len(old.unread) for new, old in zip(after, before, strict=True))

    def flush(self) -> None:
        with self._writer():
            if self._holding() is not self._saved:
                self._save(self._holding())

    def purge(self) -> None:
        """Rewrite the segments that hold removed pictures. Between segments, a search that waits can have its turn."""
        removed = {key for generation in self.held() for key in generation.tombstones}
        while True:
            with self._writer():
                with self._turn():
                    purged = tuple(generation.purged(removed) for generation in self._holding())
                if purged == self._holding():
                    break
                self._save(purged)
        self._builder.jobs.clear_abandoned()

    def train(self, sample: Callable[[], Sample]) -> Quantiser:
        """Publish the next quantiser, unless another replica has."""
        with self._reindexing:
            quantiser = self._builder.quantiser_after(self.at_least(0)[0].quantiser_name, sample, self._turn)
        if quantiser is None:
            raise Unavailable("another replica is training the quantiser")
        return quantiser

    def adopt_first(self) -> None:
        """For a replica that has seen the library only while it was small, when another has a quantiser."""
        with self._writer():
            if not (current := self._holding()[0]).quantiser and (first := self._builder.published.newer_than("")):
                self._save((self._segments.levelled(Generation(quantiser=first), current),))

    def align(self) -> None:
        """Index the pictures anew if a newer quantiser is published, and publish this one again if it is lost."""
        if (own := self.at_least(0)[0].quantiser) is None:
            self.adopt_first()
            return
        with self._reindexing:
            self._check_open()
            newer = self._builder.published.newer_than(own.name)
            self._builder.published.publish(newer or own)
            if newer:
                self._reindex(newer)

    def retire_former(self, newest: str) -> None:
        with self._writer():
            if len(holding := self._holding()) > 1 and holding[0].quantiser_name == newest:
                self._save(holding[:1])

    def check_published(self) -> None:
        """`align` then publishes a damaged quantiser again."""
        self._builder.published.newer_than("")
        self._builder.jobs.clear_abandoned()

    def check_files(self) -> None:
        """Damage that comes after the start would otherwise last until the next."""
        for name in self._files.names(self._saved):
            with self._writer(), suppress(Unavailable), self._discarding_damage():
                self._files.check({name} & self._files.names(self._saved))
        with self._writer(), suppress(Unavailable), self._discarding_damage():
            if self._saved[0].change_number:
                self._files.check_manifest()

    def close(self) -> None:
        """Work under way stops at its next step."""
        self._closed = True

    def unload(self) -> None:
        """When nothing uses it. Its files are unmapped at once, and not at some later garbage collection."""
        self.close()
        self._current, self._saved = None, (Generation(),)

    def erase(self) -> None:
        self.close()
        with self._reindexing, self._writing:
            self.unload()
            self._builder.erase()  # first, since the folder is what makes a restart try again
            with suppress(FileNotFoundError):
                shutil.rmtree(self._folder)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._check_open()
        with self._shared_turn():
            yield

    @contextmanager
    def _writer(self) -> Iterator[None]:
        while not self._writing.acquire(timeout=0.2):
            if self._long_rebuild:  # the caller is better served by another replica
                raise Unavailable(_REBUILDING)
            self._give_up_on_workers()
            with self._turn():  # raises once the caller has given up
                pass
        try:
            self._writing_since = time.monotonic()
            self._check_open()
            yield
        finally:
            self._writing.release()

    def _give_up_on_workers(self) -> None:
        """Without a quantiser, a long write is the first training or a rebuild."""
        if not self._saved[0].quantiser and self._builder.is_overdue(self._writing_since):
            raise Unavailable(AWAITING_WORKERS)

    def _check_open(self) -> None:
        if self._closed:
            raise Unavailable("this library's search index is closing")

    def _holding(self) -> Holding:
        if self._current is None:
            try:
                self._current = self._saved = self._files.load()
            except UnusableIndex as error:
                self._discard(str(error))
            self._files.drop_all_but(self._saved)
        return self._current or self._saved

    def _discard(self, reason: str) -> None:
        logger.warning("rebuilding the index of library %s: %s", self._folder.name, reason)
        self._files.drop_manifest()
        self._files.drop(self._saved, kept=[])
        self._current = self._saved = (Generation(),)
        self._discards += 1

    @contextmanager
    def _discarding_damage(self) -> Iterator[None]:
        try:
            yield
        except UnusableIndex as error:
            self._discard(str(error))
            raise Unavailable(_REBUILDING) from None

    def _pull_page(self) -> bool:
        number, changed = self._holding()[0].change_number, self._holding()[0].change_time
        page = self._read_log(number)
        if page.through_number < number or page.after_time != changed:
            # The catalog was restored from a backup, and will use these numbers and keys for other pictures.
            self._discard("it holds changes that the catalog does not")
            page = self._read_log(0)
        self._log_seen = True
        is_new = page.changes and not self._holding()[0].change_number
        if is_new and (quantiser := self._builder.published.newer_than("")):
            self._rebuild(quantiser, page)
            return True
        # The first quantiser is trained on a whole page. Later, each batch is kept even if the caller gives up.
        size = TAIL_PICTURES * self._shard.count if self._holding()[0].quantiser else max(len(page.changes), 1)
        for start in range(0, len(page.changes), size):
            self._apply(page.changes[start : start + size])
        if page.through_number > self._holding()[0].change_number:
            self._current = tuple(replace(each, change_number=page.through_number) for each in self._holding())
        return page.more

    def _rebuild(self, quantiser: Quantiser, page: LogPage) -> None:
        """From the whole log at once, so that the workers can encode it."""
        images: dict[int, StoredImage | None] = {}
        try:
            while True:
                images |= {change.key: change.added for change in page.changes if self._shard.holds(change.key)}
                self._long_rebuild = len(images) > MAX_SEGMENT_PICTURES
                if not page.more:
                    break
                page = self._read_log(page.through_number)
            changed = page.changes[-1].time if page.changes else page.after_time
            empty = Generation(page.through_number, changed, quantiser=quantiser)
            self._save((self._segments.extended(empty, [(key, image) for key, image in images.items() if image]),))
        finally:
            self._long_rebuild = False

    def _apply(self, changes: Sequence[Change]) -> None:
        removed = {change.key for change in changes if not change.added}
        added: list[Arrival] = [(change.key, change.added) for change in changes if change.added]
        indexed = (self._segments.added(generation, added).removing(removed) for generation in self._holding())
        last = changes[-1]
        self._advance(tuple(replace(each, change_number=last.number, change_time=last.time) for each in indexed))

    def _advance(self, holding: Holding) -> None:
        newest, tail = holding[0], max(len(generation.tail or ()) for generation in holding)
        if newest.quantiser is None and not is_small(newest.feature_counts):
            self._save((self._segments.levelled(Generation(quantiser=self._first_quantiser(newest)), newest),))
        elif tail < TAIL_PICTURES:
            self._current = holding
        else:
            try:
                self._save(holding)
            except OSError:  # the flush says so and tries again; meanwhile memory holds the tail
                if tail >= MAX_SEGMENT_PICTURES:
                    raise
                self._current = holding

    def _first_quantiser(self, unindexed: Generation) -> Quantiser:
        while not (first := self._builder.quantiser_after("", lambda: Sample.of(unindexed.unindexed), self._turn)):
            time.sleep(random.uniform(0.05, 0.3))  # at random, so that two who stood back do not meet again
            self._give_up_on_workers()  # which another replica waits for
            with self._turn():
                pass
        return first

    def _reindex(self, quantiser: Quantiser) -> None:
        """Build a new generation beside the ones that serve, bring it level, and swap."""
        discards = self._discards
        try:
            built = Generation(quantiser=quantiser)
            # Not from the generation itself, whose files would stay mapped to the end, deleted pictures and all.
            built = self._segments.extended(built, self._segments.lacking(built, self.at_least(0)[0]))
            built = self._segments.levelled(built, self.at_least(0)[0])
            with self._writer():
                if discards != self._discards:
                    raise Unavailable(_REBUILDING)
                former = self._holding()
                self._save((self._segments.levelled(built, former[0]), *(former if self._shard.count > 1 else ())))
        finally:
            with self._writing:
                self._files.drop_all_but(self._saved)

    def _save(self, holding: Holding) -> None:
        try:
            with self._turn():
                compacted = [generation.compacted() for generation in holding]
            # Or a merge would give a damaged segment's bytes a good checksum.
            merged = self._files.names([*self._holding(), *holding]) - self._files.names(compacted)
            with self._discarding_damage():
                self._files.check(merged - self._files.names(self._superseded(holding)))
            saved = self._files.commit(compacted)
        except BaseException:
            self._files.drop(holding, kept=self._saved)
            raise
        self._files.drop([*self._saved, *holding], kept=saved)
        self._current = self._saved = saved

    def _superseded(self, holding: Holding) -> list[Generation]:
        kept = {generation.quantiser_name for generation in holding}
        return [generation for generation in self._holding() if generation.quantiser_name not in kept]
