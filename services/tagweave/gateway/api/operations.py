"""OperationService."""

from collections.abc import Mapping

import grpc

from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.long_polling import poll_until_done
from tagweave.gateway.api.long_work import start_operation
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.auth.callers import current_caller
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.gateway.operations.runner import Runner
from tagweave.gateway.tags import undo
from tagweave.store.catalog import label_scopes, operations
from tagweave.store.catalog.database import Catalog, Transaction
from tagweave.store.catalog.parameters import PropagationParameters, SuggestionParameters, UndoParameters
from tagweave.v1 import operations_pb2 as pb
from tagweave.v1 import operations_pb2_grpc
from tagweave.v1.access_pb2 import ROLE_ADMIN

_STARTED_BY_TAGGERS = (PropagationParameters.KIND, SuggestionParameters.KIND, UndoParameters.KIND)


class OperationServicer(operations_pb2_grpc.OperationServiceServicer):
    def __init__(self, catalog: Catalog, runner: Runner) -> None:
        self._catalog = catalog
        self._runner = runner

    def GetOperation(
        self, request: pb.GetOperationRequest | pb.WaitOperationRequest, context: grpc.ServicerContext
    ) -> pb.Operation:
        operation_id, labels = fields.named(request.operation_id, "operation_id"), fields.labels(request.labels)
        with self._catalog.reading(request.library_id) as tx:
            return _operation(tx, operations.get(tx, operation_id, labels), labels)

    def ListOperations(
        self, request: pb.ListOperationsRequest, context: grpc.ServicerContext
    ) -> pb.ListOperationsResponse:
        with self._catalog.reading(request.library_id) as tx:
            page, labels = RequestedPage(request, tx.library.uid), fields.labels(request.labels)
            found = [_operation(tx, row, labels) for row in operations.listed(tx, page, labels)]
        return pb.ListOperationsResponse(operations=found, next_page_token=page.token)

    def WaitOperation(self, request: pb.WaitOperationRequest, context: grpc.ServicerContext) -> pb.Operation:
        return poll_until_done(request, lambda: self.GetOperation(request, context))

    def CancelOperation(self, request: pb.CancelOperationRequest, context: grpc.ServicerContext) -> pb.Operation:
        operation_id, labels = fields.named(request.operation_id, "operation_id"), fields.labels(request.labels)
        with self._catalog.reading(request.library_id) as tx:
            kind = operations.get(tx, operation_id, labels).kind
        if kind not in _STARTED_BY_TAGGERS:  # before the write, which may give an admin's remembered answer
            current_caller.get().require_role(ROLE_ADMIN, f"cancelling a {kind}")

        def write(tx: Transaction) -> pb.Operation:
            operations.cancel(tx, operation_id)
            return _operation(tx, operations.get(tx, operation_id), labels)

        return write_idempotently(self._catalog, request, pb.Operation, write)

    def UndoOperation(self, request: pb.UndoOperationRequest, context: grpc.ServicerContext) -> pb.Operation:
        target, user = fields.named(request.operation_id, "operation_id"), fields.user(request)
        labels = fields.labels(request.labels)
        return start_operation(
            self._catalog,
            self._runner,
            request,
            lambda tx: undo.start(tx, operations.get(tx, target, labels).operation_id, user),
        )


def _operation(tx: Transaction, row: operations.Operation, labels: Mapping[str, str]) -> pb.Operation:
    """A propagation may have begun from a photo outside the filter, or its photo may have left since."""
    message = messages.operation(row)
    seed = message.propagation.photo_id
    if seed and not label_scopes.is_within(tx, seed, labels):
        message.propagation.ClearField("photo_id")
        message.propagation.ClearField("box")
        if repr(seed) in message.error.message:
            message.error.message = message.error.message.replace(repr(seed), "its photo")
            message.error.ClearField("details")
    return message
