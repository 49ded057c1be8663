"""What happens around every call that a service takes."""

import logging
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from tagweave.client.channel import ADMISSION_HEADER
from tagweave.domain.errors import Cancelled, InvalidArgument, ResourceExhausted, TagweaveError, is_disk_full
from tagweave.runtime.rpc.calls import REQUEST_ID_HEADER, serving_context
from tagweave.runtime.rpc.cores import Cores
from tagweave.runtime.rpc.upload_memory import upload_memory
from tagweave.runtime.telemetry import metrics, traces
from tagweave.runtime.telemetry.logs import request_id

logger = logging.getLogger(__name__)

# Given the method's full name and the call, raises to refuse it. It may return a check for each of the call's requests.
Guard = Callable[[str, grpc.ServicerContext], Callable[[Any], None] | None]

MAX_CALLS = 256  # most of them wait on other services or on a turn at a core
_MAX_MESSAGE_CHARACTERS = 600  # a status travels in a header, which clients cap at 8 KB
_SMALL_REQUEST_BYTES = 2**18  # not counted, so that a search by id is never refused for want of memory
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


def status_of(error: Exception) -> status_pb2.Status:
    """What the caller is told. An unforeseen error is logged, and its text stays on the server."""
    if is_disk_full(error):
        error = ResourceExhausted("the server's disk is full")
    if not isinstance(error, TagweaveError):
        logger.error("a call failed", exc_info=error)
        error = TagweaveError("internal error; the server's log has the details")
    status = status_pb2.Status(code=grpc.StatusCode[error.code].value[0], message=str(error)[:_MAX_MESSAGE_CHARACTERS])
    if isinstance(error, InvalidArgument):
        violation = {"field": error.field, "description": error.cause[:_MAX_MESSAGE_CHARACTERS]}
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
    if isinstance(error, ResourceExhausted) and error.retry_after is not None:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=error.retry_after)))
    return status


class _Reader:
    """Parses one call's requests and notes the latest's size, which a message could tell only by encoding itself."""

    def __init__(self, parse: Callable[[bytes], Any] | None) -> None:
        self._parse = parse
        self.size = 0

    def __call__(self, data: bytes) -> Any:
        self.size = len(data)
        return self._parse(data) if self._parse else data


class CallInterceptor(grpc.ServerInterceptor):
    """Guards, admits and records each call, exposes its deadline to outgoing calls, and turns errors into statuses."""

    def __init__(self, guard: Guard | None, queues: Mapping[str, Cores]) -> None:
        """`queues` holds the turns that some methods must take, by their full names."""
        self._guard = guard
        self._queues = queues
        self._room = Cores(MAX_CALLS, queue=0)

    def intercept_service(self, continuation: Callable[..., Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        # Health is open to probes, which carry no key.
        if handler is None or details.method.startswith("/grpc.health."):
            return handler
        kind = "_".join("stream" if s else "unary" for s in (handler.request_streaming, handler.response_streaming))
        behaviour, reader = getattr(handler, kind), _Reader(handler.request_deserializer)
        admit = partial(self._admit, details.method, handler, reader)

        def answer(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            with _observed(details.method, context), ExitStack() as turns:
                return behaviour(admit(requests, context, turns), context)

        def stream(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with _observed(details.method, context), ExitStack() as turns:
                yield from behaviour(admit(requests, context, turns), context)

        # Every request is taken as a stream, which is the same on the wire. gRPC would read a unary one into memory
        # before the guard has seen who sends it.
        codecs = reader, handler.response_serializer
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(stream, *codecs)
        return grpc.stream_unary_rpc_method_handler(answer, *codecs)

    def _admit(
        self,
        method: str,
        handler: Any,
        reader: _Reader,
        requests: Iterator[Any],
        context: grpc.ServicerContext,
        turns: ExitStack,
    ) -> Any:
        """The guard goes first, so that a caller with no right to a call takes no place in a queue."""
        if self._guard and (check := self._guard(method, context)):
            requests = _checked(requests, check)
        turns.enter_context(self._room.turn())
        if ADMISSION_HEADER in dict(context.invocation_metadata()):  # unasked, it would stop gRPC's own retries
            context.send_initial_metadata(((ADMISSION_HEADER, "1"),))
        request = requests if handler.request_streaming else next(requests, None)
        if request is None:
            raise InvalidArgument("request", "none was sent")
        if queue := self._queues.get(method):
            if reader.size > _SMALL_REQUEST_BYTES:  # a stream has read nothing yet, and counts its own files
                turns.enter_context(upload_memory.holding(reader.size))
            turns.enter_context(queue.turn())
        return request


def _checked(requests: Iterator[Any], check: Callable[[Any], None]) -> Iterator[Any]:
    for request in requests:
        check(request)
        yield request


@contextmanager
def _observed(method: str, context: grpc.ServicerContext) -> Iterator[None]:
    metadata = dict(context.invocation_metadata())
    given = str(metadata.get(REQUEST_ID_HEADER, ""))
    request_id.set(given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8))
    trailer = ((REQUEST_ID_HEADER, request_id.get()),)
    context.set_trailing_metadata(trailer)
    serving_context.set(context)
    started, code = time.monotonic(), Cancelled.code  # unless the call comes to an end
    with traces.span(method, metadata) as record, metrics.calls_in_flight.track_inprogress():
        try:
            yield
            code = "OK"
        except Exception as error:
            hung_up = isinstance(error, grpc.RpcError)  # in the middle of its stream
            status = rpc_status.to_status(status_of(Cancelled("the caller gave up") if hung_up else error))
            code = status.code.name
            context.set_trailing_metadata((*status.trailing_metadata, *trailer))
            context.abort(status.code, status.details)
        finally:
            record(code)
            _count(method, code, time.monotonic() - started)
            serving_context.set(None)
            request_id.set("")


def _count(method: str, code: str, seconds: float) -> None:
    metrics.calls.labels(method, code).inc()
    metrics.call_seconds.labels(method).observe(seconds)
    logger.debug("%s: %s", method, code, extra={"fields": {"method": method, "code": code, "seconds": seconds}})
