"""Streams of chunked photos."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from google.rpc import status_pb2

from tagweave.domain.errors import Aborted, AlreadyExists, InvalidArgument, TagweaveError
from tagweave.domain.images import MAX_IMAGE_BYTES
from tagweave.runtime.interceptors import status_of
from tagweave.v1.albums_pb2 import AnnotateUploadsRequest
from tagweave.v1.groups_pb2 import AddGroupPhotosRequest
from tagweave.v1.photos_pb2 import AddPhotosRequest

Chunk = TypeVar("Chunk", AddPhotosRequest, AddGroupPhotosRequest, AnnotateUploadsRequest)


@dataclass(frozen=True)
class Sent(Generic[Chunk]):
    header: Chunk  # its first message
    _data: bytes | InvalidArgument

    def data(self) -> bytes:
        if isinstance(self._data, InvalidArgument):
            raise self._data
        return self._data


def opened(requests: Iterator[Chunk], is_header: Callable[[Chunk], bool]) -> tuple[Chunk, Iterator[Sent[Chunk]]]:
    """A stream's first message, and its photos."""
    first = next(requests, None)
    if first is None:
        raise InvalidArgument("chunk", "the stream holds no photos")
    return first, _photos(itertools.chain([first], requests), is_header)


def _photos(requests: Iterator[Chunk], is_header: Callable[[Chunk], bool]) -> Iterator[Sent[Chunk]]:
    cut_short = InvalidArgument("more_chunks", "is set on the photo's last message, so its end is missing")
    too_large = InvalidArgument("image", f"the file is larger than the limit of {MAX_IMAGE_BYTES // 2**20} MB")
    header: Chunk | None = None
    chunks: list[bytes] = []
    size = 0
    for request in requests:
        if header is not None and is_header(request):
            yield Sent(header, cut_short)
            header = None
        if header is None:
            header, chunks, size = request, [], 0
        chunk = request.chunk
        size += len(chunk)
        if size <= MAX_IMAGE_BYTES:
            chunks.append(chunk)
        if not request.more_chunks:
            yield Sent(header, b"".join(chunks) if size <= MAX_IMAGE_BYTES else too_large)
            header, chunks = None, []
    if header is not None:
        yield Sent(header, cut_short)


def failure_of_one(error: TagweaveError) -> status_pb2.Status:
    """The status for a photo's own result. A fault that is not the photo's ends the stream instead."""
    if isinstance(error, InvalidArgument | AlreadyExists | Aborted) or type(error) is TagweaveError:
        return status_of(error)
    raise error
