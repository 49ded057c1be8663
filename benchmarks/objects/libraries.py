"""Labelled sets as libraries, with the features service and the index in this process, for calls to the detector."""

import json
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import grpc

from tagweave.detector.exemplars.cache import CacheOptions, ExemplarCache
from tagweave.detector.exemplars.records import Exemplar
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.fusion import FusionOptions
from tagweave.detector.index_shortlists import IndexShortlists
from tagweave.detector.scoring import Scorer
from tagweave.detector.search import SearchOptions
from tagweave.detector.stored_pictures import stored_pictures
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.evaluation.folder_set import read_folder_set
from tagweave.evaluation.labels import ObjectSet
from tagweave.features.servicer import serving as serving_features
from tagweave.gateway.backends.scope import Scope
from tagweave.index.servicer import serving as serving_index
from tagweave.internal.v1 import change_log_pb2 as pb
from tagweave.internal.v1 import change_log_pb2_grpc, features_pb2
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.clients.index_shards import IndexShards
from tagweave.runtime.clients.regions import describe_region
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import private_channel, upload
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs


@dataclass(frozen=True)
class Library:
    labels: ObjectSet
    images: Mapping[str, StoredImage]  # by photo; a picture's key counts from 1 through them
    search: ExemplarSearch

    def exemplar(self, photo: str, box: Box) -> Exemplar:
        return Exemplar(0, list(self.images).index(photo) + 1, self.images[photo], box)

    def scored_by(self, scorer: Scorer) -> ExemplarSearch:
        return replace(self.search, options=SearchOptions(fusion=FusionOptions(scorer=scorer)))


class _Log(change_log_pb2_grpc.ChangeLogServiceServicer):
    def __init__(self, libraries: Mapping[str, Mapping[str, StoredImage]]) -> None:
        self._libraries = libraries

    def ReadIndexChanges(
        self, request: pb.ReadIndexChangesRequest, context: grpc.ServicerContext
    ) -> pb.ReadIndexChangesResponse:
        images = self._libraries.get(request.library, {})
        changes = [
            pb.IndexChange(number=key, key=key, added=wire.stored_image_message(image))
            for key, image in enumerate(images.values(), 1)
            if key > request.after_number
        ]
        return pb.ReadIndexChangesResponse(changes=changes, through_number=len(images))

    def ListLogs(self, request: pb.ListLogsRequest, context: grpc.ServicerContext) -> pb.ListLogsResponse:
        return pb.ListLogsResponse(change_numbers={library: len(images) for library, images in self._libraries.items()})


@contextmanager
def libraries_of(folders: Sequence[Path], work: Path) -> Iterator[dict[str, Library]]:
    """`work` keeps the blobs and the indexes."""
    with ExitStack() as running:
        settings = Settings(data=work, sockets=Path(running.enter_context(tempfile.TemporaryDirectory())))
        running.enter_context(serving_features(settings))
        features = FeatureServiceStub(running.enter_context(private_channel(settings, "features")))
        blobs, sets = Blobs(settings.blobs_location), {folder.name: read_folder_set(folder) for folder in folders}
        images = {name: ingested(labels, blobs, features) for name, labels in sets.items()}
        register = partial(change_log_pb2_grpc.add_ChangeLogServiceServicer_to_server, _Log(images))
        running.enter_context(listening(settings, "gateway", register, []))
        running.enter_context(serving_index(settings))
        index, resources = (
            running.enter_context(closing(IndexShards(settings))),
            stored_pictures(blobs, blobs, features, nullcontext),
        )
        cache = ExemplarCache(partial(describe_region, features), lambda _: True, resources, CacheOptions())

        def library(name: str) -> Library:
            shortlists = IndexShortlists(index, Scope(name, len(images[name])).request())
            return Library(
                sets[name], images[name], ExemplarSearch(name, shortlists, cache, resources, SearchOptions())
            )

        yield {name: library(name) for name in sets}


def ingested(labels: ObjectSet, blobs: Blobs, features: FeatureServiceStub) -> dict[str, StoredImage]:
    """`SET.json` holds the pictures' sizes, and is written last."""
    if not blobs.exists(sizes_key := f"{labels.name}.json"):
        print(f"extracting the features of {labels.name}", file=sys.stderr)
        sizes = {}
        for photo, path in labels.photos.items():
            named = partial(features_pb2.IngestRequest, folder=f"{labels.name}/{photo}", local_features=True)
            stored = upload(features.Ingest, (named(image=part) for part in wire.image_parts(path.read_bytes())))
            sizes[photo] = stored.width, stored.height
        blobs.write(sizes_key, json.dumps(sizes).encode())
    known = json.loads(blobs.read(sizes_key))
    return {photo: StoredImage(f"{labels.name}/{photo}", *known[photo]) for photo in sorted(known)}
