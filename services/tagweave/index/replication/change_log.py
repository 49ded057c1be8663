"""The gateway's change logs, as the index reads them."""

from collections.abc import Sequence
from dataclasses import dataclass

import grpc

from tagweave.index.replication.replica import Change, LogPage
from tagweave.internal.v1 import change_log_pb2 as pb
from tagweave.internal.v1.change_log_pb2_grpc import ChangeLogServiceStub
from tagweave.runtime.rpc.calls import call
from tagweave.runtime.rpc.wire import stored_image_from

_PAST_THE_END = 2**62  # a change number


@dataclass(frozen=True)
class Listing:
    numbers: dict[str, int]  # each library's latest change
    deleted: Sequence[str] | None  # None if it has every library, and not only those that have changed
    position: int | None  # to list from next time


class Logs:
    def __init__(self, gateway: grpc.Channel) -> None:
        self._stub = ChangeLogServiceStub(gateway)

    def read(self, library: str, after_number: int) -> LogPage:
        page = call(self._stub.ReadIndexChanges, pb.ReadIndexChangesRequest(library=library, after_number=after_number))
        changes = [
            Change(
                change.number,
                change.key,
                stored_image_from(change.added) if change.HasField("added") else None,
                change.time,
            )
            for change in page.changes
        ]
        return LogPage(changes, page.through_number, page.more, page.after_time)

    def encoder(self, library: str) -> str:
        """The version that the library's photos are embedded with, or "" if it has none yet."""
        request = pb.ReadIndexChangesRequest(library=library, after_number=_PAST_THE_END)
        return call(self._stub.ReadIndexChanges, request).encoder

    def listing(self, since: int | None) -> Listing:
        first = page = call(self._stub.ListLogs, pb.ListLogsRequest(since_position=since))
        numbers = dict(page.change_numbers)
        while page.next_after_library:
            page = call(self._stub.ListLogs, pb.ListLogsRequest(after_library=page.next_after_library))
            numbers.update(page.change_numbers)
        deleted = first.deleted_libraries if first.partial else None
        return Listing(numbers, deleted, first.position if first.HasField("position") else None)
