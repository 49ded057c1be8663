"""Runs the six services, and Redis if there is one, as child processes, and replaces any that dies or hangs."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from tagweave.domain.data_folder import pinned, refuse_if_moved
from tagweave.domain.errors import FailedPrecondition
from tagweave.runtime.process.address_file import live_address
from tagweave.runtime.process.folder_lock import FolderLock
from tagweave.runtime.process.stop_signal import StopSignal
from tagweave.runtime.process.watchdog import Watchdog
from tagweave.runtime.rpc.calls import private_channel
from tagweave.runtime.rpc.serving import PROCESS_ENVIRONMENT, is_serving
from tagweave.runtime.settings import SERVICES, Settings

_TICK_SECONDS = 0.2
_STOP_SECONDS = 20
_MAX_PAUSE_SECONDS = 30  # before another try at a service that keeps dying
_MAX_DETECTORS = 8  # by default; each takes about 200 MB, and the other services' single processes then set the pace
_REDIS_OPTIONS = ["--port", "0", "--save", "", "--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru"]


@dataclass
class _Child:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)  # beside what all share
    late: bool = False  # starts once the others serve, so that kernels are compiled once
    channel: grpc.Channel | None = None  # to this process alone
    process: subprocess.Popen[bytes] | None = None
    watchdog: Watchdog | None = None
    started: float = 0.0
    pause: float = 0.0
    due: float = 0.0


class Supervisor:
    def __init__(self, settings: Settings, report: Callable[[str], None]) -> None:
        self._settings = settings
        self._report = report
        self._stop = StopSignal()
        self._children = {
            name: _Child([sys.executable, "-P", "-m", "tagweave.cli.main", "serve", name]) for name in SERVICES
        }
        self._environment = {**os.environ, **PROCESS_ENVIRONMENT, "TAGWEAVE_PORT": str(settings.port)}
        self._environment["TAGWEAVE_SERVICE_TOKEN"] = secrets.token_hex(32)

    def run(self, page: AbstractContextManager[Callable[[], None]]) -> None:
        """Until SIGTERM, SIGINT or SIGHUP. A service that fails before all have served ends the run, as does
        a move of the data folder.

        `page` is open for as long, and what it yields is called once all serve.
        """
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                self._stop.listen(number)
        os.umask(0o077)
        with ExitStack() as stack:
            self._settings.data.mkdir(parents=True, exist_ok=True)
            stack.enter_context(pinned(self._settings.data))
            lock = stack.enter_context(FolderLock(self._settings.data, self._stop.comes_within, self._report))
            # Not in the data folder: a socket's path may have only about 100 bytes.
            sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tagweave-")))
            self._settings.sockets = sockets
            self._environment["TAGWEAVE_SOCKETS"] = str(sockets)
            self._add_detectors(sockets)
            self._share_out_metrics()
            for child in self._children.values():
                own = Path(child.environment.get("TAGWEAVE_SOCKETS", sockets))
                channel = private_channel(self._settings.model_copy(update={"sockets": own}), child.command[-1])
                child.channel = stack.enter_context(channel)
            self._add_redis(sockets)
            self._group, membership = stack.enter_context(_doomed_group())
            self._inherited = [lock.inherited, membership]
            stack.callback(self._stop_children)
            announce_page = stack.enter_context(page)
            stack.callback(lock.admit_successor)
            self._start_up()
            if not self._stop.came:
                announce_page()
            while not self._stop.comes_within(_TICK_SECONDS):
                refuse_if_moved(self._settings.data)
                self._replace_the_hung()
                self._restart_the_dead()

    def _add_detectors(self, sockets: Path) -> None:
        """Detection is half of a search, in steps so short that threads would mostly hand the GIL to and fro."""
        first, places = self._children["detector"], [sockets / "detector"]
        first.environment["TAGWEAVE_WORKERS"] = "1"
        for number in range(2, 1 + (self._settings.detectors or min(self._settings.workers // 2 + 1, _MAX_DETECTORS))):
            own = {
                "TAGWEAVE_SOCKETS": str(sockets / str(number)),
                "TAGWEAVE_FEATURES_TARGET": self._settings.targets("features")[0],
                "TAGWEAVE_INDEX_TARGETS": " ".join(self._settings.targets("index")),
            }
            self._children[f"detector {number}"] = _Child(first.command, first.environment | own, late=True)
            places.append(sockets / str(number) / "detector")
        self._children["gateway"].environment["TAGWEAVE_DETECTOR_TARGET"] = f"unix:{','.join(map(str, places))}"

    def _share_out_metrics(self) -> None:
        if self._settings.metrics:
            host, _, first = self._settings.metrics.rpartition(":")
            for port, child in enumerate(self._children.values(), int(first)):
                child.environment["TAGWEAVE_METRICS"] = f"{host}:{port}"

    def _add_redis(self, sockets: Path) -> None:
        if not self._settings.redis_url and (program := shutil.which("redis-server")):
            place = ["--unixsocket", str(sockets / "redis"), "--dir", str(sockets), "--logfile", os.devnull]
            self._children["redis"] = _Child([program, *place, *_REDIS_OPTIONS])
            self._environment["TAGWEAVE_REDIS_URL"] = f"unix://{sockets / 'redis'}"

    def _start_up(self) -> None:
        for child in self._children.values():
            if not child.late:
                self._spawn(child)
        waiting = [channel for name in SERVICES if (channel := self._children[name].channel)]
        while waiting or not (address := live_address(self._settings.address_file)):
            if self._stop.comes_within(_TICK_SECONDS):
                return
            refuse_if_moved(self._settings.data)
            self._replace_the_hung()
            for name in SERVICES:
                if (process := self._children[name].process) and process.poll() is not None:
                    raise FailedPrecondition(f"the {name} service could not start (exit code {process.returncode})")
            waiting = [channel for channel in waiting if not is_serving(channel)]
        http = live_address(self._settings.http_address_file) or ""
        for name, place in (("TAGWEAVE_PORT", address), ("TAGWEAVE_HTTP_PORT", http)):
            self._environment[name] = place.rpartition(":")[2]  # a restarted gateway keeps its ports
        public = f" and at {self._settings.public}" if self._settings.public else ""
        http += f" and at {self._settings.http_public}" if self._settings.http_public else ""
        key = "TAGWEAVE_OWNER_KEY" if self._settings.owner_key else self._settings.key_file
        self._report(f"tagweave is serving at {address}{public}, with HTTP at {http}. Its key is in {key}.")

    def _spawn(self, child: _Child) -> None:
        child.started = time.monotonic()
        child.process = subprocess.Popen(
            child.command,
            env=self._environment | child.environment,
            stdin=subprocess.DEVNULL,
            process_group=self._group,
            pass_fds=self._inherited,
        )
        child.watchdog = Watchdog(child.process.pid, child.channel)

    def _replace_the_hung(self) -> None:
        for name, child in self._children.items():
            if child.process and child.watchdog and child.watchdog.hung:
                self._report(f"The {name} service has stopped answering; replacing it.")
                child.process.kill()
                child.process.wait()
                self._spawn(child)

    def _restart_the_dead(self) -> None:
        now = time.monotonic()
        for name, child in self._children.items():
            if child.process and child.process.poll() is not None:
                young = now - child.started < _MAX_PAUSE_SECONDS
                child.pause = min(max(2 * child.pause, _TICK_SECONDS), _MAX_PAUSE_SECONDS) if young else 0
                self._report(f"The {name} service ended with exit code {child.process.returncode}; restarting it.")
                child.process, child.due = None, now + child.pause
            if child.process is None and now >= child.due:
                self._spawn(child)

    def _stop_children(self) -> None:
        """The gateway goes first, so that the calls that it is finishing still reach the others."""
        for names in (["gateway"], self._children):
            processes = [process for name in names if (process := self._children[name].process)]
            for process in processes:
                process.terminate()
                process.send_signal(signal.SIGCONT)
            end = time.monotonic() + _STOP_SECONDS
            for process in processes:
                try:
                    process.wait(max(0, end - time.monotonic()))
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()


@contextmanager
def _doomed_group() -> Iterator[tuple[int, int]]:
    """A process group that ends when this process does, even by SIGKILL, and a descriptor for its members to inherit.

    Its leader waits for one pipe to close, which this process holds, and tells the group to stop. It kills what is left
    once the members have let go of another pipe, or have had their time.
    """
    script = (
        "trap '' TERM HUP; read _; kill -TERM 0; kill -CONT 0; "
        f"(sleep {_STOP_SECONDS}; kill -KILL 0) & read _ <&1; kill -KILL 0"
    )
    watched, inherited = os.pipe()
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": watched, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["/bin/sh", "-c", script], **pipes, process_group=0) as leader:
        os.close(watched)
        try:
            yield leader.pid, inherited
        finally:
            os.close(inherited)
