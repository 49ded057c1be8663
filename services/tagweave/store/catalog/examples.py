"""What people have said that an object looks like, and what it does not.

Both are taggings, read as they are now, so they follow every review, redrawing, renaming and deletion.
Under labels, both count only while their photo has those labels. An example may also be one of `example_files`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.tags.history import Source, State
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import EXAMPLES_A_RIVAL
from tagweave.store.catalog import boxes, label_scopes, schema
from tagweave.store.catalog.database import Condition, Page, Query, Transaction
from tagweave.store.catalog.example_files import of_content
from tagweave.store.catalog.records import BareObject, ListedExample, Placed, Stored
from tagweave.store.catalog.schema import (
    EDGES,
    example_files,
    object_taggings,
    photos,
    propagation_matches,
    standing_objects,
    taggings,
)

# In use at once, so that a much-reviewed object does not crowd out the others.
_MATCHES_AN_OBJECT = 16  # beside its seeds and files, which may each show another thing and are all in use
_REJECTIONS_A_TAG = 64
_LIKELY_SCORE = 0.75


@dataclass(frozen=True)
class Example:
    """A boxed tagging that a person has decided on, for or against, or a box in an example file."""

    tagging_id: str  # or a file's example id
    photo_id: str  # empty for a file
    key: int
    image: StoredImage
    box: Box


def _vouched(table: sql.FromClause = taggings) -> Condition:
    return sql.and_(table.c.by_person == sql.true(), table.c.state == State.ACCEPTED)


def _counts(tx: Transaction) -> Condition:
    """Of a row of `object_taggings`: a person vouches for it, and its photo is one that the object may learn from."""
    owner, shown = standing_objects.alias(), taggings.alias()
    covered = sql.exists().where(
        tx.where(owner, object_id=object_taggings.c.object_id),
        tx.where(shown, tagging_id=object_taggings.c.tagging_id),
        label_scopes.covering(tx, owner.c.labels, shown.c.photo_id),
    )
    return sql.and_(
        tx.where(object_taggings, example=True, excluded=False), sql.or_(object_taggings.c.outside, covered)
    )


def exist_for(tx: Transaction, object_id: sql.ColumnElement[str]) -> Condition:
    tagged = sql.exists().where(_counts(tx), object_taggings.c.object_id == object_id)
    return sql.or_(tagged, sql.exists().where(tx.where(example_files, object_id=object_id)))


def _placed(tx: Transaction, **equal: Any) -> Query:
    """Boxed taggings with their edges and their picture."""
    picture = (schema.contents.c[name] for name in ("key", "folder", "width", "height"))
    return (
        sql.select(taggings.c.tagging_id, taggings.c.photo_id, *(schema.boxes.c[edge] for edge in EDGES), *picture)
        .where(tx.where(taggings, **equal), tx.where(schema.boxes, box_id=taggings.c.box_id))
        .where(tx.where(photos, photo_id=taggings.c.photo_id), tx.where(schema.contents, folder=photos.c.folder))
    )


def _first_of_each(
    tx: Transaction,
    query: Query,
    owner: sql.Column[str],
    most: int | sql.ColumnElement[int],
    *order: sql.ColumnElement[Any],
) -> Mapping[str, list[Example]]:
    rank = sql.func.row_number().over(partition_by=owner, order_by=[*order, taggings.c.tagging_id])
    ranked = query.add_columns(owner.label("owner"), rank.label("rank"), (rank <= most).label("kept")).subquery()
    return _by_owner(tx, sql.select(ranked).where(ranked.c.kept).order_by(ranked.c.rank))


def _files(tx: Transaction, *conditions: Condition) -> Mapping[str, list[Example]]:
    file, picture = example_files.c, (of_content(tx, name) for name in ("key", "width", "height"))
    names = file.object_id.label("owner"), file.example_id.label("tagging_id"), sql.literal("").label("photo_id")
    query = sql.select(*names, *(file[edge] for edge in EDGES), file.folder, *picture)
    return _by_owner(tx, query.where(tx.where(example_files), *conditions).order_by(file.create_time))


def _joined(*parts: Mapping[str, list[Example]]) -> Mapping[str, list[Example]]:
    return {name: [each for part in parts for each in part.get(name, ())] for some in parts for name in some}


def _by_owner(tx: Transaction, query: Query) -> Mapping[str, list[Example]]:
    found: dict[str, list[Example]] = {}
    for row in tx.rows(query):
        example = Example(row.tagging_id, row.photo_id, row.key, Stored.of(row).image, boxes.outline(Placed.of(row)))
        found.setdefault(row.owner, []).append(example)
    return found


def by_object(tx: Transaction, object_id: str | None = None) -> Mapping[str, list[Example]]:
    """The examples in use, of one object or of all: files, seeds, then the matches least like them, which add most."""
    named = {"object_id": object_id} if object_id else {}
    linked = _placed(tx).where(tx.where(object_taggings, tagging_id=taggings.c.tagging_id, **named), _counts(tx))
    owner, seed = object_taggings.c.object_id, object_taggings.c.seed
    most = sql.func.count().filter(seed).over(partition_by=owner) + _MATCHES_AN_OBJECT
    order = (seed.desc(), sql.case((seed, 0.0), else_=object_taggings.c.score), taggings.c.create_time)
    return _joined(_files(tx, tx.where(example_files, **named)), _first_of_each(tx, linked, owner, most, *order))


def of_other_tags(tx: Transaction, identity: str, labels: Mapping[str, str]) -> Mapping[str, list[Example]]:
    """A few of each standing object with a rival tag, seeds first, on photos with some labels."""
    owner = standing_objects.c
    others = sql.select(owner.object_id).where(
        tx.where(standing_objects),
        owner.identity.not_in([identity, *allied_tags(tx, identity, labels)]),
        owner.state != "retired",
    )
    query = _placed(tx).where(
        tx.where(object_taggings, tagging_id=taggings.c.tagging_id),
        _counts(tx),
        object_taggings.c.object_id.in_(others),
        label_scopes.photo_within(tx, taggings.c.photo_id, labels),
    )
    order = (object_taggings.c.seed.desc(), taggings.c.create_time)
    on_photos = _first_of_each(tx, query, object_taggings.c.object_id, EXAMPLES_A_RIVAL, *order)
    # A file has no labels of its own, so it counts as having its object's.
    seen = others.where(label_scopes.including(tx, owner.labels, labels))
    found = _joined(_files(tx, example_files.c.object_id.in_(seen)), on_photos)
    return {name: found[name][:EXAMPLES_A_RIVAL] for name in sorted(found)}


def allied_tags(tx: Transaction, identity: str, labels: Mapping[str, str]) -> set[str]:
    """The tags that people have given to an example's box together with this one, as to a brand and its product."""
    other = taggings.alias()
    linked = sql.select(object_taggings.c.tagging_id).where(tx.where(object_taggings, example=True))
    pairs = sql.select(taggings.c.identity, other.c.identity).where(
        tx.where(taggings),
        taggings.c.tagging_id.in_(linked),
        tx.where(other, box_id=taggings.c.box_id),
        _vouched(other),
    )
    start = sql.exists().where(  # of a propagation with these labels, which may lie outside them
        tx.where(object_taggings, outside=True),
        object_taggings.c.tagging_id.in_([taggings.c.tagging_id, other.c.tagging_id]),
        tx.where(standing_objects, object_id=object_taggings.c.object_id),
        label_scopes.including(tx, standing_objects.c.labels, labels),
    )
    within = sql.or_(label_scopes.photo_within(tx, taggings.c.photo_id, labels), start)
    return {each for pair in tx.db.execute(pairs.where(within).distinct()) if identity in pair for each in pair}


def rejections_by_tag(
    tx: Transaction, identity: str | None = None, labels: Mapping[str, str] | None = None
) -> Mapping[str, list[Example]]:
    """The newest boxes on which a person refused a tag, for one identity or for those of all standing objects."""
    standing = sql.select(standing_objects.c.identity).where(tx.where(standing_objects))
    refused = sql.or_(taggings.c.state == State.REJECTED, taggings.c.source == Source.PROPAGATED)
    query = _placed(tx, by_person=True).where(
        taggings.c.identity.in_([identity] if identity else standing),
        taggings.c.state.in_([State.REJECTED, State.REMOVED]),
        refused,
        ~_outlined_otherwise(tx),
        label_scopes.photo_within(tx, taggings.c.photo_id, labels or {}),
    )
    return _first_of_each(tx, query, taggings.c.identity, _REJECTIONS_A_TAG, taggings.c.create_time.desc())


def _outlined_otherwise(tx: Transaction) -> Condition:
    """A person gave the tag to a box round the refused one's centre. So they refused the outline, not the object."""
    other, drawn, refused = taggings.alias(), schema.boxes.alias(), schema.boxes.c
    return sql.exists().where(
        tx.where(drawn, photo_id=taggings.c.photo_id),
        tx.where(other, box_id=drawn.c.box_id, identity=taggings.c.identity),
        _vouched(other),
        ((refused.x0 + refused.x1) / 2).between(drawn.c.x0, drawn.c.x1),
        ((refused.y0 + refused.y1) / 2).between(drawn.c.y0, drawn.c.y1),
    )


def is_current(tx: Transaction, example: Example) -> bool:
    """Whether a person still vouches for it, as it was drawn."""
    if not example.photo_id:
        return tx.first(example_files, example_id=example.tagging_id) is not None
    rows = tx.rows(_placed(tx, tagging_id=example.tagging_id).where(_vouched()))
    return bool(rows) and boxes.outline(Placed.of(rows[0])) == example.box


def count(tx: Transaction, object_id: str) -> int:
    counted = sql.select(sql.func.count()).where(_counts(tx), object_taggings.c.object_id == object_id)
    return tx.db.execute(counted).scalar_one() + tx.count(example_files, object_id=object_id)


def count_links(tx: Transaction) -> int:
    """Of examples to objects. It also tells of those that a match has made, which the change log does not."""
    return tx.count(object_taggings, example=True)


def listed(
    tx: Transaction, page: Page, object_id: str, labels: Mapping[str, str], example_id: str = ""
) -> list[ListedExample]:
    """Oldest first."""
    checksum, file = schema.contents.c.checksum, example_files.c
    on_photos = (
        _placed(tx)
        .where(tx.where(object_taggings, object_id=object_id, tagging_id=taggings.c.tagging_id), _counts(tx))
        .where(label_scopes.photo_within(tx, taggings.c.photo_id, labels))
        .with_only_columns(taggings.c.tagging_id.label("example_id"), taggings.c.photo_id, object_taggings.c.seed)
        .add_columns(taggings.c.create_time, checksum, *(schema.boxes.c[edge] for edge in EDGES))
    )
    files = sql.select(
        file.example_id, sql.literal(""), sql.true(), file.create_time, checksum, *(file[edge] for edge in EDGES)
    ).where(tx.where(example_files, object_id=object_id), tx.where(schema.contents, folder=file.folder))
    both = sql.union_all(on_photos, files).subquery()
    query = sql.select(both).where(*([both.c.example_id == example_id] if example_id else []))
    return ListedExample.all(page.read(tx.db, query, both.c.create_time, both.c.example_id))


def exclude(tx: Transaction, object_id: str, tagging_id: str | None = None) -> None:
    """Stop learning from one example on a photo, or from all, until it is linked as a seed."""
    named = {"tagging_id": tagging_id} if tagging_id else {}
    tx.update(object_taggings, {"excluded": True}, example=True, object_id=object_id, **named)


def unlink(tx: Transaction, object_id: str, tagging_id: str) -> None:
    """Unlike an excluded example, it is one again once the object matches it with certainty."""
    tx.delete(object_taggings, object_id=object_id, tagging_id=tagging_id, excluded=False)


def link(tx: Transaction, object_id: str, tagging_id: str, score: float, *, seed: bool = False) -> None:
    """Record that a tagging shows an object. It is an example whenever a person vouches for it."""
    named = {"object_id": object_id, "tagging_id": tagging_id}
    role = {"seed": seed, "outside": seed and not _is_covered(tx, object_id, tagging_id)}
    if tx.first(object_taggings, **named) is None:
        vouched = tx.rows(tx.select(taggings, tagging_id=tagging_id).where(_vouched()))
        tx.insert(object_taggings, **named, **role, score=score, example=bool(vouched))
    elif seed:
        tx.update(object_taggings, role | {"excluded": False}, **named)


def _is_covered(tx: Transaction, object_id: str, tagging_id: str) -> bool:
    owner, tagging = tx.first(standing_objects, object_id=object_id), tx.first(taggings, tagging_id=tagging_id)
    return bool(owner and tagging and label_scopes.is_within(tx, tagging.photo_id, owner.labels))


def link_matches(tx: Transaction, object_id: str, operation_id: str) -> None:
    """`link` for all that a propagation found, in one statement.

    A doubtful match on a person's tag is left out: it may be another thing of the same name.
    """
    matches = propagation_matches.c
    known = sql.exists().where(tx.where(object_taggings, object_id=object_id, tagging_id=taggings.c.tagging_id))
    place = (taggings.c.library, taggings.c.tagging_id)
    found = (
        sql.select(*place, sql.literal(object_id), sql.func.max(matches.score), sql.false(), _vouched())
        .where(tx.where(propagation_matches, operation_id=operation_id), ~known)
        .where(tx.where(taggings, tagging_id=matches.tagging_id))
        .where(sql.or_(matches.certain, matches.outcome != "already_tagged"))
        .group_by(*place)
    )
    names = ["library", "tagging_id", "object_id", "score", "seed", "example"]
    tx.db.execute(object_taggings.insert().from_select(names, found))


def object_shown_by(tx: Transaction, tagging_id: str, labels: Mapping[str, str]) -> BareObject | None:
    """A doubtful match does not count: it may be another thing that deserves the same tag."""
    likely = sql.or_(object_taggings.c.seed, object_taggings.c.score >= _LIKELY_SCORE)
    return _oldest_object(tx, labels, object_taggings.c.tagging_id == tagging_id, likely)


def object_matched_by(tx: Transaction, operation_id: str, labels: Mapping[str, str]) -> BareObject | None:
    """The object with an example that a propagation was certain of."""
    certain = tx.where(propagation_matches, operation_id=operation_id, certain=True)
    matched = object_taggings.c.tagging_id.in_(sql.select(propagation_matches.c.tagging_id).where(certain))
    return _oldest_object(tx, labels, matched, object_taggings.c.example)


def _oldest_object(tx: Transaction, labels: Mapping[str, str], *conditions: Condition) -> BareObject | None:
    linked = sql.select(object_taggings.c.object_id).where(tx.where(object_taggings, excluded=False), *conditions)
    rows = BareObject.all(tx.rows(tx.select(standing_objects).where(standing_objects.c.object_id.in_(linked))))
    return min((row for row in rows if row.labels == labels), key=lambda row: row.create_time, default=None)
