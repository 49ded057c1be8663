"""Albums, and tagging them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

from tagweave.client.errors import TagweaveError
from tagweave.client.parts import Labels, Part, model_kind, several
from tagweave.client.uploads import Source, chunked, loaded, unreadable
from tagweave.v1 import albums_pb2 as pb
from tagweave.v1.albums_pb2_grpc import AlbumServiceStub

Evidence: TypeAlias = Literal["all", "tags_only", "appearance_only"]

_DESCRIBED_AT_ONCE = 32  # few enough to be described anew within one deadline


class Albums(Part):
    @cached_property
    def _stub(self) -> AlbumServiceStub:
        return AlbumServiceStub(self._connection.channel)

    def create(self, album_id: str) -> pb.Album:
        return self._call(self._stub.CreateAlbum, pb.CreateAlbumRequest(library_id=self._library, album_id=album_id))

    def get(self, album_id: str, *, labels: Labels = None) -> pb.Album:
        request = pb.GetAlbumRequest(library_id=self._library, album_id=album_id, labels=labels)
        return self._call(self._stub.GetAlbum, request)

    def update_photos(self, album_id: str, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> pb.Album:
        request = pb.UpdateAlbumPhotosRequest(
            library_id=self._library, album_id=album_id, add_photo_ids=several(add), remove_photo_ids=several(remove)
        )
        return self._call(self._stub.UpdateAlbumPhotos, request)

    def rename(self, album_id: str, new_id: str) -> pb.Album:
        request = pb.RenameAlbumRequest(library_id=self._library, album_id=album_id, new_album_id=new_id)
        return self._call(self._stub.RenameAlbum, request)

    def delete(self, album_id: str) -> None:
        self._call(self._stub.DeleteAlbum, pb.DeleteAlbumRequest(library_id=self._library, album_id=album_id))

    def annotate(
        self,
        album: str | Sequence[str] | Mapping[str, Source],
        *,
        model: str = "embedding",
        vocabulary: Sequence[str] = (),
        top: int = 0,
        context: bool = True,
        group: str = "",
        forbid: Sequence[str] = (),
        evidence: Evidence = "all",
        labels: Labels = None,
        progress: Callable[[int], None] = lambda photos_read: None,
    ) -> list[pb.PhotoAnnotation]:
        """Predict tags for a stored album by its id, for stored photos by a list of ids, or for files by name.

        A bad file has its `error` set. `group` names the album's group in place of matching. With `labels`, only
        stored photos that have them are read, and only what such photos taught is used.
        """
        options = pb.AnnotateOptions(
            model=model_kind(model),
            vocabulary=several(vocabulary),
            top=top,
            no_context=not context,
            group_id=group,
            forbidden_group_ids=several(forbid),
            labels=labels,
            evidence=pb.GroupEvidence.Value(
                f"GROUP_EVIDENCE_{'UNSPECIFIED' if evidence == 'all' else evidence.upper()}"
            ),
        )
        unread: dict[str, OSError] = {}
        named = {name: loaded(source) for name, source in album.items()} if isinstance(album, Mapping) else {}

        def files() -> Iterator[pb.AnnotateUploadsRequest]:
            header: dict[str, Any] = {"library_id": self._library, "options": options}
            for name, source in named.items():
                failed = partial(unread.__setitem__, name)
                yield from chunked(pb.AnnotateUploadsRequest, source, failed, photo_id=name, **header)
                header = {}

        def events() -> Iterator[pb.AnnotateAlbumResponse]:
            if isinstance(album, Mapping):
                return self._connection.stream(self._stub.AnnotateUploads, files(), len(album), len(vocabulary))
            request = pb.AnnotateAlbumRequest(library_id=self._library, options=options)
            if isinstance(album, str):
                request.album_id, photos = album, self.get(album, labels=labels).photo_count
            else:
                request.photo_ids[:], photos = album, len(album)
            return self._connection.stream(self._stub.AnnotateAlbum, request, photos, len(vocabulary))

        patience = self._connection.patience()
        while True:
            try:
                annotations = []
                for event in events():
                    if event.HasField("annotation"):
                        annotations.append(event.annotation)
                    else:
                        progress(event.photos_read)
                break
            except TagweaveError as error:
                patience.wait_or_raise(error)
        for annotation in annotations:
            if annotation.HasField("error") and annotation.photo_id in unread:
                annotation.error.message = str(unreadable(unread[annotation.photo_id]))
        return annotations

    def describe(self, checksums: Sequence[str], *, model: str = "embedding") -> Iterator[Sequence[float]]:
        """The embeddings or visual word counts of stored photos, each named by its file's SHA-256."""
        for start in range(0, len(several(checksums)), _DESCRIBED_AT_ONCE):
            some = checksums[start : start + _DESCRIBED_AT_ONCE]
            request = pb.DescribePhotosRequest(library_id=self._library, model=model_kind(model), checksums=some)
            yield from (photo.values for photo in self._call(self._stub.DescribePhotos, request).photos)

    def list(self, *, labels: Labels = None) -> Iterator[pb.Album]:
        request = pb.ListAlbumsRequest(library_id=self._library, labels=labels)
        return self._connection.pages(self._stub.ListAlbums, request, "albums")
