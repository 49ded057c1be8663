"""What a library learns from: the photos that were added to groups, and the albums that are groups."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.images import StoredImage
from tagweave.domain.tag_history import State
from tagweave.store.catalog import contents, groups, schema
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.schema import album_groups, album_photos, photos, taggings


@dataclass(frozen=True, slots=True)
class Member:
    group_id: str
    checksum: str
    image: StoredImage
    identities: frozenset[str]
    raw: bool = False
    owner: str = ""  # from its credit


def members(tx: Transaction) -> list[Member]:
    """In an order that depends on their bytes alone, so that the same photos train the same model."""
    found = [*_added(tx), *_in_albums(tx)]
    # The library's own copy of an added photo is another content. Training knows a photo in two groups by its image.
    images: dict[str, StoredImage] = {}
    return [
        Member(m.group_id, m.checksum, images.setdefault(m.checksum, m.image), m.identities, m.raw, m.owner)
        for m in sorted(found, key=lambda member: (member.group_id, member.checksum))
    ]


def _added(tx: Transaction) -> Iterator[Member]:
    """Less the tags that a person has rejected on a photo of the library with the same bytes."""
    rejected = _decided(tx, State.REJECTED, taggings.c.box_id.is_(None))
    for row in tx.db.execute(groups.added_photos(tx)):
        identities = frozenset(row.identities).difference(rejected.get(row.checksum, ()))
        yield Member(row.group_id, row.checksum, contents.stored_image(row), identities, row.raw, row.owner or "")


def _in_albums(tx: Transaction) -> Iterator[Member]:
    """With the tags, boxed or not, that a person wrote, imported or accepted on any photo with their bytes."""
    rows = tx.rows(
        sql.select(album_groups.c.group_id, schema.contents)
        .where(tx.where(album_groups), tx.where(album_photos, album_id=album_groups.c.album_id))
        .where(tx.where(photos, photo_id=album_photos.c.photo_id), tx.where(schema.contents, folder=photos.c.folder))
        .distinct()
    )
    vouched = _decided(tx, State.ACCEPTED) if rows else {}
    for row in rows:
        yield Member(row.group_id, row.checksum, contents.stored_image(row), frozenset(vouched.get(row.checksum, ())))


def _decided(tx: Transaction, state: State, *conditions: sql.ColumnElement[bool]) -> dict[str, set[str]]:
    """The tags that a person put in a state, by their photo's checksum."""
    query = sql.select(schema.contents.c.checksum, taggings.c.identity).where(
        tx.where(taggings, by_person=True, state=state),
        tx.where(photos, photo_id=taggings.c.photo_id),
        tx.where(schema.contents, folder=photos.c.folder),
        *conditions,
    )
    found: defaultdict[str, set[str]] = defaultdict(set)
    for checksum, identity in tx.db.execute(query):
        found[checksum].add(identity)
    return found
