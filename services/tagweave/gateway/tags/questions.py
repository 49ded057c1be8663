"""Chooses the suggestions whose review would teach the most."""

import heapq
import math
from collections import Counter
from dataclasses import replace

from tagweave.domain.tags.forms import idea_of
from tagweave.domain.tags.history import Source, State
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.tags import match_questions
from tagweave.store.catalog import inbox, photos, taggings
from tagweave.store.catalog.database import Catalog, Library, Page, Transaction
from tagweave.store.catalog.records import Tagging

_EVEN_ODDS = 0.5
_POOL = 500  # predictions on each side of even odds, so that choosing costs the same in a library of any size
_MATCH_POOL = 2000  # the best propagated suggestions, likewise
_REPEAT_PENALTY = 2  # a second question on a word or photo is worth a third as much


def next_questions(
    catalog: Catalog, comparer: Comparer, library: Library, wanted: inbox.Filter, count: int
) -> list[Tagging]:
    found: list[Tagging] = []
    if wanted.source in ("", Source.PROPAGATED):
        found += _propagated(catalog, comparer, library, replace(wanted, source=Source.PROPAGATED), count)
    for source in (Source.IMPORTED, Source.PREDICTED):
        if wanted.source in ("", source) and len(found) < count:
            with catalog.reading(library) as tx:
                found += _predicted(tx, replace(wanted, source=source), count - len(found))
    return found


def _propagated(
    catalog: Catalog, comparer: Comparer, library: Library, wanted: inbox.Filter, count: int
) -> list[Tagging]:
    """A second copy beside one that a person has accepted teaches little and tags no new photo, so it comes last."""
    with catalog.reading(library) as tx:
        pool = inbox.listed(tx, Page(_MATCH_POOL), wanted, best_first=True)
        shown = {each.photo_id: each for each in photos.named(tx, {row.photo_id for row in pool})}
        known = taggings.of_tags_on(tx, list(shown), list({row.identity for row in pool}))
    answered = {
        (row.photo_id, row.identity) for row in known if row.box_id and row.by_person and row.state == State.ACCEPTED
    }
    shots, chosen = match_questions.Shots(comparer, library.uid), list[Tagging]()
    for is_answered in (False, True):
        rows = [row for row in pool if ((row.photo_id, row.identity) in answered) == is_answered]
        chosen += match_questions.choose(rows, count - len(chosen), lambda row: shots.add(shown[row.photo_id]))
    return chosen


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
