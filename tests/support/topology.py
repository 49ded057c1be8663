"""The Compose file's containers as plain processes.

Only hosts, ports, paths, the encoder, the proposal grid, the log level and SeaweedFS's reserve of disk space differ,
and the models' outputs are remembered.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import grpc
import psutil

from tagweave.client import Client
from tagweave.runtime.settings import Settings
from tests.support import deploy_files, needs, remembered_outputs
from tests.support.postgres_server import PostgresServer
from tests.support.processes import reserved_port
from tests.support.stack import TAGWEAVE, until


class Container:
    def __init__(self, name, service, folder):
        self.name, self.service, self.app, self.root = name, service, service["app"], folder / name
        self.log, self.process, self.ports = folder / f"{name}.log", None, {}
        for mount in ("secrets", "data", "tmp"):
            (self.root / mount).mkdir(parents=True)

    def port(self, inside):
        if int(inside) not in self.ports:
            self.ports[int(inside)] = reserved_port()
        return self.ports[int(inside)]

    def address(self, inside):
        return f"127.0.0.1:{self.port(inside)}"

    def run(self, command, environment):
        with self.log.open("a") as log:
            options = {"stdout": log, "stderr": log, "cwd": self.root / "data", "start_new_session": True}
            self.process = subprocess.Popen(command, env=environment, **options)

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def listens(self, inside):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port(inside)))

    def sockets(self):
        return psutil.Process(self.process.pid).net_connections("tcp") if self.process else []


class Topology:
    def __init__(self, folder, cleanup):
        self._cleanup = cleanup
        self.deploy = deploy_files.fresh_copy(folder)
        self.containers = [
            Container(f"{name}-{number}", service, folder)
            for name, service in deploy_files.compose(self.deploy).items()
            for number in range(service.get("scale", 1))
        ]
        self.services = [each for each in self.containers if each.app in deploy_files.CALLS]
        for each in self.containers:
            cleanup.callback(each.kill)

    def named(self, name):
        return [each for each in self.containers if name in each.service["names"]]

    def secret(self, name):
        return (self.deploy / "secrets" / name).read_text().strip()

    def client(self, gateway, library="default", key=None, retry_for=120):
        credentials = grpc.ssl_channel_credentials(self.secret("ca.pem").encode())
        options = {"library": library, "user": "tester", "retry_for": retry_for, "credentials": credentials}
        return Client(self.public_address(gateway), key or self.secret("owner-key"), **options)

    def public_address(self, gateway):
        container = self.named("gateway")[gateway]
        return container.address(container.service["ports"][0]["target"])

    def start(self):
        (s3,), (redis,), (postgres,) = map(self.named, ("s3", "redis", "postgres"))
        self._start_store(s3, "weed", "-volume.minFreeSpace=0")  # or it takes no writes on a disk that is 99% full
        self._start_store(redis, "redis-server")
        self._start_postgres(postgres)
        until(lambda: s3.listens(8333) and self.is_healthy(s3))
        for each in self.services:  # all at once, so both gateways meet an empty database
            self._mount_secrets(each)
            each.run([TAGWEAVE, *each.service["command"]], self._environment(each))
        for each in self.services:
            until(lambda each=each: each.listens(9411), 600)

    def is_healthy(self, container):
        _, program, *words = (self._mapped(container, word) for word in container.service["healthcheck"]["test"])
        return subprocess.run([sys.executable if program == "python" else program, *words]).returncode == 0

    def connections(self):
        """Each (caller, callee) that is connected now, apart from a container's calls to itself."""
        sockets = [(each, one) for each in self.containers for one in each.sockets()]
        listeners = {one.laddr.port: each for each, one in sockets if one.status == "LISTEN"}
        [postgres] = self.named("postgres")
        listeners[postgres.port(5432)] = postgres
        made = [(each, one.raddr.port) for each, one in sockets if one.raddr and one.laddr.port not in listeners]
        pairs = [(each, listeners[port]) for each, port in made if each.app in deploy_files.CALLS and port in listeners]
        return {(caller.app, callee.app) for caller, callee in pairs if caller is not callee}

    def _mapped(self, container, text):
        def address(found):
            resolver, host, port = found.groups()
            places = [container] if host in ("0.0.0.0", "127.0.0.1") else self.named(host)
            return ("ipv4:" if resolver else "") + ",".join(each.address(port) for each in places)

        hosts = "|".join(
            re.escape(name)
            for name in {"0.0.0.0", "127.0.0.1"}.union(*(each.service["names"] for each in self.containers))
        )
        text = re.sub(rf"(dns:///)?\b({hosts}):(\d+)\b", address, text)
        return _paths_mapped(container, text)

    def _mount_secrets(self, container):
        for target, text in container.service["files"].items():
            (container.root / target.lstrip("/")).write_text(self._mapped(container, text))

    def _environment(self, container):
        given = deploy_files.image_environment() | container.service["environment"]
        environment = {name: self._mapped(container, value) for name, value in given.items()}
        del environment["NUMBA_CACHE_DIR"]  # or each would compile its own kernels
        kept = "PATH", "PYTHONPATH", "NUMBA_CACHE_DIR", "TAGWEAVE_PROPOSAL_GRID"
        here = {name: os.environ[name] for name in kept if name in os.environ}
        here |= {"TAGWEAVE_MODELS": str(Settings().models), "TAGWEAVE_PORT": "0"} | remembered_outputs.environment()
        return environment | here | {"TAGWEAVE_ENCODER": "dinov2", "TAGWEAVE_LOG_LEVEL": "debug"}

    def _script(self, container):
        return (self.deploy / "stores" / Path(container.service["entrypoint"][-1]).name).read_text()

    def _start_store(self, container, program, options=""):
        needs.program(program)
        self._mount_secrets(container)
        script = _paths_mapped(container, self._script(container)).replace("0.0.0.0", "127.0.0.1")
        ports = "|".join(re.findall(r"port(?:\.grpc)?[= ](\d{4,5})\b", script))
        script = re.sub(rf"\b({ports})\b", lambda found: str(container.port(found[1])), script)
        script = f"{script.rstrip()} {options}"
        container.run(["sh", "-c", script], {"PATH": os.environ["PATH"], "HOME": str(container.root)})

    def _start_postgres(self, container):
        """With the script's options. The user, password and database are what the image's entry point would make."""
        folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        server, data = PostgresServer(folder), folder / "data"
        container.ports[5432] = server.port
        for name in ("tls.pem", "tls.key"):
            (data / name).write_text(container.service["files"][f"/secrets/{name}"])
            (data / name).chmod(0o600)
            shutil.chown(data / name, data.stat().st_uid)
        options = re.findall(r"-c (\w+)=(?:/\w+/)?(\S+)", self._script(container))
        (data / "postgresql.auto.conf").write_text("".join(f"{name} = '{value}'\n" for name, value in options))
        self._cleanup.callback(server.stop)
        server.start()
        server.execute("CREATE DATABASE tagweave")
        server.execute(f"ALTER ROLE tagweave PASSWORD '{container.service['files']['/secrets/password'].strip()}'")


def _paths_mapped(container, text):
    return re.sub(r"(?<![\w/])/(secrets|data|tmp)\b", lambda found: str(container.root / found[1]), text)


@contextmanager
def running_topology():
    with ExitStack() as cleanup:
        # Short, since it holds Unix sockets.
        topology = Topology(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)
        try:
            topology.start()
            yield topology
        finally:
            for each in topology.services:
                if each.log.exists():
                    sys.stderr.writelines(line for line in each.log.read_text().splitlines(True) if "DEBUG" not in line)
