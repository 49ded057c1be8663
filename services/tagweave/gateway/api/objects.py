"""ObjectService."""

from contextlib import suppress

import grpc

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, Unavailable
from tagweave.domain.tags.identity import checked_tag
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, PAPER_MIN_SCORE
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.annotation import scored_tag
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends.connections import ModelBackends, ObjectBackends
from tagweave.gateway.objects import corrections, propagation, search
from tagweave.gateway.objects.tagged_pictures import TaggedPictures
from tagweave.gateway.operations.idempotency import recalled, write_idempotently
from tagweave.gateway.operations.runner import Runner
from tagweave.gateway.recognition import guesses
from tagweave.gateway.recognition.subject import subject_of
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import audiences, boxes, operations, photos, records, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.v1 import objects_pb2 as pb
from tagweave.v1 import objects_pb2_grpc
from tagweave.v1.operations_pb2 import Operation

_EVIDENCE_SHOWN = 10


class ObjectServicer(objects_pb2_grpc.ObjectServiceServicer):
    def __init__(self, backends: ObjectBackends, models: ModelBackends, runner: Runner) -> None:
        self._backends = backends
        self._models = models
        self._runner = runner
        self._tagged = TaggedPictures(backends.catalog)

    def FindObject(self, request: pb.FindObjectRequest, context: grpc.ServicerContext) -> pb.FindObjectResponse:
        limit = fields.number(request.limit, "limit", default=100, limit=1000)
        if request.preset not in pb.Preset.values():
            raise InvalidArgument("preset", f"{request.preset} is not one that this server knows")
        as_paper = request.preset == pb.PRESET_PAPER
        usual_score = PAPER_MIN_SCORE if as_paper else DEFAULT_MIN_SCORE
        min_score = request.min_score if request.HasField("min_score") else usual_score
        if not 0 <= min_score <= 1:
            raise InvalidArgument("min_score", f"is {min_score}; it must be from 0 to 1")
        query = self._query(request)
        found = [
            pb.Match(
                photo_id=each.photo_id, box=messages.box(each.hit.box), score=each.hit.score, certain=each.hit.certain
            )
            for each in search.find(self._backends, query, limit, min_score, as_paper=as_paper)
        ]
        reason = self._backends.search.why_empty(query.region) or "No other copy of the object was found."
        return pb.FindObjectResponse(matches=found, empty_reason="" if found else reason)

    def RecommendTags(
        self, request: pb.RecommendTagsRequest, context: grpc.ServicerContext
    ) -> pb.RecommendTagsResponse:
        limit = fields.number(request.limit, "limit", default=10, limit=100)
        query = self._query(request)
        found = search.recommend(self._backends, self._tagged, query)[:limit]
        reason = self._backends.search.why_empty(query.region) or "No tagged copy of the object was found."
        response = pb.RecommendTagsResponse(
            recommendations=map(_recommendation, found), empty_reason="" if found else reason
        )
        if not (found or query.region.is_blank):
            with self._backends.catalog.reading(query.library) as tx:
                subject = subject_of(tx, query.photo_id or request.query.image, query.labels, confined=False)
            with suppress(Unavailable):  # the answer stands without them
                guessed = guesses.for_box(self._models, self._backends, subject, query.region.box)
                response.guesses.extend(map(scored_tag, guessed[:limit]))
        return response

    def PropagateTag(self, request: pb.PropagateTagRequest, context: grpc.ServicerContext) -> Operation:
        tag, terms = checked_tag(request.tag), _terms(request)
        if not request.WhichOneof("place"):
            raise InvalidArgument("box", "give a box or a box_id")

        def write(tx: Transaction) -> Operation:
            photo = photos.get(tx, fields.named(request.photo_id, "photo_id"))
            if request.HasField("box"):
                box = fields.box_in(photo, request.box)
            else:
                box = boxes.outline(fields.box_of(tx, photo, request.box_id))
            if not request.dry_run:
                box_id = request.box_id or tagging.box_for_person(tx, photo.photo_id, box)
                tagging.tag_by_person(tx, photo.photo_id, box_id, tag, terms.user)
            return messages.operation(propagation.start(tx, photo, box, tag, terms))

        operation = write_idempotently(self._backends.catalog, request, Operation, write)
        self._runner.wake()
        return operation

    def PropagatePhoto(
        self, request: pb.PropagatePhotoRequest, context: grpc.ServicerContext
    ) -> pb.PropagatePhotoResponse:
        photo_id, terms = fields.named(request.photo_id, "photo_id"), _terms(request)

        def write(tx: Transaction) -> pb.PropagatePhotoResponse:
            photo, seeds = audiences.get_unless_anothers(tx, photo_id, terms.labels), propagation.seeds_on(tx, photo_id)
            if not seeds:
                raise FailedPrecondition(
                    f"photo_id: {photo_id!r} has no box with a tag that a person wrote or accepted"
                )
            started = [propagation.start(tx, photo, boxes.outline(seed), seed.tag, terms) for seed in seeds]
            return pb.PropagatePhotoResponse(operations=map(messages.operation, started))

        response = write_idempotently(self._backends.catalog, request, pb.PropagatePhotoResponse, write)
        self._runner.wake()
        return response

    def CorrectPropagations(
        self, request: pb.CorrectPropagationsRequest, context: grpc.ServicerContext
    ) -> pb.CorrectPropagationsResponse:
        catalog, kind = self._backends.catalog, pb.CorrectPropagationsResponse
        tagging_id, user = fields.named(request.tagging_id, "tagging_id"), fields.user(request)
        named = [fields.named(each, "operation_ids") for each in request.operation_ids]
        with catalog.reading(request.library_id) as tx:
            if earlier := recalled(tx.db, request.library_id, request, kind):
                return earlier
        kept = corrections.rename_confirmed(catalog, request.library_id, tagging_id, named, user)

        def write(tx: Transaction) -> pb.CorrectPropagationsResponse:
            row = taggings.get(tx, tagging_id)
            started = corrections.start_again(tx, row, corrections.chosen(tx, row, named), user)
            return kind(operations=map(messages.operation, started), kept_count=kept)

        response = write_idempotently(catalog, request, kind, write)
        self._runner.wake()
        return response

    def ListPropagationMatches(
        self, request: pb.ListPropagationMatchesRequest, context: grpc.ServicerContext
    ) -> pb.ListPropagationMatchesResponse:
        with self._backends.catalog.reading(request.library_id) as tx:
            page, labels = RequestedPage(request, tx.library.uid), fields.labels(request.labels)
            operation = operations.get(tx, fields.named(request.operation_id, "operation_id"), labels)
            if not isinstance(operation.parameters, PropagationParameters):
                raise InvalidArgument("operation_id", f"{request.operation_id!r} is no propagation")
            rows = operations.matches(tx, operation.operation_id, page, labels)
        return pb.ListPropagationMatchesResponse(matches=map(_propagation_match, rows), next_page_token=page.token)

    def _query(self, request: pb.FindObjectRequest | pb.RecommendTagsRequest) -> search.Query:
        query = request.query
        if not (query.HasField("box") or query.HasField("image")):
            raise InvalidArgument("query.box", "is required with a photo's id")
        photo = query.image if query.HasField("image") else fields.named(query.photo_id, "query.photo_id")
        labels = fields.labels(request.labels)
        box = fields.box(query.box) if query.HasField("box") else None
        return search.query_for(self._backends, request.library_id, photo, box, labels)


def _terms(request: pb.PropagateTagRequest | pb.PropagatePhotoRequest) -> propagation.Terms:
    return propagation.Terms(fields.labels(request.labels), fields.user(request), request.dry_run, request.once)


def _recommendation(found: search.Recommendation) -> pb.Recommendation:
    evidence = [
        pb.Evidence(
            photo_id=each.tagging.photo_id,
            box_id=each.tagging.box_id or "",
            box=messages.box(boxes.outline(each.tagging)),
            score=each.score,
            accepted_by=messages.actor(each.tagging.by_person),
        )
        for each in found.evidence[:_EVIDENCE_SHOWN]
    ]
    return pb.Recommendation(tag=found.tag, score=found.score, evidence=evidence, evidence_count=len(found.evidence))


def _propagation_match(row: records.PropagationMatch) -> pb.PropagationMatch:
    match = pb.Match(photo_id=row.photo_id, box=messages.box(boxes.outline(row)), score=row.score, certain=row.certain)
    return pb.PropagationMatch(match=match, outcome=messages.enum("OUTCOME", row.outcome), tagging_id=row.tagging_id)
