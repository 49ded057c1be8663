"""A real features service in this process."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tagweave.domain.errors import FailedPrecondition
from tagweave.features import servicer as features
from tagweave.features.encoders.loading import fetch_encoder
from tagweave.runtime.settings import Settings
from tests.support import needs


@contextmanager
def features_serving(encoder, data, **more):
    try:
        fetch_encoder(encoder, Settings().models)
    except FailedPrecondition as error:
        needs.missing(str(error))
    with tempfile.TemporaryDirectory() as sockets:  # a socket's path must be short
        settings = Settings(data=data, sockets=Path(sockets), encoder=encoder, redis_url=None, **more)
        with features.serving(settings):
            yield settings
