"""ErasureService."""

import grpc

from tagweave.gateway.api import fields
from tagweave.gateway.api.long_work import start_operation
from tagweave.gateway.maintenance import erasure
from tagweave.gateway.operations.runner import Runner
from tagweave.store.catalog.database import Catalog
from tagweave.v1 import erasure_pb2 as pb
from tagweave.v1 import erasure_pb2_grpc
from tagweave.v1.operations_pb2 import Operation


class ErasureServicer(erasure_pb2_grpc.ErasureServiceServicer):
    def __init__(self, catalog: Catalog, runner: Runner) -> None:
        self._catalog = catalog
        self._runner = runner

    def EraseLabel(self, request: pb.EraseLabelRequest, context: grpc.ServicerContext) -> Operation:
        labels, user = fields.labels(request.labels), fields.user(request)
        return start_operation(self._catalog, self._runner, request, lambda tx: erasure.start(tx, labels, user))
