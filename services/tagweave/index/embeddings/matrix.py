"""What a channel keeps of each picture's embedding, for one shard of one library under one encoder."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.errors import Cancelled, InvalidArgument, NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.proposals import Proposals
from tagweave.index.embeddings.row_store import Rows, RowStore
from tagweave.index.embeddings.source import EmbeddingSource
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.generation import Arrival, Generation
from tagweave.index.storage.key_bitmap import KeyBitmap

_BLOCK_PICTURES = 512  # read or scored at a time

# Of one picture, from its embedding and from its proposals, which are read only if they are asked for.
Describe = Callable[[NDArray[np.float32], Callable[[], Proposals]], Rows]


class _Row(NamedTuple):
    key: int
    image: StoredImage
    arrays: Rows


class EmbeddingMatrix:
    """Searches read its rows while updates, one at a time, change them.

    Only pictures that a search has wanted are read or derived, so a library that nobody searches costs nothing more.
    """

    def __init__(
        self,
        encoder: str,
        describe: Describe,
        source: EmbeddingSource,
        newest: Callable[[], Generation | None],
        turn: Turn,
        folder: Path,
    ) -> None:
        self.encoder, self.wanted_time = encoder, time.monotonic()
        self._describe, self._source, self._newest, self._turn = describe, source, newest, turn
        self._updating = threading.Lock()
        self.rows, self._folder = RowStore(folder), folder  # each is marked with the hash of its picture's folder
        self._wanted, self._wanting = KeyBitmap(), threading.Lock()
        self._updated_at: tuple[int, int, str] | None = None  # None while reading is unfinished
        self._lost: dict[int, StoredImage] = {}  # to be derived
        # Since the last search: the keys whose blobs were missing, and those that a derivation was asked for.
        self._missing: set[int] = set()
        self._derived: set[int] = set()
        self._without_proposals: dict[int, StoredImage] = {}
        self._late: list[int] = []  # of those, the ones to look at again
        self._late_time = self.wanted_time

    def blocks(self, keys: KeyBitmap, columns: Sequence[int] = ()) -> Iterator[tuple[NDArray[np.int64], Rows]]:
        """Those of these pictures that have been read. A turn at a core is held while each block is worked on."""
        rows = self.rows
        held = (keys & rows.keys).array()
        for start in range(0, len(held), _BLOCK_PICTURES):
            with self._turn():
                yield rows.take(held[start : start + _BLOCK_PICTURES], columns)

    def want(self, generation: Generation, late_seconds: float) -> None:
        """Updates will read all of its pictures, and try the missing ones again."""
        with self._wanting:  # or a search of an older generation could undo what a newer one's has added
            self._wanted |= generation.listed_keys
        self._missing, self._derived, self._updated_at = set(), set(), None
        self.wanted_time = time.monotonic()
        if not self._late and self.wanted_time - self._late_time >= late_seconds:
            self._late, self._late_time = list(self._without_proposals.copy()), self.wanted_time

    def has_work(self, generation: Generation) -> bool:
        return bool(self._lost or self._late) or self._updated_at != _version(generation)

    def update(self, seconds: float) -> None:
        """Drop removed pictures, and read wanted ones for up to this long."""
        deadline = time.monotonic() + seconds
        if not self._updating.acquire(timeout=seconds):
            return
        try:
            # Not a search's own generation, which may be older than the last update's.
            if (generation := self._newest()) is not None:
                self._updated_at = _version(generation)
                self._drop_removed(generation)
                if (
                    lacking := (generation.listed_keys & self._wanted)
                    - self.rows.keys
                    - KeyBitmap.of(list(self._missing))
                ):
                    self._read(_arrivals(generation, lacking), deadline)
        except Cancelled:  # the background goes on where a caller gave up
            self._updated_at = None
            raise
        finally:
            self._updating.release()

    def derive_lost(self, seconds: float) -> None:
        """For up to this long, and the next update reads them. Only one thread may call this."""
        deadline = time.monotonic() + seconds
        while self._lost and time.monotonic() < deadline:
            with self._updating:
                if not self._lost:
                    return
                image = self._lost.pop(key := next(iter(self._lost)))
                self._derived.add(key)
            with suppress(NotFound, InvalidArgument):  # deleted or damaged
                self._source.derive(self.encoder, image)
            with self._updating:
                self._missing.discard(key)
                self._updated_at = None

    def add_late_proposals(self, seconds: float) -> None:
        """For up to this long. Only one thread may call this."""
        deadline = time.monotonic() + seconds
        found: list[_Row] = []
        with self._updating:
            try:
                while self._late and len(found) < _BLOCK_PICTURES and time.monotonic() < deadline:
                    image = self._without_proposals.get(key := self._late.pop())
                    if image and self._source.read_proposals(image) and (row := self._row(key, image)):
                        found.append(row)
            finally:  # nothing would look at these again
                self._append(found)

    def _drop_removed(self, generation: Generation) -> None:
        lost, removed = np.array(list(self._lost), np.int64), self.rows.keys - generation.listed_keys
        for key in lost[~generation.listed_keys.holds(lost)].tolist():
            del self._lost[key]
        for key in removed.array().tolist():
            self._without_proposals.pop(key, None)
        self.rows.remove(removed)
        if self.rows.keys and self._has_reused_keys(generation):
            self.rows, self._lost, self._without_proposals = RowStore(self._folder), {}, {}

    def _has_reused_keys(self, generation: Generation) -> bool:
        """A restored catalog gives its highest keys to other pictures. So if any held key is reused, the highest is."""
        picture = generation.picture_with(key := self.rows.keys.highest)
        return hash((picture.image if picture else dict(generation.unread)[key]).folder) != self.rows.mark(key)

    def _read(self, arrivals: Iterable[Arrival], deadline: float) -> None:
        found: list[_Row] = []
        try:
            for key, image in arrivals:
                if time.monotonic() > deadline:
                    self._updated_at = None
                    return
                if row := self._row(key, image):
                    found.append(row)
                else:
                    self._missing.add(key)
                    if key not in self._derived:
                        self._lost[key] = image
                if len(found) == _BLOCK_PICTURES:
                    full, found = found, []
                    self._append(full)
        finally:
            self._append(found)

    def _row(self, key: int, image: StoredImage) -> _Row | None:
        """Until a picture has its proposals, its embedding speaks alone."""
        if (embedding := self._source.read(self.encoder, image)) is None:
            return None

        def proposals() -> Proposals:
            if found := self._source.read_proposals(image):
                self._without_proposals.pop(key, None)
                return found
            self._without_proposals[key] = image
            return Proposals.none()

        return _Row(key, image, self._describe(embedding, proposals))

    def _append(self, found: Sequence[_Row]) -> None:
        if found:
            keys, images, arrays = zip(*found, strict=True)
            marks = np.array([hash(image.folder) for image in images], np.int64)
            self.rows.add(np.array(keys, np.int64), marks, tuple(map(np.concatenate, zip(*arrays, strict=True))))


def _version(generation: Generation) -> tuple[int, int, str]:
    """Holding the generation itself would keep its deleted files mapped."""
    return generation.change_number, generation.change_time, generation.quantiser_name


def _arrivals(generation: Generation, keys: KeyBitmap) -> Iterator[Arrival]:
    """The latest rows first."""
    for row in np.flatnonzero(generation.rows_in(keys))[::-1]:
        picture = generation.picture(int(row))
        yield picture.key, picture.image
    yield from compress(generation.unread, keys.holds(np.array([key for key, _ in generation.unread], np.int64)))
