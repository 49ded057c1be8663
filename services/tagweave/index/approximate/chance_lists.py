"""For each built-in word, the pictures that a search for it finds, best first. These lists lose nothing."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.text_query import LEAST_TEXT_SCORE
from tagweave.index.approximate.live_index import Arrays
from tagweave.index.storage.key_bitmap import KeyBitmap

# A posting is a word, above the inverted bits of a chance, above a key. The bits of a chance sort as it does.
_WORD_SHIFT, _CHANCE_SHIFT = 48, 32
_CHANCE_BITS, _KEY_BITS = 2**16 - 1, 2**32 - 1


class ChanceLists:
    """Its one array is of chances, (pictures, words) in float16."""

    def __init__(self) -> None:
        self._postings = np.empty(0, np.int64)  # sorted

    def add(self, keys: NDArray[np.int64], arrays: Arrays) -> None:
        # In float16 the threshold rounds down, so the caller applies it again.
        bits = arrays[0].view(np.uint16)
        rows, words = np.nonzero(bits >= np.float16(LEAST_TEXT_SCORE).view(np.uint16))
        added = np.sort(words << _WORD_SHIFT | (~bits[rows, words]).astype(np.int64) << _CHANCE_SHIFT | keys[rows])
        self._postings = np.insert(self._postings, np.searchsorted(self._postings, added), added)

    def remove(self, keys: KeyBitmap) -> None:
        self._postings = self._postings[~keys.holds(self._postings & _KEY_BITS)]

    def best(
        self, words: Sequence[int], scope: KeyBitmap, count: int, most: float = 1
    ) -> tuple[NDArray[np.int64], NDArray[np.float16]]:
        """Pictures with their least chance for any of the words.

        They are all above some chance: past the best `count` below `most` and their ties, or to the lists' end.
        """
        postings, depth = self._postings, 2 * count
        lists = [postings[slice(*np.searchsorted(postings, [w << _WORD_SHIFT, w + 1 << _WORD_SHIFT]))] for w in words]
        while True:
            # Every list is read down to one chance, so a picture that is above it for all the words is in all heads.
            floor = min((_ranks(each[depth]) for each in lists if len(each) > depth), default=_CHANCE_BITS)
            ends = (w << _WORD_SHIFT | int(floor) << _CHANCE_SHIFT | _KEY_BITS for w in words)
            heads = [each[: np.searchsorted(each, end, "right")] for each, end in zip(lists, ends, strict=True)]
            by_key = [head[np.argsort(head & _KEY_BITS)] for head in heads]
            keys = reduce(partial(np.intersect1d, assume_unique=True), (each & _KEY_BITS for each in by_key))
            keys = keys[scope.holds(keys)]
            ranks = np.max([_ranks(each[np.searchsorted(each & _KEY_BITS, keys)]) for each in by_key], axis=0)
            chances = (~ranks.astype(np.uint16)).view(np.float16)
            due = ranks[chances.astype(np.float64) < most]
            if floor == _CHANCE_BITS or np.count_nonzero(due < due.max(initial=0)) >= count:
                return keys, chances
            depth *= 4


def _ranks(postings: NDArray[np.int64]) -> NDArray[np.int64]:
    return postings >> _CHANCE_SHIFT & _CHANCE_BITS
