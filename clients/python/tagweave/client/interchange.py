"""Tags in bulk."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tagweave.client.parts import Labels, Part, several
from tagweave.v1 import interchange_pb2 as pb
from tagweave.v1.interchange_pb2_grpc import InterchangeServiceStub

_TAGS_A_CALL = 250  # other writers wait for each call's transaction


class Interchange(Part):
    @cached_property
    def _stub(self) -> InterchangeServiceStub:
        return InterchangeServiceStub(self._connection.channel)

    def import_tags(self, tags: Iterable[pb.ImportedTag]) -> Iterator[pb.ImportResult]:
        """Sends as it is iterated. One result for each tag, in order; a tag that fails raises nothing."""
        remaining = iter(tags)
        while batch := list(itertools.islice(remaining, _TAGS_A_CALL)):
            request = pb.ImportTagsRequest(library_id=self._library, tags=batch, user=self._user)
            yield from self._call(self._stub.ImportTags, request).results

    def export_tags(
        self, *, album_id: str = "", labels: Labels = None, with_suggested: bool = False, photo_ids: Sequence[str] = ()
    ) -> Iterator[pb.ExportedPhoto]:
        request = pb.ExportTagsRequest(
            library_id=self._library,
            album_id=album_id,
            labels=labels,
            with_suggested=with_suggested,
            photo_ids=several(photo_ids),
        )
        return self._connection.pages(self._stub.ExportTags, request, "photos")
