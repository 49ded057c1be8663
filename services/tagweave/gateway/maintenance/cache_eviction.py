"""Clears this gateway's memory of what is idle, and of photos, models and libraries that any gateway has deleted."""

from contextlib import AbstractContextManager
from functools import partial

from tagweave.domain.errors import NotFound
from tagweave.gateway.backends.album_tagger import AlbumTagger
from tagweave.gateway.backends.alignment import Comparer
from tagweave.runtime.process.background import every
from tagweave.store.catalog import libraries, photos
from tagweave.store.catalog.database import Catalog, Library, Transaction

_ROUND_SECONDS = 30


class Caches:
    def __init__(self, catalog: Catalog, comparer: Comparer, tagger: AlbumTagger) -> None:
        self._catalog, self._comparer, self._tagger = catalog, comparer, tagger

    def forget_deleted_photos(self, library: Library) -> None:
        self._comparer.forget(library.uid)  # what it knew of the others is derived again when it is needed

    def forget_library(self, uid: str) -> None:
        self._comparer.forget(uid)
        self._tagger.forget_here(uid)

    def catch_up(self, seen: dict[str, int]) -> None:
        """`seen` has the change number of each library that was in memory at the last round."""
        self._tagger.forget_idle()
        self._comparer.forget_idle()
        numbers = {}
        for uid in self._tagger.cached_libraries() | self._comparer.libraries():
            try:
                with self._catalog.snapshot() as db:
                    library, since = libraries.by_uid(db, uid), seen.get(uid, 0)
                    if library.change_number > since and photos.any_deleted_after(Transaction(db, library), since):
                        self.forget_deleted_photos(library)
                numbers[uid] = library.change_number
            except NotFound:
                self.forget_library(uid)
        seen.clear()
        seen.update(numbers)

    def running(self) -> AbstractContextManager[None]:
        return every(_ROUND_SECONDS, partial(self.catch_up, {}), "cache eviction")
