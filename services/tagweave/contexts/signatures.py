"""One matrix that shortlists an album's groups, first by hypergroup where there are many."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.family import Discriminants, Features, Shortlist
from tagweave.contexts.records import Record

_BLOCK = 4096  # signatures made at once


@dataclass(frozen=True)
class ShortlistOptions:
    scanned_whole: int = 2048  # groups; up to here, one product over all of them is quicker than two steps
    probes: int = 64  # the hypergroups whose members are looked at


@dataclass(frozen=True)
class Signatures:
    """In order: each hypergroup's members, the groups in no hypergroup, then the hypergroups themselves."""

    directions: NDArray[np.float32]
    offsets: NDArray[np.float32]
    rows: NDArray[np.intp]  # each group's place in the group table
    starts: NDArray[np.intp]  # where each hypergroup's members begin, and where the last one's end

    @classmethod
    def of(
        cls, means: Features, hypergroups: NDArray[np.int32], discriminants: Callable[[Features], Discriminants]
    ) -> "Signatures":
        """`means` are the groups' mean profiles. `hypergroups` numbers each group's from 0, with -1 for none."""
        count = int(hypergroups.max()) + 1
        rows = np.argsort(np.where(hypergroups < 0, count, hypergroups), kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(hypergroups[hypergroups >= 0]))])
        directions = np.empty((len(rows) + count, means.shape[1]), np.float32)
        np.take(means, rows, axis=0, out=directions[: len(rows)], mode="clip")  # any other mode makes a copy first
        for number in range(count):
            directions[len(rows) + number] = directions[starts[number] : starts[number + 1]].mean(axis=0)
        offsets = np.empty(len(directions), np.float32)
        for start in range(0, len(directions), _BLOCK):
            block = slice(start, start + _BLOCK)
            made = discriminants(directions[block])
            directions[block], offsets[block] = made.directions, made.offsets
        return cls(directions, offsets, rows, starts)

    def shortlist(
        self, profiles: Features, size: int, forbidden: Collection[int], options: ShortlistOptions
    ) -> Shortlist:
        """The groups under which the album is most likely (equations 1 and 4), less the forbidden rows."""
        mean, groups = profiles.mean(axis=0), len(self.rows)
        if groups <= options.scanned_whole:
            places, fits = np.arange(groups), self._fits(slice(groups), mean)
        else:
            places, fits = self._probed(mean, options.probes + len(forbidden))
        best = [place for place in places[_best(fits, size + len(forbidden))] if self.rows[place] not in forbidden]
        best = best[:size]
        return Shortlist(self.rows[best].tolist(), Discriminants(self.directions[best], self.offsets[best]))

    def to_bytes(self) -> bytes:
        return Record(vars(self)).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Signatures":
        return cls(**Record.from_bytes(data).arrays)

    def _fits(self, places: slice | NDArray[np.intp], mean: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(self.directions[places] @ mean + self.offsets[places])

    def _probed(self, mean: NDArray[np.float32], probes: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """The places and fits of the lone groups and of the best hypergroups' members."""
        lone, groups = int(self.starts[-1]), len(self.rows)
        chosen = _best(self._fits(slice(groups, None), mean), probes)
        members = np.array([place for each in chosen for place in range(*self.starts[each : each + 2])], np.intp)
        fits = np.concatenate([self._fits(members, mean), self._fits(slice(lone, groups), mean)])
        return np.concatenate([members, np.arange(lone, groups)]), fits


def _best(values: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    places = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    return places[np.lexsort((places, -values[places]))]
