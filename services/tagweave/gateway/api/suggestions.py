"""SuggestionService."""

import grpc

from tagweave.domain.tags.identity import distinct_tags
from tagweave.gateway.albums import suggestions
from tagweave.gateway.api import fields
from tagweave.gateway.api.long_work import start_operation
from tagweave.gateway.backends.album_tagger import MAX_VOCABULARY_WORDS
from tagweave.gateway.operations.runner import Runner
from tagweave.store.catalog.database import Catalog
from tagweave.store.catalog.parameters import SuggestionParameters
from tagweave.v1 import suggestions_pb2 as pb
from tagweave.v1 import suggestions_pb2_grpc
from tagweave.v1.operations_pb2 import Operation


class SuggestionServicer(suggestions_pb2_grpc.SuggestionServiceServicer):
    def __init__(self, catalog: Catalog, runner: Runner) -> None:
        self._catalog = catalog
        self._runner = runner

    def SuggestTags(self, request: pb.SuggestTagsRequest, context: grpc.ServicerContext) -> Operation:
        fields.at_most(request.vocabulary, MAX_VOCABULARY_WORDS, "vocabulary")
        fields.at_most(request.photo_ids, 1000, "photo_ids")
        terms = SuggestionParameters(
            album_id=request.album_id and fields.named(request.album_id, "album_id"),
            kind=fields.model_kind(request.model),
            use_context=not request.no_context,
            split_albums=request.split_albums,
            vocabulary=distinct_tags(request.vocabulary, "vocabulary"),
            top=fields.number(request.top, "top", default=0, limit=100) or None,
            labels=fields.labels(request.labels),
            photo_ids=sorted({fields.named(each, "photo_ids") for each in request.photo_ids}),
        )
        user = fields.user(request)
        return start_operation(self._catalog, self._runner, request, lambda tx: suggestions.start(tx, terms, user))
