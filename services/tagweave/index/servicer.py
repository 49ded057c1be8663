"""IndexService."""

import fcntl
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.errors import FailedPrecondition, InvalidArgument
from tagweave.domain.vision.appearance import TOKEN_WIDTH
from tagweave.index.approximate.cache import IndexCache
from tagweave.index.approximate.live_index import ApproximateOptions
from tagweave.index.channels.appearance import AppearanceQuery
from tagweave.index.channels.channel import AnyChannel, Resources
from tagweave.index.channels.local_features import FeatureQuery
from tagweave.index.channels.paper import PaperQuery
from tagweave.index.channels.table import CHANNELS
from tagweave.index.embeddings.cache import EmbeddingCache, EmbeddingCacheOptions
from tagweave.index.embeddings.source import EmbeddingSource
from tagweave.index.replication.builder import BuildContext
from tagweave.index.replication.change_log import Logs
from tagweave.index.replication.jobs import Holder
from tagweave.index.replication.libraries import Libraries
from tagweave.index.replication.peers import Peers
from tagweave.index.sharding.coordinator import search_all_shards
from tagweave.index.sharding.servicer import ShardServicer
from tagweave.index.sharding.shard_session import ChannelSearch
from tagweave.index.storage.shard import Shard
from tagweave.index.warm_up import warm_up
from tagweave.internal.v1 import index_pb2, index_pb2_grpc, records_pb2, shards_pb2_grpc
from tagweave.runtime.clients.stored_features import stored_features
from tagweave.runtime.rpc.calls import private_channel, serving_context
from tagweave.runtime.rpc.cores import Cores
from tagweave.runtime.rpc.match_wire import candidates_message, images_message
from tagweave.runtime.rpc.record_wire import record_from, record_message
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.rpc.wire import array_from
from tagweave.runtime.settings import Settings
from tagweave.runtime.workers.executors import workers
from tagweave.store.blobs.storage import Blobs, make_folder

_MAX_LIMIT = 1000
_MAX_SKIP = 100_000  # at 16 bytes each, a shard's scores fit one message
_STEP_THREADS = 16  # turns bound their work; with fewer, a new library's first search could wait for another's training
_WITH_OWN_RPC = ("local_features", "appearance", "paper")  # they give a Shortlist, not a Record
_SERVICES = ["tagweave.internal.v1.IndexService", "tagweave.internal.v1.ShardService"]


class IndexServicer(index_pb2_grpc.IndexServiceServicer):
    def __init__(self, libraries: Libraries, peers: Peers, channels: Mapping[str, AnyChannel]) -> None:
        self._libraries, self._peers, self._channels = libraries, peers, channels

    def Search(self, request: index_pb2.SearchRequest, context: grpc.ServicerContext) -> index_pb2.Shortlist:
        query = FeatureQuery(_descriptors(request), _limit(request))
        return candidates_message(self._search("local_features", request, query))

    def SearchAppearance(
        self, request: index_pb2.SearchAppearanceRequest, context: grpc.ServicerContext
    ) -> index_pb2.Shortlist:
        if request.direction.dtype != "<f4" or request.direction.shape != [TOKEN_WIDTH]:
            raise InvalidArgument("direction", f"must be {TOKEN_WIDTH} numbers of float32")
        query = AppearanceQuery(array_from(request.direction), _limit(request.search))
        return images_message({each.key: each.image for each in self._search("appearance", request.search, query)})

    def SearchAsPaper(
        self, request: index_pb2.SearchAsPaperRequest, context: grpc.ServicerContext
    ) -> index_pb2.Shortlist:
        if not 0 <= request.skip <= _MAX_SKIP:
            raise InvalidArgument("skip", f"must be from 0 to {_MAX_SKIP}")
        query = PaperQuery(_descriptors(request.search), request.skip, _limit(request.search))
        return candidates_message(self._search("paper", request.search, query))

    def SearchChannel(
        self, request: index_pb2.SearchChannelRequest, context: grpc.ServicerContext
    ) -> records_pb2.Record:
        if request.channel not in self._channels or request.channel in _WITH_OWN_RPC:
            raise InvalidArgument("channel", f"{request.channel!r} is unknown, or has an RPC of its own")
        query = record_from(self._channels[request.channel].query_type, request.query)
        return record_message(self._search(request.channel, request.scope, query))

    def Follow(self, request: index_pb2.FollowRequest, context: grpc.ServicerContext) -> index_pb2.FollowResponse:
        self._libraries.follow(request.library, request.change_number)
        return index_pb2.FollowResponse()

    def Forget(self, request: index_pb2.ForgetRequest, context: grpc.ServicerContext) -> index_pb2.ForgetResponse:
        self._libraries.forget(request.library)
        return index_pb2.ForgetResponse()

    def _search(self, name: str, scope: index_pb2.SearchRequest, query: object) -> Any:
        return search_all_shards(self._libraries, self._peers, ChannelSearch(name, self._channels[name], scope, query))


def _descriptors(request: index_pb2.SearchRequest) -> NDArray[np.uint8]:
    if request.descriptors.dtype != "|u1" or request.descriptors.shape[1:] != [128]:
        raise InvalidArgument("descriptors", "must be an (n, 128) array of uint8")
    return array_from(request.descriptors)


def _limit(request: index_pb2.SearchRequest) -> int:
    if not 1 <= request.limit <= _MAX_LIMIT:
        raise InvalidArgument("limit", f"must be from 1 to {_MAX_LIMIT}")
    return request.limit


def _turn(cores: Cores, in_background: int) -> AbstractContextManager[None]:
    """Background work leaves a core free, so that no library's import or training keeps a search waiting."""
    return cores.turn() if serving_context.get() else cores.turn_of("background", in_background)


@contextmanager
def _own_folder(folder: Path) -> Iterator[None]:
    """Two replicas in one folder would keep deleting each other's files."""
    make_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FailedPrecondition(f"another replica uses {folder}; give each its own TAGWEAVE_DATA") from None
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _build_context(settings: Settings) -> Iterator[BuildContext]:
    holder = Holder(sha256(f"{socket.gethostname()} {settings.index_folder}".encode()).hexdigest()[:12])
    with workers(settings.model_copy(update={"workers": _STEP_THREADS})) as executor:
        yield BuildContext(executor, Blobs(settings.blobs_location), holder, remote=bool(settings.dask_scheduler))


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    shard = Shard(settings.shard, len(settings.targets("index")))
    if shard.number >= shard.count:
        raise FailedPrecondition(f"TAGWEAVE_SHARD is {shard.number}, and must be below the {shard.count} index targets")
    warm_up()
    turn = partial(_turn, Cores(settings.workers), max(settings.workers - 1, 1))
    with _own_folder(settings.index_folder), _build_context(settings) as build_context, ExitStack() as connections:

        def connect(service: str, number: int = 0) -> grpc.Channel:
            return connections.enter_context(private_channel(settings, service, number))

        def to_shards() -> list[grpc.Channel]:
            return [connect("index", number) for number in range(shard.count)]

        logs, peers = Logs(connect("gateway")), Peers(shard, to_shards(), to_shards())
        read = connections.enter_context(stored_features(settings, build_context.blobs)).local
        libraries = Libraries(settings.index_folder, logs, peers, build_context, read, turn)
        source = EmbeddingSource(build_context.blobs, connect("features"))
        cache = partial(EmbeddingCache, source, libraries.newest, logs.encoder, turn, settings.index_folder)
        embeddings, text_evidence = cache(EmbeddingCacheOptions()), cache(EmbeddingCacheOptions())
        indexes = IndexCache(turn, ApproximateOptions())
        resources = Resources(read, turn, embeddings, text_evidence, indexes, libraries.newest)
        channels = {name: make(resources) for name, make in CHANNELS.items()}

        def register(server: grpc.Server) -> None:
            index_pb2_grpc.add_IndexServiceServicer_to_server(IndexServicer(libraries, peers, channels), server)
            for_peers = ShardServicer(shard, build_context.holder.run, libraries, channels)
            shards_pb2_grpc.add_ShardServiceServicer_to_server(for_peers, server)

        try:
            with (
                embeddings.running(),
                text_evidence.running(),
                indexes.running(),
                listening(settings, "index", register, _SERVICES),
            ):
                yield
        finally:
            libraries.stop()
            connections.close()  # ends any call that a background thread waits on
            libraries.join()
