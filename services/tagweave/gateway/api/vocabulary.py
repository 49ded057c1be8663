"""VocabularyService."""

import grpc

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags import distinct_tags
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends import Backends
from tagweave.gateway.once import write_once
from tagweave.store.catalog import vocabulary
from tagweave.store.catalog.database import Row, Transaction
from tagweave.v1 import vocabulary_pb2 as pb
from tagweave.v1 import vocabulary_pb2_grpc

_CHOICES = {pb.OVERRIDE_UNSPECIFIED: "", pb.OVERRIDE_KEEP: vocabulary.KEEP, pb.OVERRIDE_DROP: vocabulary.DROP}


class VocabularyServicer(vocabulary_pb2_grpc.VocabularyServiceServicer):
    def __init__(self, backends: Backends) -> None:
        self._catalog = backends.catalog

    def ListVocabulary(
        self, request: pb.ListVocabularyRequest, context: grpc.ServicerContext
    ) -> pb.ListVocabularyResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            rows = vocabulary.listed(tx, page, request.learned if request.HasField("learned") else None)
        return pb.ListVocabularyResponse(tags=map(_tag, rows), next_page_token=page.token)

    def OverrideVocabulary(
        self, request: pb.OverrideVocabularyRequest, context: grpc.ServicerContext
    ) -> pb.OverrideVocabularyResponse:
        if request.override not in _CHOICES:
            raise InvalidArgument("override", "must be KEEP, DROP or UNSPECIFIED")
        if not request.tags:
            raise InvalidArgument("tags", "name at least one tag")
        fields.at_most(request.tags, 1000, "tags")
        tags, choice = distinct_tags(request.tags, "tags"), _CHOICES[request.override]

        def write(tx: Transaction) -> pb.OverrideVocabularyResponse:
            return pb.OverrideVocabularyResponse(tags=[_tag(vocabulary.override(tx, tag, choice)) for tag in tags])

        return write_once(self._catalog, request, pb.OverrideVocabularyResponse, write)


def _tag(row: Row) -> pb.VocabularyTag:
    return pb.VocabularyTag(
        tag=row.tag,
        learned=row.learned,
        photo_count=row.photo_count,
        drop_reason=messages.enum("DROP_REASON", row.drop_reason or "unspecified"),
        predictability=row.predictability,
        override=messages.enum("OVERRIDE", row.override or "unspecified"),
    )
