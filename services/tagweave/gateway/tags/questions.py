"""Chooses the suggestions whose review would teach the most."""

import heapq
import math
from collections import Counter
from dataclasses import replace

from tagweave.domain.tags.forms import idea_of
from tagweave.domain.tags.history import Source
from tagweave.store.catalog import inbox
from tagweave.store.catalog.database import Page, Transaction
from tagweave.store.catalog.records import Tagging

_EVEN_ODDS = 0.5
_POOL = 500  # predictions on each side of even odds, so that choosing costs the same in a library of any size
_REPEAT_PENALTY = 2  # a second question on a word or photo is worth a third as much


def next_questions(tx: Transaction, wanted: inbox.Filter, count: int) -> list[Tagging]:
    found: list[Tagging] = []
    for source, choose in ((Source.PROPAGATED, _propagated), (Source.PREDICTED, _predicted)):
        if wanted.source in ("", source) and len(found) < count:
            found += choose(tx, replace(wanted, source=source), count - len(found))
    return found


def _propagated(tx: Transaction, wanted: inbox.Filter, count: int) -> list[Tagging]:
    return inbox.listed(tx, Page(count), wanted, best_first=True)


def _predicted(tx: Transaction, wanted: inbox.Filter, count: int) -> list[Tagging]:
    """The least certain, of the words that are most often uncertain, and spread over words and photos."""
    pool = inbox.nearest(tx, wanted, _EVEN_ODDS, max(_POOL, 2 * count))
    uses = Counter(idea_of(row.identity) for row in pool)
    asked_words, asked_photos = Counter[str](), Counter[str]()

    def cost(row: Tagging) -> float:
        idea = idea_of(row.identity)
        repeats = asked_words[idea] + asked_photos[row.photo_id]
        return -row.score * (1 - row.score) * math.log1p(uses[idea]) / (1 + _REPEAT_PENALTY * repeats)

    # A question only loses worth as others are chosen, so just the best is weighed again.
    heap, chosen = sorted((cost(row), place) for place, row in enumerate(pool)), list[Tagging]()
    while heap and len(chosen) < count:
        known, place = heapq.heappop(heap)
        if (present := cost(row := pool[place])) > known:
            heapq.heappush(heap, (present, place))
            continue
        chosen.append(row)
        asked_words[idea_of(row.identity)] += 1
        asked_photos[row.photo_id] += 1
    return chosen
