"""Standing objects, which tag the photos that arrive after a propagation."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from tagweave.client.errors import DeadlineExceeded
from tagweave.client.objects import query_file
from tagweave.client.parts import BoxLike, Labels, Part, box_message
from tagweave.client.uploads import Source
from tagweave.v1 import standing_objects_pb2 as pb
from tagweave.v1.standing_objects_pb2_grpc import StandingObjectServiceStub


class StandingObjects(Part):
    """`labels` confine a call to the objects that ask for all of them."""

    @cached_property
    def _stub(self) -> StandingObjectServiceStub:
        return StandingObjectServiceStub(self._connection.channel)

    def get(self, object_id: str, *, labels: Labels = None) -> pb.StandingObject:
        request = pb.GetStandingObjectRequest(library_id=self._library, object_id=object_id, labels=labels)
        return self._call(self._stub.GetStandingObject, request)

    def list(
        self, *, tag: str = "", states: Sequence["pb.StandingObject.State.ValueType"] = (), labels: Labels = None
    ) -> Iterator[pb.StandingObject]:
        request = pb.ListStandingObjectsRequest(library_id=self._library, tag=tag, states=states, labels=labels)
        return self._connection.pages(self._stub.ListStandingObjects, request, "standing_objects")

    def pause(self, object_id: str, *, labels: Labels = None) -> pb.StandingObject:
        return self._update(object_id, pb.StandingObject.STATE_PAUSED, labels)

    def resume(self, object_id: str, *, labels: Labels = None) -> pb.StandingObject:
        """Returns at once. It then looks at the photos that it missed."""
        return self._update(object_id, pb.StandingObject.STATE_ACTIVE, labels)

    def retire(self, object_id: str, *, labels: Labels = None) -> pb.StandingObject:
        """Its tags stay."""
        return self._update(object_id, pb.StandingObject.STATE_RETIRED, labels)

    def examples(self, object_id: str, *, labels: Labels = None) -> Iterator[pb.ObjectExample]:
        request = pb.ListObjectExamplesRequest(library_id=self._library, object_id=object_id, labels=labels)
        return self._connection.pages(self._stub.ListObjectExamples, request, "examples")

    def add_example(
        self, tag: str, photo: str | Source, box: BoxLike | None = None, *, labels: Labels = None
    ) -> pb.ObjectExample:
        """`photo` is the id of a stored photo, or a file. It returns before the search, which `wait` waits for."""
        request = pb.AddObjectExampleRequest(
            library_id=self._library, tag=tag, box=box_message(box), labels=labels, user=self._user
        )
        if isinstance(photo, str):
            request.photo_id = photo
        else:
            request.image = query_file(photo, "image")
        return self._call(self._stub.AddObjectExample, request).example

    def remove_example(self, object_id: str, example_id: str, *, labels: Labels = None) -> None:
        request = pb.RemoveObjectExampleRequest(
            library_id=self._library, object_id=object_id, example_id=example_id, labels=labels
        )
        self._call(self._stub.RemoveObjectExample, request)

    def wait(
        self,
        *,
        timeout: float = float("inf"),
        progress: Callable[[int], None] = lambda pending: None,
        labels: Labels = None,
        arrivals_only: bool = False,
    ) -> None:
        """Until the photos that have arrived so far are tagged, and the reviews so far have had their effect.

        `progress` is told how many photos are left.
        """
        request = pb.WaitStandingObjectsRequest(library_id=self._library, labels=labels, arrivals_only=arrivals_only)
        request.timeout.FromMilliseconds(500)
        end = time.monotonic() + timeout
        while not (response := self._call(self._stub.WaitStandingObjects, request)).done:
            if time.monotonic() > end:
                raise DeadlineExceeded(f"standing objects have yet to look at {response.pending_count} of the photos")
            request.change_number = response.change_number
            progress(response.pending_count)

    def _update(self, object_id: str, state: "pb.StandingObject.State.ValueType", labels: Labels) -> pb.StandingObject:
        request = pb.UpdateStandingObjectRequest(
            library_id=self._library, object_id=object_id, state=state, labels=labels
        )
        return self._call(self._stub.UpdateStandingObject, request)
