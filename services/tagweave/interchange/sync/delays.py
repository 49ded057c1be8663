"""Holds back a file that may still be being written, and one that has just failed."""

import time
from dataclasses import dataclass

from tagweave.interchange.sync.state import Stamps

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 60, 24 * 3600


@dataclass
class _Sighting:
    stamps: Stamps
    due: float
    retry_seconds: float = 0  # since its last failure


class Delays:
    """A change must look the same twice, some seconds apart. A file's own times may come from another clock."""

    def __init__(self, settle_seconds: float) -> None:
        self.waiting: set[str] = set()  # to settle, as of this look
        self._settle_seconds = settle_seconds
        self._earlier: dict[str, _Sighting] = {}
        self._seen: dict[str, _Sighting] = {}
        self._now = 0.0

    def begin_look(self) -> None:
        """Just before the files are listed."""
        self._earlier, self._seen, self.waiting, self._now = self._seen, {}, set(), time.monotonic()

    def is_ready(self, path: str, stamps: Stamps) -> bool:
        """A file that is gone has no stamps."""
        sighting = self._earlier.get(path)
        if sighting is None or sighting.stamps != stamps:
            sighting = _Sighting(stamps, time.monotonic() + self._settle_seconds if self._settle_seconds else 0)
        self._seen[path] = sighting
        if sighting.due > self._now and not sighting.retry_seconds:
            self.waiting.add(path)
        return sighting.due <= self._now

    def fail(self, path: str, stamps: Stamps) -> None:
        last = self._seen[path].retry_seconds if path in self._seen else 0
        seconds = min(2 * last or _FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS)
        self._seen[path] = _Sighting(stamps, time.monotonic() + seconds, seconds)

    def seconds_left(self) -> float:
        """Until all that are waiting may have settled."""
        return max((self._seen[path].due - time.monotonic() for path in self.waiting), default=0)

    def is_any_due(self) -> bool:
        """Whether one has become due since the last look."""
        now = time.monotonic()
        return any(self._now < each.due <= now for each in self._seen.values())
