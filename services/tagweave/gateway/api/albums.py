"""AlbumService."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import FailedPrecondition, InvalidArgument, NotFound, TagweaveError
from tagweave.domain.images import Image
from tagweave.gateway.album_tagger import MAX_ALBUM_PHOTOS
from tagweave.gateway.api import fields, messages, uploads
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.backends import Backends
from tagweave.gateway.once import write_once
from tagweave.gateway.side_by_side import side_by_side
from tagweave.runtime.interceptors import status_of
from tagweave.store.catalog import albums, contents, groups, photos
from tagweave.store.catalog.database import Library, Page, Row, Transaction
from tagweave.v1 import albums_pb2 as pb
from tagweave.v1 import albums_pb2_grpc


class AlbumServicer(albums_pb2_grpc.AlbumServiceServicer):
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._catalog = backends.catalog

    def CreateAlbum(self, request: pb.CreateAlbumRequest, context: grpc.ServicerContext) -> pb.Album:
        album_id = fields.named(request.album_id, "album_id")

        def write(tx: Transaction) -> pb.Album:
            albums.create(tx, album_id)
            return _album(albums.get(tx, album_id))

        return write_once(self._catalog, request, pb.Album, write)

    def GetAlbum(self, request: pb.GetAlbumRequest, context: grpc.ServicerContext) -> pb.Album:
        with self._catalog.reading(request.library_id) as tx:
            return _album(albums.get(tx, fields.named(request.album_id, "album_id")))

    def ListAlbums(self, request: pb.ListAlbumsRequest, context: grpc.ServicerContext) -> pb.ListAlbumsResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            return pb.ListAlbumsResponse(albums=map(_album, albums.listed(tx, page)), next_page_token=page.token)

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

        return write_once(self._catalog, request, pb.Album, write)

    def DeleteAlbum(self, request: pb.DeleteAlbumRequest, context: grpc.ServicerContext) -> Empty:
        album_id = fields.named(request.album_id, "album_id")
        return write_once(self._catalog, request, Empty, lambda tx: albums.delete(tx, album_id))

    def AnnotateAlbum(
        self, request: pb.AnnotateAlbumRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.AnnotateAlbumResponse]:
        with self._catalog.reading(request.library_id) as tx:
            album = albums.get(tx, fields.named(request.album_id, "album_id"))
            if not 0 < album.photo_count <= MAX_ALBUM_PHOTOS:
                count = f"has {album.photo_count} photos; it needs from 1 to {MAX_ALBUM_PHOTOS}"
                raise FailedPrecondition(f"album_id: album {album.album_id!r} {count}")
            rows = photos.search(tx, Page(MAX_ALBUM_PHOTOS), {}, album.album_id, [])
        pictures = [(row.photo_id, partial(contents.stored_image, row)) for row in rows]
        return self._annotate(tx.library, request.options, pictures)

    def AnnotateUploads(
        self, requests: Iterator[pb.AnnotateUploadsRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.AnnotateAlbumResponse]:
        first, sent = uploads.opened(requests, lambda request: bool(request.photo_id))
        with self._catalog.reading(first.library_id) as tx:
            library = tx.library
        return self._annotate(library, first.options, ((each.header.photo_id, each.data) for each in sent))

    def _annotate(
        self, library: Library, options: pb.AnnotateOptions, pictures: Iterable[tuple[str, Callable[[], Image]]]
    ) -> Iterator[pb.AnnotateAlbumResponse]:
        kind, vocabulary = fields.model_kind(options.model), options.vocabulary
        if options.top < 0:
            raise InvalidArgument("top", "must not be negative")
        tagger, answers, embeddings = self._backends.tagger, [], []
        tagger.prepare(library.uid, self._model_version(library, kind), vocabulary)
        for (photo_id, _), embedding in side_by_side(
            pictures, lambda each: tagger.embed(each[1]()), self._backends.photos_at_once
        ):
            try:
                embeddings.append(embedding.result())
                answers.append(pb.PhotoAnnotation(photo_id=photo_id))
            except NotFound as error:  # deleted since the album was read
                answers.append(pb.PhotoAnnotation(photo_id=photo_id, error=status_of(error)))
            except TagweaveError as error:
                answers.append(pb.PhotoAnnotation(photo_id=photo_id, error=uploads.failure_of_one(error)))
            fields.at_most(answers, MAX_ALBUM_PHOTOS, "album")
            yield pb.AnnotateAlbumResponse(photos_read=len(answers))
        if not embeddings:
            yield from (pb.AnnotateAlbumResponse(annotation=answer) for answer in answers)
            return
        version = self._model_version(library, kind)  # again: a long album can outlast a model
        annotation = tagger.annotate(
            library.uid,
            version,
            embeddings,
            vocabulary=vocabulary,
            use_context=not options.no_context,
            top=options.top or None,
        )
        predicted = iter(annotation.photos)
        for answer in answers:
            if not answer.HasField("error"):
                answer = pb.PhotoAnnotation(
                    photo_id=answer.photo_id,
                    group_id=annotation.group or "",
                    group_score=annotation.group_score,
                    tags=[pb.ScoredTag(tag=each.tag, score=each.score) for each in next(predicted)],
                    model_version=version or "",
                )
            yield pb.AnnotateAlbumResponse(annotation=answer)

    def _model_version(self, library: Library, kind: str) -> str | None:
        with self._catalog.reading(library) as tx:
            model = groups.model(tx, kind)
        return model.version if model else None


def _album(row: Row) -> pb.Album:
    return pb.Album(album_id=row.album_id, photo_count=row.photo_count, create_time=messages.timestamp(row.create_time))
