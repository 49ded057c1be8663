import compileall
import os
import subprocess
import sys
import tempfile
import uuid

import pytest

from tagweave.runtime.rpc.serving import PROCESS_ENVIRONMENT
from tagweave.runtime.settings import Settings
from tests.support import remembered_outputs
from tests.support.stack import TAGWEAVE, Stack

# Before any test module imports NumPy or ONNX Runtime.
os.environ.update(PROCESS_ENVIRONMENT)
# The real detector at a tenth of its cost. Tests of its accuracy ask for the default.
os.environ.setdefault("TAGWEAVE_PROPOSAL_GRID", "5")

pytest_plugins = ["tests.support.commands"]

# Started first, so that no worker is left alone with one at the end.
_LONG = (
    "deploy/test_topology",
    "chaos/",
    "word_stack",
    "test_long_work",
    "test_supervisor",
    "test_retraining",
    "robustness/",
)
_preparing = []


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # the workers inherit it
        folder = tempfile.TemporaryDirectory(prefix="outputs-", ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ[remembered_outputs.FOLDER] = folder.name
        # Under PYTHONDONTWRITEBYTECODE, each of some hundreds of processes would compile what it imports.
        for source in ("services", "clients/python"):
            compileall.compile_dir(config.rootpath / source, quiet=1)


def pytest_xdist_setupnodes():
    """Compiles the kernels and fetches the models while the workers collect, and once for all of them."""
    code = "from tagweave.{}.warm_up import warm_up; warm_up()"
    _preparing.extend(
        subprocess.Popen([sys.executable, "-c", code.format(name)]) for name in ("index", "detector", "features")
    )
    # A test that needs a model tries again, and says what failed.
    _preparing.append(subprocess.Popen([TAGWEAVE, "models", "fetch"], stderr=subprocess.DEVNULL))


def pytest_xdist_node_collection_finished():
    for process in _preparing:
        process.wait()


def pytest_collection_modifyitems(items):
    """One worker runs each file, but all the tests of a server that few need go to the same worker."""

    def group(item):
        return "word_stack" if "word_stack" in item.fixturenames else item.nodeid.partition("::")[0]

    items.sort(key=lambda item: next((place for place, part in enumerate(_LONG) if part in group(item)), len(_LONG)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """The tests of that server run in a row, and even an idle server takes its share of the machine."""
    if nextitem and "word_stack" not in nextitem.fixturenames and (server := item.funcargs.get("word_stack")):
        server.stop()


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack") / "data") as running:
        yield running


@pytest.fixture
def library(stack):
    with stack.client() as owner:
        return owner.libraries.create(uuid.uuid4().hex, auto_predict=False).library_id


@pytest.fixture
def client(stack, library):
    with stack.client(library) as connected:
        yield connected


@pytest.fixture(scope="session")
def word_stack(tmp_path_factory):
    """With the default encoder, which reads text, and the detector at its full accuracy."""
    grid = Settings.model_fields["proposal_grid"].default
    with Stack(tmp_path_factory.mktemp("words") / "data", encoder="siglip", proposal_grid=grid) as running:
        yield running
