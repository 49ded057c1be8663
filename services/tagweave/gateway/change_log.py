"""ChangeLogService, which the index follows."""

import grpc

from tagweave.internal.v1 import change_log_pb2 as pb
from tagweave.internal.v1 import change_log_pb2_grpc
from tagweave.runtime import wire
from tagweave.store.catalog import contents, libraries
from tagweave.store.catalog.database import Catalog, Transaction

_CHANGES_AT_ONCE = 1000


class ChangeLogServicer(change_log_pb2_grpc.ChangeLogServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def ReadIndexChanges(
        self, request: pb.ReadIndexChangesRequest, context: grpc.ServicerContext
    ) -> pb.ReadIndexChangesResponse:
        with self._catalog.snapshot() as db:
            library = libraries.by_uid(db, request.library)
            rows = libraries.index_changes_after(Transaction(db, library), request.after_number, _CHANGES_AT_ONCE)
        through = rows[-1].number if rows else library.index_number
        # A key is added once and removed once, so its row tells which: if the picture is gone, both entries remove.
        changes = [
            pb.IndexChange(
                number=row.number,
                key=row.index_key,
                added=wire.stored_image_message(contents.stored_image(row)) if row.folder else None,
            )
            for row in rows
        ]
        return pb.ReadIndexChangesResponse(changes=changes, through_number=through, more=through < library.index_number)
