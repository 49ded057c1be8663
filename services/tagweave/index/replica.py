"""Keeps one library's index in step with its change log."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagweave.domain.errors import Unavailable
from tagweave.domain.images import StoredImage
from tagweave.index.files import IndexFiles, UnusableIndex
from tagweave.index.generation import MAX_SEGMENT_PICTURES, Generation
from tagweave.index.search import is_small
from tagweave.index.segment import encode
from tagweave.index.tree import Turn
from tagweave.index.vocabulary import Picture, ReadFeatures, TrainingOptions, train_vocabulary

logger = logging.getLogger(__name__)

_TAIL_PICTURES = 64  # the tail is rebuilt at each addition, so it becomes a segment at this size
_GROWTH = 4  # of the features filed, before the vocabulary is trained again


@dataclass(frozen=True)
class Change:
    number: int
    key: int
    added: StoredImage | None  # None removes the picture


@dataclass(frozen=True)
class LogPage:
    changes: Sequence[Change]
    through_number: int
    more: bool


class Replica:
    """Searches read the current generation without a lock. Writers replace it, one at a time."""

    def __init__(self, folder: Path, read_log: Callable[[int], LogPage], read: ReadFeatures, turn: Turn) -> None:
        self._folder = folder
        self._files = IndexFiles(folder)
        self._read_log = read_log
        self._read = read
        self._shared_turn = turn
        self._writing = threading.Lock()
        self._retraining = threading.Lock()
        self._closed = False
        self._current: Generation | None = None  # until the files are first needed
        self._saved = Generation()
        self._log_seen = False  # the files are not trusted before that

    def has_reached(self, change_number: int) -> bool:
        current = self._current
        return self._log_seen and current is not None and current.change_number >= change_number

    def at_least(self, change_number: int) -> Generation:
        """A generation that reflects the log up to this number."""
        if self.has_reached(change_number) and (current := self._current) is not None:
            return current
        with self._writer():
            if not self.has_reached(change_number):
                self._pull(change_number)
            if self._generation().change_number < change_number:
                raise Unavailable("the search index has not caught up with the library; try again shortly")
            return self._generation()

    def catch_up(self) -> None:
        """Read to the end of the log. Between pages, a search that waits can have its turn."""
        more = True
        while more:
            with self._writer():
                more = self._pull_page()

    def flush(self) -> None:
        with self._writer():
            if self._generation() is not self._saved:
                self._save(self._generation())

    def is_outgrown(self) -> bool:
        """Removed pictures count too, so a library whose contents turn over is also trained again."""
        current = self._current
        if current is None or current.vocabulary is None:
            return False
        return current.filed_features >= _GROWTH * max(current.trained_features, 1) and bool(current.live.any())

    def retrain(self) -> None:
        """Build a new generation beside the one that serves, bring it level, and swap."""
        with self._retraining:
            try:
                start = self.at_least(0)
                if pictures := start.pictures(start.live):
                    built = self._levelled(self._trained(pictures), self.at_least(0))
                    with self._writer():
                        self._save(self._levelled(built, self._generation()))
                    logger.info("trained a vocabulary on %d pictures of library %s", len(pictures), self._folder.name)
            finally:
                with self._writing:
                    self._files.drop_all_but(self._saved)

    def close(self) -> None:
        """Work under way stops at its next step."""
        self._closed = True

    def erase(self) -> None:
        self.close()
        with self._retraining, self._writing, suppress(FileNotFoundError):
            self._current, self._saved = None, Generation()
            shutil.rmtree(self._folder)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._check_open()
        with self._shared_turn():
            yield

    @contextmanager
    def _writer(self) -> Iterator[None]:
        while not self._writing.acquire(timeout=0.2):
            with self._turn():  # raises once the caller has given up
                pass
        try:
            self._check_open()
            yield
        finally:
            self._writing.release()

    def _check_open(self) -> None:
        if self._closed:
            raise Unavailable("this library's search index is closing")

    def _generation(self) -> Generation:
        if self._current is None:
            try:
                self._saved = self._files.load()
            except UnusableIndex as error:
                logger.warning("rebuilding the index of library %s: %s", self._folder.name, error)
            self._files.drop_all_but(self._saved)
            self._current = self._saved
        return self._current

    def _pull(self, change_number: int) -> None:
        while self._pull_page() and self._generation().change_number < change_number:
            pass

    def _pull_page(self) -> bool:
        page = self._read_log(self._generation().change_number)
        if page.through_number < self._generation().change_number:
            # The catalog was restored from a backup, and will use these numbers and keys for other pictures.
            logger.warning("rebuilding the index of library %s: it is ahead of the catalog", self._folder.name)
            self._save(Generation())
            page = self._read_log(0)
        self._log_seen = True
        # The first vocabulary is trained on a whole page. Later, each batch is kept even if the caller gives up.
        size = _TAIL_PICTURES if self._generation().vocabulary else max(len(page.changes), 1)
        for start in range(0, len(page.changes), size):
            self._apply(page.changes[start : start + size])
        if page.through_number > self._generation().change_number:
            self._current = replace(self._generation(), change_number=page.through_number)
        return page.more

    def _apply(self, changes: Sequence[Change]) -> None:
        before = self._generation()
        added = [(change.key, change.added) for change in changes if change.added]
        removed = {change.key for change in changes if not change.added}
        if before.vocabulary:
            after = self._filed(before, added).removing(removed)
        else:
            stored = ((key, image, self._read(image)) for key, image in added)
            new = [Picture(key, image, len(features)) for key, image, features in stored if features is not None]
            after = replace(before, unfiled=(*before.unfiled, *new)).removing(removed)
            if not is_small(after.feature_counts):
                after = self._trained(after.unfiled)
        after = replace(after, change_number=changes[-1].number)
        if after.vocabulary is not before.vocabulary or len(after.tail or ()) >= _TAIL_PICTURES:
            self._save(after)
        else:
            self._current = after

    def _trained(self, pictures: Sequence[Picture]) -> Generation:
        vocabulary = train_vocabulary(pictures, self._read, self._turn, TrainingOptions())
        empty = Generation(vocabulary=vocabulary, trained_features=sum(picture.feature_count for picture in pictures))
        return self._extended(empty, pictures)

    def _levelled(self, built: Generation, current: Generation) -> Generation:
        """`built` with the same pictures as `current`."""
        removed = np.setdiff1d(built.keys, current.keys[current.live]).tolist()
        added = current.pictures(current.live & ~np.isin(current.keys, built.keys))
        return replace(self._extended(built, added).removing(removed), change_number=current.change_number)

    def _extended(self, built: Generation, pictures: Sequence[Picture]) -> Generation:
        """For a generation that does not serve yet. Each segment is built at full size and goes straight to disk."""
        for start in range(0, len(pictures), MAX_SEGMENT_PICTURES):
            before = built
            built = self._filed(built, [(p.key, p.image) for p in pictures[start : start + MAX_SEGMENT_PICTURES]])
            if len(built.tail or ()) >= _TAIL_PICTURES:
                built = self._staged(built)
                self._files.drop(before, built)
        return built

    def _filed(self, generation: Generation, added: Sequence[tuple[int, StoredImage]]) -> Generation:
        assert generation.vocabulary is not None
        encoded = []
        for key, image in added:
            if (features := self._read(image)) is not None:
                with self._turn():
                    encoded.append(encode(Picture(key, image, len(features)), features, generation.vocabulary))
        with self._turn():
            return generation.adding(encoded)

    def _staged(self, generation: Generation) -> Generation:
        with self._turn():
            compacted = generation.compacted()
        return self._files.stage(compacted)

    def _save(self, generation: Generation) -> None:
        staged = self._staged(generation)
        self._files.commit(staged)
        for old in (self._saved, generation):
            self._files.drop(old, staged)
        self._current = self._saved = staged
