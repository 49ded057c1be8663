"""The score that a word must reach where people keep rejecting it."""

from collections.abc import Mapping
from dataclasses import dataclass

from tagweave.domain.tags.forms import idea_of
from tagweave.domain.tags.identity import tag_identity
from tagweave.store.catalog import verdicts
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Transaction

FEW_REJECTIONS = 3  # beyond the acceptances. One or two say more about those photos than about the word.
# The bar stands above the mean rejected score, by a share of the way to 1. The share is capped, since many people
# reject what is wrong and never accept what is right.
_SHARE_A_REJECTION = 0.04
_MOST_SHARE = 0.5


@dataclass(frozen=True)
class Bars:
    by_idea: Mapping[str, float]  # only the raised ones

    def allow(self, tag: str, score: float) -> bool:
        return score >= self.by_idea.get(idea_of(tag_identity(tag)), 0)


def raised_bars(tx: Transaction, audience: Audience) -> Bars:
    """From the reviews of predictions on the photos that may teach the audience."""
    raised = {}
    for idea, tally in verdicts.of_refused_ideas(tx, audience, FEW_REJECTIONS).items():
        if (net := tally.refused - tally.accepted) >= FEW_REJECTIONS:
            mean = tally.refused_score_sum / tally.refused
            raised[idea] = mean + (1 - mean) * min(net * _SHARE_A_REJECTION, _MOST_SHARE)
    return Bars(raised)
