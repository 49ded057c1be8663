"""ChangeLogService, which the index follows."""

import grpc

from tagweave.internal.v1 import change_log_pb2 as pb
from tagweave.internal.v1 import change_log_pb2_grpc
from tagweave.runtime.rpc import wire
from tagweave.store.catalog import journal, libraries, records, schema, upkeep
from tagweave.store.catalog.database import Catalog, Library, Page, Transaction, find_libraries

_CHANGES_AT_ONCE = 1000
_LIBRARIES_AT_ONCE = 10_000


class ChangeLogServicer(change_log_pb2_grpc.ChangeLogServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def ReadIndexChanges(
        self, request: pb.ReadIndexChangesRequest, context: grpc.ServicerContext
    ) -> pb.ReadIndexChangesResponse:
        with self._catalog.snapshot() as db:
            library = libraries.by_uid(db, request.library)
            tx = Transaction(db, library)
            rows = libraries.index_changes_after(tx, request.after_number, _CHANGES_AT_ONCE)
            before = records.LogEntry.maybe(tx.first(schema.changes, number=request.after_number))
            encoder = upkeep.encoder(tx)
        through = rows[-1].number if rows else library.index_number
        # A key that is removed never comes back, so its row tells which: if the picture is gone, every entry removes.
        changes = [
            pb.IndexChange(
                number=row.number,
                time=_stamp(library, row),
                key=row.index_key,
                added=wire.stored_image_message(row.image) if row.image else None,
            )
            for row in rows
        ]
        return pb.ReadIndexChangesResponse(
            changes=changes,
            through_number=through,
            more=through < library.index_number,
            after_time=_stamp(library, before) if before else 0,
            encoder=encoder,
        )

    def ListLogs(self, request: pb.ListLogsRequest, context: grpc.ServicerContext) -> pb.ListLogsResponse:
        page = Page(_LIBRARIES_AT_ONCE, [request.after_library] if request.after_library else None)
        with self._catalog.snapshot() as db:
            position = journal.head(db).position
            changed = journal.changed_after(db, request.since_position if request.HasField("since_position") else None)
            if changed is None:
                listed = libraries.listed(db, page)
            else:
                listed = find_libraries(db, schema.libraries.c.uid.in_(changed))
        numbers = {library.uid: library.index_number for library in listed}
        return pb.ListLogsResponse(
            change_numbers=numbers,
            next_after_library=page.after[0] if page.after else "",
            position=position,
            partial=changed is not None,
            deleted_libraries=(changed or set()) - numbers.keys(),
        )


def _stamp(library: Library, change: records.LogEntry) -> int:
    """The time by which a replica knows the change that it has reached.

    It moves whenever compaction drops a later removal. A replica that has missed that then finds a change that it does
    not know, as after a restore, and builds its index again.
    """
    dropped = library.index_compacted_number
    return change.time + (dropped if change.number < dropped else 0)
