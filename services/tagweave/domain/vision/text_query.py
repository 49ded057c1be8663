"""What the gateway asks of the index's text channel, and what it gets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TEXT_CHANNEL = "text"
LEAST_TEXT_SCORE = 0.4  # below the even odds that tagging asks for: a wrong result costs a glance


@dataclass(frozen=True)
class TextQuery:
    text: str
    encoder: str  # the version that the library's photos are embedded with
    limit: int  # at least 1; pictures that tie with the last come too, so that paging by score loses none
    max_score: float = 1.0  # better pictures were on an earlier page
    exhaustive: bool = False  # score every picture, however many there are


@dataclass(frozen=True)
class TextMatches:
    """The pictures that show what a text says, best first."""

    keys: NDArray[np.int64]
    scores: NDArray[np.float64]  # chances
    more: bool  # with lower scores
    searched_pictures: int  # of those in scope
    pending_pictures: int = 0  # the others, whose embeddings are still being read or derived
    approximate: bool = False  # only the likeliest of those searched were scored, so a match may be missing
