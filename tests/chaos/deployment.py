"""The six services as processes. The suite restarts them itself, since `up` holds back one that keeps dying."""

import json
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tagweave.runtime.process.watchdog import Watchdog
from tagweave.runtime.rpc.calls import private_channel
from tagweave.runtime.rpc.serving import PROCESS_ENVIRONMENT, is_serving
from tagweave.runtime.settings import SERVICES, Settings
from tests.chaos.disks import Disks
from tests.chaos.links import Links
from tests.support import remembered_outputs
from tests.support.processes import reserved_port, suspend
from tests.support.redis_server import running_redis
from tests.support.stack import TAGWEAVE, Stack, until


class Deployment(Stack):
    def __init__(self, folder):
        # The detector runs on the small grid of the other tests. On the default one it is half of an import's cost.
        super().__init__(folder / "data", workers=2, log_format="json", proposal_grid=5)
        self.log_file = folder / "services.log"
        self.log = []  # the entries of all services
        self._processes = {}

    def start(self):
        with ExitStack() as held:
            self.disks = held.enter_context(Disks(self))
            self.redis = held.enter_context(running_redis())
            self._log_copy = held.enter_context(self.log_file.open("a", buffering=1))
            self._ports = {name: reserved_port() for name in ("public", *SERVICES)}
            sockets = held.enter_context(tempfile.TemporaryDirectory(prefix="chaos-"))
            self.links = held.enter_context(Links(Path(sockets)))
            self.environment |= PROCESS_ENVIRONMENT | {
                "PYTHONFAULTHANDLER": "1",
                "TAGWEAVE_PORT": str(self._ports["public"]),
                "TAGWEAVE_HTTP_PORT": "0",
                "TAGWEAVE_SOCKETS": sockets,
                "TAGWEAVE_REDIS_URL": self.redis.url,
            }
            settings = Settings(data=self.data, sockets=sockets)
            self._channels = {name: held.enter_context(private_channel(settings, name)) for name in SERVICES}
            held.callback(lambda: self.kill(*self._processes))
            self.revive()
            self.address, self.key = f"127.0.0.1:{self._ports['public']}", settings.key_file.read_text().strip()
            self._held = held.pop_all()

    def stop(self):
        self._held.close()

    def keep_data(self):
        """Ends the services, which log their threads' stacks, and copies their folder before its disks go."""
        for process in self._processes.values():
            process.send_signal(signal.SIGABRT)
            process.send_signal(signal.SIGCONT)
            process.wait()
        return shutil.copytree(self.data, self.data.with_name("kept"))

    def service(self, name):
        return psutil.Process(self._processes[name].pid)

    def kill(self, *names):
        for name in names:
            process = self._processes.pop(name)
            process.kill()
            process.wait()

    def terminate(self, name):
        process = self._processes.pop(name)
        process.terminate()
        return process.wait(60)

    @contextmanager
    def frozen(self, name):
        process = self.service(name)
        suspend(process)
        try:
            yield
        finally:
            process.resume()

    def stop_until_replaced(self, name):
        """By the verdict of the watchdog that `up` uses."""
        watchdog = Watchdog(self._processes[name].pid, self._channels[name])
        suspend(self.service(name))
        until(lambda: watchdog.hung)
        self.kill(name)
        self.revive()

    def revive(self):
        """Starts the services that were stopped, and waits until all serve. None may have ended by itself."""
        absent = [name for name in SERVICES if name not in self._processes]
        for name in absent:
            process = self._processes[name] = subprocess.Popen(
                [TAGWEAVE, "serve", name],
                env=self.environment
                | remembered_outputs.environment()
                | self.links.targets(name)
                | {"TAGWEAVE_METRICS": f"127.0.0.1:{self._ports[name]}"},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            threading.Thread(target=self._follow, args=(name, process.stderr), daemon=True).start()
        until(lambda: self._none_ended() and all(map(self._is_ready, absent)), 300)

    def until_all_serve(self, client):
        """As the gateway sees them."""
        with suppress(AssertionError):  # what follows says more
            until(lambda: self._none_ended() and all(client.status().serving.values()))
            return
        self._none_ended()
        raise AssertionError(f"not all serve: {client.status().serving}")

    def logged(self, text, since):
        return [entry for entry in self.log[since:] if text in entry["message"]]

    def metric(self, service, name, method="", **labels):
        with closing(HTTPConnection("127.0.0.1", self._ports[service], timeout=60)) as connection:
            connection.request("GET", "/metrics")
            families = text_string_to_metric_families(connection.getresponse().read().decode())
        samples = (sample for family in families for sample in family.samples if sample.name == f"tagweave_{name}")
        return sum(
            sample.value
            for sample in samples
            if labels.items() <= sample.labels.items() and sample.labels.get("method", "").endswith(method)
        )

    def peek(self, query, *parameters):
        """One value from the catalog's file, which answers even while the gateway is dead."""
        with closing(sqlite3.connect(f"{(self.data / 'catalog.sqlite').as_uri()}?mode=ro", timeout=60, uri=True)) as db:
            return db.execute(query, parameters).fetchone()[0]

    def garbage(self):
        """The blob folders that are listed to be swept away."""
        return {
            self.data / "blobs" / name for name in json.loads(self.peek("SELECT json_group_array(folder) FROM garbage"))
        }

    def _none_ended(self):
        ended = [name for name, process in self._processes.items() if process.poll() is not None]
        assert not ended, f"{ended} ended unasked; see {self.log_file}"
        return True

    def _is_ready(self, name):
        with socket.socket() as probe:  # the metrics are the last thing that a service opens
            return not probe.connect_ex(("127.0.0.1", self._ports[name])) and is_serving(self._channels[name])

    def _follow(self, name, lines):
        with lines:
            for line in lines:
                plain = {"service": name, "level": "", "message": line}  # a library's own
                self.log.append(json.loads(line) if line.startswith("{") and line.endswith("}\n") else plain)
                if not self._log_copy.closed:
                    self._log_copy.write(line)
