"""Connect's framing, headers and errors, and the listeners, on a gateway with no service behind it."""

import base64
import gzip
import json
import socket
import ssl
from http.client import HTTPConnection, HTTPSConnection, IncompleteRead

import pytest
from google.rpc import error_details_pb2

from tagweave.client import InvalidArgument
from tagweave.client.channel import MAX_REQUEST_BYTES
from tagweave.domain.errors import FailedPrecondition, Unavailable
from tagweave.gateway.api.listeners import open_to_callers, open_to_http
from tagweave.http_api import server
from tagweave.http_api.fields import query_fields
from tagweave.runtime.rpc.transport import host_and_port
from tagweave.runtime.settings import Settings
from tagweave.v1 import backups_pb2, backups_pb2_grpc, photos_pb2, photos_pb2_grpc
from tests.support.certificates import tls_settings
from tests.support.http_calls import HttpCaller, envelope, opened
from tests.support.lone_gateway import OWNER_KEY, lone_gateway, method_named
from tests.support.processes import reserved_port
from tests.support.stack import until

GET, LIST, ADD, BACK_UP = map(method_named, ("GetLibrary", "ListPhotos", "AddPhotos", "CreateBackup"))
DEFAULT = {"library_id": "default"}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with lone_gateway(tmp_path_factory.mktemp("protocol")) as running:
        yield running


@pytest.fixture
def caller(gateway):
    return HttpCaller(gateway.settings.data, OWNER_KEY)


def refusal(response):
    error = json.loads(response.body)
    return response.status, error["code"], error["message"]


def test_json_is_read_however_it_was_saved_and_the_request_id_comes_back(caller):
    text = json.dumps({"libraryId": "default"}, indent=1).replace("\n", "\r\n")
    for body, headers in [
        *((text.encode(encoding), {}) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        (gzip.compress(text.encode()), {"content_encoding": "gzip"}),
    ]:
        response = caller.send(GET, body, "Application/JSON; charset=utf-8", x_request_id="mine", **headers)
        assert json.loads(response.body)["library_id"] == "default"
        assert response.headers["trailer-x-request-id"] == "mine"
    assert caller.send(method_named("ListLibraries")).status == 200  # no body is an empty message


def test_an_error_has_its_details(caller):
    response = caller.send(LIST, DEFAULT | {"page_size": -1})
    assert refusal(response)[:2] == (400, "invalid_argument")
    [detail] = json.loads(response.body)["details"]
    decoded = error_details_pb2.BadRequest.FromString(base64.b64decode(detail["value"] + "=="))
    assert (detail["type"], decoded.field_violations[0].field) == ("google.rpc.BadRequest", "page_size")
    assert detail["debug"]["field_violations"][0]["field"] == "page_size"


@pytest.mark.parametrize(
    ("request_", "options", "status", "cause"),
    [
        ((LIST, b"{"), {}, 400, "not JSON"),
        ((LIST, b"[]"), {}, 400, "JSON object"),
        ((LIST, b"[" * 100_000), {}, 400, "not JSON"),
        ((LIST, b"[" + b"1," * 600_000), {}, 400, "values"),
        ((LIST, DEFAULT | {"lables": {"owner": "1"}}), {}, 400, "lables"),
        ((LIST, {"\ud800": 1}), {}, 400, "Unicode"),
        ((LIST, {"library_id": 1}), {}, 400, "library_id"),
        ((method_named("UpdateLibrary"), DEFAULT | {"accept_above": 10**400}), {}, 400, "too large"),
        ((LIST, b"\xff", "application/proto"), {}, 400, "binary form"),
        ((LIST, DEFAULT), {"query": "labels.owner=1"}, 400, "query string"),
        ((LIST, DEFAULT), {"verb": "GET"}, 400, "no body"),
        ((LIST, DEFAULT), {"connect_timeout_ms": "soon"}, 400, "connect-timeout-ms"),
        ((LIST, DEFAULT), {"content_encoding": "gzip"}, 400, "gzip"),
        ((LIST, gzip.compress(b"{}")[:-4]), {"content_encoding": "gzip"}, 400, "gzip"),
        ((LIST, DEFAULT), {"content_encoding": "br"}, 501, "gzip or identity"),
        ((LIST, DEFAULT), {"authorization": "Bearer é"}, 401, "Bearer KEY"),
        ((LIST, DEFAULT, "application/x-www-form-urlencoded"), {}, 415, "application/json"),
        ((LIST, envelope(b"{}"), "application/connect+json"), {}, 415, "application/json"),
        ((ADD, b"", "multipart/form-data"), {}, 415, "application/octet-stream"),
        ((method_named("DeletePhoto"),), {"verb": "GET"}, 405, "takes POST"),
        ((method_named("FindObject"), b"x", "image/png"), {"query": "query.photo_id=a"}, 400, "along with a file"),
    ],
    ids=range(21),
)
def test_a_bad_request_is_told_its_cause(caller, request_, options, status, cause):
    got, _, message = refusal(caller.send(*request_, **options))
    assert (got, cause in message) == (status, True), message


def test_only_public_calls_and_health_have_a_path(caller):
    connection = HTTPConnection(caller.address, timeout=60)
    for path, status in [("/healthz", 200), ("/", 404), ("/tagweave.internal.v1.ChangeLogService/ReadChanges", 404)]:
        connection.request("GET", path)
        response = connection.getresponse()
        assert (response.status, bool(response.read())) == (status, True)
    connection.close()


def test_a_message_may_be_no_larger_than_over_grpc(caller):
    bomb = gzip.compress(bytes(MAX_REQUEST_BYTES + 1), 1)
    assert refusal(caller.send(LIST, bomb, "application/proto", content_encoding="gzip"))[1] == "resource_exhausted"
    for body, code in [
        (b"\0" + (MAX_REQUEST_BYTES + 1).to_bytes(4), "resource_exhausted"),
        (envelope(b"abc")[:-1], "invalid_argument"),
        (b'{"library_id": "default"}', "invalid_argument"),
    ]:
        [(_, end)] = opened(caller.send(ADD, body, "application/connect+proto").body)
        assert json.loads(end)["error"]["code"] == code


def test_a_call_with_one_request_takes_no_second(caller):
    [(_, end)] = opened(caller.send(BACK_UP, envelope(b"") * 2, "application/connect+proto").body)
    assert json.loads(end)["error"]["message"] == "this call takes one message"


def test_a_stream_is_read_wherever_its_body_is_split(caller):
    sent = [json.dumps(DEFAULT | {"upload": {"photo_id": name, "checksum": "0" * 64}}).encode() for name in "ab"]
    body = envelope(sent[0]) + envelope(gzip.compress(sent[1]), flags=1)
    chunks = (body[start : start + 3] for start in range(0, len(body), 3))
    response = caller.send(ADD, chunks, "application/connect+json", connect_content_encoding="gzip", x_request_id="r")
    *results, end = ((flags, json.loads(data)) for flags, data in opened(response.body))
    assert [(flags, each["photo_id"]) for flags, each in results] == [(0, "a"), (0, "b")]
    assert end == (2, {"metadata": {"x-request-id": ["r"]}})


def test_a_body_is_asked_for_only_after_the_key_is_accepted(caller):
    for key, status in (("wrong", b"401"), (OWNER_KEY, b"100")):
        caller.key = key
        connection = caller.begin(LIST, None, content_length="2", expect="100-continue")
        assert connection.sock.recv(12).split()[1] == status
        connection.close()


def test_a_key_has_one_rate_for_both_protocols(tmp_path):
    with lone_gateway(tmp_path, rate_limit=0.01) as gateway:
        gateway.owner.libraries.get("default")
        response = HttpCaller(tmp_path, OWNER_KEY).send(GET, DEFAULT)
    assert refusal(response)[:2] == (429, "resource_exhausted")
    assert 0 < int(response.headers["retry-after"]) <= 100


def test_changes_are_pushed_until_the_gateway_stops(tmp_path):
    with lone_gateway(tmp_path) as gateway:
        caller = HttpCaller(tmp_path, gateway.owner.keys.create("a site", "read", prefix="site-").secret)
        connection = caller.begin(method_named("WatchChanges"), verb="GET")
        lines = map(json.loads, connection.getresponse())
        gateway.owner.libraries.create("site-1")
        assert next(each for line in lines for each in line["result"]["changes"])["library_id"] == "site-1"
    assert list(lines)[-1]["error"]["code"] == "unavailable"
    connection.close()


def test_a_query_string_reaches_nested_fields_lists_and_maps():
    query = b"upload.photoId=a+%C3%A9&upload.album_ids=x&upload.album_ids=y&upload.labels.a.b=1&upload.replace=true"
    upload = {"photo_id": "a é", "album_ids": ["x", "y"], "labels": {"a.b": "1"}, "replace": True}
    assert query_fields(query, ADD.input_type) == {"upload": upload}
    for bad, cause in {
        b"upload.colour=1": "upload.colour: PhotoUpload has no such field",
        b"upload.labels=1": "needs a key",
        b"library_id=a&library_id=b": "twice",
        b"library_id.x=1": "has no fields",
        b"library_id=%E9": "not UTF-8",
    }.items():
        with pytest.raises(InvalidArgument, match=cause):
            query_fields(bad, ADD.input_type)


class Scripted(photos_pb2_grpc.PhotoServiceServicer, backups_pb2_grpc.BackupServiceServicer):
    def __init__(self):
        self.seen = []

    def register(self, server):
        photos_pb2_grpc.add_PhotoServiceServicer_to_server(self, server)
        backups_pb2_grpc.add_BackupServiceServicer_to_server(self, server)

    def ListPhotos(self, request, context):
        self.seen.append(context.time_remaining())
        until(lambda: not context.is_active())
        self.seen.append("ended")
        return photos_pb2.ListPhotosResponse()

    def AddPhotos(self, requests, context):
        try:
            for request in requests:
                self.seen.append(request.more_chunks)
        finally:
            self.seen.append("ended")
        yield from ()

    def CreateBackup(self, request, context):
        yield backups_pb2.CreateBackupResponse(data=b"half")
        raise Unavailable("the store is down")


@pytest.fixture(scope="module")
def scripted_gateway(tmp_path_factory):
    servicer, settings = Scripted(), Settings(port=0, data=tmp_path_factory.mktemp("scripted"))
    services = [method.containing_service.full_name for method in (ADD, BACK_UP)]
    with (
        open_to_callers(settings, servicer.register, [], lambda *_: None) as port,
        open_to_http(settings, port, services) as http_port,
    ):
        settings.http_address_file.write_text(f"127.0.0.1:{http_port}")
        yield HttpCaller(settings.data, "any"), servicer.seen


@pytest.fixture
def scripted(scripted_gateway):
    yield scripted_gateway
    scripted_gateway[1].clear()


def test_a_timeout_becomes_the_deadline(scripted):
    caller, _ = scripted
    unfinished = caller.send(BACK_UP, None, content_length="9", connect_timeout_ms="50")
    assert refusal(unfinished)[:2] == (504, "deadline_exceeded")


def test_hanging_up_cancels_the_call(scripted):
    caller, seen = scripted
    connection = caller.begin(LIST, connect_timeout_ms="500000")
    until(lambda: seen)
    assert 300 < seen[-1] < 510
    connection.close()
    until(lambda: seen[-1] == "ended")


def test_a_file_that_breaks_off_never_looks_whole(scripted):
    caller, seen = scripted
    connection = caller.begin(ADD, b"half", "image/jpeg", content_length="8")
    until(lambda: len(seen) == 2)
    connection.close()
    until(lambda: "ended" in seen)
    assert seen == [True, True, "ended"]


def test_a_stream_that_fails_midway_says_so(scripted):
    caller, _ = scripted
    first, last = map(json.loads, caller.send(BACK_UP).body.splitlines())
    assert (base64.b64decode(first["result"]["data"]), last["error"]["code"]) == (b"half", "unavailable")
    with pytest.raises(IncompleteRead):
        caller.send(BACK_UP, accept="application/octet-stream")


def test_the_public_listener_needs_tls_and_speaks_nothing_else(tmp_path):
    with pytest.raises(FailedPrecondition, match="beyond loopback"):
        open_to_http(Settings(port=0, http_public="0.0.0.0:0"), 0, []).__enter__()
    tls, public = tls_settings(tmp_path), f"127.0.0.1:{reserved_port()}"
    with pytest.raises(FailedPrecondition, match="matching certificate and key"):
        open_to_http(Settings(port=0, http_public=public, **tls | {"tls_key": tls["tls_ca"]}), 0, []).__enter__()
    with open_to_http(Settings(port=0, http_public=public, **tls), 0, []):
        secure = HTTPSConnection(public, timeout=60, context=ssl.create_default_context(cafile=tls["tls_ca"]))
        secure.request("GET", "/healthz")
        assert secure.getresponse().status == 200
        secure.close()
        plain = HTTPConnection(public, timeout=60)
        plain.request("GET", "/healthz")
        with pytest.raises(ConnectionError):
            plain.getresponse()


def test_a_connection_that_brings_no_whole_request_is_closed_and_a_slow_answer_is_not(scripted, monkeypatch):
    monkeypatch.setattr(server, "_IDLE_SECONDS", 0.5)
    caller, seen = scripted
    waiting = caller.begin(LIST)
    until(lambda: seen)
    for sent in (b"", b"GET /healthz HTTP/1.1\r\nhost: a\r\n\r\nGET /hea"):
        with socket.create_connection(host_and_port(caller.address), timeout=60) as silent:
            silent.sendall(sent)
            assert silent.makefile("rb").read().count(b"SERVING") == bool(sent)
    assert "ended" not in seen
    waiting.close()
    until(lambda: "ended" in seen)


def test_the_usual_port_is_the_usual_gateways_alone_and_one_that_is_taken_is_reported(monkeypatch):
    usual = reserved_port()
    monkeypatch.setattr("tagweave.runtime.settings._USUAL_HTTP_PORT", usual)
    with open_to_http(Settings(port=reserved_port()), 0, []) as second, open_to_http(Settings(), 0, []) as first:
        assert first == usual != second
        for settings in (Settings(), Settings(port=0, http_port=second)):
            with pytest.raises(FailedPrecondition, match=r"\(TAGWEAVE_HTTP_PORT\) cannot listen"):
                open_to_http(settings, 0, []).__enter__()
