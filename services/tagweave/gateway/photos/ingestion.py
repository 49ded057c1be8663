"""Takes a file in: its blobs are written first, then one transaction makes it part of the library."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Self, TypeVar

from tagweave.domain.errors import InvalidArgument, NotFound, TagweaveError
from tagweave.domain.photos.capture import CaptureDate
from tagweave.domain.photos.images import library_folder
from tagweave.domain.photos.working_copies import is_intact
from tagweave.gateway.backends.alignment import Comparisons, NotCompared
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.operations.idempotency import recalled, remember
from tagweave.internal.v1 import features_pb2
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import upload
from tagweave.store.blobs.storage import MissingBlob
from tagweave.store.catalog import contents, garbage
from tagweave.store.catalog.contents import NewContent
from tagweave.store.catalog.database import SECOND, Library, Transaction, new_id
from tagweave.store.catalog.records import Content
from tagweave.v1.groups_pb2 import AddGroupPhotosResponse, GroupPhotoUpload
from tagweave.v1.photos_pb2 import AddPhotosResponse, PhotoUpload
from tagweave.v1.resources_pb2 import UPLOAD_OUTCOME_BYTES_NEEDED, UPLOAD_OUTCOME_UNCHANGED, UPLOAD_OUTCOME_UPDATED
from tagweave.v1.standing_objects_pb2 import AddObjectExampleRequest, AddObjectExampleResponse

Result = TypeVar("Result", AddPhotosResponse, AddGroupPhotosResponse, AddObjectExampleResponse)


def _checked_checksum(data: bytes, checksum: str) -> str:
    checksum = checksum.lower()
    if checksum and not re.fullmatch("[0-9a-f]{64}", checksum):
        raise InvalidArgument("checksum", "must be a SHA-256 in hex")
    actual = hashlib.sha256(data).hexdigest()
    if not data and checksum in ("", actual):
        raise InvalidArgument("image", "the file is empty")
    if data and checksum not in ("", actual):
        raise InvalidArgument("checksum", "does not match the bytes that arrived")
    return checksum or actual


class Ingestion(Generic[Result]):
    """One upload. `prepare` is slow and may run beside others; `commit` is called in order."""

    def __init__(
        self,
        backends: PhotoBackends,
        library: Library,
        request: PhotoUpload | GroupPhotoUpload | AddObjectExampleRequest,
        data: bytes,
        kind: type[Result],
        write: Callable[[Transaction, Content], Result],
    ) -> None:
        """`data` is empty when the checksum came alone. `write` is given the file's content."""
        # The checksum also makes the request's fingerprint cover its bytes.
        request.checksum = self._checksum = _checked_checksum(data, request.checksum)
        self._backends = backends
        self._library = library
        self._request = request
        self._data = data
        self._kind: type[Result] = kind
        self._write: Callable[[Transaction, Content], Result] = write
        self._searchable = not isinstance(request, GroupPhotoUpload)
        self.comparisons = Comparisons(backends.features)
        self._new: NewContent | None = None
        self.content: Content | NewContent | None = None  # once prepared, if the library has the bytes
        self._damaged = False  # the library knows the file, but its working copy is lost or damaged

    def prepare(self, refuse: Callable[[Transaction], None] = lambda tx: None) -> Self:
        """Extract the file, unless the library has it whole. `refuse` may raise first, to spare the work."""
        with self._backends.catalog.reading(self._library) as tx:
            if self._recalled(tx):
                return self
            refuse(tx)
            known = self._known(tx)
        self._damaged = known is not None and not self._has_working_copy(known)
        self._new = self._extract() if self._data and not known else None
        self.content = known or self._new
        if known and self._damaged and self._data:
            self._mend(known)
        return self

    def commit(self) -> Result:
        try:
            return self._commit()
        finally:
            self._data = b""  # a stream keeps its last photo while it waits for the next

    def _commit(self) -> Result:
        try:
            while True:
                try:
                    with self._backends.catalog.writing(self._library) as tx:
                        before = tx.library.index_number
                        result = self._recalled(tx) or self._store(tx)
                    break
                except NotCompared as needed:
                    self.comparisons.make(needed)
        finally:
            self._drop_if_unused()
        if tx.library.index_number != before:
            self._backends.search.follow(tx.library.uid, tx.library.index_number)
        if result.outcome == UPLOAD_OUTCOME_BYTES_NEEDED and self._data:
            return self.prepare()._commit()  # the equal bytes that `prepare` saw have been deleted since
        return result

    def _recalled(self, tx: Transaction) -> Result | None:
        return recalled(tx.db, self._library.library_id, self._request, self._kind)

    def _known(self, tx: Transaction) -> Content | None:
        return contents.by_checksum(tx, self._checksum, searchable=self._searchable)

    def _store(self, tx: Transaction) -> Result:
        content = self._known(tx) or (contents.add(tx, self._new) if self._new else None)
        if content is None or (self._damaged and not self._data):
            return self._kind(outcome=UPLOAD_OUTCOME_BYTES_NEEDED)
        result = self._write(tx, content)
        if self._damaged and isinstance(result, AddPhotosResponse):  # an index that was rebuilt meanwhile lacks it
            tx.log("photo", result.photo.photo_id, index_key=content.key)
        if self._damaged and result.outcome == UPLOAD_OUTCOME_UNCHANGED:
            result.outcome = UPLOAD_OUTCOME_UPDATED
        if self._data or result.outcome != UPLOAD_OUTCOME_UNCHANGED:  # a rerun that skips a photo then writes nothing
            remember(tx.db, self._library.library_id, self._request, result)
        return result

    def _has_working_copy(self, content: Content) -> bool:
        try:
            return is_intact(self._backends.blobs.read(content.image.working_copy_key))
        except MissingBlob:
            return False

    def _mend(self, content: Content) -> None:
        """Writes the blobs again where they were, so that everything that refers to the content stands."""
        try:
            self._ingest(content.folder)
        finally:
            known = None
            with suppress(NotFound), self._backends.catalog.reading(self._library) as tx:
                known = self._known(tx)
            if known is None or known.folder != content.folder:  # deleted meanwhile: leave nothing of it behind
                self._backends.blobs.delete_folder(content.folder)

    def _ingest(self, folder: str) -> features_pb2.IngestResponse:
        requests = (
            features_pb2.IngestRequest(image=part, folder=folder, local_features=self._searchable)
            for part in wire.image_parts(self._data)
        )
        return upload(self._backends.features.Ingest, requests)

    def _extract(self) -> NewContent:
        folder = f"{library_folder(self._library.uid)}/contents/{new_id()}"
        with self._backends.catalog.recording() as db:
            garbage.reserve(db, folder)
        try:
            facts = self._ingest(folder)
        except TagweaveError:
            with suppress(OSError, TagweaveError):  # the folder is listed, so a later collection tries again
                self._backends.blobs.delete_folder(folder)
            raise
        date, placed = CaptureDate.parse(facts.capture_date), facts.HasField("place")
        return NewContent(
            folder=folder,
            searchable=self._searchable,
            checksum=self._checksum,
            width=facts.width,
            height=facts.height,
            orientation=facts.orientation,
            pixel_digest=facts.pixel_digest,
            capture_time=date.seconds * SECOND if date and date.exact else None,
            capture_date=facts.capture_date,
            latitude=facts.place.latitude if placed else None,
            longitude=facts.place.longitude if placed else None,
        )

    def _drop_if_unused(self) -> None:
        if self._new:
            with self._backends.catalog.snapshot() as db:
                unused = garbage.is_listed(db, self._new.folder)
            if unused:
                self._backends.blobs.delete_folder(self._new.folder)
