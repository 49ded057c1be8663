"""Arrays with a row for each picture, by key. A large library's lie in a file, of which a search reads a few rows."""

import errno
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagweave.index.storage.key_bitmap import KeyBitmap

_MOST_IN_MEMORY = 64 * 2**20  # bytes

Rows = tuple[NDArray[Any], ...]  # each array has a row for each picture, and the first is of their embeddings


class RowStore:
    """Any thread may read while one writes. The file has no name, so it goes with the process."""

    def __init__(self, folder: Path) -> None:
        self.keys = KeyBitmap()
        self.revised: list[int] = []  # keys whose rows were replaced, in that order
        self._folder, self._lock = folder, threading.RLock()
        self._records: NDArray[Any] = np.empty(0)
        self._file: int | None = None
        self._used = 0  # records, counting the free ones among them
        self._free: list[int] = []
        self._slots, self._marks = np.zeros(0, np.int64), np.zeros(0, np.int64)  # by key
        self._total = np.zeros(1)

    @property
    def nbytes(self) -> int:
        """Of memory that the system cannot take back."""
        return self._records.nbytes if self._file is None else self._slots.nbytes + self._marks.nbytes

    def mark(self, key: int) -> int:
        return int(self._marks[key])

    def take(self, keys: NDArray[np.int64], columns: Sequence[int] = ()) -> tuple[NDArray[np.int64], Rows]:
        """Those of the keys that are held, with copies of all their arrays or of some."""
        with self._lock:
            keys, names = keys[self.keys.holds(keys)], self._records.dtype.names or ()
            slots = self._slots[keys]
            return keys, tuple(self._records[names[column]][slots] for column in columns or range(len(names)))

    def sum_over(self, keys: KeyBitmap) -> tuple[int, NDArray[np.float64]]:
        """The number and the sum of these pictures' embeddings. It is quick if few others are held."""
        with self._lock:
            others = self.keys - keys
            return len(self.keys) - len(others), self._total - self._sum(others)

    def add(self, keys: NDArray[np.int64], marks: NDArray[np.int64], rows: Rows) -> None:
        """Each with a number that `mark` gives back.

        A key that is held gets the new row in place, since searches read `keys` without the lock.
        """
        added = np.empty(len(keys), [("", array.dtype, array.shape[1:]) for array in rows])
        for name, array in zip(added.dtype.names or (), rows, strict=True):
            added[name] = array
        with self._lock:
            bitmap, is_held = KeyBitmap.of(keys), self.keys.holds(keys)
            self.revised += keys[is_held].tolist()
            others_total, new_count = self._total - self._sum(bitmap & self.keys), int(np.count_nonzero(~is_held))
            reused = self._free[:new_count]
            used = self._used + new_count - len(reused)
            self._make_room(used, added.dtype, bitmap.highest)
            slots = self._slots[keys]
            slots[~is_held] = [*reused, *range(self._used, used)]
            self._write(slots, added)
            self._slots[keys], self._marks[keys], self._used = slots, marks, used
            del self._free[: len(reused)]
            self.keys, self._total = self.keys | bitmap, others_total + rows[0].sum(axis=0, dtype=np.float64)

    def remove(self, keys: KeyBitmap) -> None:
        with self._lock:
            if not (keys := keys & self.keys):
                return
            slots = self._slots[keys.array()]
            self.keys, self._total = self.keys - keys, self._total - self._sum(keys)
            self._free += slots.tolist()
            self._write(slots, np.broadcast_to(np.zeros(1, self._records.dtype), len(slots)))

    def _sum(self, keys: KeyBitmap) -> NDArray[np.float64]:
        parts = np.array_split(keys.array(), len(keys) // 4096 + 1) if keys else []
        return sum((self.take(part, [0])[1][0].sum(axis=0, dtype=np.float64) for part in parts), np.zeros(1))

    def _make_room(self, count: int, record: np.dtype[Any], highest_key: int) -> None:
        if highest_key >= len(self._slots):
            more = 0, 2 * highest_key + 1 - len(self._slots)
            self._slots, self._marks = np.pad(self._slots, more), np.pad(self._marks, more)
        if count <= len(self._records):
            return
        count, before = max(count, 2 * len(self._records)), self._records
        if count * record.itemsize <= _MOST_IN_MEMORY:
            self._records = np.zeros(count, record)
            if len(before):
                self._records[: len(before)] = before
            return
        if self._file is None:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                file.write(before.tobytes())
                file.flush()
                descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, descriptor)
        else:
            descriptor = self._file
        os.ftruncate(descriptor, count * record.itemsize)
        self._records = np.frombuffer(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ), record)
        self._file = descriptor

    def _write(self, slots: NDArray[np.int64], records: NDArray[Any]) -> None:
        if self._file is None:
            self._records[slots] = records
            return
        for slot, record in zip(slots.tolist(), records, strict=True):
            # Not through the mapping, where a full disk would kill the process.
            if os.pwrite(self._file, record.tobytes(), slot * records.itemsize) < records.itemsize:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
