"""Free-text search: photos that the words match, then photos that show what they say, by the index or a prediction."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.search_text import words_in
from tagweave.domain.tags.terms import terms_in
from tagweave.domain.vision.text_query import TEXT_CHANNEL, TextMatches, TextQuery
from tagweave.gateway.backends.concurrency import batches
from tagweave.gateway.backends.describer import Describer
from tagweave.gateway.backends.scope import Scope
from tagweave.runtime.clients.index_shards import IndexShards
from tagweave.store.catalog import photos, predicted_search, upkeep
from tagweave.store.catalog.database import Catalog, Condition, Library, Page, Transaction
from tagweave.store.catalog.records import Photo
from tagweave.store.catalog.word_search import WordSearch, confined_to

REASONS = TAGS, NAMES, APPEARANCE = "tags", "names", "looks"  # as the public API names them
_MAX_WORDS = 16
_PICTURES_AT_ONCE = 1000  # looked up in the catalog
_MATCHES_AT_ONCE = 20_000  # the most that are asked of the index


@dataclass(frozen=True)
class Found:
    photo: Photo
    reason: str
    score: float = 1.0

    @property
    def position(self) -> tuple[int, float, str]:
        return REASONS.index(self.reason), -self.score, self.photo.photo_id


@dataclass(frozen=True)
class Results:
    found: list[Found]
    searched_looks: bool
    pending_count: int
    approximate: bool


class TextSearch:
    def __init__(self, catalog: Catalog, describer: Describer, index: IndexShards) -> None:
        self._catalog, self._describer, self._index = catalog, describer, index

    def search(
        self,
        library: Library,
        page: Page,
        text: str,
        album_id: str,
        labels: Mapping[str, str],
        *,
        exhaustive: bool = False,
    ) -> Results:
        words = words_in(text)
        if not 1 <= len(words) <= _MAX_WORDS:
            raise InvalidArgument("text", f"has {len(words)} words; it must have from 1 to {_MAX_WORDS}")
        with self._catalog.reading(library) as tx:
            version = upkeep.encoder(tx)  # the former one until a rebuild has embedded every photo anew
        encoder = self._describer.ask(version)
        after: tuple[Any, ...] = tuple(page.after or (-1, 0, ""))
        found: list[Found] = []
        with self._catalog.reading(library) as tx:
            matching, within = WordSearch(tx, words, labels), confined_to(tx, album_id, labels)
            for rank, reason in enumerate((TAGS, NAMES)):
                if rank >= after[0] and len(found) <= page.size:
                    part = Page(page.size + 1 - len(found), [after[2]] if rank == after[0] else None)
                    found += [Found(row, reason) for row in matching.page(tx, part, within, by_tags=reason == TAGS)]
            by_appearance = encoder.reads_text and len(found) <= page.size
            allowed = photos.keys_where(tx, *within) if by_appearance and within else None
            looks = _Looks(words, labels, within, after, page.size + 1 - len(found))
            if len(found) <= page.size:
                looks.add_predicted(tx)
        pending, approximate = 0, False
        if by_appearance:
            scope = Scope(tx.library.uid, tx.library.index_number, allowed).request()
            max_score = -after[1] if after[0] == REASONS.index(APPEARANCE) else 1.0
            limit = min(2 * (page.size + 1), _MATCHES_AT_ONCE)  # some are refused, or were found by their words
            query = TextQuery(" ".join(words), encoder.version, limit, max_score, exhaustive)
            while True:
                matches = self._index.search_channel(TEXT_CHANNEL, scope, query, TextMatches)
                pending, approximate = matches.pending_pictures, approximate or matches.approximate
                with self._catalog.reading(library) as tx:
                    looks.add_matches(tx, matches)
                if not matches.more or looks.is_full_above(matches.scores[-1]):
                    break
                limit = min(4 * limit, _MATCHES_AT_ONCE)
                query = replace(query, limit=limit, max_score=math.nextafter(matches.scores[-1], 0))
        found += looks.found
        page.after = found[page.size - 1].position if len(found) > page.size else None
        return Results(found[: page.size], encoder.reads_text, pending, approximate)


class _Looks:
    """Gathers the next photos that the words do not match and that show what they say, likeliest first.

    A photo's predictions speak for it in place of the index, since they know what the library has learned.
    """

    def __init__(
        self,
        words: Sequence[str],
        labels: Mapping[str, str],
        within: Sequence[Condition],
        after: tuple[Any, ...],
        count: int,
    ) -> None:
        self._words, self._terms = words, terms_in(words)
        self._labels, self._within, self._after, self._count = labels, within, after, count
        self._predicted: dict[str, float] = {}
        self.found: list[Found] = []

    def add_predicted(self, tx: Transaction) -> None:
        scores = self._predicted
        for terms in {tuple(self._terms), (tag_identity(" ".join(self._words)),)}:  # the text may also be one tag
            for photo_id, score in predicted_search.predicted(tx, terms, self._labels, self._within).items():
                scores[photo_id] = max(score, scores.get(photo_id, 0))
        positions = sorted((REASONS.index(APPEARANCE), -score, photo_id) for photo_id, score in scores.items())
        matching = WordSearch(tx, self._words, self._labels)
        for some in batches([position[2] for position in positions if position > self._after], _PICTURES_AT_ONCE):
            if self.is_full_above(scores[some[0]]):
                break
            self._add([Found(row, APPEARANCE, scores[row.photo_id]) for row in matching.others_named(tx, some)])

    def add_matches(self, tx: Transaction, matches: TextMatches) -> None:
        scores = dict(zip(matches.keys.tolist(), matches.scores.tolist(), strict=True))
        matching = WordSearch(tx, self._words, self._labels)  # anew: the text index may not be whole in this snapshot
        for some in batches(list(scores), _PICTURES_AT_ONCE):
            if self.is_full_above(scores[some[0]]):
                break
            rows = matching.others_showing(tx, some, self._within)
            refused = predicted_search.refused(tx, self._terms, [row.photo_id for row in rows])
            left = [row for row in rows if row.photo_id not in refused and row.photo_id not in self._predicted]
            self._add([Found(row, APPEARANCE, scores[row.key]) for row in left])

    def is_full_above(self, score: float) -> bool:
        return bool(self.found) and len(self.found) == self._count and score < self.found[-1].score

    def _add(self, more: Sequence[Found]) -> None:
        unseen = [each for each in (*self.found, *more) if each.position > self._after]
        self.found = sorted(unseen, key=lambda each: each.position)[: self._count]
