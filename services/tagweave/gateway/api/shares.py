"""ShareService."""

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.store.catalog import records, shares
from tagweave.store.catalog.database import Catalog, Transaction
from tagweave.v1 import shares_pb2 as pb
from tagweave.v1 import shares_pb2_grpc


class ShareServicer(shares_pb2_grpc.ShareServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def CreateShare(self, request: pb.CreateShareRequest, context: grpc.ServicerContext) -> pb.Share:
        borrower_id = fields.named(request.borrower_library_id, "borrower_library_id")
        return write_idempotently(
            self._catalog, request, pb.Share, lambda tx: _share(tx, shares.create(tx, borrower_id))
        )

    def DeleteShare(self, request: pb.DeleteShareRequest, context: grpc.ServicerContext) -> Empty:
        borrower_id = fields.named(request.borrower_library_id, "borrower_library_id")
        return write_idempotently(self._catalog, request, Empty, lambda tx: shares.delete(tx, borrower_id))

    def UseShare(self, request: pb.UseShareRequest, context: grpc.ServicerContext) -> Empty:
        owner_id = request.owner_library_id and fields.named(request.owner_library_id, "owner_library_id")
        return write_idempotently(self._catalog, request, Empty, lambda tx: shares.use(tx, owner_id))

    def ListShares(self, request: pb.ListSharesRequest, context: grpc.ServicerContext) -> pb.ListSharesResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            found = [_share(tx, row) for row in shares.listed(tx, page)]
        return pb.ListSharesResponse(shares=found, next_page_token=page.token)


def _share(tx: Transaction, row: records.Share) -> pb.Share:
    return pb.Share(
        owner_library_id=row.owner_id,
        borrower_library_id=row.borrower_id,
        in_use=row.in_use and row.borrower == tx.library.uid,
        create_time=messages.timestamp(row.create_time),
    )


def present_share(tx: Transaction, share_id: str) -> pb.Share | None:
    row = shares.find(tx, share_id)
    return _share(tx, row) if row else None
