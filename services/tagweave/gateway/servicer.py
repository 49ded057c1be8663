"""Starts the gateway: the public API, the change log that the index follows, and the background work."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import grpc

from tagweave.gateway.albums import suggestions
from tagweave.gateway.albums.automatic import PredictionWorker
from tagweave.gateway.api.albums import AlbumServicer
from tagweave.gateway.api.backups import BackupServicer
from tagweave.gateway.api.change_log import ChangeLogServicer
from tagweave.gateway.api.change_streams import ChangeStreams
from tagweave.gateway.api.erasure import ErasureServicer
from tagweave.gateway.api.events import EventServicer
from tagweave.gateway.api.groups import GroupServicer
from tagweave.gateway.api.interchange import InterchangeServicer
from tagweave.gateway.api.keys import KeyServicer
from tagweave.gateway.api.libraries import LibraryServicer
from tagweave.gateway.api.listeners import open_to_callers, open_to_http
from tagweave.gateway.api.objects import ObjectServicer
from tagweave.gateway.api.operations import OperationServicer
from tagweave.gateway.api.photos import PhotoServicer
from tagweave.gateway.api.recognition import RecognitionServicer
from tagweave.gateway.api.shares import ShareServicer
from tagweave.gateway.api.standing_objects import StandingObjectServicer
from tagweave.gateway.api.status import StatusServicer
from tagweave.gateway.api.suggestions import SuggestionServicer
from tagweave.gateway.api.tag_list import TagListServicer
from tagweave.gateway.api.tags import TagServicer
from tagweave.gateway.api.trust import TrustServicer
from tagweave.gateway.api.users import UserServicer
from tagweave.gateway.api.vocabulary import VocabularyServicer
from tagweave.gateway.auth.authorization import KeyGuard, open_keyring
from tagweave.gateway.auth.keyring import Keyring
from tagweave.gateway.maintenance import compaction, erasure
from tagweave.gateway.maintenance.backfill import Backfill
from tagweave.gateway.models import reembedding, training
from tagweave.gateway.models.retraining import keeping_models
from tagweave.gateway.objects import propagation
from tagweave.gateway.objects.arrival_worker import ArrivalWorker
from tagweave.gateway.objects.relearning import RelearningWorker
from tagweave.gateway.operations.runner import Runner
from tagweave.gateway.tags import retagging, undo
from tagweave.gateway.wiring import Wiring
from tagweave.internal.v1.change_log_pb2_grpc import add_ChangeLogServiceServicer_to_server
from tagweave.runtime.process.address_file import announced
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.layout import check_layout
from tagweave.store.blobs.storage import Blobs
from tagweave.store.catalog import libraries
from tagweave.store.catalog.database import Page
from tagweave.store.catalog.pairing import check_pairing
from tagweave.store.catalog.parameters import (
    BlockParameters,
    ErasureParameters,
    MergeParameters,
    PropagationParameters,
    ReembeddingParameters,
    SuggestionParameters,
    TrainingParameters,
    UndoParameters,
)
from tagweave.v1.albums_pb2_grpc import add_AlbumServiceServicer_to_server
from tagweave.v1.backups_pb2_grpc import add_BackupServiceServicer_to_server
from tagweave.v1.erasure_pb2_grpc import add_ErasureServiceServicer_to_server
from tagweave.v1.events_pb2_grpc import add_EventServiceServicer_to_server
from tagweave.v1.groups_pb2_grpc import add_GroupServiceServicer_to_server
from tagweave.v1.interchange_pb2_grpc import add_InterchangeServiceServicer_to_server
from tagweave.v1.keys_pb2_grpc import add_KeyServiceServicer_to_server
from tagweave.v1.libraries_pb2_grpc import add_LibraryServiceServicer_to_server
from tagweave.v1.objects_pb2_grpc import add_ObjectServiceServicer_to_server
from tagweave.v1.operations_pb2_grpc import add_OperationServiceServicer_to_server
from tagweave.v1.photos_pb2_grpc import add_PhotoServiceServicer_to_server
from tagweave.v1.recognition_pb2_grpc import add_RecognitionServiceServicer_to_server
from tagweave.v1.shares_pb2_grpc import add_ShareServiceServicer_to_server
from tagweave.v1.standing_objects_pb2_grpc import add_StandingObjectServiceServicer_to_server
from tagweave.v1.status_pb2_grpc import add_StatusServiceServicer_to_server
from tagweave.v1.suggestions_pb2_grpc import add_SuggestionServiceServicer_to_server
from tagweave.v1.tag_list_pb2_grpc import add_TagListServiceServicer_to_server
from tagweave.v1.tags_pb2_grpc import add_TagServiceServicer_to_server
from tagweave.v1.trust_pb2_grpc import add_TrustServiceServicer_to_server
from tagweave.v1.users_pb2_grpc import add_UserServiceServicer_to_server
from tagweave.v1.vocabulary_pb2_grpc import add_VocabularyServiceServicer_to_server

PUBLIC_SERVICES = [
    f"tagweave.v1.{name}Service"
    for name in (
        "Album",
        "Backup",
        "Erasure",
        "Event",
        "Group",
        "Interchange",
        "Key",
        "Library",
        "Object",
        "Operation",
        "Photo",
        "Recognition",
        "Share",
        "StandingObject",
        "Status",
        "Suggestion",
        "Tag",
        "TagList",
        "Trust",
        "User",
        "Vocabulary",
    )
]


def _register(
    parts: Wiring,
    runner: Runner,
    arrivals: ArrivalWorker,
    relearning: RelearningWorker,
    predictions: PredictionWorker,
    streams: ChangeStreams,
    keyring: Keyring,
    check_stores: Callable[[], None],
    server: grpc.Server,
) -> None:
    catalog, collector = parts.catalog, parts.collector
    add_AlbumServiceServicer_to_server(AlbumServicer(parts.models), server)
    add_BackupServiceServicer_to_server(BackupServicer(parts.photos, collector, keyring, check_stores), server)
    add_ErasureServiceServicer_to_server(ErasureServicer(catalog, runner), server)
    add_EventServiceServicer_to_server(EventServicer(catalog), server)
    add_GroupServiceServicer_to_server(GroupServicer(parts.models, parts.photos, collector, runner), server)
    add_KeyServiceServicer_to_server(KeyServicer(catalog, keyring), server)
    add_InterchangeServiceServicer_to_server(InterchangeServicer(catalog), server)
    add_LibraryServiceServicer_to_server(LibraryServicer(catalog, collector, streams), server)
    add_ObjectServiceServicer_to_server(ObjectServicer(parts.objects, parts.models, runner), server)
    add_OperationServiceServicer_to_server(OperationServicer(catalog, runner), server)
    add_PhotoServiceServicer_to_server(PhotoServicer(parts.photos, parts.text_search, collector), server)
    add_RecognitionServiceServicer_to_server(RecognitionServicer(parts.models, parts.objects, parts.knowledge), server)
    add_ShareServiceServicer_to_server(ShareServicer(catalog), server)
    add_StandingObjectServiceServicer_to_server(
        StandingObjectServicer(parts.photos, arrivals, relearning, predictions), server
    )
    add_StatusServiceServicer_to_server(StatusServicer(parts.channels, parts.photos.search.index), server)
    add_SuggestionServiceServicer_to_server(SuggestionServicer(catalog, runner), server)
    add_TagServiceServicer_to_server(TagServicer(catalog, parts.objects.comparer), server)
    add_TagListServiceServicer_to_server(TagListServicer(catalog, runner), server)
    add_UserServiceServicer_to_server(UserServicer(catalog), server)
    add_TrustServiceServicer_to_server(TrustServicer(catalog), server)
    add_VocabularyServiceServicer_to_server(VocabularyServicer(catalog), server)


def _runner(parts: Wiring, workers: int) -> Runner:
    runner = Runner(parts.catalog)
    runner.add(PropagationParameters, partial(propagation.propagate, parts.objects), threads=workers)
    # Two, so that one album need not wait for a whole library.
    runner.add(SuggestionParameters, partial(suggestions.suggest, parts.models, parts.photos.comparer), threads=2)
    runner.add(TrainingParameters, partial(training.train, parts.models))
    runner.add(ReembeddingParameters, partial(reembedding.reembed, parts.models))
    runner.add(MergeParameters, retagging.merge)
    runner.add(BlockParameters, retagging.block)
    runner.add(UndoParameters, undo.undo)
    # Two, since one may be waiting for a training.
    runner.add(ErasureParameters, partial(erasure.erase, parts.collector), threads=2)
    return runner


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    check_stores = partial(
        check_pairing, settings.catalog_location, Blobs(settings.blobs_location), settings.index_folder
    )
    check_stores()
    with ExitStack() as stack:
        parts = stack.enter_context(closing(Wiring(settings)))
        check_layout(parts.blobs)
        with parts.catalog.changing() as db:
            if not libraries.listed(db, Page(1)):
                libraries.create(db, "default", auto_predict=True)
        log = partial(add_ChangeLogServiceServicer_to_server, ChangeLogServicer(parts.catalog))
        stack.enter_context(listening(settings, "gateway", log, ["tagweave.internal.v1.ChangeLogService"]))
        runner = _runner(parts, settings.workers)
        arrivals = ArrivalWorker(parts.objects, parts.knowledge, settings.workers)
        predictions = PredictionWorker(parts.models, parts.photos.comparer, runner.wake)
        relearning = RelearningWorker(parts.objects, parts.knowledge)
        stack.enter_context(parts.knowledge.running())
        for background in (runner, arrivals, relearning, predictions, parts.caches, parts.collector, parts.sequencer):
            stack.enter_context(background.running())
        stack.enter_context(Backfill(parts.photos, settings.workers).running())
        stack.enter_context(compaction.compacting(parts.catalog, settings.history_days))
        stack.enter_context(keeping_models(parts.models))
        keyring = stack.enter_context(open_keyring(settings, parts.catalog))
        streams = ChangeStreams(parts.catalog, parts.sequencer)
        guard = KeyGuard(keyring, PUBLIC_SERVICES)
        register = partial(_register, parts, runner, arrivals, relearning, predictions, streams, keyring, check_stores)
        http = stack.enter_context(ExitStack())  # closed after gRPC, so that it can pass on how each open call ended
        port = stack.enter_context(open_to_callers(settings, register, PUBLIC_SERVICES, guard))
        stack.callback(streams.close)  # first, or the listener would wait for streams that never end
        http_port = http.enter_context(open_to_http(settings, port, PUBLIC_SERVICES))
        stack.enter_context(announced(settings.http_address_file, http_port))
        stack.enter_context(announced(settings.address_file, port))
        yield
