"""A labelled set of photos (photos/, queries.csv, truth.csv), and how well a ranking answers its queries."""

import csv
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tagweave.domain.box import Box


@dataclass(frozen=True)
class Question:
    photo: str
    box: Box
    wanted: frozenset[str]  # the other photos that show the object


def read_questions(folder: Path) -> list[Question]:
    truth = _rows(folder / "truth.csv")
    return [
        Question(
            row["photo"],
            Box(*(float(row[edge]) for edge in Box._fields)),
            frozenset(each["photo"] for each in truth if each["object"] == row["object"]) - {row["photo"]},
        )
        for row in _rows(folder / "queries.csv")
    ]


def photo_map(questions: Sequence[Question], rankings: Sequence[Sequence[str]]) -> float:
    """Mean average precision. A photo counts at its first place, and the query's own photo not at all."""
    precisions = []
    for question, ranking in zip(questions, rankings, strict=True):
        others = [photo for photo in dict.fromkeys(ranking) if photo != question.photo]
        places = [place for place, photo in enumerate(others, 1) if photo in question.wanted]
        precisions.append(sum(found / place for found, place in enumerate(places, 1)) / len(question.wanted))
    return statistics.mean(precisions)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
