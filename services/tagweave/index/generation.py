"""A library's index at one change number. It never changes, so a search keeps to the one that it started with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagweave.index.segment import Encoded, Segment, build_segment, merge_segments
from tagweave.index.vocabulary import Picture, Vocabulary

# A merge happens in memory, and this many pictures take 300 MB. It must stay under the 65,536 of a 16-bit slot.
MAX_SEGMENT_PICTURES = 8192
_MAX_DEAD_SHARE = 0.25  # of a segment's pictures, before it is rewritten without them


@dataclass(frozen=True, eq=False)
class Generation:
    change_number: int = 0
    # A small library has no vocabulary, and only lists its pictures.
    unfiled: tuple[Picture, ...] = ()
    vocabulary: Vocabulary | None = None
    segments: tuple[Segment, ...] = ()
    tail: Segment | None = None  # the latest pictures, in memory alone
    tombstones: frozenset[int] = frozenset()  # keys that are removed but still have postings
    trained_features: int = 0  # in the library when the vocabulary was trained
    filed_features: int = 0  # ever filed under this vocabulary, removed ones included

    @property
    def inverted_files(self) -> tuple[Segment, ...]:
        return self.segments if self.tail is None else (*self.segments, self.tail)

    # A picture's row counts through the unfiled pictures, or through the slots of each inverted file in turn.
    @cached_property
    def keys(self) -> NDArray[np.int64]:
        unfiled = np.array([picture.key for picture in self.unfiled], np.int64)
        return np.concatenate([unfiled, *(segment.keys for segment in self.inverted_files)])

    @cached_property
    def feature_counts(self) -> NDArray[np.int32]:
        unfiled = np.array([picture.feature_count for picture in self.unfiled], np.int32)
        return np.concatenate([unfiled, *(segment.feature_counts for segment in self.inverted_files)])

    @cached_property
    def live(self) -> NDArray[np.bool_]:
        return ~np.isin(self.keys, _array(self.tombstones))

    def picture(self, row: int) -> Picture:
        for segment in self.inverted_files:
            if row < len(segment):
                return segment.picture(row)
            row -= len(segment)
        return self.unfiled[row]

    def pictures(self, among: NDArray[np.bool_]) -> list[Picture]:
        return [self.picture(row) for row in np.flatnonzero(among).tolist()]

    def adding(self, encoded: Sequence[Encoded]) -> "Generation":
        if not encoded:
            return self
        assert self.vocabulary is not None
        added = build_segment(encoded, len(self.vocabulary.tree))
        tail = added if self.tail is None else merge_segments([self.tail, added], _array(()))
        return replace(self, tail=tail, filed_features=self.filed_features + len(added.slots))

    def removing(self, keys: Collection[int]) -> "Generation":
        if not keys:
            return self
        if self.vocabulary is None:
            return replace(self, unfiled=tuple(picture for picture in self.unfiled if picture.key not in keys))
        return replace(self, tombstones=self.tombstones.union(self.keys[np.isin(self.keys, _array(keys))].tolist()))

    def compacted(self) -> "Generation":
        """With the tail made a segment. Segments merge like the digits of a binary counter, so they stay few."""
        if self.vocabulary is None:
            return self
        removed, segments = _array(self.tombstones), list(self.segments)
        if self.tail is not None:
            merging, size = [self.tail], len(self.tail)
            while segments and len(segments[-1]) <= min(size, MAX_SEGMENT_PICTURES - size):
                size += len(segments[-1])
                merging.insert(0, segments.pop())
            segments.append(merge_segments(merging, removed))
        for place, segment in enumerate(segments):
            if np.isin(segment.keys, removed).sum() > _MAX_DEAD_SHARE * len(segment):
                segments[place] = merge_segments([segment], removed)
        merged = replace(self, segments=tuple(filter(len, segments)), tail=None, tombstones=frozenset())
        return merged.removing(self.tombstones)


def _array(keys: Collection[int]) -> NDArray[np.int64]:
    return np.fromiter(keys, np.int64, len(keys))
