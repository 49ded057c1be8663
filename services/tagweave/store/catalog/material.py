"""What a library learns from: the photos that were added to groups, and the albums that are groups."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import sqlalchemy as sql

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.tags.history import State
from tagweave.store.catalog import group_members, groups, schema
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Stored
from tagweave.store.catalog.schema import photos, taggings


@dataclass(frozen=True, slots=True)
class Member:
    group_id: str
    checksum: str
    image: StoredImage
    identities: frozenset[str]
    raw: bool = False
    owner: str = ""  # from its credit
    photo_id: str = ""  # empty for one that was added to its group


def examples(tx: Transaction) -> list[Member]:
    """Each photo of each group, with its own tags."""
    return [*_added(tx), *in_albums(tx)]


def members(tx: Transaction) -> list[Member]:
    return merged(examples(tx))


def merged(found: Iterable[Member]) -> list[Member]:
    """Copies within one group become one member, with the tags of them all.

    The order depends on their bytes alone, so that the same photos train the same model.
    """
    # The library's own copy of an added photo is another content. Training knows a photo in two groups by its image.
    images: dict[str, StoredImage] = {}
    distinct: dict[tuple[str, str], Member] = {}
    for each in sorted(found, key=lambda member: (member.group_id, member.checksum)):
        identities = each.identities | distinct.get((each.group_id, each.checksum), each).identities
        image = images.setdefault(each.checksum, each.image)
        distinct[each.group_id, each.checksum] = replace(each, image=image, identities=identities, photo_id="")
    return list(distinct.values())


def _added(tx: Transaction) -> Iterator[Member]:
    """Less the tags that a person has rejected on a photo of the library with the same bytes."""
    rejections = sql.select(schema.contents.c.checksum, taggings.c.identity).where(
        tx.where(taggings, by_person=True, state=State.REJECTED, box_id=None),
        tx.where(photos, photo_id=taggings.c.photo_id),
        tx.where(schema.contents, folder=photos.c.folder),
    )
    rejected = _tags_by_name(tx, rejections)
    for row in tx.db.execute(groups.added_photos(tx)):
        identities = frozenset(row.identities).difference(rejected.get(row.checksum, ()))
        yield Member(row.group_id, row.checksum, Stored.of(row).image, identities, row.raw, row.owner or "")


def in_albums(tx: Transaction) -> Iterator[Member]:
    """With the tags, boxed or not, that a person wrote, imported or accepted on that very photo."""
    member = group_members.members(tx).c
    accepted = tx.where(taggings, photo_id=member.photo_id, by_person=True, state=State.ACCEPTED)
    vouched = _tags_by_name(tx, sql.select(taggings.c.photo_id, taggings.c.identity).where(accepted))
    pictures = sql.select(member.group_id, photos.c.photo_id, schema.contents).where(
        tx.where(photos, photo_id=member.photo_id), tx.where(schema.contents, folder=photos.c.folder)
    )
    for row in tx.db.execute(pictures):
        identities = frozenset(vouched.get(row.photo_id, ()))
        yield Member(row.group_id, row.checksum, Stored.of(row).image, identities, photo_id=row.photo_id)


def _tags_by_name(tx: Transaction, pairs: sql.Executable) -> dict[str, set[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for name, identity in tx.db.execute(pairs):
        found[name].add(identity)
    return found
