"""The pictures that show what a text says, by their embeddings and region proposals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.calibration import calibration_for
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.contexts.words.scoring import WordModel
from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import built_in_vocabulary, concept_of
from tagweave.domain.vision.proposals import Proposals
from tagweave.domain.vision.text_query import LEAST_TEXT_SCORE, TextMatches, TextQuery
from tagweave.index.approximate.text_lists import TextLists
from tagweave.index.channels.channel import Channel, Resources, Shards, ShardView
from tagweave.index.embeddings.matrix import EmbeddingMatrix
from tagweave.index.quantisation.tree import Turn
from tagweave.index.retrieval.text_similarity import GIBBERISH, Pictures, TextScorer
from tagweave.index.storage.key_bitmap import KeyBitmap

_MAX_LIMIT = 100_000  # at 16 bytes each, the matches fit one message with room for ties
_LEAST_CANDIDATES = 1000  # of each kind
_ROUNDING = 1e-5  # of a score
_EXAMPLES, _STEPS = 32, 8  # so many of the best pictures have their neighbours scored, and then the next best
_NEIGHBOURHOOD = 8  # a picture's neighbours lie in one of so many parts of what a text must visit
_LEAST_YIELD = 0.01  # of matches among a round's candidates, for another round to be worth its time


@dataclass(frozen=True)
class TextPlan:
    """Of the text as a whole, as in a `Lexicon`. They have no row if it is built in or means nothing."""

    vectors: NDArray[np.float32]
    detector_vectors: NDArray[np.float32]


class TextChannel(Channel[TextQuery, TextPlan, TextMatches, TextMatches]):
    query_type, plan_type, raw_type = TextQuery, TextPlan, TextMatches

    def __init__(self, resources: Resources) -> None:
        self.embeddings, self._indexes, self._turn = resources.text_evidence, resources.indexes, resources.turn
        self._scorers: dict[str, TextScorer] = {}  # by encoder

    def search_shard(self, shard: ShardView, query: TextQuery, plan: TextPlan) -> TextMatches:
        """A picture's score depends on no other picture, so the threshold applies here."""
        scorer = self.scorer(query.encoder)
        whole = Lexicon([tag_identity(query.text)] * len(plan.vectors), plan.vectors, plan.detector_vectors)

        def describe(embedding: NDArray[np.float32], read: Callable[[], Proposals]) -> Pictures:
            proposals = read()
            with self._turn():
                return scorer.picture(embedding, proposals)

        matrix = self.embeddings.matrix(shard.library, shard.generation, query.encoder, describe)
        listed = shard.in_scope(shard.generation.listed_keys)
        scope, search = listed & matrix.rows.keys, _Search(matrix, scorer, query, whole, self._turn)
        newest = partial(self.embeddings.contents, shard.library, TextLists.COLUMNS)
        indexed = self._indexes.covering(shard.library, TextLists, newest, scope)
        if not indexed or (query.exhaustive and whole.words):
            search.scan(scope)
        else:
            search.scan(scope - indexed[1])
            search.look_up(*indexed, self._indexes.options.exact_pictures)
        return replace(search.best(), searched_pictures=len(scope), pending_pictures=len(listed) - len(scope))

    def merge(self, shards: Shards[TextPlan, TextMatches], query: TextQuery) -> TextMatches:
        if not 1 <= query.limit <= _MAX_LIMIT:
            raise InvalidArgument("limit", f"must be from 1 to {_MAX_LIMIT}")
        whole = Lexicon.joined([])
        if not concept_of(tag_identity(query.text)):
            text = self.embeddings.source.embed_words(query.encoder, [query.text])
            whole = text if self.scorer(query.encoder).means_something(text) else whole
        return _best(shards.search(TextPlan(whole.vectors, whole.detector_vectors)), query.limit)

    def scorer(self, encoder: str) -> TextScorer:
        if encoder not in self._scorers:
            embed = partial(self.embeddings.source.embed_words, encoder)
            model = WordModel(embed(built_in_vocabulary()), calibration_for(encoder))
            self._scorers[encoder] = TextScorer(model, embed(GIBBERISH).vectors)
        return self._scorers[encoder]


class _Search:
    """Gathers one shard's matches. Every score is exact, however its picture was come by."""

    def __init__(self, matrix: EmbeddingMatrix, scorer: TextScorer, query: TextQuery, whole: Lexicon, turn: Turn):
        self._matrix, self._scorer, self._query, self._whole, self._turn = matrix, scorer, query, whole, turn
        self._parts = scorer.parts(query.text)
        self._chances = scorer.chances(self._parts, whole) if whole.words else None
        self._keys, self._scores = [np.empty(0, np.int64)], [np.empty(0)]
        self._approximate, self._followed = False, KeyBitmap()

    def best(self) -> TextMatches:
        keys, scores = np.concatenate(self._keys), np.concatenate(self._scores)
        due = (scores >= LEAST_TEXT_SCORE) & (scores <= self._query.max_score)
        return _best([TextMatches(keys[due], scores[due], False, 0, approximate=self._approximate)], self._query.limit)

    def scan(self, keys: KeyBitmap) -> None:
        if self._chances:
            for some, rows in self._matrix.blocks(keys):
                self._keep(some, self._chances(Pictures(*rows)))
        elif self._parts:
            for some, (chances,) in self._matrix.blocks(keys, [Pictures._fields.index("built_in_chances")]):
                self._keep(some, chances[:, self._parts].min(axis=1))

    def look_up(self, lists: TextLists, scope: KeyBitmap, visited: int) -> None:
        """Built-in words lose no match. For other text, ever more candidates are scored while they bring matches."""
        limit, max_score = self._query.limit, self._query.max_score
        if not self._chances:
            if self._parts:
                with self._turn():
                    self._keep(*lists.words.best(self._parts, scope, limit, max_score - _ROUNDING))
            return
        count, left = max(2 * limit, _LEAST_CANDIDATES), scope
        while (_STEPS + 2) * count < len(scope):
            matches, pictures, visited = self._match_count(), len(left), max(visited, 8 * count)
            for candidates in (self._near_text, *[self._near_best] * _STEPS):
                with self._turn():
                    found = candidates(lists, left, count, visited)
                self.scan(found)
                if not (left := left - found):
                    return
            if self.best().more or self._match_count() - matches <= _LEAST_YIELD * (pictures - len(left)):
                self._approximate = True
                return
            count, visited = 4 * count, 4 * visited
        self.scan(left)

    def _near_text(self, lists: TextLists, scope: KeyBitmap, count: int, visited: int) -> KeyBitmap:
        """The embedding misses a small thing, which the detector has seen under a built-in word of like meaning."""
        found = lists.near_text(self._whole.vectors[0], scope, count, visited)
        related = [[word] for word in self._scorer.related(self._query.text, self._whole)]
        for words in filter(None, [self._parts, *related]):
            keys, chances = lists.words.best(words, scope, share := count // len(related))
            found |= KeyBitmap.of(keys[np.argsort(-chances, kind="stable")[: count if words is self._parts else share]])
        return found

    def _near_best(self, lists: TextLists, scope: KeyBitmap, count: int, visited: int) -> KeyBitmap:
        """Pictures lie far nearer to one another than to any text, so the lists serve them better.

        Those under the threshold count too: a rare match often lies beside a near miss.
        """
        best = np.concatenate(self._keys)[np.argsort(-np.concatenate(self._scores))]
        examples, arrays = self._matrix.rows.take(best[~self._followed.holds(best)][:_EXAMPLES], TextLists.COLUMNS)
        if not len(examples):
            return KeyBitmap()
        self._followed |= KeyBitmap.of(examples)
        return lists.near_pictures(arrays, scope, count // _EXAMPLES, visited // _NEIGHBOURHOOD)

    def _keep(self, keys: NDArray[np.int64], chances: NDArray[np.floating]) -> None:
        self._keys.append(keys)
        self._scores.append(chances.astype(np.float64).round(5))  # so that a page token meets the same score again

    def _match_count(self) -> int:
        return int(np.count_nonzero(np.concatenate(self._scores) >= LEAST_TEXT_SCORE))


def _best(shares: Sequence[TextMatches], limit: int) -> TextMatches:
    """The best `limit`, and those that tie with the last of them."""
    keys, scores = np.concatenate([each.keys for each in shares]), np.concatenate([each.scores for each in shares])
    order = np.lexsort((keys, -scores))
    if len(order) > limit:
        order = order[scores[order] >= scores[order[limit - 1]]]
    return TextMatches(
        keys[order],
        scores[order],
        more=len(order) < len(keys) or any(each.more for each in shares),
        searched_pictures=sum(each.searched_pictures for each in shares),
        pending_pictures=sum(each.pending_pictures for each in shares),
        approximate=any(each.approximate for each in shares),
    )
