"""What one photo shows. `photo` is the id of a stored photo, or a file to send. Nothing is stored."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tagweave.client.objects import query_file
from tagweave.client.parts import Labels, Part
from tagweave.client.uploads import Source
from tagweave.v1 import recognition_pb2 as pb
from tagweave.v1.recognition_pb2_grpc import RecognitionServiceStub


class Recognition(Part):
    @cached_property
    def _stub(self) -> RecognitionServiceStub:
        return RecognitionServiceStub(self._connection.channel)

    def annotate(
        self, photo: str | Source, *, labels: Labels = None, vocabulary: Sequence[str] = (), top: int = 0
    ) -> pb.AnnotatePhotoResponse:
        """The standing objects in a photo, and its everyday and learned tags."""
        request = pb.AnnotatePhotoRequest(
            library_id=self._library, labels=labels, vocabulary=vocabulary, top=top, **_photo(photo)
        )
        return self._call(self._stub.AnnotatePhoto, request)

    def likely_objects(
        self, photo: str | Source, *, labels: Labels = None, limit: int = 0
    ) -> Sequence[pb.LikelyObject]:
        """Boxes round the things in a photo, the clearest first."""
        request = pb.ListLikelyObjectsRequest(library_id=self._library, labels=labels, limit=limit, **_photo(photo))
        return self._call(self._stub.ListLikelyObjects, request).objects


def _photo(photo: str | Source) -> dict[str, Any]:
    return {"photo_id": photo} if isinstance(photo, str) else {"image": query_file(photo, "image")}
