"""One HTTP request, answered by one call.

Readers, calls and writers are plain blocking iterators, which run on threads. No thread waits for a slow receiver.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from google.protobuf.message import Message
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tagweave.client import Cancelled, TagweaveError
from tagweave.http_api.reading import Reader
from tagweave.http_api.writing import Writer


class _Body:
    """A request's body, for another thread to read."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self._ended = asyncio.Event()

    def chunks(self) -> Iterator[bytes]:
        more = True
        while more:
            chunk, more = asyncio.run_coroutine_threadsafe(self._next(), self._loop).result()
            yield chunk

    async def _next(self) -> tuple[bytes, bool]:
        event = await self._receive()
        if event["type"] == "http.disconnect":
            raise Cancelled("the caller gave up")
        if not event.get("more_body"):
            self._ended.set()
        return event.get("body", b""), not self._ended.is_set()

    async def on_hang_up(self, action: Callable[[], None]) -> None:
        """Before the body's end, its reader is told instead."""
        await self._ended.wait()
        while (await self._receive())["type"] != "http.disconnect":
            pass
        action()


@dataclass(frozen=True)
class Exchange:
    """An ASGI response."""

    reader: Reader
    call: Callable[[Iterator[Message]], Iterator[Message]]  # from requests to responses; raises TagweaveError
    writer: Writer
    failure: Callable[[TagweaveError], Response]
    headers: Mapping[str, str] = field(default_factory=dict)  # of a success
    trailers: Mapping[str, str] = field(default_factory=dict)  # the call's, once it has ended
    cancel: Callable[[], None] = lambda: None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = _Body(receive)
        parts = self.writer.parts(self.call(self.reader(body.chunks())))
        watch = asyncio.create_task(body.on_hang_up(self.cancel))
        try:
            try:
                first = await run_in_threadpool(next, parts, b"")
            except TagweaveError as error:
                response = self.failure(error)
            else:
                response = Response(first, headers=self.headers, media_type=self.writer.media_type)
                if self.writer.streams:
                    return await _stream(response, parts, send)
            response.headers.update({f"trailer-{name}": value for name, value in self.trailers.items()})
            await response(scope, receive, send)
        finally:
            watch.cancel()
            self.cancel()


async def _stream(beginning: Response, rest: Iterator[bytes], send: Send) -> None:
    del beginning.headers["content-length"]
    await send({"type": "http.response.start", "status": 200, "headers": beginning.raw_headers})
    part: bytes | None = bytes(beginning.body)
    while part is not None:
        await send({"type": "http.response.body", "body": part, "more_body": True})
        try:
            part = await run_in_threadpool(next, rest, None)
        except TagweaveError:
            return  # with no end to the body, so that the receiver knows it to be cut short
    await send({"type": "http.response.body"})
