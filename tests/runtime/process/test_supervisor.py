import shutil
import signal
import stat
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import grpc
import psutil
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from tagweave.client import TagweaveError
from tagweave.runtime.process.address_file import announced
from tagweave.runtime.process.supervisor import Supervisor
from tagweave.runtime.rpc import serving
from tagweave.runtime.rpc.transport import TOKEN_HEADER
from tagweave.runtime.settings import SERVICES, Settings
from tests.support import needs
from tests.support.lone_gateway import OWNER_KEY, lone_gateway
from tests.support.scenes import HERE, add_copies, scene
from tests.support.stack import Stack, until


def reflected(channel, metadata=()):
    request = reflection_pb2.ServerReflectionRequest(list_services="")
    [answer] = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(
        iter([request]), metadata=metadata
    )
    return {service.name for service in answer.list_services_response.service}


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


def test_every_service_has_health_and_reflection_and_knows_its_callers(stack, monkeypatch):
    monkeypatch.setattr(serving, "_PROBE_SECONDS", 60)  # a service may be busy with an earlier test's library
    environment = stack.service("gateway").environ()
    sockets, token = Path(environment["TAGWEAVE_SOCKETS"]), [(TOKEN_HEADER, environment["TAGWEAVE_SERVICE_TOKEN"])]
    for name in SERVICES:
        with grpc.insecure_channel(f"unix:{sockets / name}") as channel:
            assert serving.is_serving(channel)
            assert any(service.startswith("tagweave.internal.v1.") for service in reflected(channel, token))
            with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
                reflected(channel, stack.metadata)
    with stack.channel() as channel:
        public = reflected(channel, stack.metadata)
    assert "tagweave.v1.ObjectService" in public
    assert not any("internal" in service for service in public)


def test_only_the_gateway_has_ports_and_only_the_owner_can_read(stack):
    needs.program("redis-server")
    names, ports = [], []
    for child in stack.children():
        with suppress(psutil.NoSuchProcess):  # a decoder or worker of an earlier test
            names.append(child.name())
            ports += [each.laddr for each in child.net_connections() if each.status == "LISTEN"]
    assert any("redis" in name for name in names)
    addresses = sorted([stack.address, (stack.data / "http-address").read_text().strip()])
    assert sorted(f"{ip.removeprefix('::ffff:')}:{port}" for ip, port in ports) == addresses
    assert all(address.startswith("127.0.0.1:") for address in addresses)
    sockets = Path(stack.service("gateway").environ()["TAGWEAVE_SOCKETS"])
    for path in (sockets, stack.data, *stack.data.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_data_folder_or_port_in_use_is_refused(stack, tmp_path):
    assert "another `tagweave up` is using" in stack.run("up", "--port", 0, check=False).stderr
    clash = Stack(tmp_path).run("up", "--port", stack.address.rpartition(":")[2], check=False)
    assert clash.returncode == 1
    assert f"cannot listen on {stack.address}" in clash.stderr


def test_a_gateway_is_restarted_on_the_ports_that_the_first_one_picked(tmp_path, monkeypatch):
    settings, started = Settings(data=tmp_path, port=0), []
    supervisor = Supervisor(settings, lambda _: None)
    supervisor._group, supervisor._inherited = 0, []

    def start(command, env, **_):
        started.append((command[-1], env))
        return Mock(poll=lambda: None)

    monkeypatch.setattr("subprocess.Popen", start)
    monkeypatch.setattr("tagweave.runtime.process.supervisor.Watchdog", lambda *_: None)
    with announced(settings.address_file, 5001), announced(settings.http_address_file, 5002):
        supervisor._start_up()
    supervisor._children["gateway"].process = None
    supervisor._restart_the_dead()
    ports = [(env["TAGWEAVE_PORT"], env.get("TAGWEAVE_HTTP_PORT")) for name, env in started if name == "gateway"]
    assert ports == [("0", None), ("5001", "5002")]


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    """The last test takes it apart."""
    with Stack(tmp_path_factory.mktemp("own") / ("long" * 40) / "data", detectors=2) as running:
        yield running


def test_it_stops_whole_and_starts_again_from_disk(own_stack):
    stack = own_stack

    def found():
        with stack.client() as client:
            return sorted(match.photo_id for match in client.objects.find("seed", HERE).matches)

    def detectors():
        own = psutil.Process(stack.process.pid).children()  # theirs, such as decoders, may end at any moment
        return [each for each in own if each.cmdline()[-1:] == ["detector"]]

    with stack.client() as client:
        add_copies(client)
    assert found() == ["one", "two", "two"]
    first = min(until(lambda: len(both := detectors()) == 2 and both), key=psutil.Process.create_time)
    stack.process.send_signal(signal.SIGSTOP)  # so that it is not restarted, and the second must answer
    try:
        first.kill()
        assert found() == ["one", "two", "two"]
    finally:
        stack.process.send_signal(signal.SIGCONT)
    stack.environment["TAGWEAVE_DETECTORS"] = "1"
    children = stack.children()
    assert stack.stop() == 0
    until(lambda: gone(children))
    written = {path: path.stat().st_mtime_ns for path in stack.blobs()}
    assert stack.call("status", check=False).returncode == 1

    stack.start()
    assert found() == ["one", "two", "two"]
    assert {path: path.stat().st_mtime_ns for path in stack.blobs()} == written

    children = stack.children()
    sockets = stack.service("gateway").environ()["TAGWEAVE_SOCKETS"]
    stack.process.kill()
    until(lambda: gone(children))
    shutil.rmtree(sockets, ignore_errors=True)

    # All but the catalog and the working copies can be made again.
    shutil.rmtree(stack.data / "index", ignore_errors=True)
    for number, path in enumerate(sorted(path for path in written if path.name != "working.jpg")):
        if number % 3:
            path.write_bytes(path.read_bytes()[:100])
        else:
            path.unlink()
    stack.start()
    assert found() == ["one", "two", "two"]


def test_it_outlives_a_stopped_service_its_own_kill_and_a_move_of_its_folder(own_stack, tmp_path):
    stack = own_stack

    def photo_ids():
        return [photo["photo"] for photo in stack.json("photos", "list", library="moving")]

    (stopped := stack.service("features")).suspend()
    with stack.client("moving") as client:
        client.libraries.create("moving")
        client.photos.add("a", scene(1))
    assert gone([stopped])

    children, killed = stack.children(), stack.process
    sockets = stack.service("gateway").environ()["TAGWEAVE_SOCKETS"]
    stack.service("matcher").suspend()
    killed.kill()
    stack.start()
    killed.wait()
    shutil.rmtree(sockets, ignore_errors=True)
    assert gone(children) and photo_ids() == ["a"]

    moved = stack.data.rename(tmp_path / "moved")
    with stack.client("moving", retry_for=0) as client, pytest.raises(TagweaveError):
        client.photos.add("b", scene(2))
    assert stack.process.wait(60) == 1
    assert not stack.data.exists()

    with lone_gateway(moved) as gateway, gateway.client(OWNER_KEY, "moving") as client:
        assert [photo.photo_id for photo in client.photos.list()] == ["a"]
    (moved / "catalog.sqlite").write_bytes(b"")
    before = {path: path.read_bytes() for path in moved.rglob("*") if path.is_file()}
    refused = Stack(moved).run("up", "--port", 0, check=False)
    assert refused.returncode == 1 and "is missing or empty" in refused.stderr
    assert {path: path.read_bytes() for path in moved.rglob("*") if path.is_file()} == before
