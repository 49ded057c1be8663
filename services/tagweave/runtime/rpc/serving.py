"""Runs one service in this process."""

import gc
import importlib
import os
import resource
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tagweave.domain.data_folder import pinned, refuse_if_moved
from tagweave.domain.errors import FailedPrecondition
from tagweave.runtime.process.heap import bounded_heap
from tagweave.runtime.process.stop_signal import StopSignal
from tagweave.runtime.rpc.calls import PING_MILLISECONDS
from tagweave.runtime.rpc.interceptors import MAX_CALLS, CallInterceptor
from tagweave.runtime.rpc.transport import check_token, is_socket, server_credentials
from tagweave.runtime.settings import Settings
from tagweave.runtime.telemetry.logs import start_logging
from tagweave.runtime.telemetry.metrics import publishing
from tagweave.runtime.telemetry.traces import tracing

# Libraries read these when first imported. Work runs side by side on one thread each, and nothing reports home.
PROCESS_ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
_CALL_THREADS = MAX_CALLS + 64  # the spare ones answer probes, and refuse calls with a time to try again
_GRACE_SECONDS = 5
_PROBE_SECONDS = 2
_POLL_SECONDS = 1
_SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server on a port in use would silently take half of the calls
    ("grpc.http2.min_ping_interval_without_data_ms", PING_MILLISECONDS // 2),
]
CONNECTION_AGE = ("grpc.max_connection_age_ms", 120_000)  # callers look for new replicas only as they reconnect


@contextmanager
def listening(
    settings: Settings, name: str, register: Callable[[grpc.Server], None], services: Sequence[str]
) -> Iterator[int]:
    """As the service `name`, serve `services` (full names) to the others, and yield the port."""
    address = settings.private_address(name)
    guard = partial(check_token, settings.service_token.get_secret_value()) if settings.service_token else None
    listeners = [(address, server_credentials(address, settings))]
    options = [] if is_socket(address) else [CONNECTION_AGE]
    with serving_at(listeners, register, services, CallInterceptor(guard, {}), options) as ports:
        yield ports[0]


@contextmanager
def serving_at(
    listeners: Sequence[tuple[str, grpc.ServerCredentials | None]],
    register: Callable[[grpc.Server], None],
    services: Sequence[str],
    interceptor: CallInterceptor,
    options: Sequence[tuple[str, Any]],
) -> Iterator[list[int]]:
    """One server with health and reflection. Yields each listener's port."""
    with ThreadPoolExecutor(_CALL_THREADS, "call") as threads:
        server = grpc.server(
            threads,
            interceptors=[interceptor],
            options=[*_SERVER_OPTIONS, *options],
            maximum_concurrent_rpcs=_CALL_THREADS,
        )
        register(server)
        status = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(status, server)
        reflection.enable_server_reflection([*services, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        ports = [_open(server, *listener) for listener in listeners]
        for name in services:
            status.set(name, health_pb2.HealthCheckResponse.SERVING)
        server.start()
        try:
            yield ports
        finally:
            status.enter_graceful_shutdown()
            server.stop(_GRACE_SECONDS).wait()


def _open(server: grpc.Server, address: str, credentials: grpc.ServerCredentials | None) -> int:
    try:
        return server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError:
        also = ", or do TAGWEAVE_TLS_CERT and TAGWEAVE_TLS_KEY not hold a matching pair in PEM" if credentials else ""
        raise FailedPrecondition(f"cannot listen on {address}; is another program using it{also}?") from None


def is_serving(channel: grpc.Channel) -> bool:
    try:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=_PROBE_SECONDS)
    except grpc.RpcError:
        return False
    return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)


def serve(name: str) -> None:
    """Run a service until SIGTERM or SIGINT, or until its data folder is moved.

    Each service's `servicer` module has a context manager `serving(settings)` that warms up, then listens.
    """
    os.environ.update(PROCESS_ENVIRONMENT)
    os.umask(0o077)
    # The index holds a file open for each segment of each library.
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, 10_240) if most == resource.RLIM_INFINITY else most, most))
    settings = Settings()
    start_logging(name, settings)
    settings.data.mkdir(parents=True, exist_ok=True)
    settings.sockets_folder.mkdir(parents=True, exist_ok=True)
    with pinned(settings.data):
        _run(name, settings)


def _run(name: str, settings: Settings) -> None:
    # What the imports make lasts for good. Collections, those at exit too, need not go through it again and again.
    gc.disable()
    servicer = importlib.import_module(f"tagweave.{name}.servicer")
    gc.freeze()
    gc.enable()
    with bounded_heap(settings.workers), tracing(name, settings.otlp_endpoint), servicer.serving(settings):
        # After the warm-up, which a signal should cut short, and before the metrics' port says that it is ready.
        (stop := StopSignal()).listen(signal.SIGTERM, signal.SIGINT)
        with publishing(settings):
            while not stop.comes_within(_POLL_SECONDS):
                refuse_if_moved(settings.data)
