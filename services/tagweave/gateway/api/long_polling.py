"""Calls that wait for background work."""

import time
from collections.abc import Callable
from typing import TypeVar

from tagweave.runtime.rpc.calls import stop_if_cancelled
from tagweave.v1.operations_pb2 import Operation, WaitOperationRequest
from tagweave.v1.standing_objects_pb2 import WaitStandingObjectsRequest, WaitStandingObjectsResponse

_MAX_WAIT_SECONDS = 30
_POLL_SECONDS = 0.05
_PAUSE_SHARE = 0.05  # of the time waited so far, since each reading takes time from the work
_LONGEST_PAUSE_SECONDS = 0.25

Progress = TypeVar("Progress", Operation, WaitStandingObjectsResponse)


def poll_until_done(
    request: WaitOperationRequest | WaitStandingObjectsRequest, read: Callable[[], Progress]
) -> Progress:
    """The first reading that is done, or the last before the request's timeout."""
    seconds = request.timeout.ToNanoseconds() / 1e9 if request.HasField("timeout") else _MAX_WAIT_SECONDS
    start = time.monotonic()
    end = start + min(seconds, _MAX_WAIT_SECONDS)
    while not (progress := read()).done and time.monotonic() < end:
        stop_if_cancelled()
        time.sleep(min(_POLL_SECONDS + _PAUSE_SHARE * (time.monotonic() - start), _LONGEST_PAUSE_SECONDS))
    return progress
