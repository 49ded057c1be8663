"""The score that a word must reach where people keep rejecting it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from tagweave.domain.tags.forms import forms_of, idea_of
from tagweave.domain.tags.identity import tag_identity
from tagweave.store.catalog import verdicts
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Transaction

_FEW = 3  # rejections beyond the acceptances. One or two say more about those photos than about the word.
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
    scores, refused = defaultdict[str, float](float), Counter[str]()
    for each in verdicts.refusals(tx, audience):
        refused[idea_of(each.identity)] += each.photos
        scores[idea_of(each.identity)] += each.score_sum
    net = Counter({idea: count for idea, count in refused.items() if count >= _FEW})
    for each in verdicts.acceptances(tx, audience, {form for idea in net for form in forms_of(idea)}) if net else ():
        net[idea_of(each.identity)] -= each.photos

    def bar(idea: str) -> float:
        mean = scores[idea] / refused[idea]
        return mean + (1 - mean) * min(net[idea] * _SHARE_A_REJECTION, _MOST_SHARE)

    return Bars({idea: bar(idea) for idea in net if net[idea] >= _FEW})
