"""Calls from one service to another. They inherit the deadline and cancellation of the call being served."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import grpc
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from tagweave.client.channel import ClosableChannel
from tagweave.domain import errors
from tagweave.domain.errors import Unavailable
from tagweave.runtime.rpc.hang_detection import HangDetector, was_abandoned
from tagweave.runtime.rpc.transport import TOKEN_HEADER, channel_credentials, is_socket
from tagweave.runtime.settings import Settings
from tagweave.runtime.telemetry.logs import request_id
from tagweave.runtime.telemetry.traces import trace_metadata

logger = logging.getLogger(__name__)

Request = TypeVar("Request")
Response = TypeVar("Response")

_TRIED_REPLICAS = 8

serving_context: ContextVar[grpc.ServicerContext | None] = ContextVar("serving_context", default=None)

_NO_DEADLINE_SECONDS = 1e9  # gRPC reports a call with no deadline as one centuries away
_BUSY_SECONDS = 1.0
_ERRORS: dict[str, type[errors.TagweaveError]] = {
    kind.code: kind for kind in errors.TagweaveError.__subclasses__() if kind is not errors.InvalidArgument
}
REQUEST_ID_HEADER = "x-request-id"
PING_MILLISECONDS = 20_000
_CHANNEL_OPTIONS = [
    # A restarted service should be found at once, not after gRPC's default back-off of up to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    # A replica that hangs, or whose machine is gone, fails its calls and takes no more.
    ("grpc.keepalive_time_ms", PING_MILLISECONDS),
    ("grpc.keepalive_timeout_ms", PING_MILLISECONDS),
    ("grpc.http2.ping_timeout_ms", PING_MILLISECONDS),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.lb_policy_name", "round_robin"),
]


class _Outgoing(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Says who calls, and for which public call. On a Unix socket, it also has the call watched."""

    def __init__(self, token: str, hangs: HangDetector | None) -> None:
        self._token, self._hangs = token, hangs

    def _intercept(self, continuation: Any, details: Any, request: Any) -> Any:
        own = {TOKEN_HEADER: self._token, REQUEST_ID_HEADER: request_id.get(), **trace_metadata()}
        pending = continuation(details._replace(metadata=[*(details.metadata or ()), *own.items()]), request)
        if self._hangs:
            self._hangs.watch(pending)
        return pending

    intercept_unary_unary = intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = _intercept  # type: ignore[assignment]


def private_channel(settings: Settings, service: str, shard: int = 0) -> grpc.Channel:
    """Spreads calls over the service's replicas."""
    target = settings.targets(service)[shard]
    if credentials := channel_credentials(target, settings):
        # A list of addresses has no host name, so its replicas' certificates must bear the service's.
        name = f"index-{shard}" if service == "index" else service
        authority = [("grpc.default_authority", name)] if "," in target else []
        channel = grpc.secure_channel(target, credentials, [*_CHANNEL_OPTIONS, *authority])
    else:
        channel = grpc.insecure_channel(target, _CHANNEL_OPTIONS)
    token = settings.service_token.get_secret_value() if settings.service_token else ""
    hangs = HangDetector(target.removeprefix("unix:"), PING_MILLISECONDS / 1000) if is_socket(target) else None
    return grpc.intercept_channel(ClosableChannel(channel), _Outgoing(token, hangs))


def time_remaining() -> float | None:
    context = serving_context.get()
    remaining = context.time_remaining() if context else None
    return remaining if remaining is not None and remaining < _NO_DEADLINE_SECONDS else None


def stop_if_cancelled() -> None:
    """For long loops: give up once the caller has."""
    context = serving_context.get()
    if context and not context.is_active():
        raise errors.Cancelled("the caller gave up")


def busy() -> errors.ResourceExhausted:
    return errors.ResourceExhausted("the server is busy; try again shortly", retry_after=_BUSY_SECONDS)


def call(method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request) -> Response:
    return start(method, request)()


def start(method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request) -> Callable[[], Response]:
    """Gives a function that waits for the answer."""
    return _awaiting(method.future(request, timeout=time_remaining()))


def upload(method: "grpc.StreamUnaryMultiCallable[Request, Response]", requests: Iterator[Request]) -> Response:
    return _awaiting(method.future(requests, timeout=time_remaining()))()  # type: ignore[no-any-return]


def download(method: "grpc.UnaryStreamMultiCallable[Request, Response]", request: Request) -> Generator[Response]:
    """Closing it cancels the call."""
    return _responses(method(request, timeout=time_remaining()))


def exchange(
    method: "grpc.StreamStreamMultiCallable[Request, Response]", requests: Iterator[Request]
) -> Iterator[Response]:
    return _responses(method(requests, timeout=time_remaining()))


def _awaiting(pending: Any) -> Callable[[], Any]:
    _cancel_with_caller(pending)
    return partial(_result, pending)


def _result(pending: Any) -> Any:
    try:
        return pending.result()
    except grpc.FutureCancelledError:
        raise (_not_answering() if was_abandoned(pending) else errors.Cancelled("the caller gave up")) from None
    except grpc.RpcError as error:
        raise _domain_error(error) from None


def _responses(pending: Any) -> Generator[Any]:
    _cancel_with_caller(pending)
    try:
        yield from pending
    except grpc.RpcError as error:
        raise (_not_answering() if was_abandoned(pending) else _domain_error(error)) from None
    finally:
        pending.cancel()


def _cancel_with_caller(pending: Any) -> None:
    context = serving_context.get()
    if context is None:
        return
    # A long stream makes thousands of calls, so the callback lets go of each one that has finished.
    unfinished = [pending]
    pending.add_done_callback(lambda _: unfinished.clear())

    def cancel() -> None:
        for each in unfinished[:]:
            each.cancel()

    if not context.add_callback(cancel):
        cancel()


def _not_answering() -> Unavailable:
    return Unavailable("a service behind the gateway is not answering; try again shortly")


def _domain_error(error: Any) -> errors.TagweaveError:
    code, details = error.code(), error.details() or ""
    status = rpc_status.from_call(error)  # None if gRPC made the error, whose text shows private addresses
    if code == grpc.StatusCode.INVALID_ARGUMENT:
        field, _, cause = details.partition(": ")
        return errors.InvalidArgument(field, cause)
    if code == grpc.StatusCode.UNAUTHENTICATED:  # not the public caller's fault
        logger.error("a service refused this one; all must have the same TAGWEAVE_SERVICE_TOKEN")
    if code == grpc.StatusCode.UNAUTHENTICATED or (code == grpc.StatusCode.UNAVAILABLE and status is None):
        return _not_answering()
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
        if status is None and "larger than max" in details:  # no shortage, and waiting would not help
            return errors.TagweaveError(details)
        if status is None:  # gRPC has no thread left for the call
            return busy()
        retry = error_details_pb2.RetryInfo()
        if any(detail.Unpack(retry) for detail in status.details):
            return errors.ResourceExhausted(details, retry_after=retry.retry_delay.ToTimedelta().total_seconds())
    return _ERRORS.get(code.name, errors.TagweaveError)(details)


def from_any_replica(ask: Callable[[], Response]) -> Response:
    """Calls go round the replicas. One that lacks an encoder refuses at once, and the next may have it."""
    for _ in range(_TRIED_REPLICAS - 1):
        with suppress(Unavailable):
            return ask()
    return ask()
