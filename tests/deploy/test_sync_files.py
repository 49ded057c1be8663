"""The units and the Compose file for `sync`, as their own tools read them."""

import json
import re
import shlex
import subprocess

import typer

from tagweave.cli.main import app
from tests.support import deploy_files, needs
from tests.support.stack import TAGWEAVE

FOLDER = deploy_files.ROOT / "deploy/sync"


def parsed(name, *words):
    return typer.main.get_command(app).commands[name].make_context(name, list(words)).params


def test_the_units_are_valid_and_start_commands_that_exist(tmp_path):
    commands = {}
    for unit in FOLDER.glob("*.service"):
        text = unit.read_text().replace("%h/tagweave/.venv/bin/tagweave", str(TAGWEAVE))
        (tmp_path / unit.name).write_text(text)
        _, name, *words = shlex.split(re.search("^ExecStart=(.*)", text, re.MULTILINE)[1])
        commands[name] = parsed(name, *words)
    assert commands.keys() == {"up", "sync"} and commands["sync"]["watch"] and not commands["sync"]["prune"]
    verify = [needs.program("systemd-analyze"), "verify", *tmp_path.iterdir()]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0 and "tagweave" not in done.stderr, done.stderr


def test_compose_syncs_as_the_photos_owner_and_only_that_service_sees_them(tmp_path):
    (tmp_path / "env").write_text("PHOTOS=/srv/photos\nDATA=/srv/library\nPHOTOS_USER=1000:1000\n")
    files = "--file", FOLDER / "compose.yaml", "--env-file", tmp_path / "env"
    project = json.loads(deploy_files.output(needs.program("docker-compose"), *files, "config", "--format", "json"))
    server, sync = project["services"]["server"], project["services"]["sync"]
    mounts = [{each["target"]: each["source"] for each in service["volumes"]} for service in (server, sync)]
    data = deploy_files.image_environment()["TAGWEAVE_DATA"]
    assert mounts == [
        {data: "/srv/library"},
        {data: "/srv/library", str(parsed(*sync["command"])["folder"]): "/srv/photos"},
    ]
    assert (sync["network_mode"], sync["user"], server["user"]) == ("service:server", "1000:1000", "1000:1000")
    assert f"image: {sync['image']}\n" in (deploy_files.ROOT / "deploy/compose.yaml").read_text()
