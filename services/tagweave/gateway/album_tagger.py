"""Trains group models and tags albums, by calling features, matcher and annotator in turn."""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from typing import cast

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, Unavailable
from tagweave.domain.images import Image, StoredImage
from tagweave.domain.tags import distinct_tags, tag_identity
from tagweave.domain.vocabulary import no_words_to_go_by
from tagweave.gateway.word_embeddings import WordEmbeddings, batches
from tagweave.internal.v1 import (
    annotator_pb2,
    annotator_pb2_grpc,
    features_pb2,
    features_pb2_grpc,
    matcher_pb2,
    matcher_pb2_grpc,
)
from tagweave.runtime.calls import call, exchange, private_channel, upload
from tagweave.runtime.settings import Settings
from tagweave.runtime.wire import CHUNK_BYTES, array_from, array_message, image_parts, stored_image_message
from tagweave.store.blobs import Blobs

MAX_ALBUM_PHOTOS = 10_000
MAX_VOCABULARY_WORDS = 10_000

_EMBEDDED_TAGS = 1000  # the most used; raw web tags run to many thousands, and each takes about 50 ms
_PHOTOS_PER_MESSAGE = 256
_TAGS_PER_MESSAGE = 1000
_PHOTOS_PER_CHECK = 500


@dataclass(frozen=True)
class Example:
    image: StoredImage
    tags: tuple[str, ...]  # may be empty


@dataclass(frozen=True)
class TrainingGroup:
    name: str
    examples: Sequence[Example]


@dataclass(frozen=True)
class TrainedModel:
    version: str
    groups: int  # those with a photo
    tags: int
    photos: int  # one that is in two groups counts twice


@dataclass(frozen=True, slots=True)
class ScoredTag:
    tag: str
    score: float


@dataclass(frozen=True)
class Annotation:
    group: str | None
    group_score: float  # 0 with no group
    photos: Iterable[list[ScoredTag]]  # for each photo in order, best first; streamed, so it can be read once


class AlbumTagger:
    def __init__(self, settings: Settings) -> None:
        self._channels = [private_channel(settings, name) for name in ("features", "matcher", "annotator")]
        self._features = features_pb2_grpc.FeatureServiceStub(self._channels[0])
        self._matcher = matcher_pb2_grpc.MatcherServiceStub(self._channels[1])
        self._annotator = annotator_pb2_grpc.AnnotatorServiceStub(self._channels[2])
        self._words = WordEmbeddings(self._features)
        self._blobs = Blobs(settings.blobs_folder)
        self._workers = settings.workers

    def embed(self, image: Image) -> NDArray[np.float32]:
        requests = (features_pb2.EmbedImageRequest(image=part) for part in image_parts(image))
        return array_from(upload(self._features.EmbedImage, requests).embedding)

    def describe(self, library: str, version: str | None, image: Image) -> NDArray[np.float32]:
        """A photo as `annotate` takes it for this model version."""
        return self.embed(image)

    def train(
        self,
        library: str,
        groups: Sequence[TrainingGroup],
        progress: Callable[[int, int], None],
        kind: str = "embedding",
        previous: str | None = None,
    ) -> TrainedModel:
        """`progress(done, total)` may raise to stop the work. The same groups give the same version.

        `previous` is the version of this kind that serves now.
        """
        groups = [group for group in groups if group.examples]
        uses = Counter(tag for group in groups for example in group.examples for tag in example.tags)
        if not uses:
            raise FailedPrecondition("no photo in any group has a tag, so there is nothing to learn; add tagged photos")
        encoder = self._encoder()
        images = list(dict.fromkeys(example.image for group in groups for example in group.examples))
        words = sorted(uses, key=lambda tag: (-uses[tag], tag))[:_EMBEDDED_TAGS] if encoder.reads_text else []
        total = len(images) + len(words) + len(groups) + 1

        for checked in self._derive_missing(images, encoder.version):
            progress(checked, total)
        done = len(images)
        vectors = list(self._words.built_in(encoder.version)) if encoder.reads_text else []
        for part in self._words.of(library, encoder.version, words):
            vectors.append(part)
            done += len(part.words)
            progress(done, total)

        first = annotator_pb2.TrainRequest(
            library=library, family=kind, encoder_version=encoder.version, array_name="embedding"
        )
        word_requests = (annotator_pb2.TrainRequest(word_vectors=part) for part in vectors)
        requests = chain([first], word_requests, _example_requests(groups, encoder.version))
        # Closing the stream cancels the call. A traceback would otherwise keep it, and the training, alive.
        stream = cast(Generator[annotator_pb2.TrainResponse], exchange(self._annotator.Train, requests))
        with closing(stream):
            for response in stream:
                progress(done + response.groups_done + response.HasField("model"), total)
        return TrainedModel(response.model.version, response.model.groups, response.model.tags, response.model.photos)

    def prepare(self, library: str, version: str | None, vocabulary: Sequence[str]) -> None:
        """Embed the words, and refuse now what `annotate` would refuse after all photos had been embedded."""
        if not self._word_vectors(library, version, _checked_words(vocabulary)) and not version:
            raise no_words_to_go_by("no model is trained")

    def annotate(
        self,
        library: str,
        version: str | None,
        embeddings: Sequence[NDArray[np.float32]],
        *,
        vocabulary: Sequence[str],
        use_context: bool,
        top: int | None,
    ) -> Annotation:
        """With no `version`, tags come from words alone. With no `top`, only those likely to be right are given."""
        if not 1 <= len(embeddings) <= MAX_ALBUM_PHOTOS:
            raise InvalidArgument("photos", f"an album needs 1 to {MAX_ALBUM_PHOTOS} photos, not {len(embeddings)}")
        if top is not None and top < 1:
            raise InvalidArgument("top", "must be at least 1")
        vocabulary = _checked_words(vocabulary)
        vectors = self._word_vectors(library, version, vocabulary)
        photos = [array_message(np.array(batch, np.float32)) for batch in batches(embeddings, _PHOTOS_PER_MESSAGE)]
        groups: Sequence[matcher_pb2.GroupMatch] = []
        if version and use_context:
            album = (matcher_pb2.MatchAlbumRequest(library=library, model_version=version, photos=p) for p in photos)
            groups = upload(self._matcher.MatchAlbum, album).groups

        Request = annotator_pb2.AnnotateRequest
        requests = chain(
            [Request(library=library, model_version=version or "", groups=groups, top=top)],
            (Request(vocabulary=words) for words in batches(vocabulary, _TAGS_PER_MESSAGE)),
            (Request(word_vectors=part) for part in vectors),
            (Request(photos=part) for part in photos),
        )
        responses = exchange(self._annotator.Annotate, requests)
        # The first response comes once the models are loaded, so a refusal is raised here and not while reading.
        tags = _photo_tags(chain([next(responses)], responses))
        return Annotation(groups[0].name, groups[0].score, tags) if groups else Annotation(None, 0.0, tags)

    def prune(self, library: str, keep: Collection[str]) -> None:
        """Delete the stored models that none of these versions uses. Not for use while the library trains."""
        call(self._annotator.PruneModels, annotator_pb2.PruneModelsRequest(library=library, kept_versions=keep))

    def forget(self, library: str) -> None:
        """Drop what is cached for a deleted library. A service that is down has lost its memory already."""
        self._words.forget(library)
        with suppress(Unavailable):
            call(self._matcher.ForgetSignatures, matcher_pb2.ForgetSignaturesRequest(library=library))
        with suppress(Unavailable):
            call(self._annotator.ForgetModels, annotator_pb2.ForgetModelsRequest(library=library))

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def _encoder(self) -> features_pb2.Encoder:
        return call(self._features.GetEncoder, features_pb2.GetEncoderRequest())

    def _derive_missing(self, images: Sequence[StoredImage], encoder_version: str) -> Iterator[int]:
        """Yields how many of the images are known to have an embedding. Nothing is under way during a yield."""

        def derive(image: StoredImage) -> None:
            call(self._features.Derive, features_pb2.DeriveRequest(image=stored_image_message(image), embedding=True))

        done = 0
        with ThreadPoolExecutor(self._workers, "derive") as threads:
            for batch in batches(images, _PHOTOS_PER_CHECK):
                missing = [image for image in batch if not self._blobs.exists(image.embedding_key(encoder_version))]
                done += len(batch) - len(missing)
                yield done
                for few in batches(missing, 4 * self._workers):
                    done += len(list(threads.map(derive, few)))
                    yield done

    def _word_vectors(
        self, library: str, version: str | None, vocabulary: Sequence[str]
    ) -> list[annotator_pb2.WordVectors]:
        """Those that the annotator needs and does not hold. Refuses a model that the encoder does not fit."""
        encoder = self._encoder()
        held: set[str] = set()
        if version:
            model = call(self._annotator.GetModel, annotator_pb2.GetModelRequest(library=library, version=version))
            if model.encoder_version != encoder.version:
                raise FailedPrecondition(
                    f"the model was trained with the encoder {model.encoder_version}, and the server now runs "
                    f"{encoder.version}; run `tagweave train` again"
                )
            held.update(model.embedded_tags)
        if not encoder.reads_text:
            return []
        built_in = self._words.built_in(encoder.version)
        held.update(word for part in built_in for word in part.words)
        wanted = [word for word in vocabulary if tag_identity(word) not in held]
        return [*built_in, *self._words.of(library, encoder.version, wanted)]


def _checked_words(vocabulary: Sequence[str]) -> list[str]:
    if len(vocabulary) > MAX_VOCABULARY_WORDS:
        raise InvalidArgument("vocabulary", f"has {len(vocabulary)} words; the limit is {MAX_VOCABULARY_WORDS}")
    return distinct_tags(vocabulary, "vocabulary")


def _example_requests(groups: Sequence[TrainingGroup], encoder_version: str) -> Iterator[annotator_pb2.TrainRequest]:
    request, size = annotator_pb2.TrainRequest(), 0
    for group in groups:
        for example in group.examples:
            key = example.image.embedding_key(encoder_version)
            size += request.examples.add(group=group.name, features_key=key, tags=example.tags).ByteSize()
            if size > CHUNK_BYTES:
                yield request
                request, size = annotator_pb2.TrainRequest(), 0
    yield request


def _photo_tags(responses: Iterable[annotator_pb2.AnnotateResponse]) -> Iterator[list[ScoredTag]]:
    candidates: list[str] = []
    for response in responses:
        candidates += response.candidates
        if response.HasField("photo"):
            chosen = zip(response.photo.candidates, response.photo.scores, strict=True)
            yield [ScoredTag(candidates[place], score) for place, score in chosen]
