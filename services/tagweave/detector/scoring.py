"""How far to believe an alignment."""

import math
from dataclasses import dataclass

import numpy as np

from tagweave.detector.query import Query
from tagweave.detector.refinement import Alignment


@dataclass(frozen=True)
class ScoringOptions:
    even_odds: float = 3.0  # the evidence at which a match is right half of the time
    steepness: float = 4.0  # the odds grow as this power of the evidence, so the score never quite reaches 1
    second_hand: float = 0.6  # what evidence is worth when it comes through another photo
    certain_score: float = 0.97


def judge(query: Query, alignment: Alignment, options: ScoringOptions) -> tuple[float, bool]:
    """The score, and whether the match is certain."""
    evidence = float(np.sum(alignment.weights**1.5)) * (options.second_hand if query.second_hand else 1)
    odds = math.pow(evidence / options.even_odds, options.steepness)
    score = odds / (1 + odds)
    return score, score >= options.certain_score and not query.second_hand
