"""What names the candidates for a text: the built-in words' lists, and an inverted file of the embeddings."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.affinity import SHARPNESS
from tagweave.index.approximate.chance_lists import ChanceLists
from tagweave.index.approximate.live_index import Arrays, Contents
from tagweave.index.approximate.vector_lists import VectorLists
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.key_bitmap import KeyBitmap

_STRETCH = 8  # of a picture's log total, so that it is among the main axes


class TextLists:
    """Its arrays are these columns of `text_similarity.Pictures`."""

    COLUMNS = range(3)

    def __init__(self, contents: Contents, turn: Turn) -> None:
        def read(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], Arrays]:
            keys, arrays = contents.read(keys)
            return keys, [_with_log_totals(arrays)]

        self.words, self._vectors = ChanceLists(), VectorLists(replace(contents, read=read), turn, by_angle=False)

    def add(self, keys: NDArray[np.int64], arrays: Arrays) -> None:
        self.words.add(keys, arrays[1:2])
        self._vectors.add(keys, [_with_log_totals(arrays)])

    def remove(self, keys: KeyBitmap) -> None:
        self.words.remove(keys)
        self._vectors.remove(keys)

    def near_text(self, vector: NDArray[np.float32], scope: KeyBitmap, count: int, visited: int) -> KeyBitmap:
        """By its log share: its cosine, less what the picture gives to words in general."""
        return self._vectors.nearest(np.append(vector, np.float32(-1 / _STRETCH))[None], scope, count, visited)

    def near_pictures(self, arrays: Arrays, scope: KeyBitmap, count: int, visited: int) -> KeyBitmap:
        return self._vectors.neighbours(_with_log_totals(arrays), scope, count, visited)


def _with_log_totals(arrays: Arrays) -> NDArray[np.float32]:
    embeddings, _, settings = arrays
    return np.column_stack([embeddings, (settings[:, 1] * (_STRETCH / SHARPNESS)).astype(np.float32)])
