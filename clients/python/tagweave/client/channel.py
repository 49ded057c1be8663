"""A gRPC channel to the gateway, which may be closed while other threads still use it."""

import ipaddress
import os
import re
import threading
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

import grpc

MAX_REQUEST_BYTES = 65 * 2**20  # that the gateway takes in one message, such as a query's image
# A caller that sends this metadata gets it back as soon as its call is admitted, before any request is read.
ADMISSION_HEADER = "tagweave-admission"

_OPTIONS = [
    ("grpc.max_receive_message_length", 64 * 2**20),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A stream may last for hours, so its deadline would not show that the gateway hangs or its machine is gone.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 30_000),
    ("grpc.http2.ping_timeout_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
]


def open_channel(
    address: str, credentials: grpc.ChannelCredentials | None = None, *, mesh: bool = False
) -> "ClosableChannel":
    if credentials or not (mesh or _is_local(address)):
        return ClosableChannel(grpc.secure_channel(address, credentials or grpc.ssl_channel_credentials(), _OPTIONS))
    # With no TLS, an HTTP proxy named in the environment would see the key.
    return ClosableChannel(grpc.insecure_channel(address, [*_OPTIONS, ("grpc.enable_http_proxy", 0)]))


def _is_local(address: str) -> bool:
    """Only what is plainly this machine: gRPC has many other forms of address, and they all get TLS."""
    host = re.sub(r":\d+$", "", address.removeprefix("dns:///")).strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost" or address.startswith("unix:/")


class LazyChannel:
    """Opened at its first use, so that a server which forks its workers can make its client beforehand."""

    def __init__(self, opening: Callable[[], grpc.Channel]) -> None:
        self._opening = opening
        self._channel: grpc.Channel | None = None
        self._process: int | None = None  # that opened it
        self._closed = False
        self._lock = threading.Lock()

    def get(self) -> grpc.Channel:
        self.refuse_if_forked()
        with self._lock:
            if self._channel is None:
                if self._closed:
                    raise ValueError("the client is closed")
                self._process = os.getpid()
                self._channel = self._opening()
            return self._channel

    def refuse_if_forked(self) -> None:
        """The child would share the parent's socket but not its threads, and could hang or take its answers."""
        if self._forked():
            raise RuntimeError(
                "this client was used before the process forked, which gRPC does not survive: "
                "make no call before forking, or start processes with `spawn`"
            )

    def close(self) -> None:
        if self._forked():  # the connection is the parent's
            return
        with self._lock:
            self._closed = True
            if self._channel:
                self._channel.close()

    def _forked(self) -> bool:
        return self._process not in (None, os.getpid())


class ClosableChannel(grpc.Channel):
    """Once it is closed, a call raises ValueError.

    Stubs ask a channel to register each method, and on a closed one that is a segmentation fault in grpcio 1.86.
    An intercepted channel asks at the method's first call. Registering only saves a lookup, so it is left out.
    """

    def __init__(self, channel: grpc.Channel) -> None:
        self._channel = channel

    def unary_unary(self, *naming: Any, **codecs: Any) -> Any:
        return _unregistered(self._channel.unary_unary, *naming, **codecs)

    def unary_stream(self, *naming: Any, **codecs: Any) -> Any:
        return _unregistered(self._channel.unary_stream, *naming, **codecs)

    def stream_unary(self, *naming: Any, **codecs: Any) -> Any:
        return _unregistered(self._channel.stream_unary, *naming, **codecs)

    def stream_stream(self, *naming: Any, **codecs: Any) -> Any:
        return _unregistered(self._channel.stream_stream, *naming, **codecs)

    def subscribe(self, callback: Any, try_to_connect: bool = False) -> None:
        self._channel.subscribe(callback, try_to_connect)

    def unsubscribe(self, callback: Any) -> None:
        self._channel.unsubscribe(callback)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def _unregistered(
    make: Any,
    method: str,
    request_serializer: Any = None,
    response_deserializer: Any = None,
    _registered_method: bool = False,
) -> Any:
    return make(method, request_serializer, response_deserializer)
