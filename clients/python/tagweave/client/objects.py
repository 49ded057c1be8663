"""Finding objects, and recommending and propagating their tags."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from tagweave.client.errors import InvalidArgument
from tagweave.client.parts import BoxLike, Labels, Part, box_message
from tagweave.client.uploads import Source, opened
from tagweave.v1 import objects_pb2 as pb
from tagweave.v1.objects_pb2_grpc import ObjectServiceStub
from tagweave.v1.operations_pb2 import Operation
from tagweave.v1.tags_pb2 import Correction

_MAX_QUERY_BYTES = 64 * 2**20
_PRESETS = {"default": pb.PRESET_UNSPECIFIED, "paper": pb.PRESET_PAPER}


class Objects(Part):
    @cached_property
    def _stub(self) -> ObjectServiceStub:
        return ObjectServiceStub(self._connection.channel)

    def find(
        self,
        photo: str | Source,
        box: BoxLike | None = None,
        *,
        labels: Labels = None,
        min_score: float | None = None,
        limit: int = 0,
        preset: str = "default",
    ) -> pb.FindObjectResponse:
        """`photo` is the id of a stored photo, or a file, which needs no box. `preset` is "default" or "paper"."""
        if preset not in _PRESETS:
            raise InvalidArgument(f"preset: {preset!r} is not one of {', '.join(_PRESETS)}")
        request = pb.FindObjectRequest(
            library_id=self._library,
            query=_query(photo, box),
            labels=labels,
            min_score=min_score,
            limit=limit,
            preset=_PRESETS[preset],
        )
        return self._call(self._stub.FindObject, request)

    def recommend(
        self, photo: str | Source, box: BoxLike | None = None, *, labels: Labels = None, limit: int = 0
    ) -> pb.RecommendTagsResponse:
        request = pb.RecommendTagsRequest(
            library_id=self._library, query=_query(photo, box), labels=labels, limit=limit
        )
        return self._call(self._stub.RecommendTags, request)

    def propagate(
        self,
        photo_id: str,
        tag: str,
        box: BoxLike | None = None,
        *,
        box_id: str | None = None,
        labels: Labels = None,
        dry_run: bool = False,
        once: bool = False,
    ) -> Operation:
        """Returns at once. Pass the operation to `operations.wait`. `once` leaves no standing object."""
        request = pb.PropagateTagRequest(
            library_id=self._library,
            photo_id=photo_id,
            box=box_message(box),
            tag=tag,
            labels=labels,
            dry_run=dry_run,
            once=once,
            user=self._user,
        )
        if box_id is not None:
            request.box_id = box_id
        return self._call(self._stub.PropagateTag, request)

    def propagate_all(
        self, photo_id: str, *, labels: Labels = None, dry_run: bool = False, once: bool = False
    ) -> Sequence[Operation]:
        """`propagate` for each boxed tag of a photo that a person wrote or accepted."""
        request = pb.PropagatePhotoRequest(
            library_id=self._library, photo_id=photo_id, labels=labels, dry_run=dry_run, once=once, user=self._user
        )
        return self._call(self._stub.PropagatePhoto, request).operations

    def correct(self, correction: Correction) -> pb.CorrectPropagationsResponse:
        """Take up what `tags.rename` or `tags.redraw_box` offered. Pass each operation to `operations.wait`."""
        request = pb.CorrectPropagationsRequest(
            library_id=self._library,
            tagging_id=correction.tagging_id,
            operation_ids=correction.operation_ids,
            user=self._user,
        )
        return self._call(self._stub.CorrectPropagations, request)

    def matches(self, operation_id: str, *, labels: Labels = None) -> Iterator[pb.PropagationMatch]:
        request = pb.ListPropagationMatchesRequest(library_id=self._library, operation_id=operation_id, labels=labels)
        return self._connection.pages(self._stub.ListPropagationMatches, request, "matches")


def _query(photo: str | Source, box: BoxLike | None) -> pb.ObjectQuery:
    if isinstance(photo, str):
        return pb.ObjectQuery(photo_id=photo, box=box_message(box))
    return pb.ObjectQuery(image=query_file(photo, "query.image"), box=box_message(box))


def query_file(photo: Source, field: str) -> bytes:
    with opened(photo) as file:
        image = file.read()
    if len(image) > _MAX_QUERY_BYTES:  # gRPC's own refusal would name no field
        raise InvalidArgument(f"{field}: the limit for a file sent with a query is 64 MB; add the photo first")
    return image
