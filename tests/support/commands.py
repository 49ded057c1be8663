"""Fixtures that run commands in this process, against the shared server and the test's library."""

from functools import partial

import pytest


@pytest.fixture
def run(stack, library):
    return partial(stack.call, library=library)


@pytest.fixture
def lines(stack, library):
    return partial(stack.json, library=library)
