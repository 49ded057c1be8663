"""The places where a tag is blocked, which pass from a picture to its near duplicates."""

from collections.abc import Callable, Collection, Iterator, Mapping

import sqlalchemy as sql

from tagweave.domain.tags.history import LIVE_STATES
from tagweave.domain.vision.box import Box
from tagweave.store.catalog.boxes import outline, outline_if_any
from tagweave.store.catalog.database import Condition, Query, Transaction, new_id
from tagweave.store.catalog.label_scopes import labelled
from tagweave.store.catalog.records import Block, BlockOnPicture, Picture
from tagweave.store.catalog.schema import blocks, contents, photos, taggings

_IDENTITIES_A_QUERY = 1000


def _with_picture(tx: Transaction, query: Query, photo_id: sql.Column[str]) -> Query:
    picture = (contents.c[name] for name in ("folder", "width", "height", "pixel_digest"))
    own = tx.where(photos, photo_id=photo_id), tx.where(contents, folder=photos.c.folder)
    return query.add_columns(*picture).where(*own)


def add(tx: Transaction, photo_id: str, identity: str, box: Box | None) -> None:
    tx.insert(blocks, photo_id=photo_id, identity=identity, block_id=new_id(), **(box._asdict() if box else {}))


def of_tag_on(tx: Transaction, photo_id: str, identity: str) -> list[Block]:
    return Block.all(tx.rows(tx.select(blocks, photo_id=photo_id, identity=identity)))


def places(tx: Transaction, photo_id: str, identity: str) -> list[Box | None]:
    return [outline_if_any(row) for row in of_tag_on(tx, photo_id, identity)]


def on_whole_photo(tx: Transaction, photo_id: str) -> set[str]:
    return {row.identity for row in on_photo(tx, photo_id) if row.x0 is None}


def carry(tx: Transaction, photo_id: str, carried: Callable[[Box], Box]) -> None:
    for row in Block.all(tx.rows(tx.select(blocks, photo_id=photo_id).where(blocks.c.x0.is_not(None)))):
        named = {"photo_id": photo_id, "identity": row.identity, "block_id": row.block_id}
        tx.update(blocks, carried(outline(row))._asdict(), **named)


def lift(tx: Transaction, row: Block, *, only_inherited: bool) -> set[str]:
    """Lift a block from the photos that inherited it, and from its own. Returns them."""
    named = {"block_id": row.block_id} | ({"inherited": True} if only_inherited else {})
    photo_ids = {each.photo_id for each in tx.rows(tx.select(blocks, **named))}
    tx.delete(blocks, **named)
    return photo_ids


def on_photo(tx: Transaction, photo_id: str) -> list[Block]:
    return Block.all(tx.rows(tx.select(blocks, photo_id=photo_id)))


def of_tags(tx: Transaction, identities: Collection[str]) -> list[BlockOnPicture]:
    query = _with_picture(tx, tx.select(blocks), blocks.c.photo_id)
    return BlockOnPicture.all(row for wanted in _having(identities) for row in tx.rows(query.where(wanted)))


def ids_of_tags(tx: Transaction, identities: Collection[str]) -> set[str]:
    query = sql.select(blocks.c.block_id).where(tx.where(blocks))
    return {block_id for wanted in _having(identities) for block_id in tx.db.scalars(query.where(wanted))}


def _having(identities: Collection[str]) -> Iterator[Condition]:
    names = sorted(identities)
    for first in range(0, len(names), _IDENTITIES_A_QUERY):
        yield blocks.c.identity.in_(names[first : first + _IDENTITIES_A_QUERY])


def inherit(tx: Transaction, row: Block, photo_id: str, place: Box | None) -> bool:
    """Give a photo the block of a near duplicate, and say whether it was new there."""
    named = {"photo_id": photo_id, "block_id": row.block_id}
    if tx.first(blocks, **named):
        return False
    edges = place._asdict() if place else {}
    tx.insert(blocks, **named, identity=row.identity, inherited=True, pending=False, **edges)
    return True


def pictures_with_unreviewed(tx: Transaction, identities: Collection[str]) -> list[Picture]:
    """The photos on which the machine alone has put one of some tags."""
    query = sql.select(taggings.c.photo_id).where(
        tx.where(taggings, by_person=False), taggings.c.identity.in_(identities)
    )
    return Picture.all(tx.rows(_with_picture(tx, query.where(taggings.c.state.in_(LIVE_STATES)), taggings.c.photo_id)))


def pending(tx: Transaction, limit: int) -> list[BlockOnPicture]:
    """Each with its photo's picture."""
    return BlockOnPicture.all(
        tx.rows(_with_picture(tx, tx.select(blocks, pending=True), blocks.c.photo_id).limit(limit))
    )


def pending_count(tx: Transaction, labels: Mapping[str, str]) -> int:
    waiting = tx.where(blocks, pending=True), *labelled(tx, blocks.c.photo_id, labels)
    return tx.db.execute(sql.select(sql.func.count()).where(*waiting)).scalar_one()


def libraries_pending(db: sql.Connection) -> list[str]:
    return list(db.scalars(sql.select(blocks.c.library).where(blocks.c.pending == sql.true()).distinct()))


def mark_spread(tx: Transaction, row: Block) -> None:
    tx.update(blocks, {"pending": False}, photo_id=row.photo_id, identity=row.identity, block_id=row.block_id)


def spread_again(tx: Transaction, block_ids: Collection[str]) -> None:
    for block_id in sorted(block_ids):
        tx.update(blocks, {"pending": True}, block_id=block_id)
