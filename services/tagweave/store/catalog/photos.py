"""Photos and their labels."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from tagweave.domain.tags.history import State
from tagweave.domain.tags.search_text import searchable
from tagweave.store.catalog import contents, feed, missing, schema, tags
from tagweave.store.catalog.database import Condition, Page, Query, Transaction, given, now
from tagweave.store.catalog.label_scopes import labelled as labelled
from tagweave.store.catalog.records import Content, Photo
from tagweave.store.catalog.schema import album_photos, labels, missing_photos, photos, taggings

_OWN_COLUMNS = ("photo_id", "create_time", "source_folder", "former_prefixes", "read_capture", "corrected_capture")
_KEYS_AT_ONCE = 5000  # SQL limits the number of parameters
_WITH_CONTENT = sql.select(*(photos.c[name] for name in _OWN_COLUMNS), schema.contents).join_from(
    photos, schema.contents
)
_BY_ID = _WITH_CONTENT.where(given(photos, "photo_id"))
_LABELS, _ALBUMS, _MISSING = (
    sql.select(table).where(given(table), table.c.photo_id.in_(sql.bindparam("photo_ids")))
    for table in (labels, album_photos, missing_photos)
)


@dataclass(frozen=True)
class Details:
    labels: dict[str, str]
    album_ids: list[str]


def with_content(tx: Transaction) -> Query:
    return _WITH_CONTENT.where(tx.where(photos))


def has_file(tx: Transaction) -> Condition:
    return ~missing.holds(tx, photos.c.photo_id)


def get(tx: Transaction, photo_id: str) -> Photo:
    """The photo with its content."""
    return Photo.of(tx.one(_BY_ID, "photo", photo_id, photo_id=photo_id))


def find(tx: Transaction, photo_id: str) -> Photo | None:
    return next(map(Photo.of, tx.rows(_BY_ID, photo_id=photo_id)), None)


def named(tx: Transaction, photo_ids: Collection[str]) -> list[Photo]:
    return Photo.all(tx.rows(with_content(tx).where(photos.c.photo_id.in_(photo_ids))))


def search(
    tx: Transaction,
    page: Page,
    wanted: Mapping[str, str],
    album_id: str,
    identities: Sequence[str],
    *,
    are_missing: bool | None = None,
) -> list[Photo]:
    """With `are_missing`, only the photos that are missing, or only those that are not."""
    filters: list[tuple[sql.FromClause, dict[str, str]]] = [(album_photos, {"album_id": album_id})] if album_id else []
    filters += [(labels.alias(), {"name": name, "value": value}) for name, value in wanted.items()]
    if are_missing:
        filters.insert(0, (missing_photos, {}))
    query = with_content(tx).where(*(tx.where(table, photo_id=photos.c.photo_id, **equal) for table, equal in filters))
    if are_missing is False:
        query = query.where(has_file(tx))
    for identity in identities:
        tagged = sql.select(taggings.c.photo_id).where(tx.where(taggings, identity=identity, state=State.ACCEPTED))
        query = query.where(photos.c.photo_id.in_(tagged))
    # In the order of a filter's own index, or every page would sort all that it lets through.
    return Photo.all(page.read(tx.db, query, (filters[0][0] if filters else photos).c.photo_id))


def source_folders(tx: Transaction, page: Page, wanted: Mapping[str, str]) -> list[str]:
    named = tx.where(photos), photos.c.source_folder != "", *labelled(tx, photos.c.photo_id, wanted)
    query = sql.select(photos.c.source_folder).where(*named).distinct()
    return [row.source_folder for row in page.read(tx.db, query, photos.c.source_folder)]


def former_prefixes(tx: Transaction) -> set[str]:
    """Of the receipts that any photo had under an earlier id."""
    moved = sql.select(photos.c.former_prefixes).where(tx.where(photos), photos.c.former_prefixes.is_not(None))
    return {prefix for prefixes in tx.db.scalars(moved) for prefix in prefixes}


def files(
    tx: Transaction, page: Page, wanted: Mapping[str, str], source_folder: str, photo_ids: Sequence[str]
) -> list[Photo]:
    query = with_content(tx).where(*labelled(tx, photos.c.photo_id, wanted))
    if source_folder:
        query = query.where(photos.c.source_folder == source_folder)
    if photo_ids:
        query = query.where(photos.c.photo_id.in_(photo_ids))
    return Photo.all(page.read(tx.db, query, photos.c.photo_id))


def _in_no_album(tx: Transaction) -> Condition:
    return ~sql.exists().where(tx.where(album_photos, photo_id=photos.c.photo_id))


def of_album(tx: Transaction, album_id: str) -> list[Photo]:
    """All that are not missing. With no album, those that are in none."""
    member = tx.where(album_photos, album_id=album_id, photo_id=photos.c.photo_id)
    return Photo.all(tx.rows(with_content(tx).where(member if album_id else _in_no_album(tx), has_file(tx))))


def count_in_no_album(tx: Transaction) -> int:
    loose = tx.where(photos), _in_no_album(tx), has_file(tx)
    return tx.db.execute(sql.select(sql.func.count()).where(*loose)).scalar_one()


def details(tx: Transaction, photo_ids: Sequence[str]) -> dict[str, Details]:
    found = {photo_id: Details({}, []) for photo_id in photo_ids}
    for row in tx.rows(_LABELS, photo_ids=list(photo_ids)):
        found[row.photo_id].labels[row.name] = row.value
    for row in tx.rows(_ALBUMS, photo_ids=list(photo_ids)):
        found[row.photo_id].album_ids.append(row.album_id)
    return found


def missing_times(tx: Transaction, photo_ids: Sequence[str]) -> dict[str, int]:
    """Of those that are missing."""
    return {row.photo_id: row.time for row in tx.rows(_MISSING, photo_ids=list(photo_ids))}


def keys_where(tx: Transaction, *conditions: Condition) -> frozenset[int]:
    return frozenset(tx.db.scalars(with_content(tx).where(*conditions).with_only_columns(schema.contents.c.key)))


def labelled_keys(tx: Transaction, wanted: Mapping[str, str]) -> frozenset[int] | None:
    """The index keys of the photos with all of the labels. None stands for all keys."""
    return keys_where(tx, *labelled(tx, photos.c.photo_id, wanted)) if wanted else None


def ids_by_key(tx: Transaction, keys: Collection[int], wanted: Mapping[str, str]) -> Mapping[int, list[str]]:
    """A key also stands for photos with equal bytes that have other labels or are missing. Those are left out."""
    found: defaultdict[int, list[str]] = defaultdict(list)
    query, ordered = with_content(tx).where(*labelled(tx, photos.c.photo_id, wanted), has_file(tx)), sorted(keys)
    query = query.with_only_columns(schema.contents.c.key, photos.c.photo_id)
    for start in range(0, len(ordered), _KEYS_AT_ONCE):
        for key, photo_id in tx.rows(query.where(schema.contents.c.key.in_(ordered[start : start + _KEYS_AT_ONCE]))):
            found[key].append(photo_id)
    return found


def any_deleted_after(tx: Transaction, change_number: int) -> bool:
    """Whether a photo has gone, or the picture that one had before an edit."""
    if change_number < tx.library.compacted_number:
        return True
    change = schema.changes.c
    gone = sql.or_(change.deleted & (change.new_id == ""), change.index_key.is_not(None) & change.arrival.is_(None))
    return bool(
        tx.rows(tx.select(schema.changes, resource="photo").where(change.number > change_number, gone).limit(1))
    )


def add(tx: Transaction, photo_id: str, content: Content) -> None:
    first = tx.first(photos, folder=content.folder) is None
    tx.insert(photos, photo_id=photo_id, folded_id=searchable(photo_id), folder=content.folder, create_time=now())
    tx.log("photo", photo_id, index_key=content.key if first else None, arrival=[])


def set_content(tx: Transaction, photo: Photo, content: Content) -> None:
    """Give a photo other bytes, and keep all else."""
    first = tx.first(photos, folder=content.folder) is None
    tx.update(photos, {"folder": content.folder}, photo_id=photo.photo_id)
    # It arrives again, since a search that is under way knows it by its old key.
    tx.log("photo", photo.photo_id, index_key=content.key if first else None, arrival=[])
    if contents.release(tx, photo.folder):
        tx.log("photo", photo.photo_id, index_key=photo.key)


def change(tx: Transaction, photo_id: str, **values: Any) -> None:
    """Of what no follower sees."""
    tx.update(photos, values, photo_id=photo_id)


def delete(tx: Transaction, photo: Photo) -> None:
    own = tx.rows(tx.select(taggings, photo_id=photo.photo_id))
    tags.recount(tx, (tags.Use(row.identity, row.photo_id, row.state, row.automatic) for row in own), ())
    had = feed.labels_of(tx, photo.photo_id)
    tx.delete(photos, photo_id=photo.photo_id)
    tx.log("photo", photo.photo_id, deleted=True, index_key=photo.key if contents.release(tx, photo.folder) else None)
    feed.note_deleted(tx, had)


def set_labels(tx: Transaction, photo_id: str, values: Mapping[str, str]) -> None:
    tx.delete(labels, photo_id=photo_id)
    for name, value in values.items():
        tx.insert(labels, photo_id=photo_id, name=name, value=value)
