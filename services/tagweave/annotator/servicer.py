"""The annotator's gRPC face."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import grpc
import numpy as np

from tagweave.annotator.predictability_servicer import PredictabilityServicer
from tagweave.annotator.step_storage import StoredParts, StoredRows
from tagweave.annotator.tagging import AlbumScorer, LearnedModels, Words, choose_tags
from tagweave.annotator.training import Example, TrainingSet, train
from tagweave.annotator.versions import models_by_source, prune_models
from tagweave.contexts.families import family_named
from tagweave.contexts.family import WeightedGroup
from tagweave.contexts.manifest import Manifest
from tagweave.contexts.records import Record
from tagweave.contexts.words.affinity import word_vectors_from_bytes
from tagweave.contexts.words.calibration import calibration_for
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.contexts.words.scoring import NO_BOX, WordModel
from tagweave.domain.errors import Aborted, InvalidArgument
from tagweave.domain.tags.evidence import Evidence
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.vision.proposals import Proposals
from tagweave.internal.v1 import annotator_pb2 as messages
from tagweave.internal.v1 import annotator_pb2_grpc, predictability_pb2_grpc
from tagweave.runtime.process.background import every
from tagweave.runtime.rpc.calls import stop_if_cancelled
from tagweave.runtime.rpc.record_wire import record_from
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.rpc.wire import array_from, box_message
from tagweave.runtime.settings import Settings
from tagweave.runtime.workers.executors import workers
from tagweave.store.blobs.storage import Blobs
from tagweave.store.cache.shared import RedisCache
from tagweave.store.models import RETIRED_SECONDS, ModelStore

_MEMORY_BYTES = 512 * 2**20  # the largest global model and about a thousand usual groups
_TAGS_PER_MESSAGE = 1000


class Annotator(annotator_pb2_grpc.AnnotatorServiceServicer):
    def __init__(self, blobs_location: Path | str, store: ModelStore, executor: Executor) -> None:
        self._location = blobs_location
        self._executor = executor
        self._store = store
        self._built_in: dict[str, WordModel] = {}  # by encoder version

    def Train(
        self, request_iterator: Iterator[messages.TrainRequest], context: grpc.ServicerContext
    ) -> Iterator[messages.TrainResponse]:
        requests = list(request_iterator)
        stop_if_cancelled()  # a cancelled stream can look like one that ended
        groups = defaultdict(list)
        for request in requests:
            for example in request.examples:
                groups[example.group].append(Example(example.features_key, tuple(example.tags)))
        if not requests:
            raise InvalidArgument("library", "must not be empty")
        first = requests[0]
        files = self._store.files(first.library)
        material = TrainingSet(
            first.family,
            first.encoder_version,
            groups,
            _lexicon(request.word_vectors for request in requests).by_word(),
            first.codebook,
            first.codebook_photos,
            models_by_source(files, first.previous_version) if first.previous_version else {},
        )
        read, parts = StoredRows(self._location, first.array_name), StoredParts(self._location, first.library)
        with closing(train(material, family_named(first.family), read, parts, self._executor)) as reports:
            for progress in reports:
                model = self._model(first.library, progress.version) if progress.version else None
                yield messages.TrainResponse(
                    groups_done=progress.groups_done, groups_fitted=progress.groups_fitted, model=model
                )

    def GetModel(self, request: messages.GetModelRequest, context: grpc.ServicerContext) -> messages.Model:
        return self._model(request.library, request.version)

    def Annotate(
        self, request_iterator: Iterator[messages.AnnotateRequest], context: grpc.ServicerContext
    ) -> Iterator[messages.AnnotateResponse]:
        requests = list(request_iterator)
        photos = [array_from(request.photos) for request in requests if request.HasField("photos")]
        if not photos:
            raise InvalidArgument("photos", "an album needs at least one photo")
        first = requests[0]
        proposals = [record_from(Proposals, each) for request in requests for each in request.proposals]
        words = self._words(requests) if first.text_encoder else None
        learned = self._learned(first) if first.model_version else None
        scorer = AlbumScorer(learned, words, [tag for request in requests for tag in request.vocabulary])
        for start in range(0, len(scorer.candidates), _TAGS_PER_MESSAGE):
            yield messages.AnnotateResponse(candidates=scorer.candidates[start : start + _TAGS_PER_MESSAGE])
        for row, scores in enumerate(scorer.scores(np.concatenate(photos), proposals)):
            chosen = choose_tags(scores.chances, first.top if first.HasField("top") else None)
            boxed = {place: box for place, box in enumerate(scores.boxes[chosen].tolist()) if box != NO_BOX}
            tags = messages.PhotoTags(
                candidates=chosen.tolist(),
                scores=scores.chances[chosen].tolist(),
                boxes={place: box_message(proposals[row].box(box)) for place, box in boxed.items()},
            )
            yield messages.AnnotateResponse(photo=tags)

    def PruneModels(
        self, request: messages.PruneModelsRequest, context: grpc.ServicerContext
    ) -> messages.PruneModelsResponse:
        prune_models(self._store.files(request.library), request.kept_versions)
        self._store.forget(request.library, set(request.kept_versions))
        return messages.PruneModelsResponse()

    def ForgetModels(
        self, request: messages.ForgetModelsRequest, context: grpc.ServicerContext
    ) -> messages.ForgetModelsResponse:
        self._store.forget(request.library)
        return messages.ForgetModelsResponse()

    def _model(self, library: str, version: str) -> messages.Model:
        manifest = self._store.read(library, version, Manifest.from_bytes)
        return messages.Model(
            version=version,
            encoder_version=manifest.encoder_version,
            groups=manifest.groups,
            tags=manifest.tags,
            photos=manifest.photos,
            codebook=manifest.codebook,
            codebook_photos=manifest.codebook_photos,
        )

    def _learned(self, request: messages.AnnotateRequest) -> LearnedModels:
        manifest = self._store.read(request.library, request.model_version, Manifest.from_bytes)
        read = partial(self._store.read, request.library, version=request.model_version)
        record = partial(self._store.read, request.library, parse=Record.from_bytes, version=request.model_version)
        groups = [
            WeightedGroup(
                record(group.digest),
                group.score,
                group.weight,
                record(group.hypergroup_digest) if group.hypergroup_digest else None,
                group.borrowed,
            )
            for group in request.groups
        ]
        evidence = Evidence(request.evidence or Evidence.ALL)
        words = read(manifest.word_vectors, word_vectors_from_bytes)
        return LearnedModels(
            family_named(manifest.family), record(manifest.global_model), groups, evidence, words, manifest.photos
        )

    def _words(self, requests: Sequence[messages.AnnotateRequest]) -> Words:
        encoder = requests[0].text_encoder
        if encoder not in self._built_in:
            lexicon = _lexicon(request.built_in_vectors for request in requests)
            if not lexicon.words:
                raise Aborted("this replica has yet to be sent the vectors of the built-in words")
            self._built_in[encoder] = WordModel(lexicon, calibration_for(encoder))
        return Words(self._built_in[encoder], _lexicon(request.word_vectors for request in requests))


def _lexicon(parts: Iterable[messages.WordVectors]) -> Lexicon:
    return Lexicon.joined(
        Lexicon(list(map(tag_identity, part.words)), array_from(part.vectors), array_from(part.detector_vectors))
        for part in parts
        if part.words
    )


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    location = settings.blobs_location
    with closing(RedisCache(settings.redis_url)) as cache, workers(settings) as executor:
        store = ModelStore(Blobs(location), cache, _MEMORY_BYTES)
        annotator, predictability = Annotator(location, store, executor), PredictabilityServicer(location, executor)

        def register(server: grpc.Server) -> None:
            annotator_pb2_grpc.add_AnnotatorServiceServicer_to_server(annotator, server)
            predictability_pb2_grpc.add_PredictabilityServiceServicer_to_server(predictability, server)

        with (
            every(RETIRED_SECONDS, store.forget_retired, "forgetting"),
            listening(settings, "annotator", register, ["tagweave.internal.v1.AnnotatorService"]),
        ):
            yield
