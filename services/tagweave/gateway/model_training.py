"""Trains group models: has the features service describe the photos, then the annotator learn from them."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, cast

from tagweave.domain.errors import FailedPrecondition, NotFound
from tagweave.domain.images import StoredImage
from tagweave.domain.visual_words import words_key
from tagweave.gateway.describing import Describer
from tagweave.gateway.training_groups import TrainingGroup, readable_groups, warnings_about
from tagweave.gateway.word_embeddings import WordEmbeddings, batches
from tagweave.internal.v1 import annotator_pb2, annotator_pb2_grpc, visual_words_pb2
from tagweave.runtime.calls import call, exchange
from tagweave.runtime.wire import CHUNK_BYTES, stored_image_message
from tagweave.store.blobs import Blobs

_EMBEDDED_TAGS = 1000  # the most used; raw web tags run to many thousands, and each takes about 50 ms
_PHOTOS_PER_CHECK = 500
_CODEBOOK_PHOTOS = 1000
_CODEBOOK_GROWTH = 4  # a codebook from fewer photos than that is learned again once there are this many times more


@dataclass(frozen=True)
class TrainedModel:
    version: str
    groups: int  # those with a photo
    tags: int
    photos: int  # one that is in two groups counts twice
    fitted: int  # the groups that had no stored model
    warnings: Sequence[str]  # about groups that teach little or nothing


@dataclass
class _Steps:
    report: Callable[[int, int], None]
    total: int
    done: int = 0  # in the stages that are over

    def within_stage(self, steps: int) -> None:
        self.report(self.done + steps, self.total)


@dataclass(frozen=True)
class ModelTrainer:
    describer: Describer
    words: WordEmbeddings
    annotator: annotator_pb2_grpc.AnnotatorServiceStub
    blobs: Blobs
    workers: int

    def train(
        self,
        library: str,
        groups: Sequence[TrainingGroup],
        progress: Callable[[int, int], None],
        kind: str,
        previous: str | None,
    ) -> TrainedModel:
        uses = Counter(tag for group in groups for example in group.examples for tag in example.tags)
        if not uses:
            raise FailedPrecondition("no photo in any group has a tag, so there is nothing to learn; add tagged photos")
        images = list(dict.fromkeys(example.image for group in groups for example in group.examples))
        first = annotator_pb2.TrainRequest(library=library, family=kind, previous_version=previous or "")
        steps = _Steps(progress, len(images) + len(groups) + 1)

        key_of: Callable[[StoredImage], str]
        derive: Callable[[StoredImage], object]
        if kind == "embedding":
            encoder = self.describer.encoder()
            first.encoder_version, first.array_name = encoder.version, "embedding"
            key_of = partial(StoredImage.embedding_key, encoder_version=encoder.version)
            derive = self.describer.derive_embedding
            tags = sorted(uses, key=lambda tag: (-uses[tag], tag))[:_EMBEDDED_TAGS]
            vectors = self._word_vectors(library, encoder.version, tags, steps) if encoder.reads_text else []
        else:
            first.codebook, first.codebook_photos = self._codebook(library, images, previous, steps)
            first.encoder_version, first.array_name = f"words-{first.codebook}", "words"
            key_of = partial(words_key, codebook=first.codebook)
            derive, vectors = partial(self.describer.count_words, library, first.codebook), []

        unreadable = self._derive_missing(images, key_of, derive, steps)
        readable = readable_groups(groups, unreadable)
        steps.done += len(groups) - len(readable)
        word_requests = (annotator_pb2.TrainRequest(word_vectors=part) for part in vectors)
        requests = chain([first], word_requests, _example_requests(readable, key_of))
        with _cancelling(exchange(self.annotator.Train, requests)) as stream:
            for response in stream:
                steps.within_stage(response.groups_done + response.HasField("model"))
        model, warnings = response.model, warnings_about(groups, unreadable)
        return TrainedModel(model.version, model.groups, model.tags, model.photos, response.groups_fitted, warnings)

    def _word_vectors(
        self, library: str, encoder_version: str, tags: Sequence[str], steps: _Steps
    ) -> list[annotator_pb2.WordVectors]:
        steps.total += len(tags)
        vectors = list(self.words.built_in(encoder_version))
        for part in self.words.of(library, encoder_version, tags):
            vectors.append(part)
            steps.done += len(part.words)
            steps.within_stage(0)
        return vectors

    def _codebook(
        self, library: str, images: Sequence[StoredImage], previous: str | None, steps: _Steps
    ) -> tuple[str, int]:
        """Its content hash, and the photos that it is from. Keeping the last one keeps the groups' models too."""
        last = annotator_pb2.Model()
        if previous:
            with suppress(FailedPrecondition):
                last = call(self.annotator.GetModel, annotator_pb2.GetModelRequest(library=library, version=previous))
        count = min(len(images), _CODEBOOK_PHOTOS)
        outgrown = last.codebook_photos < count and len(images) >= _CODEBOOK_GROWTH * last.codebook_photos
        request = visual_words_pb2.LearnCodebookRequest(
            library=library,
            images=[stored_image_message(images[place * len(images) // count]) for place in range(count)],
            reuse="" if outgrown else last.codebook,
        )
        steps.total += 2 * count
        with _cancelling(exchange(self.describer.visual_words.LearnCodebook, iter([request]))) as stream:
            for response in stream:
                steps.within_stage(2 * count if response.codebook else response.images_read)
        steps.done += 2 * count
        return response.codebook, last.codebook_photos if response.codebook == last.codebook else count

    def _derive_missing(
        self,
        images: Sequence[StoredImage],
        key_of: Callable[[StoredImage], str],
        derive: Callable[[StoredImage], object],
        steps: _Steps,
    ) -> set[StoredImage]:
        """Returns the images that cannot be read. Nothing is under way while progress is reported."""
        unreadable = set()

        def attempt(image: StoredImage) -> None:
            try:
                derive(image)
            except NotFound:
                unreadable.add(image)

        with ThreadPoolExecutor(self.workers, "derive") as threads:
            for batch in batches(images, _PHOTOS_PER_CHECK):
                missing = [image for image in batch if not self.blobs.exists(key_of(image))]
                steps.done += len(batch) - len(missing)
                steps.within_stage(0)
                for few in batches(missing, 4 * self.workers):
                    steps.done += len(list(threads.map(attempt, few)))
                    steps.within_stage(0)
        return unreadable


def _cancelling(responses: Iterator[Any]) -> "closing[Generator[Any]]":
    """Closing the stream cancels the call. A traceback would otherwise keep it, and its work, alive."""
    return closing(cast(Generator[Any], responses))


def _example_requests(
    groups: Sequence[TrainingGroup], key_of: Callable[[StoredImage], str]
) -> Iterator[annotator_pb2.TrainRequest]:
    request, size = annotator_pb2.TrainRequest(), 0
    for group in groups:
        for example in group.examples:
            added = request.examples.add(group=group.name, features_key=key_of(example.image), tags=example.tags)
            size += added.ByteSize()
            if size > CHUNK_BYTES:
                yield request
                request, size = annotator_pb2.TrainRequest(), 0
    yield request
