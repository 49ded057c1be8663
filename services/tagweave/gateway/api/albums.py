"""AlbumService."""

from collections.abc import Iterator, Mapping
from functools import partial

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.visual_words import counts_of
from tagweave.gateway.api import annotation, fields, messages, uploads
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends.album_tagger import MAX_ALBUM_PHOTOS, rows_of
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.models import model_gc
from tagweave.gateway.operations.idempotency import write_idempotently
from tagweave.store.catalog import albums, audiences, contents, groups, labelled_albums, moves, photos, records
from tagweave.store.catalog.database import Page, Transaction
from tagweave.v1 import albums_pb2 as pb
from tagweave.v1 import albums_pb2_grpc

_MAX_DESCRIBED = 256


class AlbumServicer(albums_pb2_grpc.AlbumServiceServicer):
    def __init__(self, backends: ModelBackends) -> None:
        self._backends = backends
        self._catalog = backends.catalog

    def CreateAlbum(self, request: pb.CreateAlbumRequest, context: grpc.ServicerContext) -> pb.Album:
        album_id = fields.named(request.album_id, "album_id")

        def write(tx: Transaction) -> pb.Album:
            albums.create(tx, album_id)
            return _album(albums.get(tx, album_id))

        return write_idempotently(self._catalog, request, pb.Album, write)

    def GetAlbum(self, request: pb.GetAlbumRequest, context: grpc.ServicerContext) -> pb.Album:
        with self._catalog.reading(request.library_id) as tx:
            album_id = fields.named(request.album_id, "album_id")
            return _album(labelled_albums.get(tx, album_id, fields.labels(request.labels)))

    def ListAlbums(self, request: pb.ListAlbumsRequest, context: grpc.ServicerContext) -> pb.ListAlbumsResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            rows = labelled_albums.listed(tx, page, fields.labels(request.labels))
        return pb.ListAlbumsResponse(albums=map(_album, rows), next_page_token=page.token)

    def UpdateAlbumPhotos(self, request: pb.UpdateAlbumPhotosRequest, context: grpc.ServicerContext) -> pb.Album:
        def write(tx: Transaction) -> pb.Album:
            album_id = albums.get(tx, fields.named(request.album_id, "album_id")).album_id
            for field, change in (("add_photo_ids", albums.put), ("remove_photo_ids", albums.take_out)):
                fields.at_most(getattr(request, field), 1000, field)
                for given in getattr(request, field):
                    photo_id = photos.get(tx, fields.named(given, field)).photo_id
                    if change(tx, album_id, photo_id):
                        tx.log("photo", photo_id)
            return _album(albums.get(tx, album_id))

        return write_idempotently(self._catalog, request, pb.Album, write)

    def RenameAlbum(self, request: pb.RenameAlbumRequest, context: grpc.ServicerContext) -> pb.Album:
        album_id, new_id = (
            fields.named(request.album_id, "album_id"),
            fields.named(request.new_album_id, "new_album_id"),
        )

        def write(tx: Transaction) -> pb.Album:
            moves.rename_album(tx, album_id, new_id)
            return _album(albums.get(tx, new_id))

        return write_idempotently(self._catalog, request, pb.Album, write)

    def DeleteAlbum(self, request: pb.DeleteAlbumRequest, context: grpc.ServicerContext) -> Empty:
        album_id = fields.named(request.album_id, "album_id")
        with self._catalog.reading(request.library_id) as tx:
            was_group = groups.of_album(tx, album_id)
        write_idempotently(self._catalog, request, Empty, lambda tx: albums.delete(tx, album_id))
        if was_group:
            model_gc.drop_unused_models(self._backends, request.library_id)
        return Empty()

    def AnnotateAlbum(
        self, request: pb.AnnotateAlbumRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.AnnotateAlbumResponse]:
        labels = fields.labels(request.options.labels)
        with self._catalog.reading(request.library_id) as tx:
            rows = _photos_of(tx, request, labels)
            audience_of = audiences.of_photos(tx, [row.photo_id for row in rows], labels)
        return annotation.of_stored(self._backends, tx.library, request.options, rows, audience_of)

    def AnnotateUploads(
        self, requests: Iterator[pb.AnnotateUploadsRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.AnnotateAlbumResponse]:
        first, sent = uploads.opened(requests, lambda request: bool(request.photo_id))
        with self._catalog.reading(first.library_id) as tx:
            library = tx.library
        pictures = ((each.header.photo_id, each.data) for each in sent)
        return annotation.of_uploads(self._backends, library, first.options, pictures)

    def DescribePhotos(
        self, request: pb.DescribePhotosRequest, context: grpc.ServicerContext
    ) -> pb.DescribePhotosResponse:
        fields.at_most(request.checksums, _MAX_DESCRIBED, "checksums")
        with self._catalog.reading(request.library_id) as tx:
            images = [_image_with(tx, checksum) for checksum in request.checksums]
        kind = fields.model_kind(request.model)
        owner, version = annotation.serving_model(self._backends, tx.library, kind)
        describe = partial(self._backends.tagger.describe, owner, version)
        described = map_concurrently(images, describe, self._backends.photos_at_once)
        rows = rows_of([description.result() for _, description in described])
        shown = rows if kind == "embedding" else map(counts_of, rows)
        return pb.DescribePhotosResponse(photos=[pb.PhotoFeatures(values=row.tolist()) for row in shown])


def _photos_of(tx: Transaction, request: pb.AnnotateAlbumRequest, labels: Mapping[str, str]) -> list[records.Photo]:
    if request.photo_ids:
        if request.album_id:
            raise InvalidArgument("photo_ids", "cannot be given along with album_id")
        fields.at_most(request.photo_ids, MAX_ALBUM_PHOTOS, "photo_ids")
        return [labelled_albums.get_photo(tx, fields.named(each, "photo_ids"), labels) for each in request.photo_ids]
    album = labelled_albums.get(tx, fields.named(request.album_id, "album_id"), labels)
    if not 0 < album.photo_count <= MAX_ALBUM_PHOTOS:
        count = f"has {album.photo_count} photos; it needs from 1 to {MAX_ALBUM_PHOTOS}"
        raise FailedPrecondition(f"album_id: album {album.album_id!r} {count}")
    return photos.search(tx, Page(MAX_ALBUM_PHOTOS), labels, album.album_id, [], are_missing=False)


def _image_with(tx: Transaction, checksum: str) -> StoredImage:
    for searchable in (False, True):
        if content := contents.by_checksum(tx, checksum.lower(), searchable=searchable):
            return content.image
    raise NotFound(f"checksums: no stored photo has the checksum {checksum[:64]!r}")


def _album(row: records.Album) -> pb.Album:
    return pb.Album(
        album_id=row.album_id,
        photo_count=row.photo_count,
        create_time=messages.timestamp(row.create_time),
        cover_photo_id=row.cover_photo_id or "",
    )


def present_album(tx: Transaction, album_id: str) -> pb.Album:
    return _album(albums.get(tx, album_id))
