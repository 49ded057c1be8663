"""InterchangeService."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import grpc

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, NotFound
from tagweave.domain.tags.history import LIVE_STATES, Source, State
from tagweave.domain.tags.identity import checked_tag, checked_text
from tagweave.domain.tags.vocabulary import parents_of
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.tags import importing
from tagweave.runtime.rpc.interceptors import status_of
from tagweave.store.catalog import albums, aliases, boxes, imports, photos, records, taggings
from tagweave.store.catalog.database import Catalog, Transaction
from tagweave.v1 import interchange_pb2 as pb
from tagweave.v1 import interchange_pb2_grpc

_MAX_PARENTS = 32


class InterchangeServicer(interchange_pb2_grpc.InterchangeServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def ImportTags(self, request: pb.ImportTagsRequest, context: grpc.ServicerContext) -> pb.ImportTagsResponse:
        fields.at_most(request.tags, 1000, "tags")
        user = fields.user(request)
        with self._catalog.writing(request.library_id) as tx:
            photo_with, vacated = cache(partial(photos.get, tx)), cache(partial(photos.former_prefixes, tx))
            results = [_imported(tx, photo_with, vacated, each, user) for each in request.tags]
        return pb.ImportTagsResponse(results=results)

    def ExportTags(self, request: pb.ExportTagsRequest, context: grpc.ServicerContext) -> pb.ExportTagsResponse:
        fields.at_most(request.photo_ids, 1000, "photo_ids")
        if request.photo_ids and request.album_id:
            raise InvalidArgument("photo_ids", "cannot be given along with album_id")
        photo_ids = [fields.named(photo_id, "photo_ids") for photo_id in request.photo_ids]
        states = LIVE_STATES if request.with_suggested else (State.ACCEPTED,)
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            album_id = request.album_id and albums.get(tx, fields.named(request.album_id, "album_id")).album_id
            labels = fields.labels(request.labels)
            if photo_ids:
                rows = photos.files(tx, page, labels, "", photo_ids)
            else:
                rows = photos.search(tx, page, labels, album_id, [])
            said = imports.by_tagging(tx, [row.photo_id for row in rows])
            former = aliases.former_names(tx, [row.photo_id for row in rows])
            response = pb.ExportTagsResponse(next_page_token=page.token)
            for photo, message in zip(rows, messages.photo_list(tx, rows), strict=True):
                own = taggings.on_photo(tx, photo.photo_id)
                exported = response.photos.add(
                    photo=message,
                    receipt_prefix=importing.receipt_prefix(tx, photo),
                    former_receipt_prefixes=photo.former_prefixes,
                    obsolete_tags=importing.obsolete(own, former.get(photo.photo_id, ())),
                )
                for row in own:
                    if row.state in states:
                        exported.keywords.append(_keyword(tx, photo, row, said.get(row.tagging_id, ())))
                    else:
                        exported.left_out.add(tag=row.tag, receipt=importing.receipt(tx, photo, row.tagging_id))
        return response


def _imported(
    tx: Transaction,
    photo_with: Callable[[str], records.Photo],
    vacated: Callable[[], set[str]],
    sent: pb.ImportedTag,
    user: str,
) -> pb.ImportResult:
    try:
        photo = fields.as_seen(photo_with(fields.named(sent.photo_id, "photo_id")), sent.checksum)
        incoming = _incoming(photo, sent.keyword)
    except (InvalidArgument, NotFound, FailedPrecondition) as error:
        return pb.ImportResult(error=status_of(error))
    if sent.keyword.suggested and incoming.score is None:
        return pb.ImportResult(outcome=pb.IMPORT_OUTCOME_UNREVIEWED)
    outcome = importing.take(tx, photo, incoming, user, vacated)
    return pb.ImportResult(outcome=messages.enum("IMPORT_OUTCOME", outcome))


def _incoming(photo: records.Photo, keyword: pb.Keyword) -> importing.Incoming:
    fields.at_most(keyword.parents, _MAX_PARENTS, "parents")
    if not 0 <= keyword.score <= 1:
        raise InvalidArgument("score", f"is {keyword.score:g}; it must be from 0 to 1")
    parents: list[list[str]] = []
    for each in keyword.parents:
        fields.at_most(each.names, _MAX_PARENTS, "parents.names")
        if (names := [checked_tag(name, "parents.names") for name in each.names]) and names not in parents:
            parents.append(names)
    return importing.Incoming(
        checked_tag(keyword.tag),
        fields.box_in(photo, keyword.box) if keyword.HasField("box") else None,
        parents,
        keyword.box_kind and checked_text(keyword.box_kind, "box_kind", 64),
        keyword.receipt,
        keyword.predicted,
        keyword.score if keyword.HasField("score") else None,
        keyword.copy_of,
    )


def _keyword(
    tx: Transaction, photo: records.Photo, tagging: records.Tagging, said: Sequence[records.ImportedTag]
) -> pb.Keyword:
    parents = list(dict.fromkeys(tuple(names) for row in said for names in row.parents))
    # A person's word may mean anything, and a file's own hierarchy stands.
    if tagging.source == Source.PREDICTED and not parents and (built_in := parents_of(tagging.identity)):
        parents = [built_in]
    return pb.Keyword(
        tag=tagging.tag,
        box=messages.box(boxes.outline(tagging)) if tagging.box_id else None,
        parents=[pb.Parents(names=names) for names in parents],
        box_kind=next((row.box_kind for row in said if row.box_kind), ""),
        receipt=importing.receipt(tx, photo, tagging.tagging_id),
        suggested=tagging.state == State.SUGGESTED,
        by_machine=not tagging.by_person,
        predicted=tagging.state == State.ACCEPTED and tagging.is_open_prediction,
    )
