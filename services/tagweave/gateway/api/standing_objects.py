"""StandingObjectService."""

from collections.abc import Mapping

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_tag
from tagweave.domain.vision.box import Box, checked_box
from tagweave.gateway.albums import automatic, learning
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.long_polling import poll_until_done
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.objects import propagation, teaching
from tagweave.gateway.objects.arrival_worker import ArrivalWorker
from tagweave.gateway.objects.relearning import RelearningWorker
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.gateway.photos.ingestion import Ingestion
from tagweave.store.catalog import (
    blocks,
    boxes,
    examples,
    label_scopes,
    object_searches,
    photos,
    records,
    standing_objects,
    tags,
)
from tagweave.store.catalog.database import Page, Transaction
from tagweave.v1 import standing_objects_pb2 as pb
from tagweave.v1 import standing_objects_pb2_grpc
from tagweave.v1.resources_pb2 import UPLOAD_OUTCOME_ADDED, UPLOAD_OUTCOME_UNCHANGED

_STATES = {pb.StandingObject.State.Value(messages.enum("STATE", state)): state for state in standing_objects.STATES}
_SHOWN_STATES = {**_STATES, pb.StandingObject.STATE_NO_EXAMPLES: standing_objects.NO_EXAMPLES}
_STANDING = [standing_objects.ACTIVE, standing_objects.PAUSED, standing_objects.NO_EXAMPLES]


class StandingObjectServicer(standing_objects_pb2_grpc.StandingObjectServiceServicer):
    def __init__(
        self,
        backends: PhotoBackends,
        arrivals: ArrivalWorker,
        relearning: RelearningWorker,
        predictions: automatic.PredictionWorker,
    ) -> None:
        self._backends = backends
        self._catalog = backends.catalog
        self._arrivals = arrivals
        self._relearning = relearning
        self._predictions = predictions

    def GetStandingObject(
        self, request: pb.GetStandingObjectRequest, context: grpc.ServicerContext
    ) -> pb.StandingObject:
        object_id, labels = fields.named(request.object_id, "object_id"), fields.labels(request.labels)
        with self._catalog.reading(request.library_id) as tx:
            return _object(tx, standing_objects.get(tx, object_id, labels), labels)

    def ListStandingObjects(
        self, request: pb.ListStandingObjectsRequest, context: grpc.ServicerContext
    ) -> pb.ListStandingObjectsResponse:
        if not set(request.states) <= _SHOWN_STATES.keys():
            raise InvalidArgument("states", "must each be ACTIVE, PAUSED, RETIRED or NO_EXAMPLES")
        states = [_SHOWN_STATES[state] for state in set(request.states)] or _STANDING
        labels = fields.labels(request.labels)
        with self._catalog.reading(request.library_id) as tx:
            identity = request.tag and tags.identity_of(tx, checked_tag(request.tag))
            page = RequestedPage(request, tx.library.uid)
            found = [_object(tx, row, labels) for row in standing_objects.listed(tx, page, states, identity, labels)]
        return pb.ListStandingObjectsResponse(standing_objects=found, next_page_token=page.token)

    def UpdateStandingObject(
        self, request: pb.UpdateStandingObjectRequest, context: grpc.ServicerContext
    ) -> pb.StandingObject:
        object_id, labels = fields.named(request.object_id, "object_id"), fields.labels(request.labels)
        if request.state not in _STATES:
            raise InvalidArgument("state", "must be ACTIVE, PAUSED or RETIRED")

        def write(tx: Transaction) -> pb.StandingObject:
            standing_objects.set_state(
                tx, standing_objects.get(tx, object_id, labels).object_id, _STATES[request.state]
            )
            return _object(tx, standing_objects.get(tx, object_id), labels)

        return write_idempotently(self._catalog, request, pb.StandingObject, write)

    def ListObjectExamples(
        self, request: pb.ListObjectExamplesRequest, context: grpc.ServicerContext
    ) -> pb.ListObjectExamplesResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            object_id, labels = fields.named(request.object_id, "object_id"), fields.labels(request.labels)
            rows = examples.listed(tx, page, standing_objects.get(tx, object_id, labels).object_id, labels)
        found = [_example(object_id, row) for row in rows]
        return pb.ListObjectExamplesResponse(examples=found, next_page_token=page.token)

    def AddObjectExample(
        self, request: pb.AddObjectExampleRequest, context: grpc.ServicerContext
    ) -> pb.AddObjectExampleResponse:
        tag, labels = checked_tag(request.tag), fields.labels(request.labels)
        terms = propagation.Terms(labels, fields.user(request), dry_run=False, once=False)

        def write(tx: Transaction, file: records.Content | None = None) -> pb.AddObjectExampleResponse:
            known = standing_objects.of_tag(tx, tags.identity_of(tx, tag), labels)
            before = examples.count(tx, known.object_id) if known else 0
            if file:
                object_id, example_id = teaching.add_file(tx, file, _box_in(file, request), tag, terms)
            else:
                photo = photos.get(tx, fields.named(request.photo_id, "photo_id"))
                object_id, example_id = teaching.add_box(tx, photo, _box_in(photo, request), tag, terms)
            [row] = examples.listed(tx, Page(1), object_id, {}, example_id)
            outcome = UPLOAD_OUTCOME_UNCHANGED if examples.count(tx, object_id) == before else UPLOAD_OUTCOME_ADDED
            return pb.AddObjectExampleResponse(example=_example(object_id, row), outcome=outcome)

        if not request.HasField("image"):
            return write_idempotently(self._catalog, request, pb.AddObjectExampleResponse, write)
        if not request.image:
            raise InvalidArgument("image", "the file is empty")
        with self._catalog.reading(request.library_id) as tx:
            upload = Ingestion(self._backends, tx.library, request, request.image, pb.AddObjectExampleResponse, write)
        return upload.prepare().commit()

    def RemoveObjectExample(self, request: pb.RemoveObjectExampleRequest, context: grpc.ServicerContext) -> Empty:
        object_id, labels = fields.named(request.object_id, "object_id"), fields.labels(request.labels)
        example_id = fields.named(request.example_id, "example_id")

        def write(tx: Transaction) -> None:
            teaching.remove(tx, standing_objects.get(tx, object_id, labels), example_id)

        response = write_idempotently(self._catalog, request, Empty, write)
        with self._catalog.reading(request.library_id) as tx:
            library = tx.library
        self._backends.search.follow(library.uid, library.index_number)  # a file leaves the index too
        return response

    def WaitStandingObjects(
        self, request: pb.WaitStandingObjectsRequest, context: grpc.ServicerContext
    ) -> pb.WaitStandingObjectsResponse:
        with self._catalog.reading(request.library_id) as tx:
            library = tx.library
        latest, labels = library.change_number, fields.labels(request.labels)
        through = fields.number(request.change_number, "change_number", default=latest, limit=latest)

        def read() -> pb.WaitStandingObjectsResponse:
            with self._catalog.reading(library) as tx:
                pending = standing_objects.unseen_count(tx, through, labels) + blocks.pending_count(tx, labels)
                unpredicted = automatic.pending_count(tx, through, labels, arrivals_only=request.arrivals_only)
                put_off = not request.arrivals_only and learning.is_put_off(tx)
            if put_off:
                with self._catalog.writing(library) as tx:
                    learning.hurry(tx)
            if unpredicted:
                self._predictions.wake()
            relearning = not request.arrivals_only and self._relearning.hurry(library, through, labels)
            pending = max(pending, unpredicted, int(relearning))
            return pb.WaitStandingObjectsResponse(done=not pending, change_number=through, pending_count=pending)

        self._arrivals.wake()
        if not request.arrivals_only:
            self._relearning.notice(library)
        return poll_until_done(request, read)


def _box_in(picture: records.Content, request: pb.AddObjectExampleRequest) -> Box:
    if not request.HasField("box"):
        return Box(0, 0, picture.width, picture.height)
    return checked_box(fields.box(request.box), picture.width, picture.height)


def _example(object_id: str, row: records.ListedExample) -> pb.ObjectExample:
    return pb.ObjectExample(
        example_id=row.example_id,
        object_id=object_id,
        photo_id=row.photo_id,
        checksum=row.checksum,
        box=messages.box(boxes.outline(row)),
        seed=row.seed,
        create_time=messages.timestamp(row.create_time),
    )


def _object(tx: Transaction, row: records.StandingObject, labels: Mapping[str, str]) -> pb.StandingObject:
    example_count = examples.count(tx, row.object_id)
    idle = row.state == standing_objects.ACTIVE and not example_count
    message = pb.StandingObject(
        object_id=row.object_id,
        tag=row.tag,
        labels=row.labels,
        state=messages.enum("STATE", standing_objects.NO_EXAMPLES if idle else row.state),
        operation_ids=[each.operation_id for each in standing_objects.propagations(tx, row.object_id)],
        example_count=example_count,
        rejection_count=len(examples.rejections_by_tag(tx, row.identity, row.labels).get(row.identity, [])),
        copies_in_doubt=object_searches.copies_in_doubt(tx, row, labels),
        create_time=messages.timestamp(row.create_time),
    )
    in_use = examples.by_object(tx, row.object_id).get(row.object_id, [])
    if shown := next(
        (each for each in in_use if each.photo_id and label_scopes.is_within(tx, each.photo_id, labels)), None
    ):
        message.photo_id = shown.photo_id
        message.box.CopyFrom(messages.box(shown.box))
    return message


def present_object(tx: Transaction, object_id: str) -> pb.StandingObject:
    return _object(tx, standing_objects.get(tx, object_id), {})
