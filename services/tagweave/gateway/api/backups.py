"""BackupService."""

import hashlib
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Any

import grpc

from tagweave.domain.errors import TagweaveError
from tagweave.gateway.auth.keyring import Keyring
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.maintenance.backup import Backup
from tagweave.gateway.maintenance.blob_gc import BlobCollector
from tagweave.gateway.maintenance.restore import Restored, restore
from tagweave.gateway.maintenance.verification import Verification, resume
from tagweave.v1 import backups_pb2 as pb
from tagweave.v1 import backups_pb2_grpc

logger = logging.getLogger(__name__)

_PART_BYTES = 2**20


class BackupServicer(backups_pb2_grpc.BackupServiceServicer):
    def __init__(
        self, backends: PhotoBackends, collector: BlobCollector, keyring: Keyring, check_stores: Callable[[], None]
    ) -> None:
        self._backends = backends
        self._collector = collector
        self._keyring = keyring
        self._check_stores = check_stores

    def CreateBackup(
        self, request: pb.CreateBackupRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.CreateBackupResponse]:
        wanted, checksum = set(request.library_ids), hashlib.sha256()
        backup = Backup(self._backends.catalog, self._backends.blobs, wanted, features=not request.omit_features)
        with closing(backup.parts()) as parts:
            for part in parts:
                checksum.update(part)
                for start in range(0, len(part), _PART_BYTES):
                    yield pb.CreateBackupResponse(
                        data=part[start : start + _PART_BYTES],
                        picture_count=backup.pictures,
                        total_picture_count=backup.total_pictures,
                    )
        self._collect_garbage()
        logger.info("a backup of %d libraries was made", len(backup.libraries))
        yield pb.CreateBackupResponse(summary=_summary(backup), checksum=checksum.hexdigest())

    def RestoreBackup(
        self, request_iterator: Iterator[pb.RestoreBackupRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.RestoreBackupResponse]:
        first = next(request_iterator, pb.RestoreBackupRequest())
        file = io.BufferedReader(_Upload(request.data for request in chain([first], request_iterator)))
        try:
            catalog, blobs = self._backends.catalog, self._backends.blobs
            restored = restore(catalog, blobs, file, set(first.library_ids), keys=first.restore_keys)
        finally:
            self._collect_garbage()
        if first.restore_keys:
            self._keyring.after_changing()
        logger.info("%d libraries were restored", len(restored.libraries))
        for uid in restored.libraries:
            with suppress(TagweaveError):  # it is restored, whatever becomes of this
                resume(self._backends, uid)
        summary = _summary(restored)
        summary.omitted_key_count = restored.omitted_keys
        yield pb.RestoreBackupResponse(summary=summary)

    def VerifyServer(
        self, request: pb.VerifyServerRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.VerifyServerResponse]:
        self._check_stores()  # open connections would not notice that the catalog's file has gone
        verification = Verification(self._backends, repair=request.repair)
        for faults in verification.run(set(request.library_ids)):
            yield pb.VerifyServerResponse(
                faults=[pb.Fault(**vars(fault)) for fault in faults],
                picture_count=verification.pictures,
                total_picture_count=verification.total_pictures,
            )

    def _collect_garbage(self) -> None:
        with suppress(TagweaveError):  # its next round tries again
            self._collector.collect()


def _summary(done: Backup | Restored) -> pb.BackupSummary:
    return pb.BackupSummary(library_ids=done.libraries.values(), picture_count=done.pictures, lost_count=done.lost)


class _Upload(io.RawIOBase):
    """A stream's parts as a file."""

    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = filter(None, parts)
        self._part = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._part.readinto(buffer)):
            self._part = io.BytesIO(next(self._parts, b""))
            count = self._part.readinto(buffer)
        return count
