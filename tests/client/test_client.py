"""Retries, against a real gRPC server that drops answers on cue."""

import io
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest

from tagweave.client import Client, DeadlineExceeded, NotFound, PhotoFile, Unavailable, uploads
from tagweave.v1 import photos_pb2, photos_pb2_grpc, resources_pb2
from tests.support import needs
from tests.support.scenes import scene

CLIENT = Path(__file__).parents[2] / "clients/python"


class Flaky(photos_pb2_grpc.PhotoServiceServicer):
    def __init__(self):
        self.seen = []
        self.heard = threading.Event()

    def DeletePhoto(self, request, context):
        self.seen.append(request.request_id)
        context.abort(grpc.StatusCode.UNAVAILABLE if len(self.seen) < 3 else grpc.StatusCode.NOT_FOUND, "no")

    def GetPhoto(self, request, context):
        context.abort(grpc.StatusCode.UNAVAILABLE, "never")

    def ListPhotos(self, request, context):
        while context.is_active():
            time.sleep(0.01)

    def AddPhotos(self, requests, context):
        for request in requests:
            if not request.chunk:
                known = request.upload.photo_id == "known"
                yield photos_pb2.AddPhotosResponse(
                    outcome=resources_pb2.UPLOAD_OUTCOME_UNCHANGED
                    if known
                    else resources_pb2.UPLOAD_OUTCOME_BYTES_NEEDED
                )
                continue
            self.seen.append((request.upload.photo_id, request.upload.request_id))
            if len(self.seen) == 2:
                self.heard.wait(120)  # a stream that breaks may take along an answer that is not read yet
                context.abort(grpc.StatusCode.UNAVAILABLE, "restarting")
            yield photos_pb2.AddPhotosResponse(outcome=resources_pb2.UPLOAD_OUTCOME_ADDED)


@pytest.fixture
def flaky():
    servicer, server = Flaky(), grpc.server(ThreadPoolExecutor(2))
    photos_pb2_grpc.add_PhotoServiceServicer_to_server(servicer, server)
    servicer.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield servicer
    server.stop(0).wait()


def test_a_write_is_retried_under_one_request_id_until_a_final_answer(flaky):
    with Client(flaky.address, "key") as client, pytest.raises(NotFound):
        client.photos.delete("a")
    assert flaky.seen[0]
    assert flaky.seen == [flaky.seen[0]] * 3


def test_retries_and_calls_have_an_end(flaky):
    with Client(flaky.address, "key", retry_for=0.3) as client, pytest.raises(Unavailable, match="never"):
        client.photos.get("a")
    with Client(flaky.address, "key", timeout=0.2) as client, pytest.raises(DeadlineExceeded):
        next(client.photos.list())


def test_an_upload_skips_known_files_and_resumes_where_it_broke(flaky, tmp_path):
    files = [
        PhotoFile("gone", tmp_path / "gone"),
        *(PhotoFile(name, name.encode()) for name in ("known", "a", "b", "c")),
    ]
    outcomes = []
    with Client(flaky.address, "key") as client:
        for each in client.photos.add_all(files):
            outcomes.append((each.file.photo_id, each.outcome))
            if each.file.photo_id == "a":
                flaky.heard.set()
    assert outcomes == [("gone", "failed"), ("known", "unchanged"), ("a", "added"), ("b", "added"), ("c", "added")]
    assert [name for name, _ in flaky.seen] == ["a", "b", "b", "c"]
    assert flaky.seen[1] == flaky.seen[2]


def test_a_file_object_is_read_once_as_it_is_handed_over_and_survives_a_retry(flaky, monkeypatch):
    monkeypatch.setattr(uploads, "_HELD_BYTES", 2)
    taken = []

    def files():
        yield PhotoFile("text", io.StringIO("text"))
        for name in "abc":
            with io.BytesIO(name.encode()) as file:  # closed before anything is sent
                taken.append(name)
                yield PhotoFile(name, SimpleNamespace(read=file.read))  # which cannot seek
        yield PhotoFile("closed", file)

    seen = []
    with Client(flaky.address, "key") as client:
        for each in client.photos.add_all(files()):
            seen.append((each.file.photo_id, str(each.error or each.outcome).rpartition(": ")[2], "".join(taken)))
            if each.file.photo_id == "a":
                flaky.heard.set()
    assert seen == [
        ("text", "it must be opened in binary mode", "ab"),
        ("a", "added", "ab"),
        ("b", "added", "ab"),
        ("closed", "I/O operation on closed file.", "abc"),
        ("c", "added", "abc"),
    ]
    assert [name for name, _ in flaky.seen] == ["a", "b", "b", "c"]


def test_a_file_object_that_would_fill_memory_fails_alone(flaky, monkeypatch):
    monkeypatch.setattr(uploads, "_MAX_FILE_BYTES", 3 * uploads.CHUNK_BYTES)
    flaky.heard.set()

    async def later():  # as a web framework's upload has it
        return b"a"

    def limited(read):
        turns = iter(range(10))
        return SimpleNamespace(read=lambda size: read(size) if next(turns) < 9 else pytest.fail("it reads on"))

    reads = {"awaited": lambda size: later(), "video": bytes, "unready": lambda size: None}
    files = [*(PhotoFile(name, limited(read)) for name, read in reads.items()), PhotoFile("a", io.BytesIO(b"a"))]
    with Client(flaky.address, "key") as client:
        assert [str(each.error or each.outcome).rpartition(": ")[2] for each in client.photos.add_all(files)] == [
            "it is asynchronous; await its bytes and pass those",
            "it is over the limit of 3 MB",
            "it must block until it has bytes",
            "added",
        ]


def test_the_wheel_works_alone_on_the_oldest_grpcio_and_protobuf(stack, library, tmp_path):
    oldest = ["grpcio==1.74.0", "protobuf==6.31.1", "googleapis-common-protos==1.70.0"]
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--disable-pip-version-check",
        "--target",
        tmp_path,
    ]
    if subprocess.run([*pip, "--only-binary", ":all:", "--no-deps", *oldest]).returncode:
        needs.missing("the oldest grpcio and protobuf cannot be installed")
    subprocess.run([*pip, "--no-deps", CLIENT], check=True)
    script = f"""
import grpc, sys
from tagweave.client import Client, InvalidArgument
client = Client({stack.address!r}, {stack.key!r}, library={library!r})
client.photos.add("a", sys.stdin.buffer)
try:
    client.tags.create("a", "")
except InvalidArgument as error:
    print(grpc.__version__, client.tags.create("a", "sky").tag, error.field)
"""
    # -S leaves out this environment's packages.
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-S", "-c", script], input=scene(1), env=environment, stdout=subprocess.PIPE, check=True
    )
    assert done.stdout.split() == [b"1.74.0", b"sky", b"tag"]


def test_one_string_is_not_taken_for_a_list_of_letters(flaky):
    with Client(flaky.address, "key") as client, pytest.raises(TypeError, match=r"\['trip'\]"):
        client.photos.add("a", b"a", album_ids="trip")
