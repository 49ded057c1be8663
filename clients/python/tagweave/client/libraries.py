"""Libraries and their feeds of changes."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property

from tagweave.client.errors import Cancelled, DeadlineExceeded, TagweaveError, Unavailable
from tagweave.client.parts import Labels, Part
from tagweave.v1 import libraries_pb2 as pb
from tagweave.v1.libraries_pb2_grpc import LibraryServiceStub


class Libraries(Part):
    @cached_property
    def _stub(self) -> LibraryServiceStub:
        return LibraryServiceStub(self._connection.channel)

    def create(self, library_id: str, *, auto_predict: bool = True, accept_above: float = 0) -> pb.Library:
        request = pb.CreateLibraryRequest(library_id=library_id, auto_predict=auto_predict, accept_above=accept_above)
        return self._call(self._stub.CreateLibrary, request)

    def get(self, library_id: str) -> pb.Library:
        return self._call(self._stub.GetLibrary, pb.GetLibraryRequest(library_id=library_id))

    def list(self) -> Iterator[pb.Library]:
        return self._connection.pages(self._stub.ListLibraries, pb.ListLibrariesRequest(), "libraries")

    def update(
        self,
        library_id: str,
        *,
        suggest_only: bool | None = None,
        auto_predict: bool | None = None,
        accept_above: float | None = None,
    ) -> pb.Library:
        """Changes the settings that are given. With an `accept_above` of 0, no prediction is accepted."""
        request = pb.UpdateLibraryRequest(
            library_id=library_id, suggest_only=suggest_only, auto_predict=auto_predict, accept_above=accept_above
        )
        return self._call(self._stub.UpdateLibrary, request)

    def delete(self, library_id: str, *, force: bool = False) -> None:
        self._call(self._stub.DeleteLibrary, pb.DeleteLibraryRequest(library_id=library_id, force=force))

    def changes(
        self, page_token: str = "", page_size: int = 500, *, labels: Labels = None
    ) -> Iterator[pb.ListChangesResponse]:
        """Pages of this library's changes, up to the present. Store the last `next_page_token` to resume from.

        Raises OutOfRange if the feed has been compacted beyond the token. Empty your copy then, and read with no token.
        """
        request = pb.ListChangesRequest(
            library_id=self._library, page_token=page_token, page_size=page_size, labels=labels
        )
        while True:
            page = self._call(self._stub.ListChanges, request)
            yield page
            if not page.more:
                return
            request.page_token = page.next_page_token

    def watch(self, resume_token: str = "", *, heartbeat: float = 15) -> Iterator[pb.WatchChangesResponse]:
        """The changes to all of the key's libraries, with their present values, for as long as you read.

        A response comes at least every `heartbeat` seconds. Store each one's `resume_token` along with its changes.
        A stream that breaks is resumed, for as long as any call is tried again.

        Raises OutOfRange if the token is too old. Empty your copy then, and watch with no token.
        """
        request = pb.WatchChangesRequest(resume_token=resume_token)
        request.heartbeat.FromTimedelta(timedelta(seconds=heartbeat))
        patience = self._connection.patience()
        while True:
            answered = False
            try:
                for response in self._connection.stream(self._stub.WatchChanges, request, photos=0):
                    request.resume_token, answered = response.resume_token, True
                    yield response
                raise Unavailable("the stream of changes has ended")
            except TagweaveError as error:
                if answered:
                    patience = self._connection.patience()
                # Each call has a deadline, to get away from a gateway that hangs. If cancelled, the next says why.
                if not (answered and isinstance(error, DeadlineExceeded | Cancelled)):
                    patience.wait_or_raise(error)
