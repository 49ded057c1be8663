"""Gives region proposals, in the background, to the pictures of a library that was upgraded or restored.

No call waits for it: one that needs a picture's proposals has them made at once.
"""

import logging
from contextlib import AbstractContextManager, suppress

from tagweave.domain.errors import NotFound, TagweaveError
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.operations.transient_errors import is_shortage, is_transient
from tagweave.internal.v1 import features_pb2
from tagweave.runtime.process.background import Loop
from tagweave.runtime.rpc.calls import call
from tagweave.runtime.rpc.wire import stored_image_message
from tagweave.store.catalog import backfills, libraries
from tagweave.store.catalog.database import Library
from tagweave.store.catalog.records import Content

logger = logging.getLogger(__name__)

_POLL_SECONDS = 2
_PICTURES_A_WORKER = 8  # in one batch


class Backfill:
    def __init__(self, backends: PhotoBackends, workers: int) -> None:
        self._backends, self._catalog = backends, backends.catalog
        self._width = max(workers // 2, 1)  # the other cores stay free for queries and imports
        self._loop = Loop("backfill", _POLL_SECONDS, lambda: 0 if self.round() else None)

    def running(self) -> AbstractContextManager[None]:
        return self._loop.running()

    def round(self) -> bool:
        """One batch for each library. Says if there was any."""
        with self._catalog.snapshot() as db:
            due = [libraries.by_uid(db, uid) for uid in backfills.unclaimed(db)]
        for library in due:
            with suppress(NotFound):  # deleted meanwhile
                self._batch(library)
        return bool(due)

    def _batch(self, library: Library) -> None:
        with self._catalog.writing(library) as tx:
            pictures = backfills.claim(tx, _PICTURES_A_WORKER * self._width)
        if not pictures:
            return
        done = ""
        try:
            for picture, work in map_concurrently(pictures, self._derive, self._width):
                work.result()
                done = picture.folder
                if self._loop.stopping.is_set():
                    break
        finally:
            with self._catalog.writing(library) as tx:
                backfills.release(tx, done)

    def _derive(self, picture: Content) -> None:
        request = features_pb2.DeriveRequest(image=stored_image_message(picture.image), proposals=True)
        try:
            call(self._backends.features.Derive, request)
        except NotFound:  # deleted, or its working copy is lost, which `verify` reports
            pass
        except TagweaveError as error:
            if is_transient(error) or is_shortage(error):
                raise
            logger.warning("%s is left without region proposals: %s", picture.folder, error)
