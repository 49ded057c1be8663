"""StandingObjectService."""

import grpc

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags import checked_tag, tag_identity
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.api.waiting import once_done
from tagweave.gateway.backends import Backends
from tagweave.gateway.once import write_once
from tagweave.gateway.work.lookout import Lookout
from tagweave.store.catalog import examples, standing_objects
from tagweave.store.catalog.database import Row, Transaction
from tagweave.v1 import standing_objects_pb2 as pb
from tagweave.v1 import standing_objects_pb2_grpc

_STATES = {pb.StandingObject.State.Value(messages.enum("STATE", state)): state for state in standing_objects.STATES}


class StandingObjectServicer(standing_objects_pb2_grpc.StandingObjectServiceServicer):
    def __init__(self, backends: Backends, lookout: Lookout) -> None:
        self._catalog = backends.catalog
        self._lookout = lookout

    def GetStandingObject(
        self, request: pb.GetStandingObjectRequest, context: grpc.ServicerContext
    ) -> pb.StandingObject:
        with self._catalog.reading(request.library_id) as tx:
            return _object(tx, standing_objects.get(tx, fields.named(request.object_id, "object_id")))

    def ListStandingObjects(
        self, request: pb.ListStandingObjectsRequest, context: grpc.ServicerContext
    ) -> pb.ListStandingObjectsResponse:
        if not set(request.states) <= _STATES.keys():
            raise InvalidArgument("states", "must each be ACTIVE, PAUSED or RETIRED")
        states = [_STATES[state] for state in set(request.states)] or [standing_objects.ACTIVE, standing_objects.PAUSED]
        identity = request.tag and tag_identity(checked_tag(request.tag))
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            found = [_object(tx, row) for row in standing_objects.listed(tx, page, states, identity)]
        return pb.ListStandingObjectsResponse(standing_objects=found, next_page_token=page.token)

    def UpdateStandingObject(
        self, request: pb.UpdateStandingObjectRequest, context: grpc.ServicerContext
    ) -> pb.StandingObject:
        object_id = fields.named(request.object_id, "object_id")
        if request.state not in _STATES:
            raise InvalidArgument("state", "must be ACTIVE, PAUSED or RETIRED")

        def write(tx: Transaction) -> pb.StandingObject:
            standing_objects.set_state(tx, object_id, _STATES[request.state])
            return _object(tx, standing_objects.get(tx, object_id))

        return write_once(self._catalog, request, pb.StandingObject, write)

    def WaitStandingObjects(
        self, request: pb.WaitStandingObjectsRequest, context: grpc.ServicerContext
    ) -> pb.WaitStandingObjectsResponse:
        with self._catalog.reading(request.library_id) as tx:
            library = tx.library
        latest = library.change_number
        through = fields.number(request.change_number, "change_number", default=latest, limit=latest)

        def read() -> pb.WaitStandingObjectsResponse:
            with self._catalog.reading(library) as tx:
                pending = standing_objects.unseen_count(tx, through)
            return pb.WaitStandingObjectsResponse(done=not pending, change_number=through, pending_count=pending)

        self._lookout.wake()
        return once_done(request, read)


def _object(tx: Transaction, row: Row) -> pb.StandingObject:
    message = pb.StandingObject(
        object_id=row.object_id,
        tag=row.tag,
        labels=row.labels,
        state=messages.enum("STATE", row.state),
        operation_ids=[each.operation_id for each in standing_objects.propagations(tx, row.object_id)],
        example_count=examples.count(tx, row.object_id),
        rejection_count=len(examples.rejections_by_tag(tx, row.identity).get(row.identity, [])),
        create_time=messages.timestamp(row.create_time),
    )
    if shown := examples.by_object(tx, row.object_id).get(row.object_id):
        message.photo_id = shown[0].photo_id
        message.box.CopyFrom(messages.box(shown[0].box))
    return message
