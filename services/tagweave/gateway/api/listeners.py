"""Where callers reach the gateway, and how many of their costly calls it takes at once."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import grpc

from tagweave.client.channel import MAX_REQUEST_BYTES, open_channel
from tagweave.http_api import server as http
from tagweave.http_api.app import HttpApi
from tagweave.runtime.rpc.cores import Cores
from tagweave.runtime.rpc.interceptors import CallInterceptor, Guard
from tagweave.runtime.rpc.serving import CONNECTION_AGE, serving_at
from tagweave.runtime.rpc.transport import host_and_port, refuse_if_exposed, server_credentials
from tagweave.runtime.settings import Settings
from tagweave.runtime.telemetry import metrics

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Left to itself, gRPC widens its window until it holds much of each upload that waits for room.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 4 * 2**20),
]
_WAITERS = 8  # for each call that runs: a full queue of searches drains in a few seconds
# Refused here, a call has cost nothing. Each kind has its own queue, so that a flood of one leaves room for the others.
_QUEUED = {
    "searches": ("ObjectService/FindObject", "ObjectService/RecommendTags", "StandingObjectService/AddObjectExample"),
    "albums": ("AlbumService/AnnotateAlbum", "AlbumService/AnnotateUploads"),
    "photos": ("RecognitionService/AnnotatePhoto", "RecognitionService/ListLikelyObjects"),
}


@contextmanager
def open_to_callers(
    settings: Settings, register: Callable[[grpc.Server], None], services: Sequence[str], guard: Guard
) -> Iterator[int]:
    """Yields the port on loopback, which is always open and has no TLS, for commands on this machine."""
    listeners: list[tuple[str, grpc.ServerCredentials | None]] = [(f"127.0.0.1:{settings.port}", None)]
    if settings.public:
        listeners.append((settings.public, server_credentials(settings.public, settings)))
    # Enough to keep the cores busy. More only push one another's data out of the processor's caches.
    interceptor = CallInterceptor(guard, _queues(settings.searches or math.ceil(1.5 * settings.workers)))
    options = [*_OPTIONS, CONNECTION_AGE] if settings.public else _OPTIONS
    with serving_at(listeners, register, services, interceptor, options) as ports:
        yield ports[0]


@contextmanager
def open_to_http(settings: Settings, grpc_port: int, services: Sequence[str]) -> Iterator[int]:
    """Passes HTTP requests on to the gRPC listener on loopback. Yields its own port there, under the same rules."""
    with ExitStack() as stack:
        app = HttpApi(stack.enter_context(open_channel(f"127.0.0.1:{grpc_port}")), services)
        if settings.http_public:
            refuse_if_exposed(settings.http_public, settings)
            public = stack.enter_context(http.listener(*host_and_port(settings.http_public), "the HTTP API"))
            stack.enter_context(http.serving(app, public, settings.tls_cert, settings.tls_key))
        name = "the HTTP API (TAGWEAVE_HTTP_PORT)"
        local = stack.enter_context(http.listener("127.0.0.1", settings.loopback_http_port, name))
        stack.enter_context(http.serving(app, local))
        yield local.getsockname()[1]


def _queues(at_once: int) -> dict[str, Cores]:
    queues: dict[str, Cores] = {}
    for name, methods in _QUEUED.items():
        turns = Cores(at_once, queue=_WAITERS * at_once)
        metrics.queue_length.labels(name).set_function(turns.waiting)
        queues |= {f"/tagweave.v1.{method}": turns for method in methods}
    return queues
