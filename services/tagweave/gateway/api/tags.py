"""TagService."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, NotFound
from tagweave.domain.tags.history import LIVE_STATES, Source, State
from tagweave.domain.tags.identity import checked_tag, checked_text
from tagweave.domain.tags.vocabulary import parents_of
from tagweave.domain.vision.box import Box
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.objects import corrections
from tagweave.gateway.objects.propagation import Propagation
from tagweave.gateway.operations.idempotency import Response, write_idempotently
from tagweave.gateway.tags import block_spreading, conflicts, questions, review_undo, tagging
from tagweave.store.catalog import albums, boxes, inbox, operations, photos, records, taggings, tags
from tagweave.store.catalog.database import Catalog, Transaction
from tagweave.v1 import tags_pb2 as pb
from tagweave.v1 import tags_pb2_grpc

_STATES = {pb.TagState.Value(messages.enum("TAG_STATE", state)): state for state in State}
_SOURCES = {pb.TagSource.Value(messages.enum("TAG_SOURCE", source)): source for source in Source}
_REVIEWED = (State.ACCEPTED, State.REJECTED)

_Refusal: TypeAlias = (
    pb.DeleteBoxRequest
    | pb.RenameTaggingRequest
    | pb.DeleteTaggingRequest
    | pb.ReviewTaggingsRequest
    | pb.UndoReviewsRequest
)


class TagServicer(tags_pb2_grpc.TagServiceServicer):
    def __init__(self, catalog: Catalog, comparer: Comparer) -> None:
        self._comparer = comparer
        self._catalog = catalog

    def CreateBox(self, request: pb.CreateBoxRequest, context: grpc.ServicerContext) -> pb.PhotoBox:
        def write(tx: Transaction) -> pb.PhotoBox:
            photo = _photo_as_seen(tx, request)
            return _box(boxes.get(tx, boxes.add(tx, photo.photo_id, fields.box_in(photo, request.box), by_person=True)))

        return write_idempotently(self._catalog, request, pb.PhotoBox, write)

    def GetBox(self, request: pb.GetBoxRequest, context: grpc.ServicerContext) -> pb.PhotoBox:
        with self._catalog.reading(request.library_id) as tx:
            return _box(boxes.get(tx, fields.named(request.box_id, "box_id")))

    def ListBoxes(self, request: pb.ListBoxesRequest, context: grpc.ServicerContext) -> pb.ListBoxesResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            rows = boxes.listed(tx, page, _photo_filter(tx, request.photo_id))
        return pb.ListBoxesResponse(boxes=map(_box, rows), next_page_token=page.token)

    def RedrawBox(self, request: pb.RedrawBoxRequest, context: grpc.ServicerContext) -> pb.PhotoBox:
        def write(tx: Transaction) -> pb.PhotoBox:
            row = boxes.get(tx, fields.named(request.box_id, "box_id"))
            box = fields.box_in(photos.get(tx, row.photo_id), request.box)
            if request.HasField("seen") and boxes.outline(row) not in (fields.box(request.seen), box):
                raise FailedPrecondition(f"seen: the box has been moved to {boxes.outline(row)} since it was read")
            on_box = [each for each in taggings.on_photo(tx, row.photo_id) if each.box_id == row.box_id]
            boxes.redraw(tx, row, box)
            message = _box(boxes.get(tx, row.box_id))
            for before in on_box:
                now = taggings.get(tx, before.tagging_id)
                message.etags[conflicts.etag(before)] = conflicts.etag(now)
                if offer := _correction(tx, now, now.tagging_id):
                    message.corrections.append(offer)
            return message

        return write_idempotently(self._catalog, request, pb.PhotoBox, write)

    def DeleteBox(self, request: pb.DeleteBoxRequest, context: grpc.ServicerContext) -> Empty:
        box_id, user = fields.named(request.box_id, "box_id"), fields.user(request)
        etags = _etags(request.etags)

        def write(tx: Transaction) -> None:
            if not request.overrule:
                conflicts.refuse_unseen_on_box(tx, boxes.get(tx, box_id), user, etags)
            tagging.delete_box(tx, box_id, user)

        return self._refusing(request, Empty, write)

    def CreateTagging(self, request: pb.CreateTaggingRequest, context: grpc.ServicerContext) -> pb.Tagging:
        tag, source = checked_tag(request.tag), Source.IMPORTED if request.imported else Source.PERSON

        def write(tx: Transaction) -> pb.Tagging:
            photo, box_id = _photo_as_seen(tx, request), None
            if request.HasField("box") and request.as_drawn:
                box_id = tagging.box_as_drawn(tx, photo.photo_id, fields.box_in(photo, request.box), tag)
            elif request.HasField("box"):
                box_id = tagging.box_for_person(tx, photo.photo_id, fields.box_in(photo, request.box))
            elif request.HasField("box_id"):
                box_id = fields.box_of(tx, photo, request.box_id).box_id
            return _tagging(tagging.tag_by_person(tx, photo.photo_id, box_id, tag, fields.user(request), source))

        return write_idempotently(self._catalog, request, pb.Tagging, write)

    def GetTagging(self, request: pb.GetTaggingRequest, context: grpc.ServicerContext) -> pb.Tagging:
        with self._catalog.reading(request.library_id) as tx:
            row = taggings.get(tx, fields.named(request.tagging_id, "tagging_id"))
            message = _tagging(row)
            message.history.extend(map(_event, taggings.history(tx, row.tagging_id)))
            if offer := _offer(tx, row, corrections.disowned(tx, row)):
                message.correction.CopyFrom(offer)
        return message

    def ListTaggings(self, request: pb.ListTaggingsRequest, context: grpc.ServicerContext) -> pb.ListTaggingsResponse:
        if not set(request.states) <= _STATES.keys():
            raise InvalidArgument("states", "must each be SUGGESTED, ACCEPTED, REJECTED or REMOVED")
        if request.source and request.source not in _SOURCES:
            raise InvalidArgument("source", "must be PERSON, IMPORTED, PROPAGATED or PREDICTED")
        if request.HasField("max_score") and request.min_score > request.max_score >= 0:
            raise InvalidArgument("min_score", "is above max_score")
        reviewer = request.reviewer and checked_text(request.reviewer, "reviewer", 256)
        since, before = _time(request, "reviewed_since"), _time(request, "reviewed_before")
        if since is not None and before is not None and since > before:
            raise InvalidArgument("reviewed_since", "is after reviewed_before")
        if request.best_first and request.latest_review_first:
            raise InvalidArgument("latest_review_first", "cannot be set with best_first")
        fields.at_most(request.tagging_ids, 1000, "tagging_ids")
        by_review = request.latest_review_first or reviewer or since is not None or before is not None
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            wanted = inbox.Filter(
                states=[_STATES[state] for state in set(request.states)] or (_REVIEWED if by_review else LIVE_STATES),
                labels=fields.labels(request.labels),
                photo_id=_photo_filter(tx, request.photo_id),
                identity=request.tag and tags.identity_of(tx, checked_tag(request.tag)),
                operation_id=_operation_filter(tx, request.operation_id),
                user=fields.user(request),
                source=_SOURCES[request.source] if request.source else "",
                album_id=request.album_id and albums.get(tx, fields.named(request.album_id, "album_id")).album_id,
                min_score=_score(request, "min_score"),
                max_score=_score(request, "max_score"),
                reviewer=reviewer,
                reviewed_since=since,
                reviewed_before=before,
                tagging_ids=[fields.named(each, "tagging_ids") for each in request.tagging_ids],
            )
            if request.best_first and set(wanted.states) == {State.SUGGESTED}:  # the review queue
                wanted = replace(wanted, automatic=bool(wanted.photo_id or wanted.operation_id or wanted.source))
            if request.latest_review_first:
                rows = inbox.latest_reviewed(tx, page, wanted)
            else:
                rows = inbox.listed(tx, page, wanted, best_first=request.best_first)
        return pb.ListTaggingsResponse(taggings=map(_tagging, rows), next_page_token=page.token)

    def ListQuestions(
        self, request: pb.ListQuestionsRequest, context: grpc.ServicerContext
    ) -> pb.ListQuestionsResponse:
        if request.source and _SOURCES.get(request.source, Source.PERSON) == Source.PERSON:
            raise InvalidArgument("source", "must be PROPAGATED, IMPORTED or PREDICTED")
        count = fields.number(request.count, "count", default=10, limit=1000)
        with self._catalog.reading(request.library_id) as tx:
            wanted = inbox.Filter(
                states=[State.SUGGESTED],
                labels=fields.labels(request.labels),
                identity=request.tag and tags.identity_of(tx, checked_tag(request.tag)),
                source=_SOURCES[request.source] if request.source else "",
                album_id=request.album_id and albums.get(tx, fields.named(request.album_id, "album_id")).album_id,
            )
        rows = questions.next_questions(self._catalog, self._comparer, tx.library, wanted, count)
        return pb.ListQuestionsResponse(taggings=map(_tagging, rows))

    def RenameTagging(self, request: pb.RenameTaggingRequest, context: grpc.ServicerContext) -> pb.Tagging:
        tag, user = checked_tag(request.tag), fields.user(request)

        def write(tx: Transaction) -> pb.Tagging:
            row = tagging.rename(tx, _known_to_user(tx, request).tagging_id, tag, user)
            message = _tagging(row)
            if row.tagging_id != request.tagging_id and (offer := _correction(tx, row, request.tagging_id)):
                message.correction.CopyFrom(offer)
            return message

        return self._refusing(request, pb.Tagging, write)

    def DeleteTagging(self, request: pb.DeleteTaggingRequest, context: grpc.ServicerContext) -> Empty:
        def write(tx: Transaction) -> None:
            tagging.delete(tx, _known_to_user(tx, request).tagging_id, fields.user(request))

        return self._refusing(request, Empty, write)

    def ReviewTaggings(
        self, request: pb.ReviewTaggingsRequest, context: grpc.ServicerContext
    ) -> pb.ReviewTaggingsResponse:
        accepted, ids = set(request.accept_tagging_ids), [*request.accept_tagging_ids, *request.reject_tagging_ids]
        field = "accept_tagging_ids, reject_tagging_ids"
        _check_ids(ids, field)
        if both := accepted.intersection(request.reject_tagging_ids):
            raise InvalidArgument(field, f"{min(both)!r} is in both")
        etags, user = _etags(request.etags), fields.user(request)
        if stray := etags.keys() - set(ids):
            raise InvalidArgument("etags", f"{min(stray)[:40]!r} is neither to be accepted nor rejected")

        def write(tx: Transaction) -> pb.ReviewTaggingsResponse:
            results = [
                _review(tx, each, user, etags.get(each, ""), accept=each in accepted, overrule=request.overrule)
                for each in ids
            ]
            recorded = [each.tagging for each in results if each.outcome == pb.ReviewResult.OUTCOME_RECORDED]
            return pb.ReviewTaggingsResponse(taggings=recorded, results=results)

        if not request.reject_tagging_ids:
            return write_idempotently(self._catalog, request, pb.ReviewTaggingsResponse, write)
        return self._refusing(request, pb.ReviewTaggingsResponse, write)

    def UndoReviews(self, request: pb.UndoReviewsRequest, context: grpc.ServicerContext) -> pb.UndoReviewsResponse:
        ids, etags, user = request.tagging_ids, _etags(request.etags), fields.user(request)
        _check_ids(ids, "tagging_ids")
        if stray := etags.keys() - set(ids):
            raise InvalidArgument("etags", f"{min(stray)[:40]!r} is not among the tagging_ids")

        def write(tx: Transaction) -> pb.UndoReviewsResponse:
            results = {each: _undo(tx, each, user, etags.get(each, "")) for each in dict.fromkeys(ids)}
            return pb.UndoReviewsResponse(results=[results[each] for each in ids])

        return self._refusing(request, pb.UndoReviewsResponse, write)

    def _refusing(
        self, request: _Refusal, kind: type[Response], write: Callable[[Transaction], Response | None]
    ) -> Response:
        """A write that may block a tag. The block reaches the photo's near duplicates before the answer."""
        response = write_idempotently(self._catalog, request, kind, write)
        block_spreading.spread_now(self._catalog, self._comparer, request.library_id)
        return response


def _photo_as_seen(tx: Transaction, request: pb.CreateBoxRequest | pb.CreateTaggingRequest) -> records.Photo:
    return fields.as_seen(photos.get(tx, fields.named(request.photo_id, "photo_id")), request.checksum)


def _check_ids(ids: Sequence[str], field: str) -> None:
    fields.at_most(ids, 1000, field)
    if not ids:
        raise InvalidArgument(field, "name at least one tagging")
    for tagging_id in ids:
        fields.named(tagging_id, field)


def _review(tx: Transaction, tagging_id: str, user: str, seen: str, *, accept: bool, overrule: bool) -> pb.ReviewResult:
    try:
        row = taggings.get(tx, tagging_id)
    except NotFound:
        return _unknown(tx, tagging_id)
    if tagging.is_gone(tx, row):
        return _result(row, "removed", "it has been deleted, undone or merged into another")
    if not overrule and (conflict := conflicts.find(tx, row, State.ACCEPTED if accept else State.REJECTED, user, seen)):
        return _result(row, conflict.kind, conflict.reason)
    tagging.review(tx, tagging_id, user, accept=accept)
    return _result(taggings.get(tx, tagging_id), "recorded")


def _undo(tx: Transaction, tagging_id: str, user: str, seen: str) -> pb.ReviewResult:
    try:
        row = taggings.get(tx, tagging_id)
    except NotFound:
        return _unknown(tx, tagging_id)
    if conflict := conflicts.find_for_undo(row, user, seen):
        return _result(row, conflict.kind, conflict.reason)
    review_undo.undo_review(tx, row, user)
    return _result(taggings.get(tx, tagging_id), "recorded")


def _result(row: records.Tagging, outcome: str, reason: str = "") -> pb.ReviewResult:
    return pb.ReviewResult(
        tagging_id=row.tagging_id, outcome=messages.enum("OUTCOME", outcome), reason=reason, tagging=_tagging(row)
    )


def _unknown(tx: Transaction, tagging_id: str) -> pb.ReviewResult:
    reason = f"there is no such tagging in library {tx.library.library_id!r}"
    return pb.ReviewResult(tagging_id=tagging_id, outcome=pb.ReviewResult.OUTCOME_NOT_FOUND, reason=reason)


def _correction(tx: Transaction, row: records.Tagging, seed_id: str) -> pb.Correction | None:
    """The offer to correct, as `row` is now, the propagations that began from a tagging."""
    return _offer(tx, row, [each for each in corrections.outdated(tx, row) if each.parameters.tagging_id == seed_id])


def _offer(tx: Transaction, row: records.Tagging, begun: Sequence[Propagation]) -> pb.Correction | None:
    if not (ids := [each.operation_id for each in begun]):
        return None
    count = taggings.count_live_claimed_by(tx, ids)
    return pb.Correction(tagging_id=row.tagging_id, operation_ids=ids, tagging_count=count)


def _known_to_user(tx: Transaction, request: pb.RenameTaggingRequest | pb.DeleteTaggingRequest) -> records.Tagging:
    row = taggings.get(tx, fields.named(request.tagging_id, "tagging_id"))
    seen = conflicts.checked_etag(request.etag, "etag")
    respelling = isinstance(request, pb.RenameTaggingRequest) and tags.identity_of(tx, request.tag) == row.identity
    if not (request.overrule or respelling):
        conflicts.refuse_unseen(tx, row, fields.user(request), seen)
    return row


def _etags(given: Mapping[str, str]) -> dict[str, str]:
    return {tagging_id: conflicts.checked_etag(etag, "etags") for tagging_id, etag in given.items()}


def _time(request: pb.ListTaggingsRequest, field: Literal["reviewed_since", "reviewed_before"]) -> int | None:
    if not request.HasField(field):
        return None
    try:
        microseconds: int = getattr(request, field).ToMicroseconds()
    except ValueError:
        raise InvalidArgument(field, "is not a time in the years 1 to 9999") from None
    return microseconds


def _score(request: pb.ListTaggingsRequest, field: Literal["min_score", "max_score"]) -> float | None:
    score: float = getattr(request, field)
    if not 0 <= score <= 1:
        raise InvalidArgument(field, f"is {score}; it must be from 0 to 1")
    return score if request.HasField(field) else None


def _photo_filter(tx: Transaction, photo_id: str) -> str:
    return photo_id and str(photos.get(tx, fields.named(photo_id, "photo_id")).photo_id)


def _operation_filter(tx: Transaction, operation_id: str) -> str:
    """An old operation may have been pruned, and its taggings still name it."""
    if operation_id and not taggings.any_claimed_by(tx, fields.named(operation_id, "operation_id")):
        operations.get(tx, operation_id)
    return operation_id


def _box(row: records.PhotoBox) -> pb.PhotoBox:
    return pb.PhotoBox(
        box_id=row.box_id,
        photo_id=row.photo_id,
        box=messages.box(boxes.outline(row)),
        drawn_by=messages.actor(row.by_person),
    )


def _claim(row: records.Claim) -> dict[str, Any]:
    claim = {name: getattr(row, name) for name in ("user", "score", "operation_id", "model_version")}
    return {**claim, "source": messages.enum("TAG_SOURCE", row.source)}


def _tagging(row: records.Tagging) -> pb.Tagging:
    outline = boxes.outline_if_any(row) or (Box(*row.predicted_box) if row.predicted_box else None)
    return pb.Tagging(
        tagging_id=row.tagging_id,
        photo_id=row.photo_id,
        tag=row.tag,
        box_id=row.box_id or "",
        box=outline and messages.box(outline),
        state=messages.enum("TAG_STATE", row.state),
        decided_by=messages.actor(row.by_person),
        reviewer=row.reviewer,
        review_time=None if row.review_time is None else messages.timestamp(row.review_time),
        etag=conflicts.etag(row),
        parents=parents_of(row.identity) if row.source == Source.PREDICTED else (),  # a person's Rose may be a name
        **_claim(row),
    )


def _event(row: records.HistoryEntry) -> pb.TagEvent:
    return pb.TagEvent(action=messages.enum("ACTION", row.action), time=messages.timestamp(row.time), **_claim(row))


def present_box(tx: Transaction, box_id: str) -> pb.PhotoBox:
    return _box(boxes.get(tx, box_id))


def present_tagging(tx: Transaction, tagging_id: str) -> pb.Tagging | None:
    row = taggings.get(tx, tagging_id)
    return None if row.state == State.REMOVED else _tagging(row)
