"""Serves the page on loopback, from a thread of this process."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagweave.client import Client
from tagweave.domain.errors import FailedPrecondition
from tagweave.http_api import server
from tagweave.web.app import web_app
from tagweave.web.links import Links


@contextmanager
def serving(connect: Callable[[], Client], data: Path, port: int | None, gateway_port: int) -> Iterator[Links]:
    with _listener(port, gateway_port) as listener:
        links = Links(data, listener.getsockname()[1])
        with links.served(), server.serving(web_app(connect, links), listener):
            yield links


def _listener(port: int | None, gateway_port: int) -> socket.socket:
    """At `port`, or else at the one after the gateway's, or else at a free one."""
    if port is None and gateway_port:
        with suppress(FailedPrecondition):
            return server.listener("127.0.0.1", gateway_port + 1, "the web page")
    return server.listener("127.0.0.1", port or 0, "the web page")
