"""The distinct files of a library. Photos with equal bytes share one, and with it their features and postings."""

from dataclasses import dataclass

from tagweave.store.catalog import garbage
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Content
from tagweave.store.catalog.schema import contents, example_files, group_photos, photos


@dataclass(frozen=True)
class NewContent:
    """A file whose blobs are written, in a folder that is reserved."""

    folder: str
    searchable: bool
    checksum: str
    width: int
    height: int
    orientation: int
    pixel_digest: str
    capture_time: int | None
    latitude: float | None
    longitude: float | None
    capture_date: str = ""


def by_checksum(tx: Transaction, checksum: str, *, searchable: bool) -> Content | None:
    return Content.maybe(tx.first(contents, searchable=searchable, checksum=checksum))


def add(tx: Transaction, new: NewContent) -> Content:
    garbage.keep(tx.db, new.folder)
    tx.library.last_key += new.searchable
    tx.insert(contents, key=tx.library.last_key if new.searchable else None, **vars(new))
    return Content.of(tx.db.execute(tx.select(contents, folder=new.folder)).one())


def release(tx: Transaction, folder: str) -> bool:
    """Delete a content unless something still has it, and say whether it went."""
    if any(tx.first(table, folder=folder) for table in (photos, group_photos, example_files)):
        return False
    tx.delete(contents, folder=folder)
    garbage.discard(tx.db, folder)
    return True
