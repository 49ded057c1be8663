"""Runs one service in this process."""

import importlib
import logging
import os
import resource
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tagweave.domain.errors import FailedPrecondition
from tagweave.runtime.interceptors import CallInterceptor, Guard
from tagweave.runtime.settings import Settings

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
_CALL_THREADS = 256  # most of them wait on other services or on a turn at a core
_GRACE_SECONDS = 5
_PROBE_SECONDS = 2


@contextmanager
def listening(
    address: str,
    register: Callable[[grpc.Server], None],
    services: Sequence[str],
    guard: Guard | None = None,
    options: Sequence[tuple[str, Any]] = (),
    *,
    refuse_when_full: bool = False,
) -> Iterator[int]:
    """Serve `services` (full names) with health and reflection, and yield the port."""
    with ThreadPoolExecutor(_CALL_THREADS, "call") as threads:
        # Without so_reuseport=0, a second server on a port in use would silently take half of the calls.
        server = grpc.server(
            threads,
            interceptors=[CallInterceptor(guard)],
            options=[("grpc.so_reuseport", 0), *options],
            maximum_concurrent_rpcs=_CALL_THREADS if refuse_when_full else None,
        )
        register(server)
        status = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(status, server)
        reflection.enable_server_reflection([*services, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        try:
            port = server.add_insecure_port(address)
        except RuntimeError:
            raise FailedPrecondition(f"cannot listen on {address}; is another program using it?") from None
        for name in services:
            status.set(name, health_pb2.HealthCheckResponse.SERVING)
        server.start()
        try:
            yield port
        finally:
            status.enter_graceful_shutdown()
            server.stop(_GRACE_SECONDS).wait()


def is_serving(channel: grpc.Channel) -> bool:
    try:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=_PROBE_SECONDS)
    except grpc.RpcError:
        return False
    return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)


def serve(name: str) -> None:
    """Run a service until SIGTERM or SIGINT.

    Each service's `servicer` module has a context manager `serving(settings)` that warms up, then listens.
    """
    os.environ.update(PROCESS_ENVIRONMENT)
    os.umask(0o077)
    # The index holds a file open for each segment of each library.
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, 10_240) if most == resource.RLIM_INFINITY else most, most))
    logging.basicConfig(level=logging.WARNING, format=f"%(asctime)s {name} %(levelname)s %(message)s")
    logging.getLogger("tagweave").setLevel(logging.INFO)
    settings = Settings()
    settings.data.mkdir(parents=True, exist_ok=True)
    settings.sockets_folder.mkdir(parents=True, exist_ok=True)
    with importlib.import_module(f"tagweave.{name}.servicer").serving(settings):
        stopping = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stopping.set())
        stopping.wait()
