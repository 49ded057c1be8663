"""Serves the page on loopback, from a thread of this process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tagweave.client import Client
from tagweave.http_api import server
from tagweave.web.app import web_app
from tagweave.web.links import Links


@contextmanager
def serving(connect: Callable[[], Client], data: Path, port: int | None, gateway_port: int) -> Iterator[Links]:
    """At `port`, or else at the one after the gateway's, or else at a free one."""
    with server.loopback_listener(port, gateway_port and gateway_port + 1, "the web page") as listener:
        links = Links(data, listener.getsockname()[1])
        with links.served(), server.serving(web_app(connect, links), listener):
            yield links
