"""The object search as plain function calls in this process, with no service and no message."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Set
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.pictures import describe_region, read_features
from tagweave.detector.meaning import Meaning, Space
from tagweave.detector.options import DetectorOptions
from tagweave.detector.recent_arrays import RecentArrays
from tagweave.detector.search import Search
from tagweave.detector.stored_pictures import stored_pictures
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Candidate, Hit
from tagweave.domain.vision.meaning import Background, MeaningQuery
from tagweave.features.encoders.loading import load_encoder
from tagweave.index.quantisation.quantiser import ReadFeatures
from tagweave.index.retrieval.binary_codes import most_alike
from tagweave.index.retrieval.search import SearchOptions, search
from tagweave.index.storage.files import IndexFiles
from tagweave.index.storage.generation import Generation
from tagweave.index.storage.shard import Shard
from tagweave.runtime.client_settings import ClientSettings
from tagweave.runtime.process.heap import bounded_heap
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs
from tagweave.store.catalog import photos
from tagweave.store.catalog.database import Catalog


@dataclass(frozen=True)
class _OwnShortlists:
    generation: Generation
    read: ReadFeatures
    embeddings: NDArray[np.float32]  # of the generation's rows, less their mean and of unit length

    def by_features(
        self, descriptors: NDArray[np.uint8], limit: int, without: Set[int]
    ) -> Callable[[], list[Candidate]]:
        rows = self._rows(without)
        found = search(self.generation, rows, descriptors, limit, self.read, nullcontext, SearchOptions())
        return lambda: found

    def by_appearance(
        self, direction: NDArray[np.float32], limit: int, without: Set[int]
    ) -> Callable[[], dict[int, StoredImage]]:
        found = most_alike(self.generation, self._rows(without), direction, limit, self.read, nullcontext)
        return lambda: {picture.key: picture.image for picture in found}

    def by_meaning(self, query: MeaningQuery, without: Set[int]) -> dict[int, StoredImage]:
        order = np.argsort(-self.embeddings @ query.direction)
        pictures = map(self.generation.picture, order[self._rows(without)[order]][: query.limit].tolist())
        return {picture.key: picture.image for picture in pictures}

    def _rows(self, without: Set[int]) -> NDArray[np.bool_]:
        return ~np.isin(self.generation.keys, list(without))


@contextmanager
def searches(data: Path, queries: list[tuple[str, Box]]) -> Iterator[list[Callable[[], list[Hit]]]]:
    """One for each query, as FindObject would make it. The catalog is read beforehand: that is the gateway's work."""
    settings = Settings(data=data)
    with closing(Catalog(settings.catalog_location)) as catalog, catalog.reading(ClientSettings().library) as tx:
        rows = {photo: photos.get(tx, photo) for photo, _ in queries}
    blobs = Blobs(settings.blobs_location)
    read = partial(read_features, blobs)
    generation, encoder = (
        IndexFiles(settings.index_folder / tx.library.uid, Shard(0, 1)).load()[0],
        load_encoder(settings.encoder, settings.models),
    )
    images = (generation.picture(row).image for row in range(len(generation.keys)))
    embeddings = np.array([blobs.read_arrays(image.embedding_key(encoder.version))["embedding"] for image in images])
    mean = embeddings.mean(axis=0, dtype=np.float64).astype(np.float32)  # as the index does, for the very same scores
    space = Space(Background(encoder.version, len(embeddings), mean, embeddings[:0]))
    shortlists = _OwnShortlists(generation, read, unit(embeddings - space.background.mean))
    no_service: Any = None  # nothing is lost, and the crop is embedded here
    options, arrays = DetectorOptions().search, RecentArrays(blobs, DetectorOptions().cache.array_bytes)
    resources = stored_pictures(blobs, arrays, no_service, nullcontext)

    def find(photo: str, box: Box) -> list[Hit]:
        region = describe_region(blobs, rows[photo].image, box)
        meaning = Meaning(space, cache(partial(encoder.embed_image, region.patch, rough=True)))
        return Search(region, meaning, rows[photo].key, shortlists, resources, options).best(101, DEFAULT_MIN_SCORE)

    with bounded_heap(settings.workers):
        for query in queries:  # so that nothing is compiled or read from the disk later
            find(*query)
        yield [partial(find, *query) for query in queries]


@contextmanager
def on_each_core(data: Path, queries: list[tuple[str, Box]], cores: int) -> Iterator[Callable[[], float]]:
    """Yields a function that gives a search's mean CPU time, with a process searching on each core at once.

    Cores share caches, and two virtual ones may be one real one, so a search costs more when all are busy.
    """
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools = [stack.enter_context(ProcessPoolExecutor(1, spawn, _open, (data, queries))) for _ in range(cores)]
        yield lambda: statistics.mean(each.result() for each in [pool.submit(_cpu_seconds) for pool in pools])
        for pool in pools:
            pool.submit(_close).result()


_opened = ExitStack()
_searches: list[Callable[[], list[Hit]]] = []


def _open(data: Path, queries: list[tuple[str, Box]]) -> None:
    _searches.extend(_opened.enter_context(searches(data, queries)))


def _close() -> None:
    _opened.close()


def _cpu_seconds() -> float:
    started = time.thread_time()
    for find in _searches:
        find()
    return (time.thread_time() - started) / len(_searches)
