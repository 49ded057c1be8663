"""A shard's index at one change number. It never changes, so a search keeps to the one that it started with."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.images import StoredImage
from tagweave.index.quantisation.quantiser import Picture, Quantiser
from tagweave.index.storage.key_bitmap import KeyBitmap
from tagweave.index.storage.segment import Encoded, Segment, build_segment, merge_segments

# A merge happens in memory, and this many pictures take 300 MB. It must stay under the 65,536 of a 16-bit slot.
MAX_SEGMENT_PICTURES = 8192

Arrival = tuple[int, StoredImage]  # a picture as the log gives it, with its key


@dataclass(frozen=True, eq=False)
class Generation:
    change_number: int = 0
    change_time: int = 0  # tells the change from one that has its number in a restored catalog
    # A small library has no quantiser, and only lists its pictures: those of all shards.
    unindexed: tuple[Picture, ...] = ()
    quantiser: Quantiser | None = None
    segments: tuple[Segment, ...] = ()
    tail: Segment | None = None  # the latest pictures, in memory alone
    tombstones: frozenset[int] = frozenset()  # keys that are removed but still have postings
    unread: tuple[Arrival, ...] = ()  # their blobs were gone, and the log has not removed them
    indexed_features: int = 0  # ever indexed under this quantiser, removed ones included

    @property
    def quantiser_name(self) -> str:
        return self.quantiser.name if self.quantiser else ""

    @property
    def inverted_files(self) -> tuple[Segment, ...]:
        return self.segments if self.tail is None else (*self.segments, self.tail)

    # A picture's row counts through the unindexed pictures, or through the slots of each inverted file in turn.
    @cached_property
    def keys(self) -> NDArray[np.int64]:
        unindexed = np.array([picture.key for picture in self.unindexed], np.int64)
        return np.concatenate([unindexed, *(segment.keys for segment in self.inverted_files)])

    @cached_property
    def feature_counts(self) -> NDArray[np.int32]:
        unindexed = np.array([picture.feature_count for picture in self.unindexed], np.int32)
        return np.concatenate([unindexed, *(segment.feature_counts for segment in self.inverted_files)])

    @cached_property
    def live(self) -> NDArray[np.bool_]:
        return ~np.isin(self.keys, _array(self.tombstones))

    @cached_property
    def live_keys(self) -> KeyBitmap:
        return KeyBitmap.of(self.keys) - KeyBitmap.of(_array(self.tombstones))

    @cached_property
    def listed_keys(self) -> KeyBitmap:
        """With the unread: a picture whose local features cannot be read may still have its embedding."""
        return self.live_keys | KeyBitmap.of([key for key, _ in self.unread])

    @cached_property
    def _rows(self) -> NDArray[np.int32]:
        """By key."""
        rows = np.zeros(self.keys.max(initial=0) + 1, np.int32)
        rows[self.keys] = np.arange(len(self.keys))
        return rows

    @cached_property
    def _first_rows(self) -> list[int]:
        """Of each inverted file, and then the row after the last."""
        return list(accumulate(map(len, self.inverted_files), initial=0))

    @cached_property
    def has_removed(self) -> NDArray[np.bool_]:
        """For each inverted file."""
        return np.array([not self.live[start:stop].all() for start, stop in pairwise(self._first_rows)], np.bool_)

    def rows_by_key(self, among: NDArray[np.bool_]) -> NDArray[np.intp]:
        rows = np.flatnonzero(among)
        return rows[np.argsort(self.keys[rows], kind="stable")]

    def rows_in(self, keys: KeyBitmap) -> NDArray[np.bool_]:
        """Of the live ones among these keys. It looks up either them or the others, whichever are fewer."""
        inside, outside = self.live_keys & keys, self.live_keys - keys
        is_most = len(outside) < len(inside)
        rows = self.live.copy() if is_most else np.zeros_like(self.live)
        rows[self._rows[(outside if is_most else inside).array()]] = not is_most
        return rows

    def picture(self, row: int) -> Picture:
        if self.unindexed:
            return self.unindexed[row]
        file = bisect_right(self._first_rows, row) - 1
        return self.inverted_files[file].picture(row - self._first_rows[file])

    def picture_with(self, key: int) -> Picture | None:
        return self.picture(int(self._rows[key])) if self.live_keys.holds(np.array([key]))[0] else None

    def binary_codes(self, keys: NDArray[np.int64]) -> NDArray[np.uint64]:
        """Of some indexed pictures."""
        rows, files = self._rows[keys], self.inverted_files
        owners = (np.searchsorted(self._first_rows, rows, "right") - 1).tolist()
        places = zip(owners, rows.tolist(), strict=True)
        return np.stack([files[owner].binary_codes[row - self._first_rows[owner]] for owner, row in places])

    def pictures(self, among: NDArray[np.bool_], stride: int = 1) -> list[Picture]:
        return [self.picture(row) for row in self.rows_by_key(among)[::stride].tolist()]

    def adding(self, encoded: Sequence[Encoded]) -> "Generation":
        if not encoded:
            return self
        assert self.quantiser is not None
        added = build_segment(encoded, len(self.quantiser.tree))
        tail = added if self.tail is None else merge_segments([self.tail, added], _array(()))
        return replace(self, tail=tail, indexed_features=self.indexed_features + len(added.slots))

    def adding_segment(self, segment: Segment) -> "Generation":
        return replace(
            self, segments=(*self.segments, segment), indexed_features=self.indexed_features + len(segment.slots)
        )

    def removing(self, keys: Collection[int]) -> "Generation":
        if not keys:
            return self
        left = replace(self, unread=tuple(arrival for arrival in self.unread if arrival[0] not in keys))
        if self.quantiser is None:
            return replace(left, unindexed=tuple(picture for picture in self.unindexed if picture.key not in keys))
        return replace(left, tombstones=self.tombstones.union(self.keys[np.isin(self.keys, _array(keys))].tolist()))

    def compacted(self) -> "Generation":
        """With the tail made a segment. Segments merge like the digits of a binary counter, so they stay few."""
        if self.tail is None:
            return self
        segments, merging, size = list(self.segments), [self.tail], len(self.tail)
        while segments and len(segments[-1]) <= min(size, MAX_SEGMENT_PICTURES - size):
            size += len(segments[-1])
            merging.insert(0, segments.pop())
        return self._holding([*segments, merge_segments(merging, _array(self.tombstones))])

    def purged(self, keys: Collection[int]) -> "Generation":
        """With the first segment that holds one of these removed pictures rewritten, or itself if there is none."""
        segments = list(self.inverted_files)
        for place, segment in enumerate(segments):
            if np.isin(segment.keys, _array(self.tombstones.intersection(keys))).any():
                segments[place] = merge_segments([segment], _array(self.tombstones))
                return self._holding(segments)
        return self

    def _holding(self, segments: Sequence[Segment]) -> "Generation":
        merged = replace(self, segments=tuple(filter(len, segments)), tail=None, tombstones=frozenset())
        return merged.removing(self.tombstones)


def _array(keys: Collection[int]) -> NDArray[np.int64]:
    return np.fromiter(keys, np.int64, len(keys))
