"""Boxes, taggings and review."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeAlias

from google.protobuf.timestamp_pb2 import Timestamp

from tagweave.client.errors import ReviewConflict
from tagweave.client.parts import BoxLike, Labels, Part, box_message, several
from tagweave.v1 import tags_pb2 as pb
from tagweave.v1.tags_pb2_grpc import TagServiceStub

# A tagging as it was read, which states what the person saw; or its id alone.
Seen: TypeAlias = pb.Tagging | str


class Tags(Part):
    @cached_property
    def _stub(self) -> TagServiceStub:
        return TagServiceStub(self._connection.channel)

    def create_box(self, photo_id: str, box: BoxLike, *, checksum: str = "") -> pb.PhotoBox:
        request = pb.CreateBoxRequest(
            library_id=self._library, photo_id=photo_id, box=box_message(box), checksum=checksum
        )
        return self._call(self._stub.CreateBox, request)

    def get_box(self, box_id: str) -> pb.PhotoBox:
        return self._call(self._stub.GetBox, pb.GetBoxRequest(library_id=self._library, box_id=box_id))

    def boxes(self, photo_id: str = "") -> Iterator[pb.PhotoBox]:
        request = pb.ListBoxesRequest(library_id=self._library, photo_id=photo_id)
        return self._connection.pages(self._stub.ListBoxes, request, "boxes")

    def redraw_box(self, box_id: str, box: BoxLike, *, seen: BoxLike | None = None) -> pb.PhotoBox:
        request = pb.RedrawBoxRequest(
            library_id=self._library, box_id=box_id, box=box_message(box), seen=box_message(seen)
        )
        return self._call(self._stub.RedrawBox, request)

    def delete_box(self, box_id: str, *, seen: Iterable[pb.Tagging] = (), overrule: bool = False) -> None:
        """Another user's tag on the box must be among those `seen`."""
        request = pb.DeleteBoxRequest(
            library_id=self._library, box_id=box_id, user=self._user, etags=_etags(seen), overrule=overrule
        )
        self._call(self._stub.DeleteBox, request)

    def create(
        self,
        photo_id: str,
        tag: str,
        box: BoxLike | None = None,
        *,
        box_id: str | None = None,
        imported: bool = False,
        as_drawn: bool = False,
        checksum: str = "",
    ) -> pb.Tagging:
        """With the `checksum` of the photo as it was shown, it is refused if the photo has another file by now."""
        request = pb.CreateTaggingRequest(
            library_id=self._library,
            photo_id=photo_id,
            tag=tag,
            box=box_message(box),
            user=self._user,
            imported=imported,
            as_drawn=as_drawn,
            checksum=checksum,
        )
        if box_id is not None:
            request.box_id = box_id
        return self._call(self._stub.CreateTagging, request)

    def get(self, tagging_id: str) -> pb.Tagging:
        return self._call(self._stub.GetTagging, pb.GetTaggingRequest(library_id=self._library, tagging_id=tagging_id))

    def rename(self, tagging_id: Seen, tag: str, *, overrule: bool = False) -> pb.Tagging:
        request = pb.RenameTaggingRequest(
            library_id=self._library,
            tagging_id=_id(tagging_id),
            tag=tag,
            user=self._user,
            etag=_etag(tagging_id),
            overrule=overrule,
        )
        return self._call(self._stub.RenameTagging, request)

    def delete(self, tagging_id: Seen, *, overrule: bool = False) -> None:
        request = pb.DeleteTaggingRequest(
            library_id=self._library,
            tagging_id=_id(tagging_id),
            user=self._user,
            etag=_etag(tagging_id),
            overrule=overrule,
        )
        self._call(self._stub.DeleteTagging, request)

    def review(
        self, *, accept: Iterable[Seen] = (), reject: Iterable[Seen] = (), overrule: bool = False
    ) -> Sequence[pb.Tagging]:
        """Records every verdict that it can, and then raises ReviewConflict if there was one that it could not."""
        results = self.review_each(accept=accept, reject=reject, overrule=overrule)
        if refused := [each for each in results if each.outcome != pb.ReviewResult.OUTCOME_RECORDED]:
            first = f"tagging {refused[0].tagging_id!r}: {refused[0].reason}"
            error = ReviewConflict(f"{len(refused)} of {len(results)} verdicts not recorded; {first}")
            error.results = results
            raise error
        return [each.tagging for each in results]

    def review_each(
        self, *, accept: Iterable[Seen] = (), reject: Iterable[Seen] = (), overrule: bool = False
    ) -> Sequence[pb.ReviewResult]:
        """A result for each tagging: those to accept, then those to reject."""
        accepted, rejected = [*several(accept)], [*several(reject)]
        request = pb.ReviewTaggingsRequest(
            library_id=self._library,
            accept_tagging_ids=map(_id, accepted),
            reject_tagging_ids=map(_id, rejected),
            user=self._user,
            etags=_etags([*accepted, *rejected]),
            overrule=overrule,
        )
        return self._call(self._stub.ReviewTaggings, request).results

    def undo_reviews(self, taggings: Iterable[Seen]) -> Sequence[pb.ReviewResult]:
        """Takes back the user's latest acceptance, rejection or deletion of each tagging, with a result for each."""
        reviewed = [*several(taggings)]
        request = pb.UndoReviewsRequest(
            library_id=self._library, tagging_ids=map(_id, reviewed), user=self._user, etags=_etags(reviewed)
        )
        return self._call(self._stub.UndoReviews, request).results

    def questions(
        self,
        count: int = 10,
        *,
        tag: str = "",
        labels: Labels = None,
        album_id: str = "",
        source: "pb.TagSource.ValueType" = pb.TAG_SOURCE_UNSPECIFIED,
    ) -> Sequence[pb.Tagging]:
        """The suggestions whose review would teach the most, in the order to ask them."""
        request = pb.ListQuestionsRequest(
            library_id=self._library, count=count, tag=tag, labels=labels, album_id=album_id, source=source
        )
        return self._call(self._stub.ListQuestions, request).taggings

    def list(
        self,
        photo_id: str = "",
        *,
        tag: str = "",
        states: Sequence["pb.TagState.ValueType"] = (),
        operation_id: str = "",
        labels: Labels = None,
        user: str = "",
        source: "pb.TagSource.ValueType" = pb.TAG_SOURCE_UNSPECIFIED,
        min_score: float | None = None,
        max_score: float | None = None,
        album_id: str = "",
        best_first: bool = False,
        reviewer: str = "",
        reviewed_since: datetime | Timestamp | None = None,
        reviewed_before: datetime | Timestamp | None = None,
        latest_review_first: bool = False,
        tagging_ids: Sequence[str] = (),
    ) -> Iterator[pb.Tagging]:
        """A datetime with no time zone is read as UTC."""
        request = pb.ListTaggingsRequest(
            library_id=self._library,
            photo_id=photo_id,
            tag=tag,
            states=states,
            operation_id=operation_id,
            labels=labels,
            user=user,
            source=source,
            min_score=min_score,
            max_score=max_score,
            album_id=album_id,
            best_first=best_first,
            reviewer=reviewer,
            reviewed_since=_timestamp(reviewed_since),
            reviewed_before=_timestamp(reviewed_before),
            latest_review_first=latest_review_first,
            tagging_ids=several(tagging_ids),
        )
        return self._connection.pages(self._stub.ListTaggings, request, "taggings")


def _id(tagging: Seen) -> str:
    return tagging if isinstance(tagging, str) else tagging.tagging_id


def _etag(tagging: Seen) -> str:
    return "" if isinstance(tagging, str) else tagging.etag


def _etags(taggings: Iterable[Seen]) -> dict[str, str]:
    return {_id(each): _etag(each) for each in taggings if _etag(each)}


def _timestamp(time: datetime | Timestamp | None) -> Timestamp | None:
    if not isinstance(time, datetime):
        return time
    message = Timestamp()
    message.FromDatetime(time)
    return message
