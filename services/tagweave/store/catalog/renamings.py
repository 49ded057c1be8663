"""The names that tags had, and the rows that follow a tag to its new one."""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sql

from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.search_text import searchable
from tagweave.store.catalog import aliases, schema, standing_objects, tags, vocabulary
from tagweave.store.catalog.database import Page, Transaction, now
from tagweave.store.catalog.records import Renaming, Tag
from tagweave.store.catalog.schema import blocks, group_photos, renamings


def record(tx: Transaction, former: Tag, into: Tag) -> None:
    """The former name becomes an alias.

    Its own aliases, standing objects and vocabulary entry follow at once. Taggings and group photos are too many.
    """
    tx.log("tag", former.tag, deleted=True)
    renaming = {"number": tx.library.change_number, "former": former.identity, "identity": into.identity}
    alias = {"alias_of": into.identity, "former_tag": former.tag, "folded_former": searchable(former.identity)}
    tx.insert(renamings, time=now(), **renaming, **alias)
    tx.log("tag_alias", former.tag)
    aliases.redirect(tx, former.identity, into.identity)
    standing_objects.rename_all(tx, former.identity, into.identity)
    _move_vocabulary_entry(tx, former, into)


def _move_vocabulary_entry(tx: Transaction, former: Tag, into: Tag) -> None:
    entry, known = (tx.first(schema.vocabulary, identity=row.identity) for row in (former, into))
    if entry is None:
        return
    override = (known and known.override) or entry.override
    stays = known if known and (known.learned, known.photo_count) >= (entry.learned, entry.photo_count) else entry
    verdict = {name: getattr(stays, name) for name in vocabulary.Verdict().values()}
    for row in (former, into):
        tx.delete(schema.vocabulary, identity=row.identity)
    tx.insert(schema.vocabulary, identity=into.identity, override=override, **verdict)
    if entry.override:
        tx.log("vocabulary_tag", former.tag)
        tx.log("vocabulary_tag", into.tag)


def photos_with_blocks(tx: Transaction, identity: str, limit: int) -> list[str]:
    """A copy of a picture inherits its blocks, and may have no tagging."""
    query = sql.select(blocks.c.photo_id).where(tx.where(blocks, identity=identity)).distinct()
    return list(tx.db.scalars(query.order_by(blocks.c.photo_id).limit(limit)))


def move_blocks(tx: Transaction, photo_ids: Sequence[str], former: str, identity: str) -> set[str]:
    """Returns those of the photos that now have a block of the tag, carried over or its own."""
    theirs = blocks.c.photo_id.in_(photo_ids)
    twin = tx.where(blocks.alias(), photo_id=blocks.c.photo_id, identity=identity, block_id=blocks.c.block_id)
    inherited_anew = sql.exists().where(twin).correlate(blocks)  # from a photo that the merge reached earlier
    tx.db.execute(blocks.delete().where(tx.where(blocks, identity=former), theirs, inherited_anew))
    tx.db.execute(blocks.update().where(tx.where(blocks, identity=former), theirs).values(identity=identity))
    return {row.photo_id for row in tx.rows(tx.select(blocks, identity=identity).where(theirs))}


def move_group_photos(tx: Transaction, page: Page, formers: Collection[str], identity: str) -> None:
    """One page of the library's group photos."""
    changed = set()
    for row in page.read(tx.db, tx.select(group_photos), group_photos.c.group_id, group_photos.c.folder):
        if any(each in formers for each in row.identities):
            identities = sorted({identity if each in formers else each for each in row.identities})
            tx.update(group_photos, {"identities": identities}, group_id=row.group_id, folder=row.folder)
            changed.add(row.group_id)
    for group_id in sorted(changed):
        tx.log("group", group_id)


def name_now(tx: Transaction, tag: str, change_number: int) -> str:
    """What a tag is called now, given what it was called at a change."""
    identity = _followed(_after(tx, change_number)).get(tag_identity(tag))
    return tags.present(tx, tag) if identity is None else next(iter(tags.spelled(tx, [identity])), identity)


def for_model(tx: Transaction, train_time: int | None) -> dict[str, str]:
    """The present identity of each former one that a model may predict. No time: the library did not train it.

    The names that it learned follow each later renaming, as their photos did. Any other word follows its alias.
    """
    later = (row for row in _after(tx, 0) if train_time is not None and row.time > train_time)
    return aliases.targets(tx) | _followed(later)


def erase_if_unused(tx: Transaction, identity: str) -> list[str]:
    """Forget a tag that only its aliases keep, and them with it. Returns the identities that went."""
    if tags.is_referred_to(tx, identity) or tags.is_blocked(tx, identity):
        return []
    own = aliases.of_tag(tx, identity)
    tx.delete(renamings, alias_of=identity)
    tx.delete(renamings, identity=identity)
    tags.drop_if_unused(tx, identity)
    return [
        identity,
        *(row.former for row in own if tags.drop_if_unused(tx, row.former) or not tags.find(tx, row.former)),
    ]


def _after(tx: Transaction, change_number: int) -> list[Renaming]:
    """Newest first."""
    return Renaming.all(
        tx.rows(tx.select(renamings).where(renamings.c.number > change_number).order_by(renamings.c.number.desc()))
    )


def _followed(newest_first: Iterable[Renaming]) -> dict[str, str]:
    ends: dict[str, str] = {}
    for row in newest_first:
        ends[row.former] = ends.get(row.identity, row.identity)
    return ends
