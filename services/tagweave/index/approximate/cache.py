"""The approximate indexes of the large libraries that are searched, and the background work that builds them."""

import logging
import threading
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from tagweave.index.approximate.live_index import ApproximateOptions, Contents, Kind, LiveIndex, Train
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.key_bitmap import KeyBitmap
from tagweave.runtime.process.background import Loop

logger = logging.getLogger(__name__)


class _Kept(NamedTuple):
    live: LiveIndex[Any]
    newest: Callable[[], Contents | None]


class IndexCache:
    def __init__(self, turn: Turn, options: ApproximateOptions) -> None:
        self._turn, self.options = turn, options
        self.kept: dict[Hashable, _Kept] = {}
        self._lock = threading.Lock()
        self._loop = Loop("approximate indexes", options.round_seconds, lambda: 0 if self.advance() else None)

    def running(self) -> AbstractContextManager[None]:
        return self._loop.running()

    def covering(
        self, library: str, train: Train[Kind], newest: Callable[[], Contents | None], scope: KeyBitmap
    ) -> tuple[Kind, KeyBitmap] | None:
        """As `LiveIndex.covering`, and it never waits. The index is kept while `newest` gives many pictures."""
        if len(scope) <= self.options.exact_pictures or (contents := newest()) is None:
            return None
        with self._lock:
            if (kept := self.kept.get(name := (library, train))) is None:
                kept = self.kept[name] = _Kept(LiveIndex(train, self._turn, self.options), newest)
                self._loop.wake()
        return kept.live.covering(contents, scope)

    def advance(self) -> bool:
        """One step for each index. Says whether work may be left."""
        more = False
        for name, (index, newest) in self.kept.copy().items():
            try:
                if (contents := newest()) and len(contents.keys) > self.options.exact_pictures:
                    more |= index.step(contents)
                    continue
            except Exception:  # it may be half changed; searches are exact until the next has been built
                if not self._loop.stopping.is_set():
                    logger.exception("an approximate index could not be built")
            with self._lock:
                del self.kept[name]
        return more
