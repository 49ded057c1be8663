"""What a test needs from the machine. Its absence skips the test, and fails it in CI."""

import os
import shutil

import pytest

from tagweave.domain.encoders import TOKEN_ENCODER
from tagweave.domain.errors import FailedPrecondition
from tagweave.runtime.rpc.serving import PROCESS_ENVIRONMENT
from tagweave.runtime.settings import Settings


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH")


def models(*encoders):
    """Those encoders, and the models that every server has."""
    os.environ.update(PROCESS_ENVIRONMENT)
    from tagweave.features.encoders.loading import fetch_encoder, fetch_proposer

    try:
        for name in (*encoders, TOKEN_ENCODER):
            fetch_encoder(name, Settings().models)
        fetch_proposer(Settings().models)
    except FailedPrecondition as error:
        missing(str(error))
