"""GroupService."""

from collections.abc import Iterator
from functools import partial

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import NotFound, TagweaveError
from tagweave.domain.tags import distinct_tags
from tagweave.gateway import janitor
from tagweave.gateway.api import fields, messages, uploads
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends import Backends
from tagweave.gateway.intake import Intake
from tagweave.gateway.once import write_once
from tagweave.gateway.side_by_side import side_by_side
from tagweave.gateway.work import training
from tagweave.gateway.work.runner import Runner
from tagweave.store.catalog import groups
from tagweave.store.catalog.database import Library, Row, Transaction
from tagweave.v1 import groups_pb2 as pb
from tagweave.v1 import groups_pb2_grpc
from tagweave.v1.operations_pb2 import Operation
from tagweave.v1.resources_pb2 import Model


class GroupServicer(groups_pb2_grpc.GroupServiceServicer):
    def __init__(self, backends: Backends, runner: Runner) -> None:
        self._backends = backends
        self._catalog = backends.catalog
        self._runner = runner

    def AddGroupPhotos(
        self, requests: Iterator[pb.AddGroupPhotosRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.AddGroupPhotosResponse]:
        first, sent = uploads.opened(requests, lambda request: request.HasField("upload"))
        with self._catalog.reading(first.library_id) as tx:
            prepare = partial(self._prepare, tx.library)
        for _, intake in side_by_side(sent, prepare, self._backends.photos_at_once):
            try:
                yield intake.result().commit()
            except TagweaveError as error:
                yield pb.AddGroupPhotosResponse(error=uploads.failure_of_one(error))

    def _prepare(
        self, library: Library, sent: uploads.Sent[pb.AddGroupPhotosRequest]
    ) -> Intake[pb.AddGroupPhotosResponse]:
        upload = sent.header.upload
        fields.at_most(upload.tags, 1000, "tags")
        group_id, tags = fields.group_id(upload.group_id), distinct_tags(upload.tags, "tags")

        def write(tx: Transaction, content: Row) -> pb.AddGroupPhotosResponse:
            outcome = groups.put_photo(tx, group_id, content.folder, tags)
            return pb.AddGroupPhotosResponse(outcome=messages.enum("UPLOAD_OUTCOME", outcome))

        return Intake(self._backends, library, upload, sent.data(), pb.AddGroupPhotosResponse, write).prepare()

    def GetGroup(self, request: pb.GetGroupRequest, context: grpc.ServicerContext) -> pb.Group:
        with self._catalog.reading(request.library_id) as tx:
            return _group(groups.get(tx, fields.group_id(request.group_id)))

    def ListGroups(self, request: pb.ListGroupsRequest, context: grpc.ServicerContext) -> pb.ListGroupsResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            return pb.ListGroupsResponse(groups=map(_group, groups.listed(tx, page)), next_page_token=page.token)

    def DeleteGroup(self, request: pb.DeleteGroupRequest, context: grpc.ServicerContext) -> Empty:
        write_once(self._catalog, request, Empty, lambda tx: groups.delete(tx, fields.group_id(request.group_id)))
        janitor.sweep(self._backends)
        training.drop_unused_models(self._backends, request.library_id)
        return Empty()

    def TrainModel(self, request: pb.TrainModelRequest, context: grpc.ServicerContext) -> Operation:
        kind, user = fields.model_kind(request.model), fields.user(request)
        operation = write_once(
            self._catalog, request, Operation, lambda tx: messages.operation(training.start(tx, kind, user))
        )
        self._runner.wake()
        return operation

    def GetModel(self, request: pb.GetModelRequest, context: grpc.ServicerContext) -> Model:
        kind = fields.model_kind(request.model)
        with self._catalog.reading(request.library_id) as tx:
            row = groups.model(tx, kind)
        if row is None:
            raise NotFound(f"model: no {kind} model has been trained in library {request.library_id!r}")
        return messages.model(kind, row._mapping)


def _group(row: Row) -> pb.Group:
    return pb.Group(group_id=row.group_id, photo_count=row.photo_count)
