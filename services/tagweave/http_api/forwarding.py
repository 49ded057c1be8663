"""Makes the gRPC call that an HTTP request stands for, with the caller's own key."""

import itertools
import re
import threading
from collections.abc import Iterator
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.datastructures import Headers

from tagweave.client import InvalidArgument
from tagweave.client.calls import path_of
from tagweave.client.channel import ADMISSION_HEADER
from tagweave.client.errors import from_call
from tagweave.http_api.errors import unimplemented

_FORWARDED = ("authorization", "x-request-id", "traceparent", "tracestate")


class ForwardedCall:
    """The body is read only once the gateway has admitted the call, so a caller with no key costs no memory."""

    def __init__(self, channel: grpc.Channel, method: MethodDescriptor, headers: Headers) -> None:
        # On the wire, every kind of call is a stream each way.
        self._start: Any = channel.stream_stream(
            path_of(method), lambda request: request.SerializeToString(), GetMessageClass(method.output_type).FromString
        )
        self._takes_many = method.client_streaming
        self._timeout = _timeout(headers)
        given = ((name, headers.get(name, "")) for name in _FORWARDED)
        # gRPC would refuse any other value, and print it in doing so.
        self._metadata = [(name, value) for name, value in given if value and value.isascii() and value.isprintable()]
        self._call: Any = None
        self._decided = threading.Event()
        self._admitted = False
        self._unreadable: Exception | None = None
        self.trailers: dict[str, str] = {}

    def __call__(self, requests: Iterator[Message]) -> Iterator[Message]:
        metadata = (*self._metadata, (ADMISSION_HEADER, "1"))
        self._call = self._start(self._once_admitted(requests), timeout=self._timeout, metadata=metadata)
        try:
            self._admitted = ADMISSION_HEADER in dict(self._call.initial_metadata())
            self._decided.set()
            yield from self._call
        except grpc.RpcError as error:
            raise self._unreadable or from_call(error) from None
        finally:
            self.cancel()
            self.trailers.update(each for each in self._call.trailing_metadata() if each[0] in _FORWARDED)

    def cancel(self) -> None:
        if self._call is not None:
            self._call.cancel()

    def _once_admitted(self, requests: Iterator[Message]) -> Iterator[Message]:
        """Runs on a thread of gRPC's. A body that fails cancels the call, or its start would pass for all of it."""
        self._decided.wait()
        try:
            if self._admitted:
                yield from requests if self._takes_many else _at_most_one(requests)
        except Exception as error:
            self._unreadable = error
            self.cancel()


def _at_most_one(requests: Iterator[Message]) -> list[Message]:
    """The gateway would leave a second unread, and a caller that hung up behind it would never be noticed."""
    taken = list(itertools.islice(requests, 2))
    if len(taken) > 1:
        raise unimplemented("this call takes one message")
    return taken


def _timeout(headers: Headers) -> float | None:
    if (milliseconds := headers.get("connect-timeout-ms")) is None:
        return None
    if not re.fullmatch(r"[0-9]{1,10}", milliseconds):
        raise InvalidArgument("connect-timeout-ms: must be a whole number of at most 10 digits")
    return int(milliseconds) / 1000
