import os
import uuid

import pytest

from tagweave.runtime.serving import PROCESS_ENVIRONMENT
from tests.stack import Stack

# Before any test module imports NumPy or ONNX Runtime.
os.environ.update(PROCESS_ENVIRONMENT)


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack") / "data") as running:
        yield running


@pytest.fixture
def library(stack):
    with stack.client() as owner:
        return owner.libraries.create(uuid.uuid4().hex).library_id


@pytest.fixture
def client(stack, library):
    with stack.client(library) as connected:
        yield connected
