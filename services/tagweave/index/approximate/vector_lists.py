"""Faiss's inverted file over one vector of each picture, with a byte for each of its main axes."""

import math
import threading

import faiss
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.appearance import unit
from tagweave.index.approximate.inverted_files import POINTS_A_LIST, lists_to_visit, selector, train_centres
from tagweave.index.approximate.live_index import Arrays, Contents
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.key_bitmap import KeyBitmap

_LISTS = 2  # times the root of the number of pictures
_AXES = 256


class VectorLists:
    """Its one array is of vectors. They are ranked by their product with a query, once their mean is taken out."""

    def __init__(self, contents: Contents, turn: Turn, *, by_angle: bool = True) -> None:
        count = round(_LISTS * math.sqrt(len(contents.keys)))
        with turn():
            [sample] = contents.sample(count * POINTS_A_LIST)
            self._mean, self._by_angle = sample.mean(axis=0), by_angle
            centred = sample - self._mean
            self._axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, -_AXES:])
        with turn():
            points = self._projected(sample)
        centres, width = unit(train_centres(unit(points), count, turn)[1]), points.shape[1]
        quantiser = faiss.IndexFlatIP(width)
        quantiser.add(centres)
        # One range for all axes: a rare thing may lie far out on one along which the sample hardly varies.
        self._index = faiss.IndexIVFScalarQuantizer(
            quantiser, width, len(centres), faiss.ScalarQuantizer.QT_8bit_uniform, faiss.METRIC_INNER_PRODUCT, False
        )
        with turn():
            self._index.train(points)
        self._lock = threading.Lock()

    def add(self, keys: NDArray[np.int64], arrays: Arrays) -> None:
        points = self._projected(arrays[0])
        with self._lock:
            self._index.add_with_ids(points, keys)

    def remove(self, keys: KeyBitmap) -> None:
        with self._lock:
            self._index.remove_ids(selector(keys))

    def nearest(self, queries: NDArray[np.float32], scope: KeyBitmap, count: int, visited: int) -> KeyBitmap:
        """So many for each query, among about `visited` pictures of the scope."""
        points, in_scope, parameters = queries @ self._axes, selector(scope), faiss.SearchParametersIVF()
        parameters.sel, parameters.nprobe = in_scope, lists_to_visit(self._index.nlist, visited, len(scope))
        with self._lock:
            keys = self._index.search(points, count, params=parameters)[1]
        return KeyBitmap.of(keys[keys >= 0])

    def neighbours(self, vectors: NDArray[np.float32], scope: KeyBitmap, count: int, visited: int) -> KeyBitmap:
        return self.nearest(vectors - self._mean, scope, count, visited)

    def _projected(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        centred = vectors - self._mean
        return np.asarray((unit(centred) if self._by_angle else centred) @ self._axes, np.float32)
