"""A library's tags: the one spelling in which it shows each, how much each is used, and which are blocked."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sql

from tagweave.domain.errors import NotFound
from tagweave.domain.tags.history import LIVE_STATES, State
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.search_text import searchable
from tagweave.store.catalog import aliases, missing
from tagweave.store.catalog.database import Condition, Page, Query, Transaction
from tagweave.store.catalog.label_scopes import labelled
from tagweave.store.catalog.records import Tag
from tagweave.store.catalog.schema import (
    TAG_COUNTS,
    group_photos,
    missing_photos,
    renamings,
    standing_objects,
    taggings,
    tags,
    vocabulary,
)


@dataclass(frozen=True)
class Filter:
    prefix: str = ""  # folded, like `contains`
    contains: str = ""
    blocked_only: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)


class Use(NamedTuple):
    """A tagging, as far as the counts go."""

    identity: str
    photo_id: str
    state: str
    automatic: bool


def present(tx: Transaction, name: str) -> str:
    """The tag that an alias leads to, or else the name itself."""
    alias = aliases.find(tx, tag_identity(name))
    return alias.tag if alias else name


def identity_of(tx: Transaction, name: str) -> str:
    """The identity of the tag that a caller or a file means by a name."""
    return tag_identity(present(tx, name))


def intern(tx: Transaction, tag: str) -> str:
    """The identity of the tag that is meant. Its spelling is kept if it is the first."""
    identity = identity_of(tx, tag)
    if not tx.first(tags, identity=identity):
        tx.insert(tags, identity=identity, tag=tag, folded=searchable(identity))
    return identity


def find(tx: Transaction, identity: str) -> Tag | None:
    return Tag.maybe(tx.first(tags, identity=identity))


def get(tx: Transaction, tag: str, field: str = "tag") -> Tag:
    row = find(tx, tag_identity(tag))
    if row is None:
        raise NotFound(f"{field}: there is no tag {tag!r} in library {tx.library.library_id!r}")
    return row


def listed(tx: Transaction, page: Page, wanted: Filter, *, most_used_first: bool) -> list[Tag]:
    query = _counted_within(tx, wanted.labels) if wanted.labels else _counted(tx)
    counts = query.selected_columns
    used = counts.accepted_count + counts.suggested_count > 0
    query = query.where(tags.c.blocked if wanted.blocked_only else sql.or_(tags.c.blocked, used))
    names = tags.c.identity, renamings.c.former
    for part, (by_name, by_alias) in (
        (wanted.prefix, [name.startswith(wanted.prefix, autoescape=True) for name in names]),
        (wanted.contains, [name.contains(wanted.contains, autoescape=True) for name in names]),
    ):
        if part:
            called = aliases.tags_called(tx, by_alias, part, wanted.labels)
            query = query.where(sql.or_(by_name, tags.c.identity.in_(called)))
    if not most_used_first:
        return Tag.all(page.read(tx.db, query, tags.c.identity))
    rank = (-counts.photo_count).label("rank")  # negated, so that ties still go from a to z
    return Tag.all(page.read(tx.db, query.add_columns(rank), rank, tags.c.identity))


def as_listed(tx: Transaction, row: Tag) -> Tag:
    """With counts that leave out missing photos. The stored ones include them."""
    found = Tag.all(tx.rows(_counted(tx).where(tags.c.identity == row.identity)))
    return found[0] if found else row  # which has just been dropped


def _uses(tx: Transaction, *where: Condition) -> sql.Subquery:
    """Each tag's counts on some of the photos."""
    accepted, suggested = (taggings.c.state == state for state in (State.ACCEPTED, State.SUGGESTED))
    count = sql.func.count
    photos, automatic = count(taggings.c.photo_id.distinct()), count().filter(suggested, taggings.c.automatic)
    counts = count().filter(accepted), count().filter(suggested), photos.filter(accepted), automatic
    named = (each.label(name) for each, name in zip(counts, TAG_COUNTS, strict=True))
    live = tx.where(taggings), taggings.c.state.in_(LIVE_STATES)
    return sql.select(taggings.c.identity, *named).where(*live, *where).group_by(taggings.c.identity).subquery()


def _counted(tx: Transaction) -> Query:
    if not tx.first(missing_photos):
        return tx.select(tags)
    unseen = _uses(tx, taggings.c.photo_id.in_(missing.ids(tx)))
    counts = ((tags.c[name] - sql.func.coalesce(unseen.c[name], 0)).label(name) for name in TAG_COUNTS)
    query = sql.select(tags.c.identity, tags.c.tag, tags.c.blocked, *counts).where(tx.where(tags))
    return query.outerjoin_from(tags, unseen, unseen.c.identity == tags.c.identity)


def _counted_within(tx: Transaction, labels: Mapping[str, str]) -> Query:
    """The tags of the photos with these labels, counted on those photos alone."""
    uses = _uses(tx, *labelled(tx, taggings.c.photo_id, labels), ~missing.holds(tx, taggings.c.photo_id))
    columns = tags.c.identity, tags.c.tag, tags.c.blocked, *(uses.c[name] for name in TAG_COUNTS)
    return sql.select(*columns).join_from(uses, tags, tx.where(tags, identity=uses.c.identity))


def respell(tx: Transaction, tag: str) -> None:
    tx.update(tags, {"tag": tag}, identity=tag_identity(tag))
    tx.log("tag", tag)


def take_first_spelling(tx: Transaction, tag: str) -> None:
    """A tag is shown as it was first typed, and an automatic prediction is not typed."""
    row = find(tx, identity := tag_identity(tag))
    if row and row.tag != tag and row.automatic_count and not is_in_use(tx, identity):
        respell(tx, tag)


def spellings(tx: Transaction) -> dict[str, str]:
    return {row.identity: row.tag for row in tx.rows(sql.select(tags.c.identity, tags.c.tag).where(tx.where(tags)))}


def spelled(tx: Transaction, identities: Collection[str]) -> list[str]:
    return [
        row.tag for row in tx.rows(tx.select(tags).where(tags.c.identity.in_(identities)).order_by(tags.c.identity))
    ]


def is_blocked(tx: Transaction, identity: str) -> bool:
    return tx.first(tags, identity=identity, blocked=True) is not None


def blocklist(tx: Transaction) -> frozenset[str]:
    return frozenset(tx.db.scalars(sql.select(tags.c.identity).where(tx.where(tags, blocked=True))))


def set_blocked(tx: Transaction, row: Tag, *, blocked: bool) -> None:
    if row.blocked != blocked:
        tx.update(tags, {"blocked": blocked}, identity=row.identity)
        tx.log("tag", row.tag)


def add_to_counts(tx: Transaction, identity: str, changes: Mapping[str, int]) -> None:
    if values := {name: tags.c[name] + change for name, change in changes.items() if change}:
        tx.update(tags, values, identity=identity)


def recount(tx: Transaction, before: Iterable[Use], after: Iterable[Use]) -> None:
    """Each must hold all the taggings of its tags on its photos."""
    changes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sign, uses in ((-1, Counter(before)), (1, Counter(after))):
        for use, count in uses.items():
            if use.state == State.ACCEPTED:
                changes[use.identity].update(accepted_count=sign * count, photo_count=sign)
            elif use.state == State.SUGGESTED:
                changes[use.identity].update(suggested_count=sign * count, automatic_count=sign * count * use.automatic)
    for identity, change in changes.items():
        add_to_counts(tx, identity, change)


def on_group_photo(identity: str) -> Condition:
    """It reads every group photo. A database may keep JSON with its non-ASCII characters escaped or not."""
    text = sql.cast(group_photos.c.identities, sql.Text)
    forms = {json.dumps(identity, ensure_ascii=escaped) for escaped in (True, False)}
    return sql.or_(*(text.contains(form, autoescape=True) for form in sorted(forms)))


def _is_taught(tx: Transaction, identity: str) -> bool:
    return bool(tx.rows(tx.select(group_photos).where(on_group_photo(identity)).limit(1)))


def is_in_use(tx: Transaction, identity: str) -> bool:
    """Whether it is accepted or suggested on a photo, or is on a group's photo. Automatic suggestions do not count."""
    row = find(tx, identity)
    return row is not None and bool(
        row.accepted_count or row.suggested_count > row.automatic_count or _is_taught(tx, identity)
    )


def is_referred_to(tx: Transaction, identity: str) -> bool:
    """By anything but its aliases."""
    tables = taggings, vocabulary, standing_objects
    return any(tx.first(table, identity=identity) for table in tables) or _is_taught(tx, identity)


def drop_if_unused(tx: Transaction, identity: str) -> bool:
    """Forget a tag that nothing refers to, and say whether it went."""
    if is_referred_to(tx, identity) or aliases.of_tag(tx, identity):
        return False
    return bool(tx.delete(tags, identity=identity, blocked=False))
