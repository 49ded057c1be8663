"""Sends files in chunks, and only those that the server lacks."""

import hashlib
import io
import itertools
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from tagweave.client.connection import Connection
from tagweave.client.errors import InvalidArgument, NotFound, TagweaveError, from_status
from tagweave.client.parts import several
from tagweave.v1 import groups_pb2, photos_pb2, resources_pb2

CHUNK_BYTES = 2**20
_FILES_A_STREAM = 250
_HELD_BYTES = 64 * 2**20  # in memory for one stream
_MAX_FILE_BYTES = 256 * 2**20  # that the gateway takes


class Readable(Protocol):
    """A binary file object, such as the body of an S3 answer. It is read once, from where it stands, and left open."""

    def read(self, size: int, /) -> bytes: ...


Source = Path | bytes | Readable
Loaded = Path | bytes | OSError  # what can be read again for a retry, or fail again


@dataclass(frozen=True)
class Stored:
    """Bytes that the library has already: in a photo for a PhotoFile, in a group for a GroupPhoto."""

    checksum: str


@dataclass(frozen=True)
class PhotoFile:
    photo_id: str
    source: Source | Stored
    labels: Mapping[str, str] = field(default_factory=dict)
    album_ids: Sequence[str] = ()
    replace: bool = False
    accept_edit: bool = False
    former_ids: Sequence[str] = ()
    source_folder: str = ""
    checksum: str = ""  # if it has been worked out already
    capture: photos_pb2.Capture | None = None
    correction: photos_pb2.Capture | None = None

    def upload(self) -> photos_pb2.PhotoUpload:
        return photos_pb2.PhotoUpload(
            photo_id=self.photo_id,
            labels=self.labels,
            album_ids=several(self.album_ids),
            replace=self.replace,
            accept_edit=self.accept_edit,
            former_ids=several(self.former_ids),
            source_folder=self.source_folder,
            checksum=self.checksum,
            capture=self.capture,
            correction=self.correction,
        )


@dataclass(frozen=True)
class GroupPhoto:
    group_id: str
    source: Source | Stored
    tags: Sequence[str]
    raw: bool = False  # the tags are raw ones from the web, which training cleans
    credit: groups_pb2.Credit | None = None

    def upload(self) -> groups_pb2.GroupPhotoUpload:
        return groups_pb2.GroupPhotoUpload(
            group_id=self.group_id, tags=several(self.tags), raw=self.raw, credit=self.credit
        )


File = TypeVar("File", PhotoFile, GroupPhoto)


@dataclass(frozen=True)
class UploadResult(Generic[File]):
    file: File
    outcome: str  # "added", "unchanged", "updated", "replaced" or "failed"
    error: TagweaveError | None = None
    photo: resources_pb2.Photo | None = None  # as stored, for a PhotoFile that did not fail
    edited: bool = False  # the file is an edit of the stored picture, so the photo kept everything
    dropped_tagging_count: int = 0  # the accepted ones that went with an unrelated picture
    former_id: str = ""  # the one of `former_ids` that the photo had until now


class _Offer(NamedTuple, Generic[File]):
    file: File
    upload: Any
    source: Loaded


def loaded(source: Source) -> Loaded:
    """A file object is read into memory, since it may not seek, and its owner may close it."""
    if isinstance(source, Path | bytes):
        return source
    if isinstance(source, str | os.PathLike):
        return Path(source)
    try:
        return _read(source)
    except OSError as error:
        return error
    except (TypeError, UnicodeDecodeError):
        return OSError("it must be opened in binary mode")
    except Exception as error:  # each storage library has its own
        return OSError(str(error))


def _read(source: Readable) -> bytes:
    held = io.BytesIO()
    while True:
        chunk: Any = source.read(CHUNK_BYTES)
        if isinstance(chunk, Coroutine):
            chunk.close()
            raise OSError("it is asynchronous; await its bytes and pass those")
        if chunk is None:  # what has come so far would pass for all of it
            raise OSError("it must block until it has bytes")
        if not held.write(chunk):
            return held.getvalue()
        if held.tell() > _MAX_FILE_BYTES:
            raise OSError(f"it is over the limit of {_MAX_FILE_BYTES // 2**20} MB")


def checksum_of(source: Source | Loaded | Stored) -> str:
    if isinstance(source, Stored):
        return source.checksum
    with opened(source) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def unreadable(error: OSError) -> InvalidArgument:
    return InvalidArgument(f"the file cannot be read: {error.strerror or error}")


def chunked(
    request: Callable[..., Any], source: Loaded, failed: Callable[[OSError], None], **header: Any
) -> Iterator[Any]:
    """One photo's messages. If reading fails, its last message has no end, so the server fails that photo alone."""
    try:
        with opened(source) as file:
            chunk = file.read(CHUNK_BYTES)
            while following := file.read(CHUNK_BYTES):
                yield request(**header, chunk=chunk, more_chunks=True)
                header, chunk = {}, following
        yield request(**header, chunk=chunk)
    except OSError as error:
        failed(error)
        yield request(**header, more_chunks=True)


def send(
    connection: Connection, method: Any, request: Callable[..., Any], files: Iterable[File]
) -> Iterator[UploadResult[File]]:
    """Offer each file's checksum, then the bytes of those that are needed."""
    parts = itertools.count()
    for batch in _batches(files):
        offers: list[_Offer[File]] = []
        for (file, source), part in zip(batch, parts, strict=False):
            try:
                upload = file.upload()
                upload.checksum = upload.checksum or checksum_of(source)
                upload.request_id = connection.request_id(part)
                offers.append(_Offer(file, upload, b"" if isinstance(source, Stored) else source))
            except OSError as error:
                yield UploadResult(file, "failed", unreadable(error))
            except UnicodeEncodeError:
                yield UploadResult(file, "failed", InvalidArgument("its name is not valid UTF-8"))
        for with_bytes in (False, True):
            needed = []
            for offer, response in _exchange(connection, method, request, offers, with_bytes=with_bytes):
                if response.outcome == resources_pb2.UPLOAD_OUTCOME_BYTES_NEEDED and not with_bytes:
                    needed.append(offer)
                else:
                    yield _result(offer.file, response)
            offers = needed


def _batches(files: Iterable[File]) -> Iterator[list[tuple[File, Loaded | Stored]]]:
    """A file object is read before the next file is asked for."""
    batch: list[tuple[File, Loaded | Stored]] = []
    held = 0
    for file in files:
        source = file.source if isinstance(file.source, Stored) else loaded(file.source)
        batch.append((file, source))
        held += len(source) if isinstance(source, bytes) else 0
        if len(batch) == _FILES_A_STREAM or held >= _HELD_BYTES:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _exchange(
    connection: Connection,
    method: Any,
    request: Callable[..., Any],
    offers: list[_Offer[File]],
    *,
    with_bytes: bool,
) -> Iterator[tuple[_Offer[File], Any]]:
    """A broken stream goes on from the first file with no answer. Request ids make that safe."""

    def requests(rest: list[_Offer[File]]) -> Iterator[Any]:
        for offer in rest:
            yield from chunked(request, offer.source if with_bytes else b"", lambda _: None, upload=offer.upload)

    answered, patience = 0, connection.patience()
    while rest := offers[answered:]:
        try:
            for offer, response in zip(rest, connection.stream(method, requests(rest), len(rest)), strict=True):
                answered, patience = answered + 1, connection.patience()
                yield offer, response
        except TagweaveError as error:
            patience.wait_or_raise(error)


def _result(file: File, response: Any) -> UploadResult[File]:
    if response.HasField("error"):
        return UploadResult(file, "failed", from_status(response.error))
    if response.outcome == resources_pb2.UPLOAD_OUTCOME_BYTES_NEEDED:
        if isinstance(file.source, Stored):
            holder = "photo" if isinstance(file, PhotoFile) else "group"
            return UploadResult(file, "failed", NotFound(f"no {holder} of the library has these bytes"))
        return UploadResult(file, "failed", InvalidArgument("the file was emptied while it was being sent"))
    outcome = resources_pb2.UploadOutcome.Name(response.outcome).removeprefix("UPLOAD_OUTCOME_").lower()
    if not isinstance(file, PhotoFile):
        return UploadResult(file, outcome)
    kept = response.edited, response.dropped_tagging_count, response.former_id
    return UploadResult(file, outcome, None, response.photo, *kept)


def opened(source: Source | Loaded) -> io.BufferedReader | io.BytesIO:
    content = source if isinstance(source, OSError) else loaded(source)
    if isinstance(content, OSError):
        raise content
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
