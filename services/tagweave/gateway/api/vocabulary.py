"""VocabularyService."""

from collections import Counter
from collections.abc import Mapping

import grpc

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import distinct_tags
from tagweave.gateway.albums.tag_mapping import rules_for
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.store.catalog import audiences, groups, model_examples, records, tags, vocabulary
from tagweave.store.catalog.database import Catalog, Page, Transaction
from tagweave.store.catalog.shares import ServingModel
from tagweave.v1 import vocabulary_pb2 as pb
from tagweave.v1 import vocabulary_pb2_grpc

_CHOICES = {pb.OVERRIDE_UNSPECIFIED: "", pb.OVERRIDE_KEEP: vocabulary.KEEP, pb.OVERRIDE_DROP: vocabulary.DROP}


class VocabularyServicer(vocabulary_pb2_grpc.VocabularyServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def ListVocabulary(
        self, request: pb.ListVocabularyRequest, context: grpc.ServicerContext
    ) -> pb.ListVocabularyResponse:
        with self._catalog.reading(request.library_id) as tx:
            page, labels = RequestedPage(request, tx.library.uid), fields.labels(request.labels)
            learned = request.learned if request.HasField("learned") else None
            if not labels:
                found = list(map(_tag, vocabulary.listed(tx, page, learned)))
            else:
                found = [] if learned is False else _learned_within(tx, page, labels)
        return pb.ListVocabularyResponse(tags=found, next_page_token=page.token)

    def OverrideVocabulary(
        self, request: pb.OverrideVocabularyRequest, context: grpc.ServicerContext
    ) -> pb.OverrideVocabularyResponse:
        if request.override not in _CHOICES:
            raise InvalidArgument("override", "must be KEEP, DROP or UNSPECIFIED")
        if not request.tags:
            raise InvalidArgument("tags", "name at least one tag")
        fields.at_most(request.tags, 1000, "tags")
        texts, choice = distinct_tags(request.tags, "tags"), _CHOICES[request.override]

        def write(tx: Transaction) -> pb.OverrideVocabularyResponse:
            return pb.OverrideVocabularyResponse(tags=[_tag(vocabulary.override(tx, tag, choice)) for tag in texts])

        return write_idempotently(self._catalog, request, pb.OverrideVocabularyResponse, write)


def _learned_within(tx: Transaction, page: Page, labels: Mapping[str, str]) -> list[pb.VocabularyTag]:
    model = groups.last_model(tx)
    if model is None:
        return []
    renamed = rules_for(tx, ServingModel(tx.library.uid, "", model)).renamed
    examples = model_examples.in_albums(tx, model.kind, audiences.of_filter(labels))
    uses = {(each.checksum, renamed.get(tag, tag)) for each in examples for tag in each.identities}
    ranked = sorted(((count, tag) for tag, count in Counter(tag for _, tag in uses).items()), reverse=True)
    left = [place for place in ranked if not page.after or place < tuple(page.after)]
    page.after = left[page.size - 1] if len(left) > page.size else None
    return [
        pb.VocabularyTag(tag=next(iter(tags.spelled(tx, [tag])), tag), learned=True, photo_count=count)
        for count, tag in left[: page.size]
    ]


def _tag(row: records.VocabularyTag) -> pb.VocabularyTag:
    return pb.VocabularyTag(
        tag=row.tag,
        learned=row.learned,
        photo_count=row.photo_count,
        drop_reason=messages.enum("DROP_REASON", row.drop_reason or "unspecified"),
        predictability=row.predictability,
        override=messages.enum("OVERRIDE", row.override or "unspecified"),
    )


def present_vocabulary_tag(tx: Transaction, tag: str) -> pb.VocabularyTag | None:
    row = vocabulary.find(tx, tag)
    return _tag(row) if row else None
