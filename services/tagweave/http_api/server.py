"""Serves an ASGI application from a thread of this process."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import anyio.to_thread
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from tagweave.domain.errors import FailedPrecondition

_STOP_SECONDS = 3
_IDLE_SECONDS = 75  # longer than load balancers keep a connection, so that they close it first
_THREADS = 512  # one for each open call, and more than the gateway admits
_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20"


class _Connection(H11Protocol):
    """Uvicorn alone would wait for ever for a first request, or for the rest of any request's headers."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look_again()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def _look_again(self) -> None:
        answered = self.cycle if self.cycle and self.cycle.response_complete else None
        self._next_look = self.loop.call_later(_IDLE_SECONDS, self._close_if_idle, answered)

    def _close_if_idle(self, answered: object) -> None:
        if self.cycle is answered:  # no request has begun since the last look
            self.transport.close()
        else:
            self._look_again()


def listener(host: str, port: int, server: str) -> socket.socket:
    """`server` names it in an error."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        opened = socket.create_server((str(address[0]), port), family=family, dualstack_ipv6=host == "::")
    except (OSError, OverflowError) as error:
        raise FailedPrecondition(f"{server} cannot listen on {host}:{port}: {error.args[-1]}") from None
    # Inherited by each connection. Without it, a response's body waits for the acknowledgement of its headers.
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return opened


@contextmanager
def serving(app: ASGIApp, at: socket.socket, cert: Path | None = None, key: Path | None = None) -> Iterator[None]:
    """Over TLS if there is a certificate."""
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,  # addresses hold session paths and photo ids
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_STOP_SECONDS,
        ssl_certfile=cert,
        ssl_keyfile=key,
        ssl_ciphers=_CIPHERS,
    )
    try:
        config.load()
    except OSError:
        raise FailedPrecondition(f"{cert} and {key} do not hold a matching certificate and key in PEM") from None
    server = uvicorn.Server(config)

    async def serve() -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
        await server.serve([at])

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2 * _STOP_SECONDS)
