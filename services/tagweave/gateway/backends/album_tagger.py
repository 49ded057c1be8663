"""Tags albums, by calling features, matcher and annotator in turn.

A model version is read from its `owner`'s storage: the library that trained it, which by default is the one that asks.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.encoders import ENCODERS
from tagweave.domain.errors import Aborted, DataLoss, FailedPrecondition, InvalidArgument, Unavailable
from tagweave.domain.photos.images import Image
from tagweave.domain.tags.evidence import Evidence
from tagweave.domain.tags.identity import distinct_tags, tag_identity
from tagweave.domain.tags.vocabulary import concept_of, no_words_to_go_by
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.concurrency import batches
from tagweave.gateway.backends.describer import Describer
from tagweave.gateway.backends.trainer import ModelTrainer, Recipe, TrainedModel
from tagweave.gateway.backends.training_groups import Example, TrainingGroup
from tagweave.gateway.backends.word_embeddings import WordEmbeddings
from tagweave.internal.v1 import annotator_pb2, annotator_pb2_grpc, matcher_pb2, matcher_pb2_grpc, records_pb2
from tagweave.internal.v1.predictability_pb2_grpc import PredictabilityServiceStub
from tagweave.runtime.rpc.calls import call, exchange, private_channel, upload
from tagweave.runtime.rpc.wire import array_from, array_message, box_from
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs
from tagweave.store.cache.memory import MemoryTier

__all__ = ["AlbumTagger", "Annotation", "Example", "ScoredTag", "Steering", "TrainedModel", "TrainingGroup"]

MAX_ALBUM_PHOTOS = 10_000
MAX_VOCABULARY_WORDS = 10_000

_PHOTOS_PER_MESSAGE = 256
_PROPOSALS_PER_MESSAGE = 64
_TAGS_PER_MESSAGE = 1000
_MODEL_FACTS_BYTES = 8 * 2**20
_IDLE_MODEL_SECONDS = 300
_IDLE_WORD_SECONDS = 24 * 3600  # longer, since a large vocabulary takes minutes to embed


class ModelReplaced(FailedPrecondition):
    code = "ABORTED"


@dataclass(frozen=True, slots=True)
class Basis:
    """What photos are described with. Two models with the same one take the same descriptions."""

    encoder_version: str
    codebook: str = ""  # empty for embeddings

    @property
    def reads_text(self) -> bool:
        """Whether such descriptions can be compared with words."""
        spec = ENCODERS.get(self.encoder_version.partition("-")[0])
        return spec is not None and spec.reads_text


@dataclass(frozen=True, slots=True)
class Description:
    row: NDArray[np.float32]
    basis: Basis
    proposals: records_pb2.Record | None = None  # if its encoder reads text


@dataclass(frozen=True, slots=True)
class ScoredTag:
    tag: str
    score: float
    box: Box | None = None


@dataclass(frozen=True)
class Steering:
    """What a caller says about an album's groups."""

    group: str = ""  # taken in place of matching
    forbidden: Sequence[str] = ()
    evidence: Evidence = Evidence.ALL


@dataclass(frozen=True)
class Annotation:
    groups: Sequence[matcher_pb2.GroupMatch]  # the heaviest first
    photos: Iterable[list[ScoredTag]]  # for each photo in order, best first; streamed, so it can be read once

    @property
    def group(self) -> str | None:
        return self.groups[0].name if self.groups else None

    @property
    def group_score(self) -> float:
        return self.groups[0].score if self.groups else 0.0


class AlbumTagger:
    def __init__(self, settings: Settings, report_damage: Callable[[str, str], bool]) -> None:
        """`report_damage(owner, version)` has a model trained again, and says whether it still serves."""
        self._report_damage = report_damage
        self._channels = [private_channel(settings, name) for name in ("features", "matcher", "annotator")]
        self.describer = Describer(self._channels[0])
        self._matcher = matcher_pb2_grpc.MatcherServiceStub(self._channels[1])
        self._annotator = annotator_pb2_grpc.AnnotatorServiceStub(self._channels[2])
        self.predictability = PredictabilityServiceStub(self._channels[2])
        self._words = WordEmbeddings(self.describer)
        self._models: MemoryTier[annotator_pb2.Model] = MemoryTier(_MODEL_FACTS_BYTES)
        blobs = Blobs(settings.blobs_location)
        self._trainer = ModelTrainer(self.describer, self._words, self._annotator, blobs, settings.workers)

    def basis(self, owner: str, version: str | None) -> Basis:
        if not version:
            return Basis(self.describer.current().version)
        model = self._model(owner, version)
        return Basis(model.encoder_version, model.codebook)

    def describe(self, owner: str, version: str | None, image: Image, box: Box | None = None) -> Description:
        """A photo as `annotate` takes it for this model version: with the model's encoder, whichever is current.

        With a box, only that part of it. Visual words are always counted over the whole photo.
        """
        basis = self.basis(owner, version)
        if not basis.codebook:
            seen = self.describer.embed(basis.encoder_version, image, box, proposals=basis.reads_text)
            return Description(array_from(seen.embedding), basis, seen.proposals if basis.reads_text else None)
        with self._reading(owner, version):
            return Description(self.describer.count_words(owner, basis.codebook, image), basis)

    def train(
        self,
        library: str,
        groups: Sequence[TrainingGroup],
        progress: Callable[[int, int], None],
        recipe: Recipe | None = None,
    ) -> TrainedModel:
        """`progress(done, total)` may raise to stop the work. The same groups and codebook give the same version."""
        return self._trainer.train(library, groups, progress, recipe or Recipe())

    def prepare(self, library: str, version: str | None, vocabulary: Sequence[str], owner: str | None = None) -> None:
        """Embed the words, and refuse now what `annotate` would refuse after all photos had been described."""
        owner, vocabulary = owner or library, checked_words(vocabulary)
        basis = self.basis(owner, version)
        if not (basis.reads_text or version):
            raise no_words_to_go_by("no model is trained")
        self._word_vectors(library, basis, vocabulary)

    def annotate(
        self,
        library: str,
        version: str | None,
        album: Sequence[Description],
        *,
        vocabulary: Sequence[str],
        use_context: bool,
        top: int | None,
        owner: str | None = None,
        steering: Steering | None = None,
    ) -> Annotation:
        """With no `version`, tags come from words alone. With no `top`, only those likely to be right are given."""
        if not 1 <= len(album) <= MAX_ALBUM_PHOTOS:
            raise InvalidArgument("photos", f"an album needs 1 to {MAX_ALBUM_PHOTOS} photos, not {len(album)}")
        if top is not None and top < 1:
            raise InvalidArgument("top", "must be at least 1")
        owner, steering, vocabulary = owner or library, steering or Steering(), checked_words(vocabulary)
        basis = self.basis(owner, version) if version else album[0].basis
        rows, vectors = rows_of(album, basis), self._word_vectors(library, basis, vocabulary)
        photos = [array_message(np.array(batch, np.float32)) for batch in batches(rows, _PHOTOS_PER_MESSAGE)]
        groups: Sequence[matcher_pb2.GroupMatch] = []
        if version and use_context:
            asked = matcher_pb2.MatchAlbumRequest(
                library=owner, model_version=version, group=steering.group, forbidden_groups=steering.forbidden
            )
            parts = (matcher_pb2.MatchAlbumRequest(photos=part) for part in photos)
            with self._reading(owner, version):
                groups = upload(self._matcher.MatchAlbum, chain([asked], parts)).groups

        Request = annotator_pb2.AnnotateRequest
        first = Request(library=owner, model_version=version or "", groups=groups, top=top, evidence=steering.evidence)
        first.text_encoder = basis.encoder_version if basis.reads_text else ""
        proposals = [photo.proposals for photo in album if photo.proposals]

        def ask(built_in: Sequence[annotator_pb2.WordVectors]) -> Annotation:
            requests = chain(
                [first],
                (Request(built_in_vectors=part) for part in built_in),
                (Request(vocabulary=words) for words in batches(vocabulary, _TAGS_PER_MESSAGE)),
                (Request(word_vectors=part) for part in vectors),
                (Request(photos=part) for part in photos),
                (Request(proposals=some) for some in batches(proposals, _PROPOSALS_PER_MESSAGE)),
            )
            responses = exchange(self._annotator.Annotate, requests)
            # The first response comes once the models are loaded, so a refusal is raised here and not while reading.
            return Annotation(groups, _photo_tags(chain([next(responses)], responses)))

        with self._reading(owner, version):
            with suppress(Aborted):  # from a replica that lacks the built-in words
                return ask([])
            return ask(self._words.built_in(basis.encoder_version))

    def prune(self, library: str, keep: Collection[str]) -> None:
        """Delete the stored models that none of these versions uses. Not for use while the library trains."""
        call(self._annotator.PruneModels, annotator_pb2.PruneModelsRequest(library=library, kept_versions=keep))

    def forget(self, library: str) -> None:
        """Drop what is cached for a deleted library. `Unavailable` if Redis may still hold some of it."""
        self.forget_here(library)
        with suppress(Unavailable):
            call(self._matcher.ForgetSignatures, matcher_pb2.ForgetSignaturesRequest(library=library))
        call(self._annotator.ForgetModels, annotator_pb2.ForgetModelsRequest(library=library))

    def forget_here(self, library: str) -> None:
        self._words.forget(library)
        self._models.forget(library)

    def forget_idle(self) -> None:
        """Both hold tags, which may have gone with their photos. What is deleted is never used again."""
        self._models.forget_idle(_IDLE_MODEL_SECONDS)
        self._words.forget_idle(_IDLE_WORD_SECONDS)

    def cached_libraries(self) -> set[str]:
        return self._words.libraries() | self._models.libraries()

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def _model(self, owner: str, version: str) -> annotator_pb2.Model:
        model = self._models.get(owner, version)
        if model is None:
            with self._reading(owner, version):
                model = call(self._annotator.GetModel, annotator_pb2.GetModelRequest(library=owner, version=version))
            self._models.put(owner, version, model, model.ByteSize())
        return model

    @contextmanager
    def _reading(self, owner: str, version: str | None) -> Iterator[None]:
        try:
            yield
        except DataLoss as error:
            if self._report_damage(owner, version or ""):
                raise FailedPrecondition(f"model: {error}; it is being trained again, so try again shortly") from None
            raise ModelReplaced("the model was replaced while the album was read; try again") from None

    def _word_vectors(self, library: str, basis: Basis, vocabulary: Sequence[str]) -> list[annotator_pb2.WordVectors]:
        """Of the candidates that are not built in."""
        wanted = [word for word in vocabulary if basis.reads_text and not concept_of(tag_identity(word))]
        return list(self._words.of(library, basis.encoder_version, wanted))


def rows_of(photos: Sequence[Description], basis: Basis | None = None) -> list[NDArray[np.float32]]:
    """With no model to hold them to one encoder, the current one can change between two photos."""
    if any(photo.basis != (basis or photos[0].basis) for photo in photos):
        raise Unavailable("the encoder changed while the photos were read; try again")
    return [photo.row for photo in photos]


def checked_words(vocabulary: Sequence[str]) -> list[str]:
    if len(vocabulary) > MAX_VOCABULARY_WORDS:
        raise InvalidArgument("vocabulary", f"has {len(vocabulary)} words; the limit is {MAX_VOCABULARY_WORDS}")
    return distinct_tags(vocabulary, "vocabulary")


def _photo_tags(responses: Iterable[annotator_pb2.AnnotateResponse]) -> Iterator[list[ScoredTag]]:
    candidates: list[str] = []
    for response in responses:
        candidates += response.candidates
        if response.HasField("photo"):
            chosen = zip(response.photo.candidates, response.photo.scores, strict=True)
            boxes = {place: box_from(box) for place, box in response.photo.boxes.items()}
            yield [ScoredTag(candidates[tag], score, boxes.get(place)) for place, (tag, score) in enumerate(chosen)]
