"""Precision, recall, F (Ivanov et al. 2010, equations 5 to 7) and calibration, of answers marked right or wrong."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

_CALIBRATION_BINS = 10


class Mark(NamedTuple):
    score: float
    right: bool
    certain: bool = False


class Point(NamedTuple):
    """What the answers that score at least `threshold` achieve."""

    threshold: float
    precision: float
    recall: float

    @property
    def f(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall) if self.recall else 0.0


class Bin(NamedTuple):
    """Answers of like score."""

    score: float  # their mean
    right: float  # the share of them
    answers: int


@dataclass(frozen=True)
class Tally:
    """Answers, and how many things there were to find."""

    marks: Sequence[Mark]
    wanted: int

    @classmethod
    def pooled(cls, tallies: Iterable["Tally"]) -> "Tally":
        parts = list(tallies)
        return cls([mark for part in parts for mark in part.marks], sum(part.wanted for part in parts))

    def from_score(self, least: float) -> "Tally":
        return Tally([mark for mark in self.marks if mark.score >= least], self.wanted)

    def curve(self) -> list[Point]:
        """A point for each distinct score, highest first. Answers that tie enter together."""
        points: dict[float, Point] = {}
        right = 0
        for given, mark in enumerate(sorted(self.marks, reverse=True), 1):
            right += mark.right
            points[mark.score] = Point(mark.score, right / given, right / self.wanted if right else 0.0)
        return list(points.values())

    def average_precision(self) -> float:
        area = reached = 0.0
        for point in self.curve():
            area += (point.recall - reached) * point.precision
            reached = point.recall
        return area

    def best(self) -> Point | None:
        """The point of the highest F."""
        return max(self.curve(), key=lambda point: point.f, default=None)

    def f_at(self, threshold: float) -> float:
        reached = self.from_score(threshold).curve()
        return reached[-1].f if reached else 0.0

    def certain_precision(self) -> float | None:
        certain = [mark.right for mark in self.marks if mark.certain]
        return fmean(certain) if certain else None

    def certain_recall(self) -> float:
        return sum(mark.right and mark.certain for mark in self.marks) / self.wanted

    def reliability(self) -> list[Bin]:
        """Over bins of equal width, lowest first. Empty ones are left out."""
        bins = defaultdict(list)
        for mark in self.marks:
            bins[min(int(mark.score * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)].append(mark)
        return [
            Bin(fmean(mark.score for mark in marks), fmean(mark.right for mark in marks), len(marks))
            for _, marks in sorted(bins.items())
        ]

    def calibration_error(self) -> float | None:
        """The mean gap between an answer's bin's score and its share that is right."""
        gaps = sum(abs(each.score - each.right) * each.answers for each in self.reliability())
        return gaps / len(self.marks) if self.marks else None
