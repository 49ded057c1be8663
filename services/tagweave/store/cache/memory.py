"""The in-process tier of a cache."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cachetools import Cache, LRUCache

Value = TypeVar("Value")


@dataclass
class _Entry(Generic[Value]):
    value: Value
    size: int
    used: float = field(default_factory=time.monotonic)


class MemoryTier(Generic[Value]):
    """Drops what was used longest ago once it is over its size. Each library sees only what it put in."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: LRUCache[tuple[str, Hashable], _Entry[Value]] = LRUCache(max_bytes, lambda entry: entry.size)
        self._lock = threading.Lock()

    def get(self, library: str, key: Hashable, *, renew: bool = True) -> Value | None:
        """Without `renew`, `forget_idle` counts from when the entry was put in."""
        with self._lock:
            if (entry := self._entries.get((library, key))) is None:
                return None
            if renew:
                entry.used = time.monotonic()
            return entry.value

    def put(self, library: str, key: Hashable, value: Value, size: int) -> None:
        if size <= self._entries.maxsize:
            with self._lock:
                self._entries[library, key] = _Entry(value, size)

    def forget(self, library: str) -> None:
        with self._lock:
            for name in [name for name in self._entries if name[0] == library]:
                del self._entries[name]

    def forget_idle(self, seconds: float) -> None:
        with self._lock:
            for name in list(self._entries):
                entry = Cache.__getitem__(self._entries, name)  # which does not count as a use
                if time.monotonic() - entry.used >= seconds:
                    del self._entries[name]

    def forget_unless(self, is_kept: Callable[[Hashable], bool]) -> None:
        """`is_kept` is given each key, and may be slow: nobody waits for it."""
        with self._lock:
            names = list(self._entries)
        for name in (each for each in names if not is_kept(each[1])):
            with self._lock:
                self._entries.pop(name, None)

    def libraries(self) -> set[str]:
        with self._lock:
            return {library for library, _ in self._entries}
