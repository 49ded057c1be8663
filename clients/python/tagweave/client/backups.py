"""Backups and checks of the whole server. They need the owner's key, and take as long as they need."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tagweave.client.errors import Unavailable
from tagweave.client.parts import Part, several
from tagweave.v1 import backups_pb2 as pb
from tagweave.v1.backups_pb2_grpc import BackupServiceStub

Progress = Callable[[int], None]  # is given the bytes so far

_PART_BYTES = 2**20
_ALL_PHOTOS = 10**7  # for the deadline, which grows with them


class Backups(Part):
    @cached_property
    def _stub(self) -> BackupServiceStub:
        return BackupServiceStub(self._connection.channel)

    def save(
        self,
        file: Path | str,
        libraries: Sequence[str] = (),
        *,
        features: bool = True,
        progress: Progress = lambda done: None,
        pictures: Callable[[int, int], None] = lambda done, total: None,
    ) -> pb.BackupSummary:
        """Back up these libraries, or else all. The file is its owner's alone, and appears only once it is whole.

        The file's size is not known beforehand, so `pictures` is given those written so far and their total.
        """
        file = Path(file).resolve()
        if not file.parent.is_dir() or (file.exists() and not file.is_file()):
            raise OSError(f"{file} must name a plain file in a folder that exists")
        request = pb.CreateBackupRequest(library_ids=several(libraries), omit_features=not features)
        checksum, last = hashlib.sha256(), pb.CreateBackupResponse()
        descriptor, draft = tempfile.mkstemp(".partial", ".tagweave-", file.parent)
        try:
            with os.fdopen(descriptor, "wb") as written:
                for last in self._stream(self._stub.CreateBackup, request):
                    written.write(last.data)
                    checksum.update(last.data)
                    progress(written.tell())
                    if last.data:
                        pictures(last.picture_count, last.total_picture_count)
                written.flush()
                os.fsync(descriptor)
            if last.checksum != checksum.hexdigest():
                raise Unavailable("the backup did not arrive as it was sent")
            Path(draft).replace(file)
        finally:
            Path(draft).unlink(missing_ok=True)
        _sync(file.parent)
        return last.summary

    def restore(
        self,
        file: Path | str,
        libraries: Sequence[str] = (),
        *,
        keys: bool = False,
        progress: Progress = lambda done: None,
    ) -> pb.BackupSummary:
        """Restore these libraries, or else all. `keys` brings back their API keys, even any revoked elsewhere since."""
        first, failures = pb.RestoreBackupRequest(library_ids=several(libraries), restore_keys=keys), list[Exception]()

        def requests() -> Iterator[pb.RestoreBackupRequest]:
            yield first
            done = 0
            try:
                with Path(file).open("rb") as opened:
                    while data := opened.read(_PART_BYTES):
                        yield pb.RestoreBackupRequest(data=data)
                        progress(done := done + len(data))
            except OSError as error:  # gRPC would only log it
                failures.append(error)

        try:
            [response] = self._stream(self._stub.RestoreBackup, requests())
        finally:
            if failures:
                raise failures[0] from None
        summary: pb.BackupSummary = response.summary
        return summary

    def verify(self, libraries: Sequence[str] = (), *, repair: bool = False) -> Iterator[pb.VerifyServerResponse]:
        """The faults, as they are found. Nothing is checked or repaired beyond what is read."""
        request = pb.VerifyServerRequest(library_ids=several(libraries), repair=repair)
        return self._stream(self._stub.VerifyServer, request)

    def _stream(self, method: Any, request: Any) -> Iterator[Any]:
        return self._connection.stream(method, request, _ALL_PHOTOS)


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
