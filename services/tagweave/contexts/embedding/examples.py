"""Keeps a learned tag to photos as like its examples as those are like one another.

A regression that has seen one dog, always with its name, gives that name to every dog. Examples that are much alike
show a tag to be narrow, and varied ones, as of a city or a season, show it to be wide.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.embedding.options import TrainingOptions
from tagweave.contexts.records import Record


@dataclass(frozen=True)
class Examples:
    """Which of a model's landmarks have each of its tags. These names are stored."""

    example_rows: NDArray[np.int32]  # of landmarks, tag by tag
    example_counts: NDArray[np.int32]  # (tags,)
    reaches: NDArray[np.float32]  # (tags,): the least similarity to an example that the tag asks for

    @classmethod
    def among(
        cls,
        similarity: NDArray[np.float32],
        own: Sequence[Sequence[str]],
        tags: Sequence[str],
        options: TrainingOptions,
    ) -> "Examples":
        """`similarity` is between landmarks, and `own` gives the tags of each."""
        rows: dict[str, list[int]] = {tag: [] for tag in tags}
        for row, of_row in enumerate(own):
            for tag in rows.keys() & set(of_row):
                rows[tag].append(row)
        return cls(
            np.array([row for each in rows.values() for row in each], np.int32),
            np.array([len(each) for each in rows.values()], np.int32),
            np.array([_reach(similarity[np.ix_(each, each)], options) for each in rows.values()], np.float32),
        )

    @classmethod
    def from_record(cls, model: Record) -> "Examples":
        """A model from release 0.1.0 lists none."""
        none = np.zeros(len(model.texts["tags"]), np.int32)
        if "reaches" not in model.arrays:
            return cls(none[:0], none, none.astype(np.float32))
        return cls(*(model.arrays[name] for name in ("example_rows", "example_counts", "reaches")))

    def margins(self, similarity: NDArray[np.float32]) -> NDArray[np.float32]:
        """(photos, tags): of the nearest example over the tag's reach. NaN for a tag that no landmark has."""
        margins, listed = np.full((len(similarity), len(self.reaches)), np.nan, np.float32), self.example_counts > 0
        if listed.any():
            starts = (np.cumsum(self.example_counts) - self.example_counts)[listed]
            nearest = np.maximum.reduceat(similarity[:, self.example_rows], starts, axis=1)
            margins[:, listed] = nearest - self.reaches[listed]
        return margins


def _reach(between: NDArray[np.float32], options: TrainingOptions) -> float:
    np.fill_diagonal(between, -np.inf)
    nearest = between.max(axis=1).tolist() if len(between) > 1 else []
    usual = np.mean([*nearest, *[options.same_subject + options.reach_slack] * options.same_subject_photos])
    return min(float(usual) - options.reach_slack, options.same_subject)
