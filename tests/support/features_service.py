"""A real features service in this process."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tagweave.features import servicer as features
from tagweave.runtime.settings import Settings
from tests.support import needs
from tests.support.remembered_outputs import remembering


@contextmanager
def features_serving(encoder, data, **more):
    needs.models(encoder)
    with remembering(), tempfile.TemporaryDirectory() as sockets:  # a socket's path must be short
        settings = Settings(data=data, sockets=Path(sockets), encoder=encoder, redis_url=None, **more)
        with features.serving(settings):
            yield settings
