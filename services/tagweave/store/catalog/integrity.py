"""What must hold among a catalog's rows. Each check yields a subject and what is wrong with it."""

from collections.abc import Iterator
from itertools import groupby

import sqlalchemy as sql

from tagweave.domain.tags.history import Action, Event, Source, State, status_after
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import BareTagging, Content, Tag
from tagweave.store.catalog.schema import (
    TAG_COUNTS,
    changes,
    contents,
    example_files,
    group_photos,
    photos,
    tag_events,
    taggings,
    tags,
)

Finding = tuple[str, str]

_MOST = 1000  # of one kind


def in_file(db: sql.Connection) -> Iterator[Finding]:
    """PostgreSQL's pages are left to its own tools."""
    if db.dialect.name == "sqlite":
        yield from (
            ("catalog", line) for line in db.exec_driver_sql("PRAGMA integrity_check").scalars() if line != "ok"
        )
        broken = 'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
        for table, parent, count in db.exec_driver_sql(broken):
            yield "catalog", f"{count} rows of {table} refer to rows that {parent} lacks"


def in_log(tx: Transaction) -> Iterator[Finding]:
    """It has no gap after its compacted part."""
    compacted, latest = tx.library.compacted_number, tx.library.change_number
    counted = sql.select(sql.func.count(), sql.func.coalesce(sql.func.max(changes.c.number), compacted))
    count, last = tx.db.execute(counted.where(tx.where(changes), changes.c.number > compacted)).one()
    if not compacted + count == last == latest:
        since = f" after number {compacted}" if compacted else ""
        yield "change log", f"has {count} entries{since} up to number {last}, and should have {latest - compacted}"
    logged = sql.select(changes.c.index_key).where(tx.where(changes), changes.c.index_key.is_not(None))
    unlogged = sql.select(contents.c.key).where(tx.where(contents), contents.c.key.is_not(None)).except_(logged)
    for key in tx.db.scalars(unlogged.limit(_MOST)).all():
        picture = Content.of(tx.db.execute(tx.select(contents, key=key)).one())
        yield subject_of(tx, picture), "is not in the change log, so no search finds it"


def subject_of(tx: Transaction, content: Content) -> str:
    if photo := tx.first(photos, folder=content.folder):
        return f"photo {photo.photo_id!r}"
    if file := tx.first(example_files, folder=content.folder):
        return f"example {file.example_id} of object {file.object_id}"
    member = tx.first(group_photos, folder=content.folder)
    return f"picture {content.checksum[:12]}" + (f" of group {member.group_id!r}" if member else "")


def wrong_states(tx: Transaction, **equal: str) -> Iterator[tuple[BareTagging, dict[str, object]]]:
    """The taggings whose state is not what their history gives, each with the right values."""
    stored = taggings.c.state, taggings.c.by_person, taggings.c.automatic
    query = sql.select(tag_events, *stored).join_from(tag_events, taggings).where(tx.where(tag_events, **equal))
    query = query.order_by(tag_events.c.tagging_id, tag_events.c.position).execution_options(yield_per=1000)
    with tx.db.execute(query) as result:
        for _, own in groupby(result, key=lambda row: row.tagging_id):
            rows = list(own)
            status = status_after(
                Event(Action(row.action), row.user, Source(row.source), row.score, row.operation_id) for row in rows
            )
            if (rows[0].state, rows[0].by_person, rows[0].automatic) != (
                status.state,
                status.by_person,
                status.automatic,
            ):
                tagging = tx.db.execute(tx.select(taggings, tagging_id=rows[0].tagging_id)).one()
                yield (
                    BareTagging.of(tagging),
                    {"state": status.state, "by_person": status.by_person, "automatic": status.automatic},
                )


def correct_state(tx: Transaction, tagging_id: str) -> None:
    for row, values in list(wrong_states(tx, tagging_id=tagging_id)):
        tx.update(taggings, values, tagging_id=tagging_id)
        tx.log("tagging", tagging_id, deleted=values["state"] == State.REMOVED, photo_id=row.photo_id)


def _true_counts(tx: Transaction) -> dict[str, sql.ScalarSelect[int]]:
    photo_count = sql.func.count(taggings.c.photo_id.distinct())
    kinds = (
        (sql.func.count(), State.ACCEPTED),
        (sql.func.count(), State.SUGGESTED),
        (photo_count, State.ACCEPTED),
        (sql.func.count().filter(taggings.c.automatic), State.SUGGESTED),
    )
    return {
        name: sql.select(count).where(tx.where(taggings, identity=tags.c.identity, state=state)).scalar_subquery()
        for name, (count, state) in zip(TAG_COUNTS, kinds, strict=True)
    }


def miscounted_tags(tx: Transaction) -> list[Tag]:
    return Tag.all(
        tx.rows(tx.select(tags).where(sql.or_(*(tags.c[name] != true for name, true in _true_counts(tx).items()))))
    )


def correct_counts(tx: Transaction, identity: str) -> None:
    tx.update(tags, _true_counts(tx), identity=identity)
