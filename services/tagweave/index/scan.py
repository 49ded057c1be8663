"""Each query feature's nearest stored features, as raw distances and counts that could be merged across shards."""

from collections.abc import Mapping
from dataclasses import dataclass

import faiss
import numba
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.descriptors import UNIT_LENGTH
from tagweave.domain.local_features import LocalFeatures
from tagweave.index.codes import CODE_BYTES
from tagweave.index.generation import Generation
from tagweave.index.geometry import pack_keypoints

_BATCH = 256  # query features whose distance tables are held at once


@dataclass(frozen=True)
class ScanOptions:
    words: int = 16  # visited for each query feature: its match often lies under a neighbouring word
    postings: int = 2000  # no further word is visited past this many, which bounds the cost under an outgrown tree
    min_words: int = 3  # visited however long their lists


@dataclass(frozen=True)
class Neighbours:
    """Arrays of (query features, neighbours), in no order. Where neighbours run out, the distance is infinite."""

    distances: NDArray[np.float32]  # squared, between descriptors of unit length
    rows: NDArray[np.int32]  # of the pictures, in the generation
    geometry: NDArray[np.uint32]
    word_pictures: NDArray[np.int32]  # searched pictures that hold the neighbour's word
    searched_pictures: int


def scan_exactly(
    generation: Generation, stored: Mapping[int, LocalFeatures], descriptors: NDArray[np.uint8], count: int
) -> Neighbours:
    """Compare with every descriptor of a few pictures, given by row."""
    points = np.concatenate([features.descriptors for features in stored.values()]).astype(np.float32)
    distances, nearest = faiss.knn(descriptors.astype(np.float32), points, min(count, len(points)))
    rows = np.repeat(np.array(list(stored), np.int32), [len(features) for features in stored.values()])
    geometry = np.concatenate([pack_keypoints(f.keypoints, generation.picture(row).image) for row, f in stored.items()])
    no_words = np.full(nearest.shape, len(stored), np.int32)
    return Neighbours(distances / UNIT_LENGTH**2, rows[nearest], geometry[nearest], no_words, len(stored))


def scan_inverted_files(
    generation: Generation,
    searched: NDArray[np.bool_],
    descriptors: NDArray[np.uint8],
    count: int,
    options: ScanOptions,
) -> Neighbours:
    """Compare with the codes under each feature's nearest words, in the pictures whose rows are `searched`."""
    assert generation.vocabulary is not None
    words = generation.vocabulary.tree.nearest_words(descriptors, options.words)
    lengths = np.sum([s.starts[words + 1] - s.starts[words] for s in generation.inverted_files], axis=0) * (words >= 0)
    spent = (lengths.cumsum(axis=1) - lengths) * searched.mean()
    words[(spent > options.postings) & (np.arange(options.words) >= options.min_words)] = -1

    distances = np.full((len(descriptors), count), np.inf, np.float32)
    found = np.zeros((len(descriptors), count), np.int64)
    word_pictures = np.zeros(words.shape, np.int32)
    for start in range(0, len(descriptors), _BATCH):
        batch = slice(start, start + _BATCH)
        tables = generation.vocabulary.quantiser.distance_tables(descriptors[batch])
        first_row = 0
        for segment in generation.inverted_files:
            postings = segment.starts, segment.slots, segment.geometry, segment.codes
            results = distances[batch], found[batch], word_pictures[batch]
            _scan(*postings, first_row, searched, words[batch], tables, *results)
            first_row += len(segment)
    rows, visits, geometry = (found >> 38).astype(np.int32), found >> 32 & 63, found.astype(np.uint32)
    return Neighbours(distances, rows, geometry, np.take_along_axis(word_pictures, visits, 1), int(searched.sum()))


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"})
def _scan(
    starts: NDArray[np.uint32],
    slots: NDArray[np.uint16],
    geometry: NDArray[np.uint32],
    codes: NDArray[np.uint8],
    first_row: int,
    searched: NDArray[np.bool_],
    words: NDArray[np.int32],
    tables: NDArray[np.float32],
    distances: NDArray[np.float32],
    found: NDArray[np.int64],
    word_pictures: NDArray[np.int32],
) -> None:
    """Each row of `distances` is a max-heap. `found` moves with it, and packs the row, the visit and the geometry."""
    count = distances.shape[1]
    for i in range(len(words)):
        for visit in range(words.shape[1]):
            word = words[i, visit]
            if word < 0:
                break
            previous, pictures = -1, 0
            for posting in range(starts[word], starts[word + 1]):
                row = first_row + slots[posting]
                if not searched[row]:
                    continue
                pictures += row != previous
                previous = row
                distance = np.float32(0)
                for byte in range(CODE_BYTES):
                    distance += tables[byte, i, codes[posting, byte]]
                if distance >= distances[i, 0]:
                    continue
                gap, child = 0, 1
                while child < count:
                    child += distances[i, min(child + 1, count - 1)] > distances[i, child]
                    if distances[i, child] <= distance:
                        break
                    distances[i, gap], found[i, gap] = distances[i, child], found[i, child]
                    gap, child = child, 2 * child + 1
                distances[i, gap], found[i, gap] = distance, row << 38 | visit << 32 | np.int64(geometry[posting])
            word_pictures[i, visit] += pictures
