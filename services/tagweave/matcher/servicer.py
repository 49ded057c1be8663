"""The matcher's gRPC face."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

import grpc
import numpy as np

from tagweave.contexts.families import family_named
from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.contexts.records import Record
from tagweave.domain.errors import InvalidArgument
from tagweave.internal.v1 import matcher_pb2 as messages
from tagweave.internal.v1 import matcher_pb2_grpc
from tagweave.runtime.serving import listening
from tagweave.runtime.settings import Settings
from tagweave.runtime.wire import array_from
from tagweave.store.blobs import Blobs
from tagweave.store.cache import RedisCache
from tagweave.store.models import ModelStore

_MEMORY_BYTES = 2**30  # the signatures of 200,000 groups take 615 MB


class Matcher(matcher_pb2_grpc.MatcherServiceServicer):
    def __init__(self, store: ModelStore) -> None:
        self._store = store

    def MatchAlbum(
        self, request_iterator: Iterator[messages.MatchAlbumRequest], context: grpc.ServicerContext
    ) -> messages.MatchAlbumResponse:
        requests = list(request_iterator)
        photos = [array_from(request.photos) for request in requests if request.HasField("photos")]
        if not photos:
            raise InvalidArgument("photos", "an album needs at least one photo")
        library = requests[0].library
        manifest = self._store.read(library, requests[0].model_version, Manifest.from_bytes)
        table = self._store.read(library, manifest.group_table, GroupTable.from_bytes)
        record = partial(self._store.read, library, parse=Record.from_bytes)
        matches = family_named(manifest.family).match(
            record(manifest.signatures), np.concatenate(photos), lambda row: record(table.digests[row])
        )
        return messages.MatchAlbumResponse(
            groups=[
                messages.GroupMatch(name=table.names[match.row], digest=table.digests[match.row], score=match.score)
                for match in matches
            ]
        )

    def ForgetSignatures(
        self, request: messages.ForgetSignaturesRequest, context: grpc.ServicerContext
    ) -> messages.ForgetSignaturesResponse:
        self._store.forget(request.library)
        return messages.ForgetSignaturesResponse()


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    with closing(RedisCache(settings.redis_url)) as cache:
        matcher = Matcher(ModelStore(Blobs(settings.blobs_folder), cache, _MEMORY_BYTES))
        register = partial(matcher_pb2_grpc.add_MatcherServiceServicer_to_server, matcher)
        with listening(settings.private_address("matcher"), register, ["tagweave.internal.v1.MatcherService"]):
            yield
