"""What happens around every call that a service takes."""

import errno
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from tagweave.domain.errors import InvalidArgument, ResourceExhausted, TagweaveError
from tagweave.runtime.calls import serving_context

logger = logging.getLogger(__name__)

# Given the method's full name and the call, raises to refuse it.
Guard = Callable[[str, grpc.ServicerContext], None]

_MAX_MESSAGE_CHARACTERS = 600  # a status travels in a header, which clients cap at 8 KB


def status_of(error: Exception) -> status_pb2.Status:
    """What the caller is told. An unforeseen error is logged, and its text stays on the server."""
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        error = ResourceExhausted("the server's disk is full")
    if not isinstance(error, TagweaveError):
        logger.error("a call failed", exc_info=error)
        error = TagweaveError("internal error; the server's log has the details")
    status = status_pb2.Status(code=grpc.StatusCode[error.code].value[0], message=str(error)[:_MAX_MESSAGE_CHARACTERS])
    if isinstance(error, InvalidArgument):
        violation = {"field": error.field, "description": error.cause[:_MAX_MESSAGE_CHARACTERS]}
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
    return status


class CallInterceptor(grpc.ServerInterceptor):
    """Runs the guard, exposes the call's deadline to outgoing calls, and turns errors into statuses."""

    def __init__(self, guard: Guard | None = None) -> None:
        self._guard = guard

    def intercept_service(self, continuation: Callable[..., Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        # Health is open to probes, which carry no key.
        if handler is None or details.method.startswith("/grpc.health."):
            return handler
        kind = "_".join("stream" if s else "unary" for s in (handler.request_streaming, handler.response_streaming))
        behaviour = getattr(handler, kind)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with self._serving(details.method, context):
                return behaviour(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._serving(details.method, context):
                yield from behaviour(request, context)

        return getattr(grpc, f"{kind}_rpc_method_handler")(
            stream if handler.response_streaming else answer, handler.request_deserializer, handler.response_serializer
        )

    @contextmanager
    def _serving(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        serving_context.set(context)
        try:
            if self._guard:
                self._guard(method, context)
            yield
        except grpc.RpcError:  # the caller hung up in the middle of its stream
            context.abort(grpc.StatusCode.CANCELLED, "the caller gave up")
        except Exception as error:
            context.abort_with_status(rpc_status.to_status(status_of(error)))
        finally:
            serving_context.set(None)
