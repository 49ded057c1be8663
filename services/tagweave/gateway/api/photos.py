"""PhotoService."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import InvalidArgument, TagweaveError
from tagweave.domain.photos.capture import Capture, CaptureDate, place_at
from tagweave.domain.tags.identity import checked_text, distinct_tags
from tagweave.gateway.api import fields, messages, uploads
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.maintenance.blob_gc import BlobCollector
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.gateway.photos import deletion, photo_moves, photo_writes
from tagweave.gateway.photos.ingestion import Ingestion
from tagweave.gateway.photos.text_search import TextSearch
from tagweave.internal.v1 import features_pb2
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import call
from tagweave.store.catalog import albums, missing, photos, records, tags
from tagweave.store.catalog.database import Library, Transaction
from tagweave.v1 import photos_pb2 as pb
from tagweave.v1 import photos_pb2_grpc, resources_pb2


class PhotoServicer(photos_pb2_grpc.PhotoServiceServicer):
    def __init__(self, backends: PhotoBackends, text_search: TextSearch, collector: BlobCollector) -> None:
        self._backends = backends
        self._text_search = text_search
        self._collector = collector
        self._catalog = backends.catalog

    def AddPhotos(
        self, requests: Iterator[pb.AddPhotosRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.AddPhotosResponse]:
        first, sent = uploads.opened(requests, lambda request: request.HasField("upload"))
        with self._catalog.reading(first.library_id) as tx:
            prepare = partial(self._prepare, tx.library)
        for each, ingestion in map_concurrently(sent, prepare, self._backends.photos_at_once):
            try:
                response = ingestion.result().commit()
            except TagweaveError as error:
                response = pb.AddPhotosResponse(error=uploads.failure_of_one(error))
            response.photo_id = each.header.upload.photo_id
            if response.outcome == resources_pb2.UPLOAD_OUTCOME_REPLACED:
                self._clear_deleted_photos(tx.library)
            yield response

    def _prepare(self, library: Library, sent: uploads.Sent[pb.AddPhotosRequest]) -> Ingestion[pb.AddPhotosResponse]:
        upload = sent.header.upload
        fields.at_most(upload.former_ids, photo_writes.MAX_FORMER_IDS, "former_ids")
        photo = photo_writes.NewPhoto(
            fields.named(upload.photo_id, "photo_id"),
            fields.labels(upload.labels),
            _album_ids(upload.album_ids),
            upload.replace,
            upload.accept_edit,
            [fields.named(each, "former_ids") for each in upload.former_ids],
            _source_folder(upload.source_folder),
            _capture(upload.capture, "capture") if upload.HasField("capture") else None,
            _capture(upload.correction, "correction") if upload.HasField("correction") else None,
        )

        def write(tx: Transaction, content: records.Content) -> pb.AddPhotosResponse:
            stored = photo_writes.store(tx, photo, content, ingestion.comparisons)
            facts = vars(stored) | {"outcome": messages.enum("UPLOAD_OUTCOME", stored.outcome)}
            return pb.AddPhotosResponse(photo=messages.photo(tx, photo.photo_id), **facts)

        ingestion: Ingestion[pb.AddPhotosResponse]
        ingestion = Ingestion(self._backends, library, upload, sent.data(), pb.AddPhotosResponse, write)
        ingestion.prepare(lambda tx: photo_writes.refuse_takeover(tx, photo, upload.checksum))
        if photo.former_ids and ingestion.content:
            likely = photo_moves.likely_originals(
                self._backends, library, photo.former_ids, photo.photo_id, ingestion.content
            )
            photo = replace(photo, former_ids=likely)
        return ingestion

    def GetPhoto(self, request: pb.GetPhotoRequest, context: grpc.ServicerContext) -> resources_pb2.Photo:
        with self._catalog.reading(request.library_id) as tx:
            return messages.photo(tx, fields.named(request.photo_id, "photo_id"))

    def ListPhotos(self, request: pb.ListPhotosRequest, context: grpc.ServicerContext) -> pb.ListPhotosResponse:
        fields.at_most(request.tags, 32, "tags")
        with self._catalog.reading(request.library_id) as tx:
            identities = [tags.identity_of(tx, tag) for tag in distinct_tags(request.tags, "tags")]
            page = RequestedPage(request, tx.library.uid)
            album_id = request.album_id and albums.get(tx, fields.named(request.album_id, "album_id")).album_id
            rows = photos.search(
                tx, page, fields.labels(request.labels), album_id, identities, are_missing=request.missing
            )
            return pb.ListPhotosResponse(photos=messages.photo_list(tx, rows), next_page_token=page.token)

    def SearchPhotos(self, request: pb.SearchPhotosRequest, context: grpc.ServicerContext) -> pb.SearchPhotosResponse:
        text, labels = checked_text(" ".join(request.text.split()), "text", 256), fields.labels(request.labels)
        with self._catalog.reading(request.library_id) as tx:
            page, library = RequestedPage(request, tx.library.uid), tx.library
            album_id = request.album_id and albums.get(tx, fields.named(request.album_id, "album_id")).album_id
        results = self._text_search.search(library, page, text, album_id, labels, exhaustive=request.exhaustive)
        with self._catalog.reading(library) as tx:
            shown = messages.photo_list(tx, [each.photo for each in results.found])
        return pb.SearchPhotosResponse(
            photos=[
                pb.FoundPhoto(photo=photo, reason=messages.enum("REASON", each.reason), score=each.score)
                for photo, each in zip(shown, results.found, strict=True)
            ],
            next_page_token=page.token,
            searched_looks=results.searched_looks,
            pending_photo_count=results.pending_count,
            approximate=results.approximate,
        )

    def UpdatePhoto(self, request: pb.UpdatePhotoRequest, context: grpc.ServicerContext) -> resources_pb2.Photo:
        paths, photo_id = set(request.update_mask.paths), fields.named(request.photo.photo_id, "photo.photo_id")
        if not paths or not paths <= {"labels", "album_ids", "missing"}:
            raise InvalidArgument("update_mask", 'must name one or more of "labels", "album_ids" and "missing"')
        labels = fields.labels(request.photo.labels) if "labels" in paths else None
        album_ids = _album_ids(request.photo.album_ids) if "album_ids" in paths else None

        def write(tx: Transaction) -> resources_pb2.Photo:
            photo_writes.overwrite(tx, photo_id, labels, album_ids)
            if "missing" in paths:
                (missing.mark if request.photo.missing else missing.unmark)(tx, photo_id)
            return messages.photo(tx, photo_id)

        return write_idempotently(self._catalog, request, resources_pb2.Photo, write)

    def RenamePhoto(self, request: pb.RenamePhotoRequest, context: grpc.ServicerContext) -> resources_pb2.Photo:
        photo_id, new_id = (
            fields.named(request.photo_id, "photo_id"),
            fields.named(request.new_photo_id, "new_photo_id"),
        )
        source_folder = _source_folder(request.source_folder)

        def write(tx: Transaction) -> resources_pb2.Photo:
            photo_moves.rename(tx, photos.get(tx, photo_id), new_id)
            if source_folder:
                photos.change(tx, new_id, source_folder=source_folder)
            return messages.photo(tx, new_id)

        return write_idempotently(self._catalog, request, resources_pb2.Photo, write)

    def ListSourceFolders(
        self, request: pb.ListSourceFoldersRequest, context: grpc.ServicerContext
    ) -> pb.ListSourceFoldersResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            found = photos.source_folders(tx, page, fields.labels(request.labels))
        return pb.ListSourceFoldersResponse(source_folders=found, next_page_token=page.token)

    def ListPhotoFiles(
        self, request: pb.ListPhotoFilesRequest, context: grpc.ServicerContext
    ) -> pb.ListPhotoFilesResponse:
        fields.at_most(request.photo_ids, 1000, "photo_ids")
        photo_ids = [fields.named(photo_id, "photo_ids") for photo_id in request.photo_ids]
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            rows = photos.files(tx, page, fields.labels(request.labels), request.source_folder, photo_ids)
            details = photos.details(tx, [row.photo_id for row in rows])
            gone = photos.missing_times(tx, list(details))
        files = [_stored_file(row, details[row.photo_id].labels, gone.get(row.photo_id)) for row in rows]
        return pb.ListPhotoFilesResponse(files=files, next_page_token=page.token)

    def DeletePhoto(self, request: pb.DeletePhotoRequest, context: grpc.ServicerContext) -> Empty:
        photo_id = fields.named(request.photo_id, "photo_id")
        write_idempotently(
            self._catalog, request, Empty, lambda tx: deletion.delete_photo(tx, photos.get(tx, photo_id))
        )
        self._clear_deleted_photos(request.library_id)
        return Empty()

    def _clear_deleted_photos(self, library: str | Library) -> None:
        with self._catalog.reading(library) as tx:
            library = tx.library
        self._collector.clear_deleted_photos(library)

    def GetThumbnail(self, request: pb.GetThumbnailRequest, context: grpc.ServicerContext) -> pb.Thumbnail:
        with self._catalog.reading(request.library_id) as tx:
            photo = photos.get(tx, fields.named(request.photo_id, "photo_id"))
        render = features_pb2.RenderRequest(
            image=wire.stored_image_message(photo.image),
            box=wire.box_message(fields.box(request.box)) if request.HasField("box") else None,
            size=fields.number(request.size, "size", default=256, limit=2048),
        )
        picture = call(self._backends.features.Render, render)
        return pb.Thumbnail(jpeg=picture.jpeg, width=picture.width, height=picture.height)


def _album_ids(given: Sequence[str]) -> set[str]:
    fields.at_most(given, photo_writes.MAX_ALBUMS, "album_ids")
    return {fields.named(album_id, "album_ids") for album_id in given}


def _capture(given: pb.Capture, field: str) -> Capture:
    date, place = CaptureDate.parse(given.date), place_at(given.place.latitude, given.place.longitude)
    if given.date and not date:
        raise InvalidArgument(f"{field}.date", 'must be a date from 1800 on, such as "2024-05-01T14:00:00+09:00"')
    if (given.place.latitude or given.place.longitude) and not place:
        raise InvalidArgument(f"{field}.place", "must have a latitude up to 90 and a longitude up to 180 either way")
    return Capture(date, place)


def _source_folder(given: str) -> str:
    return given and checked_text(given, "source_folder", 16384)


def _stored_file(row: records.Photo, labels: dict[str, str], missing_time: int | None) -> pb.StoredFile:
    taken = None if row.capture_time is None else messages.timestamp(row.capture_time)
    return pb.StoredFile(
        photo_id=row.photo_id,
        source_folder=row.source_folder,
        checksum=row.checksum,
        capture_time=taken,
        labels=labels,
        missing_time=None if missing_time is None else messages.timestamp(missing_time),
    )
