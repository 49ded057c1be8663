"""The pictures that show what a text says, by an exact scan of their embeddings and region proposals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from tagweave.index.channels.channel import Channel, Resources, Shards, ShardView
from tagweave.index.embeddings.matrix import pictures_of
from tagweave.index.retrieval.text_similarity import GIBBERISH, Pictures, TextScorer

_MAX_LIMIT = 100_000  # at 16 bytes each, the matches fit one message with room for ties


@dataclass(frozen=True)
class TextPlan:
    """Of the text as a whole, as in a `Lexicon`. They have no row if it is built in or means nothing."""

    vectors: NDArray[np.float32]
    detector_vectors: NDArray[np.float32]


class TextChannel(Channel[TextQuery, TextPlan, TextMatches, TextMatches]):
    query_type, plan_type, raw_type = TextQuery, TextPlan, TextMatches

    def __init__(self, resources: Resources) -> None:
        self.embeddings, self._turn = resources.text_evidence, resources.turn
        self._scorers: dict[str, TextScorer] = {}  # by encoder

    def search_shard(self, shard: ShardView, query: TextQuery, plan: TextPlan) -> TextMatches:
        """A picture's score depends on no other picture, so the threshold applies here."""
        scorer = self._scorer(query.encoder)
        whole = Lexicon([tag_identity(query.text)] * len(plan.vectors), plan.vectors, plan.detector_vectors)

        def describe(embedding: NDArray[np.float32], read: Callable[[], Proposals]) -> Pictures:
            proposals = read()
            with self._turn():
                return scorer.picture(embedding, proposals)

        matrix = self.embeddings.matrix(shard.library, shard.generation, query.encoder, describe)
        of, blocks = scorer.chances(query.text, whole), matrix.blocks(pictures_of(shard.generation))
        scanned = [(np.empty(0, np.int64), np.empty(0)), *((keys, of(Pictures(*rows))) for keys, rows in blocks)]
        keys, chances = map(np.concatenate, zip(*scanned, strict=True))
        scores, searched = chances.round(5), shard.in_scope(keys)  # so that a page token meets the same score again
        passed = searched & (scores >= LEAST_TEXT_SCORE) & (scores <= query.max_score)
        return _best([TextMatches(keys[passed], scores[passed], False, int(searched.sum()))], query.limit)

    def merge(self, shards: Shards[TextPlan, TextMatches], query: TextQuery) -> TextMatches:
        if not 1 <= query.limit <= _MAX_LIMIT:
            raise InvalidArgument("limit", f"must be from 1 to {_MAX_LIMIT}")
        whole = Lexicon.joined([])
        if not concept_of(tag_identity(query.text)):
            text = self.embeddings.source.embed_words(query.encoder, [query.text])
            whole = text if self._scorer(query.encoder).means_something(text) else whole
        return _best(shards.search(TextPlan(whole.vectors, whole.detector_vectors)), query.limit)

    def _scorer(self, encoder: str) -> TextScorer:
        if encoder not in self._scorers:
            embed = partial(self.embeddings.source.embed_words, encoder)
            model = WordModel(embed(built_in_vocabulary()), calibration_for(encoder))
            self._scorers[encoder] = TextScorer(model, embed(GIBBERISH).vectors)
        return self._scorers[encoder]


def _best(shares: Sequence[TextMatches], limit: int) -> TextMatches:
    """The best `limit`, and those that tie with the last of them."""
    keys, scores = np.concatenate([each.keys for each in shares]), np.concatenate([each.scores for each in shares])
    order = np.lexsort((keys, -scores))
    if len(order) > limit:
        order = order[scores[order] >= scores[order[limit - 1]]]
    more = len(order) < len(keys) or any(each.more for each in shares)
    return TextMatches(keys[order], scores[order], more, sum(each.searched_pictures for each in shares))
