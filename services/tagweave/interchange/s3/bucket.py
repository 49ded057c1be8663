"""Lists and reads a bucket, and fails as a disk does. The endpoint and credentials are found as AWS's own tools do."""

import errno
import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import botocore.config
import botocore.session

from tagweave.interchange.s3.checksums import Checksums

_FIRST_BYTES = 2**17  # hold the metadata of most photos
_GROWTH, _MOST_BYTES = 64, 2**24  # of each further request, while a file is read straight on


@dataclass(frozen=True)
class StoredObject:
    key: str
    size: int
    etag: str


@dataclass
class Folder:
    files: dict[str, StoredObject] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)


class Bucket:
    """Each folder is listed once, so an import sees one state of it."""

    def __init__(self, name: str, checksums: Checksums, remark: Callable[[str], None]) -> None:
        self.name = name
        self.listed: dict[str, Folder] = {}  # by prefix
        self._checksums, self._remark = checksums, remark
        config = botocore.config.Config(
            connect_timeout=10, retries={"mode": "standard"}, response_checksum_validation="when_required"
        )
        with _as_os_error():
            self._client = botocore.session.Session().create_client("s3", config=config)

    def folder(self, prefix: str, is_name: Callable[[str], bool]) -> Folder:
        """What no path can reach is reported and left out."""
        if prefix not in self.listed:
            found = Folder()
            with _as_os_error():
                pages = self._client.get_paginator("list_objects_v2")
                for page in pages.paginate(Bucket=self.name, Prefix=prefix, Delimiter="/"):
                    found.folders.update(each["Prefix"][len(prefix) : -1] for each in page.get("CommonPrefixes", ()))
                    for each in page.get("Contents", ()):
                        found.files[each["Key"][len(prefix) :]] = StoredObject(each["Key"], each["Size"], _etag(each))
            # Consoles and mounts mark a folder with an empty object.
            found.files = {n: each for n, each in found.files.items() if each.size or (n and n not in found.folders)}
            unreachable = [name for name in found.files if not is_name(name)]
            unreachable += [f"{name}/" for name in found.folders if not is_name(name) or name in found.files]
            for name in sorted(unreachable):
                self._remark(f"s3://{self.name}/{prefix}{name} is left out, since no folder could hold that name")
                if name.endswith("/"):
                    found.folders.remove(name[:-1])
                else:
                    del found.files[name]
            self.listed[prefix] = found
        return self.listed[prefix]

    def known_checksum(self, stored: StoredObject) -> str:
        """Empty unless this version of it has been read to its end."""
        return self._checksums.get(self._version(stored)) if stored.etag else ""

    def open(self, stored: StoredObject) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self, stored))

    def read(self, stored: StoredObject, start: int, end: int) -> bytes:
        with _as_os_error():
            answer = self._client.get_object(Bucket=self.name, Key=stored.key, Range=f"bytes={start}-{end - 1}")
            data: bytes = answer["Body"].read()
        if _etag(answer) != stored.etag or len(data) != end - start:
            raise OSError(errno.ESTALE, "it has changed since the bucket was listed")
        return data

    def remember(self, stored: StoredObject, checksum: str) -> None:
        self._checksums.add(self._version(stored), checksum)

    def _version(self, stored: StoredObject) -> str:
        return f"{self._client.meta.endpoint_url} {self.name} {stored.etag} {stored.size} {stored.key}"


class _Reader(io.RawIOBase):
    """Fetches only the ranges that are read, and notes the checksum if they have been all of it in order."""

    def __init__(self, bucket: Bucket, stored: StoredObject) -> None:
        self._bucket, self._stored = bucket, stored
        self._position, self._start, self._block = 0, 0, b""
        self._hash, self._hashed = hashlib.sha256(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self._stored.size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "a position before its start")
        self._position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        if self._position >= self._stored.size:
            return 0
        if not 0 <= self._position - self._start < len(self._block):
            self._fetch()
        part = memoryview(self._block)[self._position - self._start :][: len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _fetch(self) -> None:
        follows = self._block and self._position == self._start + len(self._block)
        wanted = min(len(self._block) * _GROWTH, _MOST_BYTES) if follows else _FIRST_BYTES
        end = min(self._position + wanted, self._stored.size)
        self._start, self._block = self._position, self._bucket.read(self._stored, self._position, end)
        if self._start == self._hashed:
            self._hash.update(self._block)
            self._hashed = end
            if end == self._stored.size:
                self._bucket.remember(self._stored, self._hash.hexdigest())


def _etag(answer: dict[str, Any]) -> str:
    return str(answer.get("ETag", "")).strip('"')


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Never FileNotFoundError: a store that refuses, or a bucket that is missing, does not say that a photo is gone."""
    try:
        yield
    except Exception as error:  # botocore and urllib3 each raise their own
        fault = (getattr(error, "response", None) or {}).get("Error", {})
        raise OSError(
            errno.EIO, f"{fault['Code']}: {fault.get('Message')}" if "Code" in fault else str(error)
        ) from None
