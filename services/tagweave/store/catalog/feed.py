"""The change log as followers read it: whole, or confined to the photos with some labels.

A filter goes by a photo's present labels. For the photos that have left it, by deletion or relabelling, the labels that
they had are kept beside that change.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import sqlalchemy as sql

from tagweave.domain.errors import OutOfRange
from tagweave.domain.tags.history import State
from tagweave.domain.tags.identity import tag_identity
from tagweave.store.catalog import label_scopes
from tagweave.store.catalog.database import Condition, Query, Transaction
from tagweave.store.catalog.records import Change, LogEntry, Row
from tagweave.store.catalog.schema import album_photos, boxes, changes, labels, standing_objects, taggings
from tagweave.store.catalog.schema.library_tables import former_labels

ERASED = ""  # the resource of an entry that stays only for its number, its index key or its arrival
ON_PHOTO = ("box", "tagging")


@dataclass(frozen=True)
class Position:
    after: int
    # A follower that starts on a compacted log is told only of what still existed at this change. So it needs none of
    # the deletions up to it, and compaction may overtake it there.
    start: int = 0


def labels_of(tx: Transaction, photo_id: str) -> dict[str, str]:
    return {row.name: row.value for row in tx.rows(tx.select(labels, photo_id=photo_id))}


def note_deleted(tx: Transaction, had: Mapping[str, str]) -> None:
    """Right after a deletion is logged, or an album's loss of its last photo, with the labels that went."""
    _note(tx, had, {})


def note_relabelled(tx: Transaction, photo_id: str, had: Mapping[str, str]) -> None:
    """Right after a photo's change is logged. A follower whose filter it enters is told of all that is on it."""
    present = labels_of(tx, photo_id)
    _note(tx, had, present)
    if present.items() - had.items():
        for box in tx.rows(tx.select(boxes, photo_id=photo_id, shown=True)):
            tx.log("box", box.box_id, photo_id=photo_id)
        for tagging in tx.rows(tx.select(taggings, photo_id=photo_id).where(taggings.c.state != State.REMOVED)):
            tx.log("tagging", tagging.tagging_id, photo_id=photo_id)


def log_labelled_photos(tx: Transaction, album_id: str) -> None:
    """When an album goes or gets another id. A filtered feed has no albums, so its photos must tell of that."""
    labelled = sql.exists().where(tx.where(labels, photo_id=album_photos.c.photo_id))
    if members := tx.rows(tx.select(album_photos, album_id=album_id).where(labelled)):
        tx.log_all("photo", [member.photo_id for member in members])


def _note(tx: Transaction, had: Mapping[str, str], present: Mapping[str, str]) -> None:
    if lost := had.items() - present.items():
        for pair in had.items():
            tx.insert(former_labels, number=tx.library.change_number, digest=_digest(*pair), lost=pair in lost)


def _digest(name: str, value: str) -> str:
    """So that a label's text does not outlast its photos."""
    return hashlib.sha256(json.dumps([name, value]).encode()).hexdigest()[:32]


def departures(tx: Transaction, wanted: Mapping[str, str]) -> Query:
    """The numbers of the changes that took something out of a filter."""
    noted, digests = former_labels.c, [_digest(*pair) for pair in wanted.items()]
    query = sql.select(noted.number).where(tx.where(former_labels), noted.digest.in_(digests))
    had_all, lost_any = sql.func.count() == len(wanted), sql.func.count().filter(noted.lost) > 0
    return query.group_by(noted.number).having(had_all, lost_any)


def beginning(tx: Transaction) -> Position:
    return Position(0, tx.library.change_number if tx.library.compacted_number else 0)


def is_overtaken(tx: Transaction, position: Position) -> bool:
    """By compaction, so that deletions may be missing after it."""
    return max(position.after, position.start) < tx.library.compacted_number


def read(
    tx: Transaction, position: Position, wanted: Mapping[str, str], limit: int, through: int | None = None
) -> tuple[list[Change], Position]:
    """The next changes and the position after them. Unless more are waiting, that is `through` or the log's end."""
    end = tx.library.change_number if through is None else through
    if is_overtaken(tx, position):
        raise OutOfRange(
            "page_token: the feed has been compacted beyond this token, so deletions may be missing; "
            "empty your copy and read again with no token"
        )
    found: list[Change] = []
    for change in _changes(tx, position, end, wanted, limit + 1):
        if len(found) == limit:
            return found, Position(found[-1].number, position.start)
        found.append(change)
    return found, Position(max(end, position.after))


def _changes(
    tx: Transaction, position: Position, end: int, wanted: Mapping[str, str], at_once: int
) -> Iterator[Change]:
    query = tx.select(changes).where(changes.c.resource != ERASED, changes.c.number <= end)
    query = query.order_by(changes.c.number).limit(at_once)
    since_start = changes.c.number > position.start
    if position.start > position.after:
        query = query.where(sql.or_(since_start, sql.and_(~changes.c.deleted, ~_deleted_later(tx))))
    if wanted:
        left = sql.and_(since_start, _has_left(tx, wanted))
        query = query.add_columns(left.label("left")).where(sql.or_(left, _is_within(tx, wanted)))
    after = position.after
    while True:
        rows = tx.rows(query.where(changes.c.number > after))
        for row in rows:
            if change := _confined(tx, row, wanted) if wanted else Change.of(row):
                yield change
        if len(rows) < at_once:
            return
        after = rows[-1].number


def _deleted_later(tx: Transaction) -> Condition:
    return sql.or_(_later_deletion(tx, changes.c.photo_id, changes.c.resource, changes.c.resource_id), _photo_went(tx))


def _photo_went(tx: Transaction) -> Condition:
    """Even if another photo has its id now."""
    photo_id = sql.case((changes.c.resource == "photo", changes.c.resource_id), else_=changes.c.photo_id)
    return _later_deletion(tx, "", "photo", photo_id)


def _later_deletion(tx: Transaction, photo_id: object, resource: object, resource_id: object) -> Condition:
    later = changes.alias()
    same = tx.where(later, photo_id=photo_id, resource=resource, resource_id=resource_id, deleted=True)
    return sql.exists().where(same, later.c.number > changes.c.number)


def _has_left(tx: Transaction, wanted: Mapping[str, str]) -> Condition:
    possible = changes.c.resource.in_(["photo", "standing_object"])
    return sql.and_(possible, departures(tx, wanted).where(former_labels.c.number == changes.c.number).exists())


def _is_within(tx: Transaction, wanted: Mapping[str, str]) -> Condition:
    """Tags pass here, since it takes Python to fold them."""
    resource, photo_within = changes.c.resource, label_scopes.photo_within
    photo = sql.and_(resource == "photo", ~changes.c.deleted, photo_within(tx, changes.c.resource_id, wanted))
    on_photo = sql.and_(resource.in_(ON_PHOTO), photo_within(tx, changes.c.photo_id, wanted))
    own_object = sql.exists().where(
        tx.where(standing_objects, object_id=changes.c.resource_id),
        label_scopes.including(tx, standing_objects.c.labels, wanted),
    )
    return sql.or_(
        sql.and_(sql.or_(photo, on_photo), ~_photo_went(tx)),
        sql.and_(resource == "standing_object", own_object),
        sql.and_(resource == "tag", ~changes.c.deleted),
    )


def _confined(tx: Transaction, row: Row, wanted: Mapping[str, str]) -> Change | None:
    if row.resource == "tag":
        used = tx.select(taggings, identity=tag_identity(row.resource_id)).where(taggings.c.state != State.REMOVED)
        if not tx.rows(used.where(label_scopes.photo_within(tx, taggings.c.photo_id, wanted)).limit(1)):
            return None
    former_id = row.former_id
    if former_id:  # shown only if the photo was within the filter under that id
        renaming = tx.select(changes, photo_id="", resource="photo", resource_id=former_id, new_id=row.resource_id)
        if not tx.rows(renaming.where(_has_left(tx, wanted)).limit(1)):
            former_id = ""
    return replace(Change.of(row), deleted=bool(row.deleted or row.left), former_id=former_id)


def forget_before(tx: Transaction, deletion: LogEntry) -> None:
    """Blank the entries that a deletion has made needless, which any follower can do without."""
    earlier = changes.c.number < deletion.number
    same = {"photo_id": deletion.photo_id, "resource": deletion.resource, "resource_id": deletion.resource_id}
    # An earlier deletion or relabelling under the same id stays: it may be all that another filter's follower is told.
    needless = [tx.where(changes, **same), earlier, ~changes.c.deleted]
    if deletion.resource == "photo":
        needless.append(~sql.exists().where(tx.where(former_labels, number=changes.c.number)))
        blank(tx, tx.where(changes, photo_id=deletion.resource_id), earlier)
    blank(tx, *needless)


def blank(tx: Transaction, *which: Condition) -> None:
    names = dict.fromkeys(("resource_id", "photo_id", "former_id", "new_id"), "")
    tx.db.execute(changes.update().where(tx.where(changes), *which).values(resource=ERASED, deleted=False, **names))
