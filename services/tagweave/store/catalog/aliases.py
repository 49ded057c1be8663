"""The former names that still lead to a tag. Each is the latest renaming of that name."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sql

from tagweave.domain.tags.history import LIVE_STATES
from tagweave.store.catalog.database import Condition, Page, Query, Transaction
from tagweave.store.catalog.label_scopes import labelled
from tagweave.store.catalog.records import Alias, Renaming
from tagweave.store.catalog.schema import renamings, taggings, tags
from tagweave.store.catalog.schema.tag_tables import former_tags

_IS_ALIAS = renamings.c.alias_of.is_not(None)


def _described(tx: Transaction, **equal: str) -> Query:
    """Each with the spelling of its tag."""
    leads_to = tx.where(tags, identity=renamings.c.alias_of)
    return tx.select(renamings, **equal).add_columns(tags.c.tag).join_from(renamings, tags, leads_to)


def find(tx: Transaction, identity: str) -> Alias | None:
    return Alias.maybe(tx.db.execute(_described(tx, former=identity)).first())


def of_tag(tx: Transaction, identity: str) -> list[Renaming]:
    return Renaming.all(tx.rows(tx.select(renamings, alias_of=identity)))


def targets(tx: Transaction) -> dict[str, str]:
    """The identity that each alias leads to."""
    return {row.former: row.alias_of for row in tx.rows(tx.select(renamings).where(_IS_ALIAS))}


def listed(tx: Transaction, page: Page, identity: str, labels: Mapping[str, str]) -> list[Alias]:
    """Those of one tag, or else of all."""
    query = _described(tx, alias_of=identity) if identity else _described(tx)
    return Alias.all(page.read(tx.db, query.where(_is_seen(tx, labels)), renamings.c.former))


def within(tx: Transaction, labels: Mapping[str, str]) -> Query:
    """The identities of the aliases that appear under a label filter."""
    return sql.select(renamings.c.former).where(tx.where(renamings), _IS_ALIAS, _is_seen(tx, labels))


def tags_called(tx: Transaction, part: Condition, whole: str, labels: Mapping[str, str]) -> Query:
    """The identities of the tags with an alias that meets `part`.

    An alias from outside the label filter counts only if it is `whole`, or it could be spelled out letter by letter.
    """
    known = sql.or_(renamings.c.former == whole, _is_seen(tx, labels))
    return sql.select(renamings.c.alias_of).where(tx.where(renamings), _IS_ALIAS, part, known)


def _is_seen(tx: Transaction, labels: Mapping[str, str]) -> Condition:
    """Under a label filter: one of its photos had the former name, and one has the tag."""
    if not labels:
        return sql.true()
    uses = taggings.alias()
    had = tx.where(former_tags, former=renamings.c.former), *labelled(tx, former_tags.c.photo_id, labels)
    live = uses.c.state.in_(LIVE_STATES)
    has = tx.where(uses, identity=renamings.c.alias_of), live, *labelled(tx, uses.c.photo_id, labels)
    return sql.and_(*(sql.exists().where(*each).correlate(renamings) for each in (had, has)))


def redirect(tx: Transaction, former: str, identity: str) -> None:
    """The aliases of a tag that is renamed go with it, so none ever leads to another alias."""
    for row in of_tag(tx, former):
        tx.log("tag_alias", row.former_tag)
    tx.update(renamings, {"alias_of": identity}, alias_of=former)


def remove(tx: Transaction, alias: Alias) -> None:
    """Its row stays, for the models and operations from before the renaming."""
    tx.update(renamings, {"alias_of": None}, former=alias.former)
    tx.log("tag_alias", alias.former_tag, deleted=True)


def former_names(tx: Transaction, photo_ids: Sequence[str]) -> dict[str, list[str]]:
    """The identities that each photo's tags had before they were renamed or merged."""
    found: dict[str, list[str]] = {}
    for row in tx.rows(tx.select(former_tags).where(former_tags.c.photo_id.in_(photo_ids))):
        found.setdefault(row.photo_id, []).append(row.former)
    return found


def note_former_name(tx: Transaction, photo_ids: set[str], former: str) -> None:
    noted = sql.select(former_tags.c.photo_id).where(tx.where(former_tags, former=former))
    new = photo_ids.difference(tx.db.scalars(noted.where(former_tags.c.photo_id.in_(photo_ids))))
    if new:
        rows = [{"library": tx.library.uid, "photo_id": photo_id, "former": former} for photo_id in sorted(new)]
        tx.db.execute(former_tags.insert(), rows)
