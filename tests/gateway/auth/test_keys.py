import json
import logging
import queue
import subprocess
from unittest.mock import Mock

import grpc
import pytest
from typer.testing import CliRunner

from tagweave.cli.main import app
from tagweave.client import InvalidArgument, NotFound, ResourceExhausted, TagweaveError, Unauthenticated
from tagweave.domain import errors
from tagweave.gateway.auth import keyring
from tagweave.gateway.auth.keyring import owner_keys
from tagweave.gateway.auth.request_limits import TokenBucket
from tagweave.runtime.settings import Settings
from tagweave.store.catalog import keys as stored_keys
from tests.support import needs
from tests.support.lone_gateway import OWNER_KEY, lone_gateway, method_named, request_for
from tests.support.stack import until

NEXT_OWNER_KEY = "n" * 32


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with lone_gateway(tmp_path_factory.mktemp("keys"), owner_key=f"{OWNER_KEY} {NEXT_OWNER_KEY}") as running:
        yield running


def test_a_key_is_made_listed_and_revoked_from_the_command_line(gateway):
    environment = {"TAGWEAVE_DATA": str(gateway.settings.data), "TAGWEAVE_OWNER_KEY": OWNER_KEY}

    def run(*words):
        return CliRunner().invoke(app, ["keys", *words], env=environment, catch_exceptions=False).stdout

    def listed():
        return json.loads(run("list", "--json").splitlines()[-1])

    other = gateway.library()
    secret = run("create", "the shop", "--role", "tag", "--library", other, "--library", "default").strip()
    key = listed()
    assert (key["name"], key["role"], set(key["libraries"]), key["revoked"]) == (
        "the shop",
        "tag",
        {other, "default"},
        None,
    )
    assert secret.split("_")[1] == key["id"]
    with gateway.client(secret, other) as client:
        client.albums.create("window")
        run("revoke", key["id"])
        with pytest.raises(Unauthenticated):
            client.albums.get("window")
    assert listed()["revoked"]
    plain = json.loads(run("create", "a viewer", "--json"))
    assert (plain["role"], plain["libraries"], plain["secret"][:3]) == ("read", ["default"], "tw_")
    run("create", "a site", "--prefix", "site-")
    assert (listed()["prefix"], listed()["libraries"]) == ("site-", [])


def test_a_key_that_cannot_be_made_is_refused_and_leaves_nothing(gateway):
    before = list(gateway.owner.keys.list())
    for name, role, libraries, error, field in [
        ("", "read", ["default"], InvalidArgument, "name"),
        ("k", "owner", ["default"], InvalidArgument, "role"),
        ("k", "unspecified", ["default"], InvalidArgument, "role"),
        ("k", "read", [], InvalidArgument, "library_ids"),
        ("k", "read", ["default", "absent"], NotFound, "library_ids: there is no library 'absent'"),
    ]:
        with pytest.raises(error, match=field):
            gateway.owner.keys.create(name, role, libraries)
    with pytest.raises(NotFound, match="key_id"):
        gateway.owner.keys.revoke("0123456789abcdef")
    assert list(gateway.owner.keys.list()) == before


def test_no_key_is_stored_logged_or_repeated_in_an_error(gateway, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    created = gateway.owner.keys.create("quiet", "read", ["default"])
    secret, said = created.secret, []

    def refused(key, deed):
        with pytest.raises(TagweaveError) as error, gateway.client(key) as client:
            deed(client)
        said.append(repr(error.value))

    refused(secret, lambda client: client.albums.create("a"))
    refused(secret, lambda client: client.libraries.get("another"))
    refused(secret + "x", lambda client: client.status())
    refused(f"{secret}\n{secret}", lambda client: client.status())
    refused(OWNER_KEY, lambda client: client.keys.revoke(secret))
    gateway.owner.keys.revoke(created.key.key_id)
    refused(secret, lambda client: client.status())
    assert created.key.key_id in caplog.text
    stored = b"".join(path.read_bytes() for path in gateway.settings.data.rglob("*") if path.is_file())
    assert created.key.key_id.encode() in stored
    seen = repr([said, caplog.text, capfd.readouterr(), list(gateway.owner.keys.list()), gateway.settings]).encode()
    for key in (secret[-43:], OWNER_KEY):
        assert key.encode() not in stored + seen


def test_revoking_at_one_replica_ends_the_keys_calls_and_streams_at_another(tmp_path):
    with lone_gateway(tmp_path) as first, lone_gateway(tmp_path, "b") as second:
        add, to_send = method_named("AddPhotos"), [queue.SimpleQueue() for _ in range(2)]
        offer = request_for(add, "default", upload={"photo_id": "a", "checksum": "0" * 64})
        keys = [first.owner.keys.create(name, "tag", ["default"]) for name in ("revoked", "kept")]
        streams = [second.start(add, key.secret, iter(each.get, None)) for key, each in zip(keys, to_send, strict=True)]
        try:
            for each, stream in zip(to_send, streams, strict=True):
                each.put(offer)
                next(stream)
            first.owner.keys.revoke(keys[0].key.key_id)
            until(streams[0].done, 30)
            assert streams[0].code() == grpc.StatusCode.CANCELLED
            assert second.status(add, keys[0].secret, offer)[0] == "UNAUTHENTICATED"
            to_send[1].put(offer)
            assert next(streams[1]).photo_id == "a"
        finally:
            for each in to_send:
                each.put(None)


def test_a_reading_that_a_revocation_overtakes_admits_no_later_call(catalog, monkeypatch):
    ring, in_force = keyring.Keyring(catalog, [], 1000), stored_keys.in_force
    with catalog.changing() as db:
        stored_keys.create(db, "id", keyring.digest_of("secret"), "a key", "read", ["one"])

    def overtaken(db, digests):
        found = in_force(db, digests)
        with catalog.changing() as other:
            stored_keys.revoke(other, "id")
        ring.after_changing()
        return found

    with monkeypatch.context() as patch:
        patch.setattr(stored_keys, "in_force", overtaken)
        ring.admit("secret", Mock())
    with pytest.raises(errors.Unauthenticated):
        ring.admit("secret", Mock())


def test_wrong_keys_cost_few_readings_and_shut_out_no_good_one(catalog, monkeypatch):
    def create(secret):
        with catalog.changing() as db:
            stored_keys.create(db, secret, keyring.digest_of(secret), "a key", "read", ["one"])

    monkeypatch.setattr(keyring, "_UNLISTED_RATE", 0.001)  # one reading, and no second for a long time
    monkeypatch.setattr(stored_keys, "in_force", readings := Mock(wraps=stored_keys.in_force))
    ring = keyring.Keyring(catalog, [], 1000)
    create("idle")
    create("revoked")
    ring.refresh()
    with catalog.changing() as db:
        stored_keys.revoke(db, "revoked")
    for secret in ("revoked", "wrong"):
        with pytest.raises(errors.Unauthenticated):
            ring.admit(secret, Mock())
    create("elsewhere")
    for secret in ("revoked", "wrong", "another", "elsewhere"):
        with pytest.raises(errors.ResourceExhausted) as refusal:
            ring.admit(secret, Mock())
        assert refusal.value.retry_after < 1
    assert readings.call_count == 2

    create("here")
    ring.after_creating("here")
    assert [ring.admit(secret, Mock()).key_id for secret in ("idle", "here")] == ["idle", "here"]
    ring.refresh()
    assert ring.admit("elsewhere", Mock()).key_id == "elsewhere"


def test_one_keys_open_calls_leave_room_for_anothers(gateway, monkeypatch):
    monkeypatch.setattr(keyring, "_MAX_OPEN_CALLS", 1)
    add, to_send = method_named("AddPhotos"), queue.SimpleQueue()
    busy, other = (gateway.key("tag", "default") for _ in range(2))
    offer = request_for(add, "default", upload={"photo_id": "a", "checksum": "0" * 64})
    stream = gateway.start(add, busy, iter(to_send.get, None))
    try:
        to_send.put(offer)
        next(stream)
        assert gateway.status(add, busy, offer)[0] == "RESOURCE_EXHAUSTED"
        assert gateway.status(add, other, offer)[0] == "OK"
    finally:
        to_send.put(None)
    until(lambda: gateway.status(add, busy, offer)[0] == "OK")


def test_both_owner_keys_work_during_a_rotation(gateway):
    with gateway.client(NEXT_OWNER_KEY) as client:
        assert list(client.keys.list()) == list(gateway.owner.keys.list())


def test_the_owner_key_is_made_once_and_must_be_long(tmp_path):
    settings = Settings(data=tmp_path)
    [key] = owner_keys(settings)
    assert owner_keys(settings) == [key] == settings.key_file.read_text().split()
    for weak in ("short", f"{key} short", " "):
        with pytest.raises(errors.FailedPrecondition, match="TAGWEAVE_OWNER_KEY: a key must be 32 to"):
            owner_keys(Settings(data=tmp_path, owner_key=weak))
    settings.key_file.write_text("")
    with pytest.raises(errors.FailedPrecondition, match="delete it"):
        owner_keys(settings)


def test_a_bucket_allows_a_burst_then_its_rate():
    now = 0
    bucket = TokenBucket(4, lambda: now)

    def taken():
        for count in range(1000):
            try:
                bucket.take()
            except errors.ResourceExhausted as error:
                return count, error.retry_after
        return None

    assert taken() == (40, 0.25)
    now += 0.625
    assert taken() == (2, 0.125)
    now += 3600
    assert taken() == (40, 0.25)


def test_a_key_past_its_rate_is_told_when_to_return_and_holds_up_no_other(tmp_path):
    with lone_gateway(tmp_path, rate_limit=0.001, owner_key=f"{OWNER_KEY} {NEXT_OWNER_KEY}") as gateway:
        with gateway.client(NEXT_OWNER_KEY) as owner:
            keys = [gateway.key("read", "default"), owner.keys.create("second", "read", ["default"]).secret]
        for key in keys:
            with gateway.client(key, retry_for=30) as client:
                client.libraries.get("default")
                with pytest.raises(ResourceExhausted, match="over its limit") as refusal:
                    client.libraries.get("default")
            assert 900 < refusal.value.retry_after <= 1000


def test_grpcurl_lists_describes_and_calls_with_a_read_key(gateway):
    def grpcurl(*words, key=None, options=()):
        header = ["-H", f"authorization: Bearer {key}"] if key else []
        command = [needs.program("grpcurl"), "-plaintext", *header, *options, gateway.address, *words]
        return subprocess.run(command, capture_output=True, text=True)

    key = gateway.key("read", "default")
    assert "tagweave.v1.ObjectService" in grpcurl("list", key=key).stdout.split()
    described = grpcurl("describe", key=key)
    assert (described.stderr, "ROLE_OWNER" in described.stdout) == ("", True)
    called = grpcurl("tagweave.v1.LibraryService/GetLibrary", key=key, options=["-d", '{"library_id": "default"}'])
    assert json.loads(called.stdout)["library_id"] == "default"
    assert "Unauthenticated" in grpcurl("list").stderr
