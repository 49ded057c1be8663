"""Faiss's inverted file over every region's binary code. It takes 3.6 KB a picture."""

import math
import threading

import faiss
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.appearance import TOKEN_WIDTH
from tagweave.index.approximate.inverted_files import POINTS_A_LIST, lists_to_visit, selector, train_centres
from tagweave.index.approximate.live_index import Arrays, Contents
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.key_bitmap import KeyBitmap

_LISTS = 12  # times the root of the number of pictures
_SAMPLED_REGIONS = 16  # of a picture
_REGIONS_A_MATCH = 3  # a picture that is near has several regions that are


class CodeLists:
    """Its one array is of binary codes, (pictures, regions, 6)."""

    def __init__(self, contents: Contents, turn: Turn) -> None:
        count = round(_LISTS * math.sqrt(len(contents.keys)))
        with turn():
            [sample] = contents.sample(math.ceil(count * POINTS_A_LIST / _SAMPLED_REGIONS))
            codes = np.random.default_rng(0).permutation(_bytes(sample))[: count * POINTS_A_LIST]
            signs = np.unpackbits(codes, axis=1) - np.float32(0.5)
        coarse, self._centres = train_centres(signs, count, turn)
        centres = np.packbits(self._centres > 0, axis=1)
        # A second inverted file, of the centres, spares comparing a code with them all.
        # None of its lists may be empty.
        coarse_codes = np.packbits(coarse > 0, axis=1)
        self._filing = _inverted_file(coarse_codes[np.unique(_flat(coarse_codes).search(centres, 1)[1])])
        self._filing.add(centres)
        self._index, self._lock = _inverted_file(centres), threading.Lock()

    def add(self, keys: NDArray[np.int64], arrays: Arrays) -> None:
        codes, owners = _bytes(arrays[0]), np.repeat(keys, arrays[0].shape[1])
        lists = self._filing.search(codes, 1)[1]
        with self._lock:
            pointers = faiss.swig_ptr(codes), faiss.swig_ptr(owners), faiss.swig_ptr(lists)
            self._index.add_core(len(codes), *pointers)  # type: ignore[attr-defined]

    def remove(self, keys: KeyBitmap) -> None:
        with self._lock:
            self._index.remove_ids(selector(keys))

    def nearest(self, direction: NDArray[np.float32], scope: KeyBitmap, count: int, visited: int) -> KeyBitmap:
        """At least `count` pictures of the scope, if the visited lists have them."""
        visits = lists_to_visit(len(self._centres), visited, len(scope))
        lists = np.argpartition(self._centres @ -direction, visits - 1)[None, :visits].astype(np.int64)
        signs, regions = np.packbits(direction > 0)[None], count * _REGIONS_A_MATCH
        while True:  # this index of Faiss takes no filter
            with self._lock:
                self._index.nprobe = visits
                keys = self._index.search_preassigned(signs, regions, lists, np.zeros(lists.shape, np.int32))[1][0]
            found = KeyBitmap.of(keys[keys >= 0]) & scope
            if len(found) >= count or keys[-1] < 0:
                return found
            regions *= 4


def _bytes(binary_codes: NDArray[np.uint64]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(binary_codes).view(np.uint8).reshape(-1, TOKEN_WIDTH // 8)


def _flat(codes: NDArray[np.uint8]) -> faiss.IndexBinaryFlat:
    index = faiss.IndexBinaryFlat(TOKEN_WIDTH)
    index.add(codes)
    return index


def _inverted_file(centres: NDArray[np.uint8]) -> faiss.IndexBinaryIVF:
    return faiss.IndexBinaryIVF(_flat(centres), TOKEN_WIDTH, len(centres))
