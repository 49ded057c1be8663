"""The commands of the README and the tutorial, run by a shell in the order in which a reader types them."""

import json
import os
import re
import subprocess
import sys

import pytest

from docs.demo import copy_samples
from tests.docs.pages import ROOT, blocks
from tests.support import needs
from tests.support.stack import TAGWEAVE

README, TUTORIAL = ROOT / "README.md", ROOT / "docs/getting-started/tutorial.md"
# These install tagweave and start the server, which the fixtures do here.
SET_UP = re.compile(r"^(make |\. \.venv/bin/activate).*$", re.MULTILINE)


@pytest.fixture(scope="module")
def server(word_stack):
    """The pages tag from words alone. No other test uses its default library."""
    return word_stack


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Holds what `make demo` leaves behind."""
    folder = tmp_path_factory.mktemp("checkout")
    copy_samples(folder / "build/demo")
    return folder


@pytest.fixture(scope="module")
def shell(server, checkout):
    def run(parts):
        script = SET_UP.sub("", "".join(parts)).replace("127.0.0.1:7411", server.address)
        environment = server.environment | {"PATH": f"{TAGWEAVE.parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script], cwd=checkout, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def readme_output(shell):
    return shell(block for block in blocks(README, "sh") if "grpcurl" not in block)


def test_the_readme_carries_a_tag_to_the_other_view(readme_output, checkout):
    assert "space/rocket.jpg" in readme_output
    assert (checkout / "found.png").exists()
    rows = (checkout / "tags.csv").read_text(encoding="utf-8").splitlines()
    assert any("motorcycle_right.png" in row and "engine" in row for row in rows)


@pytest.mark.usefixtures("readme_output")
def test_the_readme_calls_the_gateway_with_grpcurl(shell):
    needs.program("grpcurl")
    printed = shell(block for block in blocks(README, "sh") if "grpcurl" in block)
    assert "engine" in [each["tag"] for each in json.loads(printed)["recommendations"]]


def test_the_tutorial_ends_as_it_says(shell, server, checkout):
    shell(blocks(TUTORIAL, "sh"))
    exported = (checkout / "build/demo/tutorial.csv").read_text(encoding="utf-8").splitlines()
    assert len([row for row in exported if "engine" in row]) == 3  # both views and the later copy
    with server.client("tutorial") as client:
        kept = sorted((each.photo_id, each.tag) for each in client.tags.list() if each.tag in ("engine", "mistake"))
    assert [tag for _, tag in kept].count("engine") == 3
    assert [photo for photo, tag in kept if tag == "mistake"] == ["garage/motorcycle_left.png"]


def test_the_python_example_propagates(shell, server):
    with server.client() as owner:
        owner.libraries.create("python")
    code = blocks(ROOT / "docs/guides/calling.md", "python")[0].replace('library="default"', 'library="python"')
    printed = shell([f"TAGWEAVE_KEY=$(cat \"$TAGWEAVE_DATA/owner.key\") {sys.executable} - <<'END'\n{code}END\n"])
    assert printed.endswith("1 accepted\n")
