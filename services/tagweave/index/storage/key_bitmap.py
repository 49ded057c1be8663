"""A set of pictures' keys. A million take 125 KB, so sets are combined in microseconds."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

_WORD = np.dtype("<u8")
_NO_WORDS = np.zeros(0, _WORD)


class KeyBitmap:
    """It never changes. Bit k % 64 of word k // 64 is set for key k."""

    def __init__(self, words: NDArray[np.uint64] = _NO_WORDS) -> None:
        self._words = words

    @classmethod
    def of(cls, keys: ArrayLike) -> "KeyBitmap":
        numbers = np.asarray(keys, np.int64)
        word_count = numbers.max(initial=-1) // 64 + 1
        if numbers.size > word_count:  # five times as quick for a whole shard, but slower for a few high keys
            bits = np.zeros(64 * word_count, np.bool_)
            bits[numbers] = True
            return cls(np.packbits(bits, bitorder="little").view(_WORD))
        words = np.zeros(word_count, _WORD)
        np.bitwise_or.at(words, numbers >> 6, np.uint64(1) << (numbers & 63).astype(np.uint64))
        return cls(words)

    @classmethod
    def from_bytes(cls, data: bytes) -> "KeyBitmap":
        return cls(np.frombuffer(data + bytes(-len(data) % 8), _WORD))

    @cached_property
    def packed(self) -> NDArray[np.uint8]:
        """As Faiss and the messages have it, with an empty last byte that answers for all higher keys."""
        return np.append(self._words.view(np.uint8), np.uint8(0))

    @cached_property
    def highest(self) -> int:
        """-1 if there is none."""
        if not self:
            return -1
        last = len(self._words) - 1 - int((self._words != 0)[::-1].argmax())
        return 64 * last + int(self._words[last]).bit_length() - 1

    @cached_property
    def _count(self) -> int:
        return int(np.bitwise_count(self._words).sum(dtype=np.uint32))

    def array(self) -> NDArray[np.int64]:
        """In rising order."""
        used = np.flatnonzero(self._words != 0)
        places = np.flatnonzero(np.unpackbits(self._words[used].view(np.uint8), bitorder="little").view(np.bool_))
        return np.asarray(used[places >> 6] << 6 | places & 63)

    def holds(self, keys: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (self.packed.take(keys >> 3, mode="clip") >> (keys & 7) & 1).astype(np.bool_)

    def __len__(self) -> int:
        return self._count

    def __bool__(self) -> bool:
        return bool(self._words.max(initial=0))

    def __and__(self, other: "KeyBitmap") -> "KeyBitmap":
        return KeyBitmap(self._words[: len(other._words)] & other._words[: len(self._words)])

    def __or__(self, other: "KeyBitmap") -> "KeyBitmap":
        shorter, longer = sorted((self._words, other._words), key=len)
        words = longer.copy()
        words[: len(shorter)] |= shorter
        return KeyBitmap(words)

    def __sub__(self, other: "KeyBitmap") -> "KeyBitmap":
        if not other:
            return self
        words, shared = self._words.copy(), min(len(self._words), len(other._words))
        words[:shared] &= ~other._words[:shared]
        return KeyBitmap(words)
