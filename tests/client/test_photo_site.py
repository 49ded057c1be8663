"""The example's backend as a process, used over HTTP as its front end would."""

import json
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing, suppress
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from clients.examples.photo_site import mirror
from clients.examples.photo_site.database import Database
from tagweave.store.catalog import journal
from tagweave.store.catalog.database import Catalog, now
from tests.docs.pages import ROOT, blocks
from tests.support.lone_gateway import lone_gateway
from tests.support.photo_rows import add_photo
from tests.support.processes import reserved_port
from tests.support.scenes import HERE, THERE, outline, scene
from tests.support.stack import until


class RunningSite:
    def __init__(self, stack, key, database):
        self.port, self.database = reserved_port(), database
        self._command = [sys.executable, "-m", "clients.examples.photo_site", database, "--gateway", stack.address]
        self._environment = stack.environment | {"TAGWEAVE_KEY": key}

    def start(self):
        self._process = subprocess.Popen([*self._command, "--port", str(self.port)], cwd=ROOT, env=self._environment)
        until(self._answers)

    def _answers(self):
        assert self._process.poll() is None
        with suppress(ConnectionRefusedError):
            return self.ask("", "GET", "/photos")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def ask(self, token, method, path, body=None, **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            body = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, body, {"authorization": f"Bearer {token}", **headers})
            response = connection.getresponse()
            is_json = response.headers["content-type"] == "application/json"
            return response.status, json.load(response) if is_json else response.read()

    def tags(self, token):
        photos = self.ask(token, "GET", "/photos")[1]
        return {photo["name"]: [(each["tag"], each["box"]) for each in photo["tags"]] for photo in photos}

    def execute(self, statement):
        with closing(sqlite3.connect(self.database, timeout=60)) as db, db:
            return db.execute(statement).fetchall()


@pytest.fixture
def site(stack, client, tmp_path):
    running = RunningSite(stack, client.keys.create("site", "admin", prefix="site-").secret, tmp_path / "site.sqlite")
    running.start()
    yield running
    running.kill()


def stored(client):
    tags = {photo.photo_id: [] for photo in client.photos.list()}
    for each in client.tags.list():
        tags[each.photo_id].append((each.tag, list(outline(each.box))))
    return tags


def test_from_signing_up_to_erasure(site, client):
    (user, token), (other, others_token) = (site.ask("", "POST", "/users")[1].values() for _ in range(2))
    behind = client.with_options(library=f"site-{user}")
    for name, picture in {"seed": scene(1, (1, HERE)), "one": scene(2, (1, THERE))}.items():
        assert site.ask(token, "PUT", f"/photos/{name}", picture) == (201, {"tags": []})
    assert site.ask(token, "PUT", "/photos/text", b"no picture")[0] == 400
    assert site.ask(token, "GET", "/photos/seed/thumbnail")[1] == behind.photos.thumbnail("seed").jpeg
    assert site.ask(token, "POST", "/photos/seed/recommend", {"box": [1, 2]})[0] == 400

    asked = token, "POST", "/photos/seed/propagate", {"box": HERE, "tag": "badge"}
    once = {"idempotency-key": uuid.uuid4().hex}
    status, started = site.ask(*asked, **once)
    assert site.ask(*asked, **once) == (status, started) == (202, started)
    assert behind.operations.wait(behind.operations.get(started["operation"])).user == user
    assert site.ask(token, "POST", "/photos/one/recommend", {"box": THERE}) == (200, {"tags": ["badge"]})
    two = scene(3, (1, HERE), (1, THERE))
    assert site.ask(token, "PUT", "/photos/two", two) == (201, {"tags": ["badge"]})
    assert site.ask(others_token, "PUT", "/photos/two", two) == (201, {"tags": []})
    assert site.ask(others_token, "GET", "/photos/seed/thumbnail")[0] == 404
    until(lambda: [len(tags) for tags in site.tags(token).values()] == [1, 1, 2])
    until(lambda: site.tags(others_token) == {"two": []})

    site.kill()
    site.execute(f"UPDATE photos SET width = 1 WHERE library = 'site-{other}'")  # reading from the start would mend it
    behind.photos.rename("one", "renamed")
    behind.tags.review(reject=[next(behind.tags.list("two"))])
    behind.tags.redraw_box(next(behind.tags.list("seed")).box_id, (22, 32, 142, 152))
    behind.operations.wait(behind.tag_list.rename("badge", "BADGE"))
    site.start()
    until(lambda: site.tags(token) == stored(behind))
    assert site.tags(token)["seed"] == [("BADGE", [22, 32, 142, 152])]
    assert site.ask(others_token, "GET", "/photos")[1][0]["width"] == 1

    assert site.ask(token, "DELETE", "/me")[0] == 204
    assert site.ask(token, "GET", "/photos")[0] == 401
    assert {f"site-{user}", f"site-{other}"} & {each.library_id for each in client.libraries.list()} == {
        f"site-{other}"
    }
    until(lambda: site.execute(f"SELECT * FROM photos WHERE library = 'site-{user}'") == [])
    assert site.execute(f"SELECT * FROM taggings WHERE library = 'site-{user}'") == []
    assert site.ask(others_token, "DELETE", "/me")[0] == 204


def test_the_guide_quotes_the_example():
    source = {line.strip() for file in (ROOT / "clients/examples/photo_site").glob("*.py") for line in file.open()}
    quoted = blocks(ROOT / "docs/guides/calling.md", "python", "A photo site")
    lines = [line.partition("  # ")[0].strip() for block in quoted for line in block.splitlines()]
    assert lines and [line for line in lines if line not in source] == []


class StopFollowing(Exception):
    pass


def test_the_mirror_starts_again_if_its_token_is_too_old_or_from_a_former_server(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror.logger, "exception", pytest.fail)
    database = Database(tmp_path / "site.sqlite")

    def mirrored(client):
        """Once the mirror has followed as far as it can."""

        def watch(token):
            for response in client.libraries.watch(token):
                yield response
                if response.caught_up:
                    raise StopFollowing

        with pytest.raises(StopFollowing):
            mirror.follow(SimpleNamespace(libraries=SimpleNamespace(watch=watch)), database)
        with database.transaction() as db:
            return [library for [library] in db.execute("SELECT library FROM photos ORDER BY library")]

    def sign_up(gateway, catalog):
        with catalog.writing(library := gateway.library("site-")) as tx:
            add_photo(tx, "a")
        return library

    for server in ("former", "new"):
        with (
            lone_gateway(tmp_path / server) as gateway,
            closing(Catalog(gateway.settings.catalog_location)) as catalog,
            gateway.client(gateway.prefix_key("read", "site-")) as client,
        ):
            gone = sign_up(gateway, catalog)
            assert mirrored(client) == [gone]
            gateway.owner.libraries.delete(gone, force=True)
            kept = sign_up(gateway, catalog)
            with catalog.changing() as db:
                journal.sequence(db)
                journal.forget_deletions(db, now() + 1)
            assert mirrored(client) == [kept]
