import os
import subprocess
import sys
import uuid

import pytest

from tagweave.runtime.rpc.serving import PROCESS_ENVIRONMENT
from tagweave.runtime.settings import Settings
from tests.support.stack import Stack

# Before any test module imports NumPy or ONNX Runtime.
os.environ.update(PROCESS_ENVIRONMENT)
# The real detector at a tenth of its cost. Tests of its accuracy ask for the default.
os.environ.setdefault("TAGWEAVE_PROPOSAL_GRID", "5")

pytest_plugins = ["tests.support.commands"]

# Started first, so that no worker is left alone with one at the end.
_LONG = (
    "deploy/test_topology",
    "chaos/",
    "cli/test_commands",
    "test_long_work",
    "test_supervisor",
    "test_retraining",
    "robustness/",
    "docs/test_examples",
)


def pytest_xdist_setupnodes():
    """Compiles the kernels once, where each worker and each of their servers would."""
    code = "from tagweave.{}.warm_up import warm_up; warm_up()"
    for compiling in [subprocess.Popen([sys.executable, "-c", code.format(name)]) for name in ("index", "detector")]:
        compiling.wait()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: next((place for place, part in enumerate(_LONG) if part in item.nodeid), len(_LONG)))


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
