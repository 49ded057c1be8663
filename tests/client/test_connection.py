"""TLS and backing off, against real gRPC servers on loopback."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import grpc
import pytest
import trustme
from grpc_status import rpc_status

from tagweave.cli.connection import connect
from tagweave.client import Client, PhotoFile, ResourceExhausted, Unavailable, channel, connection
from tagweave.domain import errors
from tagweave.runtime.process.address_file import announced
from tagweave.runtime.rpc.interceptors import status_of
from tagweave.v1 import photos_pb2, photos_pb2_grpc, resources_pb2

PASSING = status_of(errors.ResourceExhausted("busy", retry_after=0.25))
LASTING = status_of(errors.ResourceExhausted("the disk is full"))


class Scripted(photos_pb2_grpc.PhotoServiceServicer):
    def __init__(self, refusals):
        self.refusals = list(refusals)
        self.keys = []

    def GetPhoto(self, request, context):
        self.keys.append(dict(context.invocation_metadata())["authorization"])
        if self.refusals:
            context.abort_with_status(rpc_status.to_status(self.refusals.pop(0)))
        return resources_pb2.Photo(photo_id=request.photo_id)

    def AddPhotos(self, requests, context):
        for _ in requests:
            error = self.refusals.pop(0) if self.refusals else None
            yield photos_pb2.AddPhotosResponse(error=error, outcome=0 if error else "UPLOAD_OUTCOME_UNCHANGED")


@contextmanager
def scripted(*refusals, credentials=None):
    servicer, server = Scripted(refusals), grpc.server(ThreadPoolExecutor(2))
    photos_pb2_grpc.add_PhotoServiceServicer_to_server(servicer, server)
    port = (
        server.add_secure_port("127.0.0.1:0", credentials) if credentials else server.add_insecure_port("127.0.0.1:0")
    )
    servicer.address = f"127.0.0.1:{port}"
    server.start()
    try:
        yield servicer
    finally:
        server.stop(0).wait()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.delenv(name, raising=False)


def test_a_shortage_is_waited_out_only_if_it_says_for_how_long(monkeypatch):
    waits = []
    monkeypatch.setattr(connection, "time", SimpleNamespace(monotonic=time.monotonic, sleep=waits.append))
    with scripted(PASSING, PASSING) as server, Client(server.address, "key") as client:
        assert client.photos.get("a").photo_id == "a"
        server.refusals = [LASTING]
        with pytest.raises(ResourceExhausted, match="disk") as refusal:
            client.photos.get("a")
    assert refusal.value.retry_after is None
    assert 0.25 < waits[0] < waits[1]
    assert len(waits) == 2


def test_a_photo_that_meets_a_passing_shortage_is_sent_again():
    with scripted(None, PASSING, None, LASTING) as server, Client(server.address, "key") as client:
        results = list(client.photos.add_all(PhotoFile(name, b"x") for name in "ab"))
        assert [result.outcome for result in results] == ["unchanged", "unchanged"]
        [result] = client.photos.add_all([PhotoFile("c", b"x")])
        assert isinstance(result.error, ResourceExhausted)


def test_only_loopback_is_local():
    local = ["127.0.0.1:7411", "127.8.0.1:1", "[::1]:7411", "localhost:7411", "dns:///localhost:1", "unix:/run/door"]
    remote = ["192.0.2.1:7411", "0.0.0.0:1", "localhost.example:1", "127.0.0.1.example:1", "dns://localhost/a.example"]
    remote += ["ipv4:127.0.0.1:1,192.0.2.1:1", "unix:7411", "[2001:db8::1]:1", ""]
    assert [address for address in local + remote if channel._is_local(address)] == local


def test_no_key_goes_in_the_clear_to_another_host_without_a_mesh(monkeypatch, tmp_path):
    with scripted() as server:
        address = f"ipv4:{server.address}"  # loopback, in a form that the client does not take for it
        for name, value in {"ADDRESS": address, "KEY": "key", "DATA": str(tmp_path)}.items():
            monkeypatch.setenv(f"TAGWEAVE_{name}", value)
        for client in (Client(address, "key", retry_for=0), connect(retry_for=0)):
            with client, pytest.raises(Unavailable):
                client.photos.get("a")
        assert server.keys == []
        monkeypatch.setenv("TAGWEAVE_MESH", "true")
        with connect() as client:
            client.photos.get("a")
        assert server.keys == ["Bearer key"]


def test_commands_trust_the_named_authority_alone(monkeypatch, tmp_path):
    authority, file = trustme.CA(), tmp_path / "ca.pem"
    issued = authority.issue_cert("127.0.0.1")
    credentials = grpc.ssl_server_credentials([(issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes())])
    with scripted(credentials=credentials) as server, scripted() as own:
        for name, value in {"ADDRESS": server.address, "KEY": "key", "DATA": tmp_path, "TLS_CA": file}.items():
            monkeypatch.setenv(f"TAGWEAVE_{name}", str(value))
        file.write_text("no certificate")
        with pytest.raises(errors.InvalidArgument, match="TAGWEAVE_TLS_CA"):
            connect()
        trustme.CA().cert_pem.write_to_path(file)
        with connect(retry_for=0) as client, pytest.raises(Unavailable):
            client.photos.get("a")
        authority.cert_pem.write_to_path(file)
        with connect() as client:
            client.photos.get("a")
        # The door that a gateway opens for its own machine has no TLS.
        monkeypatch.delenv("TAGWEAVE_ADDRESS")
        with announced(tmp_path / "address", port_of(own)), connect() as client:
            client.photos.get("a")
    assert server.keys == own.keys == ["Bearer key"]


def port_of(server):
    return int(server.address.rpartition(":")[2])


@pytest.fixture
def data(tmp_path, monkeypatch):
    for name in ("ADDRESS", "KEY", "OWNER_KEY"):
        monkeypatch.delenv(f"TAGWEAVE_{name}", raising=False)
    monkeypatch.setenv("TAGWEAVE_DATA", str(folder := tmp_path / "data"))
    folder.mkdir()
    (folder / "owner.key").write_text("owner")
    return folder


def test_commands_send_no_key_to_the_port_that_a_dead_gateway_left(data, monkeypatch):
    with scripted() as stranger:
        (data / "address").write_text(f"{stranger.address}\n")
        with pytest.raises(Unavailable, match="no server is running"):
            connect()
        monkeypatch.setenv("TAGWEAVE_ADDRESS", stranger.address)
        with pytest.raises(errors.InvalidArgument, match="TAGWEAVE_KEY"):
            connect()


def test_commands_on_a_copy_of_a_live_folder_do_not_reach_the_original(data, monkeypatch):
    with scripted() as server, announced(data / "address", port_of(server)):
        monkeypatch.setenv("TAGWEAVE_DATA", str(shutil.copytree(data, data.with_name("copy"))))
        with pytest.raises(Unavailable, match="no server is running"):
            connect()


def test_a_command_that_outlasts_its_gateway_sends_no_more_until_it_is_back(data):
    with scripted() as server:
        with announced(data / "address", port_of(server)):
            client = connect(retry_for=0.3)
            client.photos.get("a")
        for call in (lambda: client.photos.get("a"), lambda: client.photos.add("a", b"bytes")):
            with pytest.raises(Unavailable, match="no server is running"):
                call()
        assert server.keys == ["Bearer owner"]
        with announced(data / "address", port_of(server)), client:
            assert client.photos.get("a").photo_id == "a"


def test_a_closed_client_raises_and_does_not_crash(tmp_path):
    with Client(f"unix:{tmp_path}/nobody", "key") as client:
        pass
    with pytest.raises(ValueError, match="closed"):
        client.status()
