"""A channel with the key, deadlines, retries and paging."""

import copy
import hashlib
import random
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self, TypeVar

import grpc

from tagweave.client.channel import LazyChannel, open_channel
from tagweave.client.errors import (
    Aborted,
    InvalidArgument,
    ResourceExhausted,
    TagweaveError,
    Unavailable,
    from_call,
    from_status,
)

Request = TypeVar("Request")
Response = TypeVar("Response")


def _least_wait(error: TagweaveError) -> float | None:
    """None if trying again would not help."""
    if isinstance(error, ResourceExhausted):
        return error.retry_after
    return 0 if isinstance(error, Unavailable | Aborted) else None


class Patience:
    """Waits between tries, for longer each time, until it runs out."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end: float | None = None
        self._pause = 0.1

    def wait_or_raise(self, error: TagweaveError) -> None:
        self._end = self._end or time.monotonic() + self._seconds
        least = _least_wait(error)
        if least is None or time.monotonic() + least + self._pause > self._end:
            raise error from None
        time.sleep(least + self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, 2)


class Connection:
    def __init__(
        self,
        address: str,
        key: str,
        timeout: float,
        retry_for: float,
        credentials: grpc.ChannelCredentials | None,
        *,
        mesh: bool = False,
    ) -> None:
        key = key.strip()
        if not (key.isascii() and key.isprintable()):  # gRPC would refuse it, and print it in doing so
            raise InvalidArgument("key: holds characters that no key has")
        self._channel = LazyChannel(partial(open_channel, address, credentials, mesh=mesh))
        self._request_id = ""
        self.timeout = timeout
        self._retry_for = retry_for
        self.metadata = (("authorization", f"Bearer {key}"),)
        # Runs before each try. It raises Unavailable if the address is no longer one to send the key to.
        self.check_address: Callable[[], None] = lambda: None

    @property
    def channel(self) -> grpc.Channel:
        return self._channel.get()

    def close(self) -> None:
        self._channel.close()

    def with_options(self, request_id: str | None, timeout: float | None) -> Self:
        """A copy that shares the channel. None keeps a value."""
        other = copy.copy(self)
        other._request_id = self._request_id if request_id is None else request_id
        other.timeout = self.timeout if timeout is None else timeout
        return other

    def request_id(self, part: int | None = None) -> str:
        """The caller's, or else a new one. Where one method makes many writes, each `part` has an id of its own."""
        if not self._request_id:
            return uuid.uuid4().hex
        return self._request_id if part is None else hashlib.sha256(f"{part} {self._request_id}".encode()).hexdigest()

    def patience(self) -> Patience:
        return Patience(min(self._retry_for, self.timeout))

    def call(self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request) -> Response:
        """One deadline covers all tries. A write gets a request id, which makes trying again safe."""
        if getattr(request, "request_id", None) == "":
            request.request_id = self.request_id()  # type: ignore[attr-defined]
        self._channel.refuse_if_forked()
        patience, end = self.patience(), time.monotonic() + self.timeout
        while True:
            try:
                self.check_address()
                return method(request, timeout=end - time.monotonic(), metadata=self.metadata)
            except Unavailable as error:
                patience.wait_or_raise(error)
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
        self._channel.refuse_if_forked()
        self.check_address()
        responses = method(request, timeout=self.timeout * (1 + photos / 10 + words / 500), metadata=self.metadata)
        try:
            for response in responses:
                _raise_if_passing(response)
                yield response
        except grpc.RpcError as error:
            raise from_call(error) from None
        finally:
            responses.cancel()


def _raise_if_passing(response: Any) -> None:
    """A photo that met a passing shortage has not failed. Its stream is broken off, to be resumed from there."""
    if hasattr(response, "error") and response.HasField("error"):
        error = from_status(response.error)
        if isinstance(error, ResourceExhausted) and error.retry_after is not None:
            raise error
