"""A channel with the key, deadlines, retries and paging."""

import random
import time
import uuid
from collections.abc import Iterator
from typing import Any, TypeVar

import grpc

from tagweave.client.errors import Aborted, TagweaveError, Unavailable, from_call

Request = TypeVar("Request")
Response = TypeVar("Response")

_OPTIONS = [
    ("grpc.max_receive_message_length", 64 * 2**20),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class Patience:
    """Waits between tries, for longer each time, until it runs out."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end: float | None = None
        self._pause = 0.1

    def wait_or_raise(self, error: TagweaveError) -> None:
        self._end = self._end or time.monotonic() + self._seconds
        if not isinstance(error, Unavailable | Aborted) or time.monotonic() + self._pause > self._end:
            raise error from None
        time.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, 2)


class Connection:
    def __init__(
        self, address: str, key: str, timeout: float, retry_for: float, credentials: grpc.ChannelCredentials | None
    ) -> None:
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, _OPTIONS)
        else:  # with no TLS, an HTTP proxy named in the environment would see the key
            self.channel = grpc.insecure_channel(address, [*_OPTIONS, ("grpc.enable_http_proxy", 0)])
        self.timeout = timeout
        self._retry_for = retry_for
        self._metadata = (("authorization", f"Bearer {key}"),)

    def patience(self) -> Patience:
        return Patience(min(self._retry_for, self.timeout))

    def call(self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request) -> Response:
        """One deadline covers all tries. A write gets a request id, which makes trying again safe."""
        if getattr(request, "request_id", None) == "":
            request.request_id = uuid.uuid4().hex  # type: ignore[attr-defined]
        patience, end = self.patience(), time.monotonic() + self.timeout
        while True:
            try:
                return method(request, timeout=end - time.monotonic(), metadata=self._metadata)
            except grpc.RpcError as error:
                patience.wait_or_raise(from_call(error))

    def pages(self, method: Any, request: Any, field: str) -> Iterator[Any]:
        request.page_size = 500
        while True:
            response = self.call(method, request)
            yield from getattr(response, field)
            if not response.next_page_token:
                return
            request.page_token = response.next_page_token

    def stream(self, method: Any, request: Any, photos: int, words: int = 0) -> Iterator[Any]:
        """A call with many responses. Its deadline grows with the photos and words that it works on."""
        responses = method(request, timeout=self.timeout * (1 + photos / 10 + words / 500), metadata=self._metadata)
        try:
            yield from responses
        except grpc.RpcError as error:
            raise from_call(error) from None
        finally:
            responses.cancel()
