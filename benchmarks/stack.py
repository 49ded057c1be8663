"""A real `tagweave up`, and what its processes use."""

import os
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

TAGWEAVE = Path(sysconfig.get_path("scripts"), "tagweave")
_QUIET_SECONDS = 3  # longer than the index waits to save its tail
_QUIET_SHARE = 0.05  # of one core


def tagweave(*words: str | Path) -> float:
    """Run a client command, and give the seconds that it took."""
    started = time.perf_counter()
    subprocess.run([TAGWEAVE, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


@contextmanager
def running_stack(data: Path) -> Iterator[psutil.Process]:
    """Client commands and `Settings()` refer to it meanwhile."""
    os.environ.update(TAGWEAVE_DATA=str(data), TAGWEAVE_ADDRESS="", TAGWEAVE_KEY="", TAGWEAVE_LIBRARY="")
    with subprocess.Popen([TAGWEAVE, "up", "--port", "0"], stderr=subprocess.DEVNULL) as server:
        try:
            tagweave("status", "--wait")
            yield psutil.Process(server.pid)
        finally:
            server.terminate()


def resident_bytes(server: psutil.Process) -> int:
    """Summed, so a library that several processes share counts once for each."""
    return sum(process.memory_info().rss for process in _processes(server))


def cpu_seconds(server: psutil.Process) -> float:
    """With that of children that have ended."""
    return float(sum(sum(process.cpu_times()[:4]) for process in _processes(server)))


def wait_until_quiet(server: psutil.Process) -> None:
    """An import leaves the index with training and saving to do."""
    before = -float("inf")
    while (used := cpu_seconds(server)) - before > _QUIET_SHARE * _QUIET_SECONDS:
        before = used
        time.sleep(_QUIET_SECONDS)


def _processes(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]
