from functools import partial

import pytest


@pytest.fixture
def run(stack, library):
    return partial(stack.run, library=library)


@pytest.fixture
def lines(stack, library):
    return partial(stack.json, library=library)
