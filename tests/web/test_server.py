"""Signing in and the guards, over plain HTTP."""

import json
import os
import re
import socket
import stat
import subprocess
from http.client import HTTPConnection
from importlib.resources import files
from urllib.parse import urlsplit

import pytest
from google.protobuf import descriptor_pool

from tagweave.client import Client
from tagweave.domain.errors import FailedPrecondition
from tagweave.v1 import access_pb2
from tagweave.web.allowed import CALLS
from tagweave.web.links import Links, fresh_link
from tagweave.web.server import serving
from tests.support.processes import reserved_port
from tests.support.scenes import scene
from tests.support.stack import TAGWEAVE


class Caller:
    """Sends what a browser on the page would, unless told otherwise. A header that is None is left out."""

    def __init__(self, link):
        self.host, self.token = urlsplit(link).netloc, link.partition("#sign-in=")[2]
        self.headers = {"Origin": f"http://{self.host}"}

    def send(self, method, path, body=None, **headers):
        connection = HTTPConnection(self.host, timeout=120)
        sent = {name.replace("_", "-"): value for name, value in (self.headers | headers).items() if value}
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, sent)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def sign_in(self):
        response = self.send("POST", "/sign-in", {"token": self.token})
        if response.status == 200:
            self.base = json.loads(response.body)["base"]
            self.headers["Cookie"] = response.headers["set-cookie"].partition(";")[0]
        return response

    def call(self, method, body=None, **headers):
        return self.send("POST", f"{self.base}call/{method}", body or {}, **headers)


@pytest.fixture
def links(stack, library, tmp_path):
    with serving(lambda: stack.client(library), tmp_path, 0, 0) as served:
        yield served


@pytest.fixture
def caller(links):
    signed = Caller(links.issue())
    signed.sign_in()
    return signed


def test_a_link_works_once_and_expires(links, tmp_path):
    first = Caller(links.issue())
    cookie = first.sign_in().headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict", f"Path={first.base}"} <= set(cookie.split("; "))
    assert first.sign_in().status == 401

    late = Caller(links.issue())
    [file] = tmp_path.rglob("*.link")
    assert late.token not in file.name
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in (file, file.parent))
    os.utime(file, (0, file.stat().st_mtime - 16 * 60))
    assert late.sign_in().status == 401
    for token in ("", "lock", "\ud800", None):
        assert late.send("POST", "/sign-in", {"token": token}).status == 401


def test_no_link_outlives_its_run_even_one_that_was_killed(tmp_path):
    links = Links(tmp_path, 1)
    (tmp_path / "web/1").mkdir(parents=True)  # as a killed run leaves it
    token = Caller(links.issue()).token
    with links.served():
        assert not links.redeem(token)
        token = Caller(links.issue()).token
    assert not links.redeem(token)


def test_a_session_needs_its_own_cookie_and_ends_at_signing_out(links, caller):
    other = Caller(links.issue())
    other.sign_in()
    assert caller.call("GetLibrary").status == 200
    name = caller.headers["Cookie"].partition("=")[0]
    for cookie in (None, other.headers["Cookie"], f"{name}=é"):
        assert caller.call("GetLibrary", Cookie=cookie).status == 401
        assert caller.send("GET", f"{caller.base}thumbnail", Cookie=cookie).status == 401
    assert caller.send("POST", "/session/none/defaults", Cookie=None).status == 401
    caller.send("POST", f"{caller.base}sign-out")
    assert (caller.call("GetLibrary").status, other.call("GetLibrary").status) == (401, 200)


def test_other_sites_are_refused(caller):
    for host in ("photos.example", f"localhost.example:{caller.host.partition(':')[2]}"):
        assert caller.call("GetLibrary", Host=host, Origin=f"http://{host}").status == 403
        assert caller.send("GET", "/", Host=host, Origin=None).status == 403
    for origin in (None, "null", "https://photos.example", "http://127.0.0.1:1"):
        assert caller.call("GetLibrary", Origin=origin).status == 403
    assert caller.send("GET", f"{caller.base}thumbnail", Origin=None, Sec_Fetch_Site="same-site").status == 403
    assert caller.send("GET", "/", Origin=None, Sec_Fetch_Site="cross-site").status == 200  # a link to the page
    assert caller.call("GetLibrary", Host="localhost:9000", Origin="http://localhost:9000").status == 200  # a tunnel


def test_every_answer_has_the_policy_and_none_has_the_key(caller, stack):
    answers = [caller.send("GET", path) for path in ("/", "/js/main.js", "/../app.py")]
    answers += [caller.send("POST", f"{caller.base}defaults"), caller.call("GetLibrary", Origin="null")]
    assert [each.status for each in answers] == [200, 200, 404, 200, 403]
    for each in answers:
        policy = each.headers["content-security-policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert re.search(r"; script-src 'self' 'sha256-[\w+/=]+';", policy)  # the import map
        assert each.headers["x-content-type-options"] == "nosniff"
        assert stack.key not in f"{each.headers}{each.body}"


def test_the_allowed_calls_are_those_that_the_page_makes_and_none_is_the_owners(caller):
    for method in ("CreateKey", "ListKeys", "DeleteLibrary", "KeyService.ListKeys"):
        assert caller.call(method).status == 404
    scripts = "".join(path.read_text() for path in (files("tagweave.web") / "static/js").rglob("*.js"))
    nouns = "Tag|Photo|Album|Box|Librar|Operation|Question|Object|Propagation|Review|Example"
    assert set(re.findall(rf'"((?:[A-Z][a-z]+)+(?:{nouns})[a-z]*)"', scripts)) == set(CALLS)
    for name in CALLS.values():
        options = descriptor_pool.Default().FindMethodByName(f"tagweave.v1.{name}").GetOptions()
        assert options.Extensions[access_pb2.role] < access_pb2.ROLE_OWNER


def test_bad_requests_are_told_why(caller, library):
    for body in ("[]", "{", b"\xff", {"page_size": "many"}, {"colour": 1}, {"album_id": "\ud800"}, {"tags": [None]}):
        response = caller.call("ListPhotos", body)
        assert (response.status, bool(json.loads(response.body)["message"])) == (400, True), body
    assert caller.call("GetPhoto", {"photo_id": "none"}).status == 404
    assert caller.send("POST", f"{caller.base}upload?library={library}&photo=a", scene(1)).status == 200
    for size in ("-1", "999"):
        assert caller.send("POST", f"{caller.base}upload?library={library}&photo=b&sidecar={size}", b"x").status == 400
    download = f"{caller.base}download?library={library}"
    for query, status in {"": 400, "&album=&format=pdf": 400, "&album=none&format=csv": 404}.items():
        assert caller.send("GET", download + query).status == status
    thumbnail = f"{caller.base}thumbnail?library={library}"
    for query in ("", "&photo=a&size=big", "&photo=a&box=1,2", "&photo=a&box=nan,0,9,9"):
        refused = caller.send("GET", thumbnail + query)
        assert (refused.status, refused.headers["cache-control"]) == (400, "no-cache"), query
    assert caller.send("GET", f"{thumbnail}&photo=a").headers["cache-control"].startswith("private, max-age=")


def test_it_finds_a_gateway_that_has_come_back_elsewhere(stack, tmp_path):
    addresses = [f"unix:{tmp_path}/gone", stack.address]
    with serving(lambda: Client(addresses.pop(0), stack.key, retry_for=0), tmp_path, 0, 0) as links:
        caller = Caller(links.issue())
        caller.sign_in()
        assert [caller.call("GetLibrary").status for _ in range(3)] == [503, 200, 200]


def test_the_port_follows_the_gateways_unless_it_is_taken(tmp_path):
    port = reserved_port()
    with socket.create_server(("127.0.0.1", port)):
        with serving(None, tmp_path, None, port - 1) as links:
            assert links.port != port
        with pytest.raises(FailedPrecondition, match=f"cannot listen on 127.0.0.1:{port}"):
            serving(None, tmp_path, port, 0).__enter__()
    with serving(None, tmp_path, None, port - 1), serving(None, tmp_path, None, 0):
        assert fresh_link(tmp_path, port).startswith(f"http://127.0.0.1:{port}/#")
        with pytest.raises(FailedPrecondition, match="name one with --port"):
            fresh_link(tmp_path)
    with pytest.raises(FailedPrecondition, match="no web page is running"):
        fresh_link(tmp_path)


def test_the_commands_serve_another_gateway_and_print_links(stack, library, tmp_path):
    remote = {"TAGWEAVE_DATA": str(tmp_path), "TAGWEAVE_ADDRESS": stack.address, "TAGWEAVE_KEY": stack.key}
    environment = stack.environment | remote | {"TAGWEAVE_LIBRARY": library}
    with subprocess.Popen([TAGWEAVE, "web", "--port", "0"], env=environment, stderr=subprocess.PIPE, text=True) as web:
        try:
            printed = next(line for line in web.stderr if line.startswith("Open ")).split()[1]
            for link in (printed, stack.run("web", "link", **remote).stdout.strip()):
                caller = Caller(link)
                caller.sign_in()
                assert json.loads(caller.call("GetLibrary").body)["library_id"] == library
        finally:
            web.terminate()
        assert caller.token not in web.stderr.read()
    assert web.returncode == 0
