"""Gives region proposals, in the background, to the pictures of a library that was upgraded or restored.

The same step halves their stored features. No call waits for it: tagging a picture makes its proposals at once, and
text search goes by its embedding meanwhile.
"""

import logging
from collections.abc import Callable

import sqlalchemy as sql

from tagweave.domain.errors import NotFound, TagweaveError
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.operations.library_worker import LibraryWorker
from tagweave.gateway.operations.transient_errors import is_transient
from tagweave.internal.v1 import features_pb2
from tagweave.runtime.rpc.calls import call
from tagweave.runtime.rpc.wire import stored_image_message
from tagweave.store.catalog import backfills, schema
from tagweave.store.catalog.database import Library
from tagweave.store.catalog.records import Content

logger = logging.getLogger(__name__)

_PICTURES_A_WORKER = 8  # in one batch


class Backfill(LibraryWorker):
    def __init__(self, backends: PhotoBackends, workers: int) -> None:
        super().__init__("backfill", backends.catalog, schema.backfill_leases)
        self._features = backends.features
        self._width = max(workers // 2, 1)  # the other cores stay free for queries and imports

    def behind(self, db: sql.Connection) -> list[str]:
        return backfills.under_way(db)

    def work(self, library: Library, hold: Callable[[], None], *, pass_over_failures: bool) -> bool:
        with self._catalog.reading(library) as tx:
            pictures = backfills.next_pictures(tx, _PICTURES_A_WORKER * self._width)
        for picture, deriving in map_concurrently(pictures, self._derive, self._width):
            try:
                deriving.result()
            except NotFound:  # deleted, or its working copy is lost, which `verify` reports
                pass
            except TagweaveError as error:
                if is_transient(error) or not pass_over_failures:
                    raise
                logger.warning("%s is left without region proposals: %s", picture.folder, error)
            hold()
        with self._catalog.writing(library) as tx:
            if pictures:
                backfills.advance(tx, pictures[-1].folder)
            else:
                backfills.end(tx)
        return bool(pictures)

    def _derive(self, picture: Content) -> None:
        call(
            self._features.Derive, features_pb2.DeriveRequest(image=stored_image_message(picture.image), proposals=True)
        )
