"""TagListService."""

from collections.abc import Callable

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import MAX_TAG_LENGTH, checked_tag, checked_text, distinct_tags, folded, tag_identity
from tagweave.gateway.api import fields
from tagweave.gateway.api.long_work import start_operation
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.gateway.operations.runner import Runner
from tagweave.gateway.tags import retagging
from tagweave.store.catalog import aliases, operations, records, tags
from tagweave.store.catalog.database import Catalog, Transaction
from tagweave.v1 import tag_list_pb2 as pb
from tagweave.v1 import tag_list_pb2_grpc
from tagweave.v1.operations_pb2 import Operation

_MAX_MERGED = 100


class TagListServicer(tag_list_pb2_grpc.TagListServiceServicer):
    def __init__(self, catalog: Catalog, runner: Runner) -> None:
        self._catalog = catalog
        self._runner = runner

    def ListTags(self, request: pb.ListTagsRequest, context: grpc.ServicerContext) -> pb.ListTagsResponse:
        prefix, contains = _part(request.prefix.lstrip(), "prefix"), _part(request.contains.strip(), "contains")
        wanted = tags.Filter(prefix, contains, request.blocked_only, fields.labels(request.labels))
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            rows = tags.listed(tx, page, wanted, most_used_first=request.most_used_first)
        return pb.ListTagsResponse(tags=map(_tag, rows), next_page_token=page.token)

    def RenameTag(self, request: pb.RenameTagRequest, context: grpc.ServicerContext) -> Operation:
        tag, new_tag, user = checked_tag(request.tag), checked_tag(request.new_tag, "new_tag"), fields.user(request)
        return self._start(request, lambda tx: retagging.start_renaming(tx, tag, new_tag, user))

    def MergeTags(self, request: pb.MergeTagsRequest, context: grpc.ServicerContext) -> Operation:
        fields.at_most(request.tags, _MAX_MERGED, "tags")
        names, into, user = distinct_tags(request.tags, "tags"), checked_tag(request.into, "into"), fields.user(request)
        if not names:
            raise InvalidArgument("tags", "name at least one")
        return self._start(request, lambda tx: retagging.start_merging(tx, names, into, user))

    def BlockTag(self, request: pb.BlockTagRequest, context: grpc.ServicerContext) -> Operation:
        tag, user = checked_tag(request.tag), fields.user(request)
        return self._start(request, lambda tx: retagging.start_blocking(tx, tag, user))

    def UnblockTag(self, request: pb.UnblockTagRequest, context: grpc.ServicerContext) -> pb.Tag:
        tag = checked_tag(request.tag)
        return write_idempotently(
            self._catalog, request, pb.Tag, lambda tx: _tag(tags.as_listed(tx, retagging.unblock(tx, tag)))
        )

    def ListTagAliases(
        self, request: pb.ListTagAliasesRequest, context: grpc.ServicerContext
    ) -> pb.ListTagAliasesResponse:
        tag, labels = request.tag and checked_tag(request.tag), fields.labels(request.labels)
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            rows = aliases.listed(tx, page, tag and tags.identity_of(tx, tag), labels)
        found = (pb.TagAlias(alias=row.former_tag, tag=row.tag) for row in rows)
        return pb.ListTagAliasesResponse(aliases=found, next_page_token=page.token)

    def DeleteTagAlias(self, request: pb.DeleteTagAliasRequest, context: grpc.ServicerContext) -> Empty:
        alias = checked_tag(request.alias, "alias")
        return write_idempotently(self._catalog, request, Empty, lambda tx: retagging.remove_alias(tx, alias))

    def _start(self, request: Message, start: Callable[[Transaction], operations.Operation]) -> Operation:
        return start_operation(self._catalog, self._runner, request, start)


def _part(text: str, field: str) -> str:
    return text and folded(checked_text(text, field, MAX_TAG_LENGTH))


def _tag(row: records.Tag) -> pb.Tag:
    return pb.Tag(
        tag=row.tag,
        accepted_count=row.accepted_count,
        suggested_count=row.suggested_count - row.automatic_count,
        predicted_count=row.automatic_count,
        photo_count=row.photo_count,
        blocked=row.blocked,
    )


def present_tag(tx: Transaction, tag: str) -> pb.Tag:
    return _tag(tags.as_listed(tx, tags.get(tx, tag)))


def present_alias(tx: Transaction, alias: str) -> pb.TagAlias | None:
    row = aliases.find(tx, tag_identity(alias))
    return pb.TagAlias(alias=row.former_tag, tag=row.tag) if row else None
