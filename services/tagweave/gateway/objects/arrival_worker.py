"""Keeps every library's standing objects and blocks up with its photos, in the background."""

from collections.abc import Callable, Iterable

import sqlalchemy as sql

from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.objects import arrivals
from tagweave.gateway.objects.knowledge import Knowledge
from tagweave.gateway.operations.library_worker import LibraryWorker
from tagweave.gateway.tags import block_spreading
from tagweave.store.catalog import blocks, schema, standing_objects
from tagweave.store.catalog.changed_libraries import ChangedLibraries
from tagweave.store.catalog.database import Library


class ArrivalWorker(LibraryWorker):
    def __init__(self, backends: ObjectBackends, knowledge: Knowledge, width: int) -> None:
        """`width` photos are searched at once."""
        super().__init__("standing objects", backends.catalog, schema.lookout_leases)
        self._backends, self._width = backends, width
        self._changed, self._knowledge = ChangedLibraries(), knowledge

    def behind(self, db: sql.Connection) -> Iterable[str]:
        arrived = self._changed.with_work(db, standing_objects.libraries_behind)
        return dict.fromkeys([*arrived, *blocks.libraries_pending(db)])

    def work(self, library: Library, hold: Callable[[], None], *, pass_over_failures: bool) -> bool:
        comparer = self._backends.comparer
        block_spreading.spread_next(self._catalog, comparer, library, hold, pass_over_failures=pass_over_failures)
        arrivals.tag_next(
            self._backends, self._knowledge, library, self._width, hold, pass_over_failures=pass_over_failures
        )
        return True
