"""GroupService."""

from collections.abc import Iterator, Mapping
from functools import partial

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import NotFound, TagweaveError
from tagweave.domain.tags.identity import checked_text, distinct_tags
from tagweave.gateway.api import fields, messages, uploads
from tagweave.gateway.api.long_work import start_operation
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import ModelBackends, PhotoBackends
from tagweave.gateway.maintenance.blob_gc import BlobCollector
from tagweave.gateway.models import model_gc, training
from tagweave.gateway.models.submodel_fitting import selected_model
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.gateway.operations.runner import Runner
from tagweave.gateway.photos.ingestion import Ingestion
from tagweave.store.catalog import albums, audiences, groups, label_keys, labelled_albums, records, submodels, tags
from tagweave.store.catalog.database import Library, Transaction
from tagweave.store.catalog.schema import CREDIT_FIELDS
from tagweave.v1 import groups_pb2 as pb
from tagweave.v1 import groups_pb2_grpc
from tagweave.v1.operations_pb2 import Operation
from tagweave.v1.resources_pb2 import Model


class GroupServicer(groups_pb2_grpc.GroupServiceServicer):
    def __init__(
        self, backends: ModelBackends, photos: PhotoBackends, collector: BlobCollector, runner: Runner
    ) -> None:
        self._backends = backends
        self._photos = photos
        self._collector = collector
        self._catalog = backends.catalog
        self._runner = runner

    def AddGroupPhotos(
        self, requests: Iterator[pb.AddGroupPhotosRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.AddGroupPhotosResponse]:
        first, sent = uploads.opened(requests, lambda request: request.HasField("upload"))
        with self._catalog.reading(first.library_id) as tx:
            prepare = partial(self._prepare, tx.library)
        for _, ingestion in map_concurrently(sent, prepare, self._backends.photos_at_once):
            try:
                yield ingestion.result().commit()
            except TagweaveError as error:
                yield pb.AddGroupPhotosResponse(error=uploads.failure_of_one(error))

    def _prepare(
        self, library: Library, sent: uploads.Sent[pb.AddGroupPhotosRequest]
    ) -> Ingestion[pb.AddGroupPhotosResponse]:
        upload = sent.header.upload
        fields.at_most(upload.tags, 1000, "tags")
        group_id, texts = fields.group_id(upload.group_id), distinct_tags(upload.tags, "tags")
        credit = _checked_credit(upload.credit) if upload.HasField("credit") else None

        def write(tx: Transaction, content: records.Content) -> pb.AddGroupPhotosResponse:
            outcome = groups.put_photo(tx, group_id, content.folder, texts, raw=upload.raw, credit=credit)
            return pb.AddGroupPhotosResponse(outcome=messages.enum("UPLOAD_OUTCOME", outcome))

        ingestion = Ingestion(self._photos, library, upload, sent.data(), pb.AddGroupPhotosResponse, write)
        return ingestion.prepare(lambda tx: groups.refuse_if_album(tx, group_id))

    def CreateAlbumGroup(self, request: pb.CreateAlbumGroupRequest, context: grpc.ServicerContext) -> pb.Group:
        album_id = fields.named(request.album_id, "album_id")
        group_id = fields.group_id(request.group_id or album_id)

        def write(tx: Transaction) -> pb.Group:
            groups.create_of_album(tx, group_id, albums.get(tx, album_id).album_id)
            return _group(groups.get(tx, group_id))

        return write_idempotently(self._catalog, request, pb.Group, write)

    def ListGroupPhotos(
        self, request: pb.ListGroupPhotosRequest, context: grpc.ServicerContext
    ) -> pb.ListGroupPhotosResponse:
        fields.at_most(request.urls, 500, "urls")
        urls = [fields.named(url, "urls") for url in request.urls]
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            group_id = request.group_id and groups.get(tx, fields.group_id(request.group_id)).group_id
            found = [_photo(tx, row) for row in groups.listed_photos(tx, page, group_id, urls)]
        return pb.ListGroupPhotosResponse(photos=found, next_page_token=page.token)

    def GetGroup(self, request: pb.GetGroupRequest, context: grpc.ServicerContext) -> pb.Group:
        group_id, labels = fields.group_id(request.group_id), fields.labels(request.labels)
        with self._catalog.reading(request.library_id) as tx:
            return _group(labelled_albums.get_group(tx, group_id, labels) if labels else groups.get(tx, group_id))

    def ListGroups(self, request: pb.ListGroupsRequest, context: grpc.ServicerContext) -> pb.ListGroupsResponse:
        with self._catalog.reading(request.library_id) as tx:
            page, labels = RequestedPage(request, tx.library.uid), fields.labels(request.labels)
            rows = labelled_albums.listed_groups(tx, page, labels) if labels else groups.listed(tx, page)
        return pb.ListGroupsResponse(groups=map(_group, rows), next_page_token=page.token)

    def DeleteGroup(self, request: pb.DeleteGroupRequest, context: grpc.ServicerContext) -> Empty:
        write_idempotently(
            self._catalog, request, Empty, lambda tx: groups.delete(tx, fields.group_id(request.group_id))
        )
        self._collector.collect()
        model_gc.drop_unused_models(self._backends, request.library_id)
        return Empty()

    def TrainModel(self, request: pb.TrainModelRequest, context: grpc.ServicerContext) -> Operation:
        kind, user = fields.model_kind(request.model), fields.user(request)
        return start_operation(self._catalog, self._runner, request, lambda tx: training.start(tx, kind, user))

    def GetModel(self, request: pb.GetModelRequest, context: grpc.ServicerContext) -> Model:
        kind, audience = fields.model_kind(request.model), audiences.of_filter(fields.labels(request.labels))
        with self._catalog.reading(request.library_id) as tx:
            library = tx.library
        _, serving = selected_model(self._backends, library, lambda tx: submodels.select(tx, kind, audience))
        if serving is None:
            where = "on photos with these labels" if audience.labels else f"in library {request.library_id!r}"
            raise NotFound(f"model: no {kind} model has been trained {where}")
        message = messages.model(kind, vars(serving.facts))
        message.shared_by = serving.shared_by
        return message

    def ListLabelKeys(
        self, request: pb.ListLabelKeysRequest, context: grpc.ServicerContext
    ) -> pb.ListLabelKeysResponse:
        with self._catalog.reading(request.library_id) as tx:
            page, chosen = RequestedPage(request, tx.library.uid), label_keys.choices(tx)
            [after] = page.after or [""]
            names = sorted(name for name in {*label_keys.in_use(tx), *chosen} if name > after)
        page.after = [names[page.size - 1]] if len(names) > page.size else None
        found = [_label_key(name, chosen) for name in names[: page.size]]
        return pb.ListLabelKeysResponse(label_keys=found, next_page_token=page.token)

    def UpdateLabelKey(self, request: pb.UpdateLabelKeyRequest, context: grpc.ServicerContext) -> pb.LabelKey:
        name = checked_text(request.key, "key", 64)

        def write(tx: Transaction) -> pb.LabelKey:
            label_keys.choose(tx, name, request.private if request.HasField("private") else None)
            return _label_key(name, label_keys.choices(tx))

        return write_idempotently(self._catalog, request, pb.LabelKey, write)


def _label_key(name: str, chosen: Mapping[str, bool]) -> pb.LabelKey:
    return pb.LabelKey(key=name, private=label_keys.is_private(name, chosen), overridden=name in chosen)


def _group(row: records.Group) -> pb.Group:
    return pb.Group(group_id=row.group_id, photo_count=row.photo_count, album_id=row.album_id or "", raw=row.raw)


def _photo(tx: Transaction, row: records.GroupPhoto) -> pb.GroupPhoto:
    return pb.GroupPhoto(
        group_id=row.group_id,
        checksum=row.checksum,
        tags=tags.spelled(tx, row.identities),
        raw=row.raw,
        credit=pb.Credit(**{name: getattr(row, name) for name in CREDIT_FIELDS}) if row.url else None,
    )


def _checked_credit(credit: pb.Credit) -> dict[str, str]:
    given = {name: getattr(credit, name) for name in CREDIT_FIELDS}
    required = ("url", "owner", "licence")
    return {
        name: checked_text(text, f"credit.{name}", 1024) if text or name in required else ""
        for name, text in given.items()
    }


def present_group(tx: Transaction, group_id: str) -> pb.Group:
    return _group(groups.get(tx, group_id))
