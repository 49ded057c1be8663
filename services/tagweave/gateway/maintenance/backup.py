"""Writes a backup while the server serves."""

import tempfile
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import IO

from tagweave.domain.errors import Unavailable
from tagweave.domain.photos.images import StoredImage, library_folder
from tagweave.domain.photos.working_copies import is_intact
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.runtime.process.background import Heartbeat
from tagweave.runtime.rpc.calls import stop_if_cancelled
from tagweave.store.blobs.archive import BLOB_NAME, Writer
from tagweave.store.blobs.storage import Blobs, MissingBlob
from tagweave.store.catalog import garbage, schema, transfer
from tagweave.store.catalog.database import Catalog

_FOLDERS_AT_ONCE = 8


class Backup:
    """The counts are complete once `parts` has ended."""

    def __init__(self, catalog: Catalog, blobs: Blobs, library_ids: Collection[str], *, features: bool) -> None:
        self._catalog = catalog
        self._blobs = blobs
        self._wanted = library_ids
        self._features = features
        self._writer = Writer()
        self.libraries: dict[str, str] = {}
        self.pictures = self.total_pictures = 0
        self.lost = 0

    def parts(self) -> Generator[bytes, None, None]:
        with self._held() as hold, tempfile.TemporaryFile() as rows, tempfile.TemporaryFile("w+") as folders:
            self._spool(rows, folders, hold)
            for part in chain(iter(partial(rows.read, 2**20), b""), self._blob_parts(folders)):
                hold.on_progress()
                yield part
            hold.on_progress()
            yield self._writer.end(list(self.libraries.values()), self.pictures, self.lost)

    @contextmanager
    def _held(self) -> Iterator[Heartbeat]:
        with self._catalog.recording() as db:
            hold_id = garbage.hold(db)

        def renew() -> None:
            with self._catalog.recording() as db:
                garbage.renew_hold(db, hold_id)

        try:
            yield Heartbeat(garbage.HOLD_SECONDS, renew)
        finally:
            with suppress(Unavailable), self._catalog.recording() as db:  # or it runs out by itself
                garbage.release(db, hold_id)

    def _spool(self, rows: IO[bytes], folders: IO[str], hold: Heartbeat) -> None:
        """To disk first, so that a slow caller keeps no snapshot open."""
        rows.write(self._writer.begin())
        with self._catalog.snapshot() as db:
            self.libraries = transfer.chosen(db, self._wanted)
            for table, some in transfer.rows_of(db, self._wanted):
                stop_if_cancelled()
                hold.on_progress()
                rows.write(self._writer.rows(table.name, some))
                if table is schema.contents:
                    folders.writelines(f"{row['folder']}\n" for row in some)
                    self.total_pictures += len(some)
        rows.seek(0)
        folders.seek(0)

    def _blob_parts(self, folders: IO[str]) -> Iterator[bytes]:
        for uid in self.libraries:  # the models first, since a training that ends meanwhile replaces them
            for key, data in self._read(self._keys(f"{library_folder(uid)}/models")):
                yield self._writer.blob(key, data)
        images = (StoredImage(line.strip(), 0, 0) for line in folders)
        for image, reading in map_concurrently(images, self._picture, _FOLDERS_AT_ONCE):
            blobs = reading.result()
            self.pictures += 1
            self.lost += not is_intact(blobs.get(image.working_copy_key, b""))
            yield b"".join(self._writer.blob(key, data) for key, data in blobs.items())

    def _picture(self, image: StoredImage) -> dict[str, bytes]:
        derived = [key for key in self._keys(image.folder) if key.endswith(".safetensors")] if self._features else []
        return dict(self._read([image.working_copy_key, *derived]))

    def _keys(self, folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in self._blobs.names(folder) if BLOB_NAME.fullmatch(name)]

    def _read(self, keys: list[str]) -> Iterator[tuple[str, bytes]]:
        for key in keys:
            with suppress(MissingBlob):
                yield key, self._blobs.read(key)
