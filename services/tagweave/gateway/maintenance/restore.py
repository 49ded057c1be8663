"""Restores a backup into a server that serves.

Each library gets a new uid. Blobs, index files and cached values all go by uid, so none that was made for other data
can answer for it. Its blobs are written to a folder that is reserved as garbage, and one transaction makes it real.
"""

import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import sqlalchemy as sql

from tagweave.domain.errors import TagweaveError
from tagweave.domain.photos.images import StoredImage, library_folder
from tagweave.domain.photos.working_copies import is_intact
from tagweave.runtime.process.background import Heartbeat
from tagweave.store.blobs.archive import BLOB_NAME, DamagedBackup, Reader
from tagweave.store.blobs.storage import Blobs
from tagweave.store.catalog import backfills, garbage, schema, transfer
from tagweave.store.catalog.database import Catalog, new_id

_FOLDER = re.compile(r"libraries/([0-9a-f]{16})/(models|contents/[0-9a-f]{16})")
_WRITES_AT_ONCE = 8


@dataclass(frozen=True)
class Restored:
    libraries: Mapping[str, str]  # each one's id, by its new uid
    pictures: int
    lost: int
    omitted_keys: int


def restore(
    catalog: Catalog, blobs: Blobs, file: IO[bytes], library_ids: Collection[str], *, keys: bool = False
) -> Restored:
    """API keys come only if asked for: a backup cannot know which have been revoked since it was made."""
    reader = Reader(file)
    with transfer.staged(reader.catalog_format, reader.rows()) as source:
        chosen = transfer.chosen(source, library_ids, " in the backup")
        with catalog.snapshot() as db:
            transfer.refuse_if_held(db, chosen.values())  # now too, to spare the upload
        pictures = _checked_pictures(source, chosen)
        omitted_keys = 0 if keys else transfer.count_keys(source, chosen.values())
        uids = {old: new_id() for old in chosen}
        folders = [library_folder(uid) for uid in uids.values()]

        def renew() -> None:
            with catalog.recording() as db:
                for folder in folders:
                    garbage.renew(db, folder)

        with catalog.recording() as db:
            for folder in folders:
                garbage.reserve(db, folder)
        try:
            whole = _write(blobs, _moved_blobs(reader, source, uids), Heartbeat(garbage.RESERVATION_SECONDS, renew))
            reader.end()
            with catalog.changing() as db:
                for folder in folders:
                    garbage.keep(db, folder)
                if chosen:
                    transfer.copy(source, db, list(chosen.values()), uids, keys=keys)
                backfills.begin(db, uids.values())
        except BaseException:
            with suppress(TagweaveError), catalog.recording() as db:  # or they fall due within the hour
                for folder in folders:
                    garbage.give_up(db, folder)
            raise
    restored = {uids[old]: library_id for old, library_id in chosen.items()}
    return Restored(restored, pictures, max(pictures - whole, 0), omitted_keys)


def _checked_pictures(source: sql.Connection, chosen: Collection[str]) -> int:
    """Count them. A picture's folder must be one of its own library's, since it will be read, written and deleted."""
    count = 0
    for library, folder in source.execute(sql.select(schema.contents.c.library, schema.contents.c.folder)):
        named = _FOLDER.fullmatch(str(folder))
        if not named or named[1] != library or named[2] == "models":
            raise DamagedBackup(f"{folder!r} is not a picture's folder in its own library")
        count += library in chosen
    return count


def _moved_blobs(reader: Reader, source: sql.Connection, uids: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    """No key is taken from the file: each is built from parts that have been checked."""
    for key, data in reader.blobs():
        folder, _, name = key.rpartition("/")
        named = _FOLDER.fullmatch(folder)
        if not (named and BLOB_NAME.fullmatch(name)):
            raise DamagedBackup(f"{key!r} is not the key of a picture's or a model's blob")
        if named[1] in uids:
            picture = sql.select(schema.contents).filter_by(library=named[1], folder=folder)
            if named[2] != "models" and source.execute(picture).first() is None:
                raise DamagedBackup(f"{key!r} belongs to no picture")
            yield f"{library_folder(uids[named[1]])}/{named[2]}/{name}", data


def _write(blobs: Blobs, parts: Iterator[tuple[str, bytes]], reservation: Heartbeat) -> int:
    """Count the working copies that are whole. No write outlives this, so a failure leaves none uncollected."""
    whole = 0
    with ThreadPoolExecutor(_WRITES_AT_ONCE, "restoring") as pool:
        under_way: deque[Future[None]] = deque()
        for key, data in parts:
            reservation.on_progress()
            if len(under_way) == _WRITES_AT_ONCE:
                under_way.popleft().result()
            under_way.append(pool.submit(blobs.write, key, data))
            if key == StoredImage(key.rpartition("/")[0], 0, 0).working_copy_key:
                whole += is_intact(data)
        for write in under_way:
            write.result()
    return whole
