"""What a channel keeps of each picture's embedding, for one shard of one library under one encoder."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.errors import Cancelled, InvalidArgument, NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.proposals import Proposals
from tagweave.index.embeddings.source import EmbeddingSource
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.generation import Arrival, Generation

_BLOCK_PICTURES = 512  # an addition or a removal copies one block, not the library

Rows = tuple[NDArray[Any], ...]  # each array has a row for each picture
# Of one picture, from its embedding and from its proposals, which are read only if they are asked for.
Describe = Callable[[NDArray[np.float32], Callable[[], Proposals]], Rows]


class _Block(NamedTuple):
    keys: NDArray[np.int64]  # (n,)
    folder_hashes: NDArray[np.int64]  # (n,)
    pictures: Rows

    @classmethod
    def joined(cls, blocks: Sequence["_Block"]) -> "_Block":
        keys, hashes, pictures = zip(*blocks, strict=True)
        return cls(
            np.concatenate(keys), np.concatenate(hashes), tuple(map(np.concatenate, zip(*pictures, strict=True)))
        )

    def only(self, rows: NDArray[np.bool_]) -> "_Block":
        if rows.all():
            return self
        return _Block(self.keys[rows], self.folder_hashes[rows], tuple(array[rows] for array in self.pictures))


class EmbeddingMatrix:
    """Searches read the current blocks without a lock. Updates replace them, one at a time.

    Only pictures that a search has wanted are read or derived, so a library that nobody searches costs nothing more.
    """

    def __init__(
        self,
        encoder: str,
        describe: Describe,
        source: EmbeddingSource,
        newest: Callable[[], Generation | None],
        turn: Turn,
    ) -> None:
        self.encoder, self.wanted_time = encoder, time.monotonic()
        self._describe, self._source, self._newest, self._turn = describe, source, newest, turn
        self._updating = threading.Lock()
        self._blocks: tuple[_Block, ...] = ()
        self._wanted_through = 0  # a key
        self._updated_at: tuple[int, int, str] | None = None  # None while reading is unfinished
        self._lost: dict[int, StoredImage] = {}  # to be derived
        # Since the last search: the keys whose blobs were missing, and those that a derivation was asked for.
        self._missing: set[int] = set()
        self._derived: set[int] = set()
        self._without_proposals: dict[int, StoredImage] = {}
        self._late: list[int] = []  # of those, the ones to look at again
        self._late_time = self.wanted_time

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for block in self._blocks for array in block.pictures)

    def keys(self) -> NDArray[np.int64]:
        return _keys(self._blocks)

    def blocks(self, keys: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.int64], Rows]]:
        """Those of these pictures that have been read. A turn at a core is held while each block is worked on."""
        blocks = self._blocks
        for block in _keeping(blocks, np.isin(_keys(blocks), keys)):
            with self._turn():
                yield block.keys, block.pictures

    def want(self, generation: Generation, late_seconds: float) -> None:
        """Updates will read all of its pictures, and try the missing ones again."""
        self._wanted_through = max(self._wanted_through, int(pictures_of(generation).max(initial=0)))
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
                self._updated_at, keys = _version(generation), pictures_of(generation)
                self._drop_removed(generation, keys)
                known = np.concatenate([self.keys(), np.array(list(self._missing), np.int64)])
                self._read(
                    _arrivals(generation, keys[(keys <= self._wanted_through) & ~np.isin(keys, known)]), deadline
                )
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
        found: list[_Block] = []
        with self._updating:
            while self._late and len(found) < _BLOCK_PICTURES and time.monotonic() < deadline:
                image = self._without_proposals.get(key := self._late.pop())
                if image and self._source.read_proposals(image) and (row := self._row(key, image)):
                    found.append(row)
            self._append(found, _keeping(self._blocks, ~np.isin(self.keys(), _keys(found))))

    def _drop_removed(self, generation: Generation, keys: NDArray[np.int64]) -> None:
        for images in (self._lost, self._without_proposals):
            listed = np.array(list(images), np.int64)
            for key in listed[~np.isin(listed, keys)].tolist():
                del images[key]
        self._blocks = _keeping(self._blocks, np.isin(self.keys(), keys))
        if self._blocks and self._has_reused_keys(generation):
            self._blocks, self._lost, self._without_proposals = (), {}, {}

    def _has_reused_keys(self, generation: Generation) -> bool:
        """A restored catalog gives its highest keys to other pictures. So if any held key is reused, the highest is."""
        block = max(self._blocks, key=lambda block: int(block.keys.max()))
        row = int(block.keys.argmax())
        _, image = next(_arrivals(generation, block.keys[row : row + 1]))
        return bool(hash(image.folder) != block.folder_hashes[row])

    def _read(self, arrivals: Iterable[Arrival], deadline: float) -> None:
        found: list[_Block] = []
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
                    self._append(full, self._blocks)
        finally:
            self._append(found, self._blocks)

    def _row(self, key: int, image: StoredImage) -> _Block | None:
        """Until a picture has its proposals, its embedding speaks alone."""
        if (embedding := self._source.read(self.encoder, image)) is None:
            return None

        def proposals() -> Proposals:
            if found := self._source.read_proposals(image):
                self._without_proposals.pop(key, None)
                return found
            self._without_proposals[key] = image
            return Proposals.none()

        picture = self._describe(embedding, proposals)
        return _Block(np.array([key], np.int64), np.array([hash(image.folder)], np.int64), picture)

    def _append(self, found: Sequence[_Block], before: Sequence[_Block]) -> None:
        if found and before and len(before[-1].keys) + len(found) <= _BLOCK_PICTURES:
            before, found = before[:-1], [before[-1], *found]
        if found:
            self._blocks = (*before, _Block.joined(found))


def _keeping(blocks: Sequence[_Block], rows: NDArray[np.bool_]) -> tuple[_Block, ...]:
    each = np.split(rows, np.cumsum([len(block.keys) for block in blocks], dtype=int))
    return tuple(block.only(kept) for block, kept in zip(blocks, each, strict=False) if kept.any())


def _keys(blocks: Sequence[_Block]) -> NDArray[np.int64]:
    return np.concatenate([np.empty(0, np.int64), *(block.keys for block in blocks)])


def _version(generation: Generation) -> tuple[int, int, str]:
    """Holding the generation itself would keep its deleted files mapped."""
    return generation.change_number, generation.change_time, generation.quantiser_name


def pictures_of(generation: Generation) -> NDArray[np.int64]:
    """Their keys. A picture whose local features cannot be read may still have its embedding."""
    unread = np.array([key for key, _ in generation.unread], np.int64)
    return np.concatenate([generation.keys[generation.live], unread])


def _arrivals(generation: Generation, keys: NDArray[np.int64]) -> Iterator[Arrival]:
    """The latest rows first."""
    for row in np.flatnonzero(np.isin(generation.keys, keys))[::-1].tolist():
        picture = generation.picture(row)
        yield picture.key, picture.image
    for place in np.flatnonzero(np.isin([key for key, _ in generation.unread], keys)).tolist():
        yield generation.unread[place]
