"""An approximate index that follows its pictures as they come and go, and is trained again as they grow."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.key_bitmap import KeyBitmap

_GROWTH = 4  # of the pictures ever added, before the lists are trained again

Arrays = Sequence[NDArray[Any]]  # each has a row for each picture


@dataclass(frozen=True)
class ApproximateOptions:
    # A shard or a filter with no more pictures is scanned exactly. In a larger one, a search visits about this many.
    exact_pictures: int = 20_000
    least_batch: int = 256  # fewer new pictures are scanned exactly, until more come
    most_batch: int = 2048  # added in one turn at a core
    purge_seconds: float = 30  # a removal passes over all lists, so those of this time go together
    round_seconds: float = 1


@dataclass(frozen=True)
class Contents:
    """The pictures that an index is to hold."""

    keys: KeyBitmap
    read: Callable[[NDArray[np.int64]], tuple[NDArray[np.int64], Arrays]]  # leaves out those that have just gone
    # What a key stands for, or None if it is not known. When that changes, as after a restore, the index starts anew.
    origin_of: Callable[[int], object]
    revised: Sequence[int] = ()  # keys whose rows were replaced; it only grows

    def sample(self, count: int) -> Arrays:
        keys = self.keys.array()
        return self.read(np.sort(np.random.default_rng(0).choice(keys, min(count, len(keys)), replace=False)))[1]


class Lists(Protocol):
    """Any thread may search them while one changes them."""

    def add(self, keys: NDArray[np.int64], arrays: Arrays) -> None: ...

    def remove(self, keys: KeyBitmap) -> None: ...


Kind = TypeVar("Kind", bound=Lists)
Train = Callable[[Contents, Turn], Kind]


@dataclass(frozen=True)
class _Filled(Generic[Kind]):
    lists: Kind
    trained_pictures: int
    revisions: int  # of `Contents.revised`, those that it has seen
    witness: tuple[int, object]  # its highest key, which is the first that a restored catalog loses, with its origin
    keys: KeyBitmap
    added_pictures: int = 0
    purge_time: float = -np.inf

    def is_of(self, contents: Contents) -> bool:
        key, origin = self.witness
        return contents.origin_of(key) in (None, origin)

    def current(self, contents: Contents) -> KeyBitmap:
        return (self.keys & contents.keys) - KeyBitmap.of(contents.revised[self.revisions :])


class LiveIndex(Generic[Kind]):
    def __init__(self, train: Train[Kind], turn: Turn, options: ApproximateOptions) -> None:
        self._train, self._turn, self._options = train, turn, options
        self._serving: _Filled[Kind] | None = None
        self._next: _Filled[Kind] | None = None

    def covering(self, contents: Contents, scope: KeyBitmap) -> tuple[Kind, KeyBitmap] | None:
        """The lists, and the part of the scope that they hold. None if all of it is better scanned exactly."""
        if (filled := self._serving) is None or not filled.is_of(contents):
            return None
        covered = filled.current(contents) & scope
        return (filled.lists, covered) if len(covered) > self._options.exact_pictures else None

    def step(self, contents: Contents) -> bool:
        """Do a little work, and say whether there may be more. Only one thread may call this."""
        if self._serving is None or not self._serving.is_of(contents):
            self._serving = self._next = None
            self._serving = self._trained(contents)
        elif advanced := self._advanced(self._serving, contents):
            self._serving = advanced
        elif self._next is None:
            if self._serving.added_pictures < _GROWTH * self._serving.trained_pictures:
                return False
            self._next = self._trained(contents)
        elif advanced := self._advanced(self._next, contents):
            self._next = advanced
        else:
            self._serving, self._next = self._next, None
        return True

    def _trained(self, contents: Contents) -> _Filled[Kind]:
        lists, witness = self._train(contents, self._turn), _witness(contents.keys, contents)
        return _Filled(lists, len(contents.keys), len(contents.revised), witness, KeyBitmap())

    def _advanced(self, filled: _Filled[Kind], contents: Contents) -> _Filled[Kind] | None:
        """After one removal or one addition. None if neither is due."""
        options, revisions = self._options, len(contents.revised)
        current = filled.current(contents)
        stale, lacking = filled.keys - current, contents.keys - current
        is_adding = len(lacking) >= options.least_batch
        if stale and (is_adding or time.monotonic() - filled.purge_time >= options.purge_seconds):
            with self._turn():
                filled.lists.remove(stale)
            witness = _witness(current or contents.keys, contents)
            return replace(filled, keys=current, revisions=revisions, witness=witness, purge_time=time.monotonic())
        if not is_adding:
            return None
        with self._turn():
            keys, arrays = contents.read(lacking.array()[: options.most_batch])
            if len(keys):
                filled.lists.add(keys, arrays)
        current, added = current | KeyBitmap.of(keys), filled.added_pictures + len(keys)
        witness = _witness(current or contents.keys, contents)
        return replace(filled, keys=current, revisions=revisions, witness=witness, added_pictures=added)


def _witness(keys: KeyBitmap, contents: Contents) -> tuple[int, object]:
    return keys.highest, contents.origin_of(keys.highest)
