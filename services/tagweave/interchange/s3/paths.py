"""A bucket's objects as paths, so that all that imports a folder imports a bucket too."""

import errno
import os
import re
import stat
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import quote, unquote

from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.s3.checksums import Checksums

if TYPE_CHECKING:
    from pathlib import PosixPath as _LocalPath

    from tagweave.interchange.s3.bucket import Bucket, Folder, StoredObject
else:
    _LocalPath = type(Path())  # before Python 3.12, Path itself cannot be subclassed

_SCHEME = "s3:"


def is_url(text: str) -> bool:
    return text.startswith(f"{_SCHEME}//")


class BucketPath(_LocalPath):
    """Its parts are "s3:", the bucket and the names in the key. It can be listed and read, and nothing more.

    Functions of `os` know nothing of it, so code that is given a photo's path keeps to the path's own methods.
    """

    bucket: ClassVar["Bucket"]  # each has a subclass, as that is all that a path hands on to those made from it

    def __str__(self) -> str:
        return "//".join([_SCHEME, "/".join(self.parts[1:])]) if self.parts[:1] == (_SCHEME,) else super().__str__()

    @property
    def key(self) -> str:
        return "/".join(self.parts[2:])

    def as_uri(self) -> str:
        return quote(str(self), ":/")

    def named(self, uri: str) -> Self | None:
        """The path that `as_uri` gave this for, if it is in the same bucket."""
        return type(self)(unquote(uri)) if f"{uri}/".startswith(f"{_SCHEME}//{self.bucket.name}/") else None

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def samefile(self, other: object) -> bool:
        return self == other

    def is_symlink(self) -> bool:
        return False

    def is_dir(self, **_: bool) -> bool:
        if above := self.bucket.listed.get(self.parent._prefix) if self.key else None:
            return self.name in above.folders
        folder = self._folder()  # the credentials may not allow a look at the one above
        return bool(folder.files or folder.folders or not self.key)

    def is_file(self, **_: bool) -> bool:
        return bool(self.key) and self.name in self.parent._folder().files

    def iterdir(self) -> Generator[Self, None, None]:
        folder = self._folder()
        return (self / name for name in sorted([*folder.files, *folder.folders]))

    def stat(self, **_: bool) -> os.stat_result:
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, self._stored().size, 0, 0, 0))

    def open(self, mode: str = "r", *_: Any, **__: Any) -> Any:
        if mode != "rb":
            raise OSError(errno.EROFS, "a bucket is only read, and as bytes", str(self))
        return self.bucket.open(self._stored())

    @property
    def _prefix(self) -> str:
        return self.key and f"{self.key}/"

    def _folder(self) -> "Folder":
        return self.bucket.folder(self._prefix, self._can_hold)

    def _can_hold(self, name: str) -> bool:
        return name != ".." and (self / name).parts == (*self.parts, name)

    def _stored(self) -> "StoredObject":
        if not self.is_file():
            raise FileNotFoundError(errno.ENOENT, "No such object", str(self))
        return self.parent._folder().files[self.name]


def known_checksum(path: Path) -> str:
    """Empty unless it can be had without reading the file."""
    with suppress(OSError):  # its upload reports it
        return path.bucket.known_checksum(path._stored()) if isinstance(path, BucketPath) else ""
    return ""


class Buckets:
    """Opens each bucket once. `notes` is a folder for their checksums."""

    def __init__(self, notes: Path, remark: Callable[[str], None]) -> None:
        self._notes, self._remark = notes, remark
        self._kinds: dict[str, type[BucketPath]] = {}

    def path(self, url: str) -> BucketPath:
        from tagweave.interchange.s3.bucket import Bucket  # only an import from a bucket needs botocore

        named = re.fullmatch(r"s3://([A-Za-z0-9][\w.-]*)(/.*)?", url, re.ASCII | re.DOTALL)
        if not named:
            raise InvalidArgument("s3://", "must be followed by BUCKET/PREFIX; credentials go in AWS_* variables")
        if named[1] not in self._kinds:
            bucket = Bucket(named[1], Checksums(self._notes / named[1]), self._remark)
            self._kinds[named[1]] = type(BucketPath.__name__, (BucketPath,), {"bucket": bucket})
        return self._kinds[named[1]](url)
