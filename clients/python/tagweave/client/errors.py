"""One exception for each gRPC status that a caller can act on."""

from collections.abc import Sequence

import grpc
from google.protobuf import any_pb2
from google.rpc import error_details_pb2, status_pb2

from tagweave.v1.tags_pb2 import ReviewResult


class TagweaveError(Exception):
    """Raised as it is for INTERNAL and any status with no class of its own."""

    code = grpc.StatusCode.INTERNAL
    details: Sequence[any_pb2.Any] = ()  # of the status, as they came


class InvalidArgument(TagweaveError):
    code = grpc.StatusCode.INVALID_ARGUMENT
    field = ""  # the request field at fault


class NotFound(TagweaveError):
    code = grpc.StatusCode.NOT_FOUND


class AlreadyExists(TagweaveError):
    code = grpc.StatusCode.ALREADY_EXISTS


class FailedPrecondition(TagweaveError):
    code = grpc.StatusCode.FAILED_PRECONDITION


class ReviewConflict(FailedPrecondition):
    """Some verdicts of a review were not recorded. The others were."""

    results: Sequence[ReviewResult] = ()  # one for each tagging, recorded or not


class Aborted(TagweaveError):
    code = grpc.StatusCode.ABORTED


class OutOfRange(TagweaveError):
    """The change feed has been compacted beyond a token."""

    code = grpc.StatusCode.OUT_OF_RANGE


class ResourceExhausted(TagweaveError):
    code = grpc.StatusCode.RESOURCE_EXHAUSTED
    retry_after: float | None = None  # seconds, for a shortage that passes by itself


class Unauthenticated(TagweaveError):
    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDenied(TagweaveError):
    code = grpc.StatusCode.PERMISSION_DENIED


class Unavailable(TagweaveError):
    code = grpc.StatusCode.UNAVAILABLE


class Cancelled(TagweaveError):
    code = grpc.StatusCode.CANCELLED


class DeadlineExceeded(TagweaveError):
    code = grpc.StatusCode.DEADLINE_EXCEEDED


_BY_NUMBER = {kind.code.value[0]: kind for kind in TagweaveError.__subclasses__()}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def from_status(status: status_pb2.Status) -> TagweaveError:
    error = _BY_NUMBER.get(status.code, TagweaveError)(status.message)
    error.code = _CODES.get(status.code, grpc.StatusCode.UNKNOWN)
    error.details = tuple(status.details)
    bad_request = error_details_pb2.BadRequest()
    if isinstance(error, InvalidArgument) and any(detail.Unpack(bad_request) for detail in status.details):
        error.field = bad_request.field_violations[0].field
    retry = error_details_pb2.RetryInfo()
    if isinstance(error, ResourceExhausted) and any(detail.Unpack(retry) for detail in status.details):
        error.retry_after = retry.retry_delay.ToTimedelta().total_seconds()
    return error


def from_call(error: grpc.RpcError) -> TagweaveError:
    for name, value in error.trailing_metadata() or ():  # type: ignore[misc]
        if name == "grpc-status-details-bin":  # type: ignore[has-type]
            return from_status(status_pb2.Status.FromString(value))  # type: ignore[has-type]
    return from_status(status_pb2.Status(code=error.code().value[0], message=error.details()))
