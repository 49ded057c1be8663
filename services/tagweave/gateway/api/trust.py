"""TrustService."""

from collections.abc import Mapping, Sequence

import grpc

from tagweave.domain.errors import InvalidArgument
from tagweave.gateway.api import fields
from tagweave.gateway.api.paging import RequestedPage
from tagweave.store.catalog import audiences, reviews
from tagweave.store.catalog.database import Catalog, Condition, Transaction
from tagweave.v1 import trust_pb2 as pb
from tagweave.v1 import trust_pb2_grpc


class TrustServicer(trust_pb2_grpc.TrustServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def GetTrust(self, request: pb.GetTrustRequest, context: grpc.ServicerContext) -> pb.Trust:
        if not request.user:
            raise InvalidArgument("user", "must not be empty")
        with self._catalog.reading(request.library_id) as tx:
            return _trust(tx, fields.user(request), _within(tx, request.labels))

    def ListTrust(self, request: pb.ListTrustRequest, context: grpc.ServicerContext) -> pb.ListTrustResponse:
        with self._catalog.reading(request.library_id) as tx:
            page, within = RequestedPage(request, tx.library.uid), _within(tx, request.labels)
            users = [_trust(tx, user, within) for user in reviews.reviewed_users(tx, page, *within)]
        return pb.ListTrustResponse(users=users, next_page_token=page.token)


def _within(tx: Transaction, labels: Mapping[str, str]) -> list[Condition]:
    return audiences.reviewed_within(tx, fields.labels(labels))


def _trust(tx: Transaction, user: str, within: Sequence[Condition]) -> pb.Trust:
    trust = reviews.trust_of(tx, user, *within)
    return pb.Trust(user=user, trusted=trust.trusted, **vars(trust))


def present_trust(tx: Transaction, user: str) -> pb.Trust:
    return _trust(tx, user, [])
