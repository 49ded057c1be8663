"""curl and a generated TypeScript client, against `tagweave up`."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from tests.docs.pages import ROOT, blocks
from tests.support import needs
from tests.support.scenes import HERE, THERE, add_copies, scene

TYPESCRIPT = Path("clients/examples/typescript")


@pytest.fixture
def url(stack):
    return f"http://{(stack.data / 'http-address').read_text().strip()}"


@pytest.fixture
def curl(stack, url):
    program = needs.program("curl")

    def run(target, *options, body=None):
        command = [program, "-sS", "--noproxy", "*", "--fail-with-body", "--oauth2-bearer", stack.key, *options]
        if body is not None:
            command += ["-H", "content-type: application/octet-stream", "--data-binary", "@-"]
        return subprocess.run([*command, f"{url}/tagweave.v1.{target}"], input=body, capture_output=True)

    return run


def test_the_guides_commands(stack, url, client, library, tmp_path):
    needs.program("curl")
    (tmp_path / "a.jpg").write_bytes(scene(1, (1, HERE)))
    [script] = blocks(ROOT / "docs/guides/http.md", "sh")
    script = script.replace("http://127.0.0.1:7480", url).replace("default", library)
    environment = os.environ | {"TAGWEAVE_KEY": stack.key, "no_proxy": "*"}
    subprocess.run(["bash", "-eu", "-c", script], cwd=tmp_path, env=environment, check=True)
    assert [each.tag for each in client.tags.list(labels={"owner": "42"})] == ["badge"]
    assert Image.open(tmp_path / "small.jpg").size == (256, 192)


def test_curl_uploads_a_photo_and_gets_its_thumbnail(curl, client, library):
    picture = scene(1, (1, HERE)) + bytes(3 * 2**20)  # in many chunks, and so large that curl asks before it sends
    add = f"PhotoService/AddPhotos?library_id={library}&upload.photo_id=a%2F%C3%A9&upload.labels.owner=7"
    assert json.loads(curl(add, body=picture).stdout)["outcome"] == "UPLOAD_OUTCOME_ADDED"
    assert client.photos.get("a/é").labels == {"owner": "7"}
    for other, code in ((scene(4, (2, HERE)), "already_exists"), (b"", "invalid_argument")):
        refused = curl(add, body=other)
        assert (refused.returncode, json.loads(refused.stdout)["code"]) == (22, code)
    thumbnail = f"PhotoService/GetThumbnail?library_id={library}&photo_id=a%2F%C3%A9&size=64"
    assert Image.open(io.BytesIO(curl(thumbnail, "-H", "accept: image/jpeg").stdout)).size == (64, 48)
    assert json.loads(curl(thumbnail).stdout)["width"] == 64


def test_curl_searches_with_a_file_and_carries_a_backup_out_and_in(curl, client, library):
    add_copies(client)
    box = "&".join(f"query.box.{name}={edge}" for name, edge in HERE._asdict().items())
    found = curl(f"ObjectService/FindObject?library_id={library}&{box}", body=scene(1, (1, HERE)))
    assert {each["photo_id"] for each in json.loads(found.stdout)["matches"]} == {"seed", "one", "two"}

    asked = "-H", "content-type: application/json", "-d", json.dumps({"library_ids": [library]})
    *_, last = curl("BackupService/VerifyServer", *asked).stdout.splitlines()
    assert json.loads(last)["result"] == {"faults": [], "picture_count": "4", "total_picture_count": "4"}
    backup = curl("BackupService/CreateBackup", *asked, "-H", "accept: application/octet-stream").stdout
    client.libraries.delete(library, force=True)
    assert json.loads(curl("BackupService/RestoreBackup", body=backup).stdout)["summary"]["library_ids"] == [library]
    assert len(list(client.photos.list())) == 4


def test_a_generated_typescript_client_propagates_and_recommends(stack, url, client, library, tmp_path):
    npm, node = needs.program("npm"), needs.program("node")
    if not (packages := ROOT / TYPESCRIPT / "node_modules").exists():
        needs.missing("the TypeScript example's packages are not installed; run `make programs`")
    left_out = shutil.ignore_patterns("node_modules", "build", "dist")
    example = shutil.copytree(ROOT / TYPESCRIPT, tmp_path / TYPESCRIPT, ignore=left_out)
    (example / "node_modules").symlink_to(packages)
    (tmp_path / "protos").symlink_to(ROOT / "protos")
    subprocess.run([npm, "run", "build", "--no-update-notifier"], cwd=example, check=True)
    scenes = {"seed": scene(1, (1, HERE)), "one": scene(2, (1, THERE)), "other": scene(4, (2, HERE))}
    for name, picture in scenes.items():
        (tmp_path / name).write_bytes(picture)

    def run(key):
        command = [node, example / "dist/propagate.js", url, library, "badge", ",".join(map(str, HERE)), *scenes]
        environment = os.environ | {"TAGWEAVE_KEY": key}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    done = run(client.keys.create("typescript", "tag", [library]).secret)
    assert list(map(json.loads, done.stdout.splitlines())) == [{"photo": "one", "recommended": ["badge"]}], done.stderr
    assert sorted(each.photo_id for each in client.tags.list()) == ["one", "seed"]
    assert run("wrong").stderr.startswith("Unauthenticated: authorization: the key is not this server's")
