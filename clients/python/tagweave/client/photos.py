"""Photos."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from tagweave.client.parts import BoxLike, Labels, Part, box_message, several
from tagweave.client.uploads import PhotoFile, Source, UploadResult, send
from tagweave.v1 import photos_pb2 as pb
from tagweave.v1.photos_pb2_grpc import PhotoServiceStub
from tagweave.v1.resources_pb2 import Photo


class Photos(Part):
    @cached_property
    def _stub(self) -> PhotoServiceStub:
        return PhotoServiceStub(self._connection.channel)

    def add_all(self, files: Iterable[PhotoFile]) -> Iterator[UploadResult[PhotoFile]]:
        """Uploads as it is iterated. One result for each file, as they come; a file that fails raises nothing."""
        request = partial(pb.AddPhotosRequest, library_id=self._library)
        return send(self._connection, self._stub.AddPhotos, request, files)

    def add(
        self,
        photo_id: str,
        source: Source,
        *,
        labels: Labels = None,
        album_ids: Sequence[str] = (),
        replace: bool = False,
        accept_edit: bool = False,
    ) -> Photo:
        """Other bytes under a used id need `replace`, or `accept_edit` if they are an edit of its picture."""
        [result] = self.add_all([PhotoFile(photo_id, source, labels or {}, album_ids, replace, accept_edit)])
        if result.error:
            raise result.error
        return self.get(photo_id)

    def get(self, photo_id: str) -> Photo:
        return self._call(self._stub.GetPhoto, pb.GetPhotoRequest(library_id=self._library, photo_id=photo_id))

    def list(
        self, *, tags: Sequence[str] = (), album_id: str = "", labels: Labels = None, missing: bool = False
    ) -> Iterator[Photo]:
        """With `missing`, the photos whose files are gone, in place of the others."""
        request = pb.ListPhotosRequest(
            library_id=self._library, tags=several(tags), album_id=album_id, labels=labels, missing=missing
        )
        return self._connection.pages(self._stub.ListPhotos, request, "photos")

    def search(self, text: str, *, album_id: str = "", labels: Labels = None) -> Iterator[pb.FoundPhoto]:
        """By the words of tags, ids and albums, and then by looks."""
        request = pb.SearchPhotosRequest(library_id=self._library, text=text, album_id=album_id, labels=labels)
        return self._connection.pages(self._stub.SearchPhotos, request, "photos")

    def search_page(
        self,
        text: str,
        *,
        album_id: str = "",
        labels: Labels = None,
        page_size: int = 0,
        page_token: str = "",
        exhaustive: bool = False,
    ) -> pb.SearchPhotosResponse:
        """One page of `search`, which also says whether looks were searched, and how wholly."""
        request = pb.SearchPhotosRequest(library_id=self._library, text=text, album_id=album_id, labels=labels)
        request.page_size, request.page_token, request.exhaustive = page_size, page_token, exhaustive
        return self._call(self._stub.SearchPhotos, request)

    def update(
        self,
        photo_id: str,
        *,
        labels: Labels = None,
        album_ids: Sequence[str] | None = None,
        missing: bool | None = None,
    ) -> Photo:
        """Overwrites the fields that are given."""
        photo = Photo(photo_id=photo_id, labels=labels, album_ids=several(album_ids or ()), missing=bool(missing))
        request = pb.UpdatePhotoRequest(library_id=self._library, photo=photo)
        given = {"labels": labels, "album_ids": album_ids, "missing": missing}
        request.update_mask.paths.extend(name for name, value in given.items() if value is not None)
        return self._call(self._stub.UpdatePhoto, request)

    def rename(self, photo_id: str, new_id: str, *, source_folder: str = "") -> Photo:
        request = pb.RenamePhotoRequest(
            library_id=self._library, photo_id=photo_id, new_photo_id=new_id, source_folder=source_folder
        )
        return self._call(self._stub.RenamePhoto, request)

    def source_folders(self, *, labels: Labels = None) -> Iterator[str]:
        request = pb.ListSourceFoldersRequest(library_id=self._library, labels=labels)
        return self._connection.pages(self._stub.ListSourceFolders, request, "source_folders")

    def files(
        self, *, source_folder: str = "", photo_ids: Sequence[str] = (), labels: Labels = None
    ) -> Iterator[pb.StoredFile]:
        request = pb.ListPhotoFilesRequest(
            library_id=self._library, source_folder=source_folder, photo_ids=several(photo_ids), labels=labels
        )
        return self._connection.pages(self._stub.ListPhotoFiles, request, "files")

    def delete(self, photo_id: str) -> None:
        self._call(self._stub.DeletePhoto, pb.DeletePhotoRequest(library_id=self._library, photo_id=photo_id))

    def thumbnail(self, photo_id: str, box: BoxLike | None = None, size: int = 0) -> pb.Thumbnail:
        request = pb.GetThumbnailRequest(library_id=self._library, photo_id=photo_id, box=box_message(box), size=size)
        return self._call(self._stub.GetThumbnail, request)
