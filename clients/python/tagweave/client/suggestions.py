"""Predicted tags, stored for review."""

from collections.abc import Sequence

from tagweave.client.parts import Labels, Part, model_kind, several
from tagweave.v1 import suggestions_pb2 as pb
from tagweave.v1.operations_pb2 import Operation
from tagweave.v1.suggestions_pb2_grpc import SuggestionServiceStub


class Suggestions(Part):
    def start(
        self,
        album_id: str = "",
        *,
        model: str = "embedding",
        vocabulary: Sequence[str] = (),
        top: int = 0,
        context: bool = True,
        split_albums: bool = False,
        labels: Labels = None,
        photo_ids: Sequence[str] = (),
    ) -> Operation:
        """For some photos, one album or the whole library. Returns at once: pass the operation to `operations.wait`.

        With `labels`, only photos that have them are tagged, and only with what such photos taught.
        """
        request = pb.SuggestTagsRequest(
            library_id=self._library,
            album_id=album_id,
            model=model_kind(model),
            no_context=not context,
            split_albums=split_albums,
            vocabulary=several(vocabulary),
            top=top,
            labels=labels,
            photo_ids=several(photo_ids),
            user=self._user,
        )
        return self._call(SuggestionServiceStub(self._connection.channel).SuggestTags, request)
