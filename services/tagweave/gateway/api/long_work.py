"""Starts the operation that a request asks for."""

from collections.abc import Callable

from google.protobuf.message import Message

from tagweave.gateway.api import messages
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.gateway.operations.runner import Runner
from tagweave.store.catalog import operations
from tagweave.store.catalog.database import Catalog, Transaction
from tagweave.v1.operations_pb2 import Operation


def start_operation(
    catalog: Catalog, runner: Runner, request: Message, start: Callable[[Transaction], operations.Operation]
) -> Operation:
    """Once for each request id. The runner is woken after the commit, when it can see the work."""
    operation = write_idempotently(catalog, request, Operation, lambda tx: messages.operation(start(tx)))
    runner.wake()
    return operation
