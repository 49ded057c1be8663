"""What erasing everything under a label does to the catalog. `erasure` runs the steps in order."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import sqlalchemy as sql

from tagweave.domain.errors import Aborted
from tagweave.domain.tags.identity import tag_identity
from tagweave.gateway.photos import deletion
from tagweave.runtime.rpc.interceptors import status_of
from tagweave.store.catalog import (
    albums,
    aliases,
    feed,
    groups,
    operations,
    photos,
    renamings,
    requests,
    schema,
    standing_objects,
    tags,
)
from tagweave.store.catalog.database import Condition, Page, Transaction
from tagweave.store.catalog.erasure_notes import ALIAS, ERASED_ALBUM, ERASED_TAG, OBJECT, OPERATION, TAG, Notes
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import (
    ErasureParameters,
    PropagationParameters,
    SuggestionParameters,
    UndoParameters,
)
from tagweave.store.catalog.records import BareObject, LogEntry
from tagweave.store.catalog.schema import changes
from tagweave.store.catalog.schema.library_tables import former_labels
from tagweave.store.catalog.schema.tag_tables import former_tags

# Other writers wait for a batch.
_PHOTOS_A_BATCH = 25
_ROWS_A_BATCH = 100
_ANSWERS_A_BATCH = 1000


class LabelErasure:
    """One transaction of an erasure. Each step does a batch, and says whether more may be left."""

    def __init__(
        self, tx: Transaction, operation: Operation[ErasureParameters], counts: Counter[str], cursor: Any
    ) -> None:
        self._labels = operation.parameters.labels
        if not self._labels:  # every filter below would let the whole library through
            raise ValueError("an erasure needs a label")
        self._tx = tx
        self._id = operation.operation_id
        self._notes = Notes(tx, self._id)
        self._counts = counts
        self.cursor = cursor  # of a step that leaves rows behind it

    def photos_left(self) -> int:
        tx = self._tx
        labelled = photos.labelled(tx, schema.photos.c.photo_id, self._labels)
        return tx.db.execute(sql.select(sql.func.count()).where(tx.where(schema.photos), *labelled)).scalar_one()

    def stop_work(self) -> bool:
        """An undo runs on, since its tags may be on photos that have other labels now."""
        tx, table = self._tx, schema.operations
        running = self._own_operations(
            table.c.state == operations.RUNNING, table.c.kind.not_in([ErasureParameters.KIND, UndoParameters.KIND])
        )
        for row in running:
            operations.cancel(tx, row.operation_id)
        standing = self._own_objects(schema.standing_objects.c.state != standing_objects.RETIRED)
        for each in standing:
            standing_objects.set_state(tx, each.object_id, standing_objects.RETIRED)
        stopped = self._own_operations(table.c.state != operations.RUNNING, table.c.kind == ErasureParameters.KIND)
        if stopped and not self._notes.take_over(stopped[0].operation_id, _ROWS_A_BATCH):
            operations.delete(tx, stopped[0].operation_id)
        return bool(running or standing or stopped)

    def delete_photos(self) -> bool:
        tx = self._tx
        rows = photos.search(tx, Page(_PHOTOS_A_BATCH), self._labels, "", [])
        photo_ids = [row.photo_id for row in rows]
        self._notes.add_uses_of(photo_ids)
        album_ids = {album_id for each in photos.details(tx, photo_ids).values() for album_id in each.album_ids}
        for row in rows:
            deletion.delete_photo(tx, row)
        for album_id in sorted(album_ids):
            self._delete_album_if_empty(album_id)
        self._counts["photo_count"] += len(rows)
        return bool(rows)

    def _delete_album_if_empty(self, album_id: str) -> None:
        tx = self._tx
        if not tx.first(schema.albums, album_id=album_id) or tx.first(schema.album_photos, album_id=album_id):
            return
        names, before = [album_id, groups.of_album(tx, album_id) or ""], tx.library.change_number
        albums.delete(tx, album_id)
        for entry in LogEntry.all(tx.rows(tx.select(changes, deleted=True).where(changes.c.number > before))):
            feed.forget_before(tx, entry)
        for row in operations.naming(tx, SuggestionParameters, "album_id", album_id):
            operations.cancel(tx, row.operation_id)
            operations.set_parameters(tx, row, replace(row.parameters, album_id=""))
            self._notes.add(OPERATION, [row.operation_id])
        self._notes.add(ERASED_ALBUM, names)
        self._unname_in_operations(names)
        self._counts["album_count"] += 1

    def delete_objects(self) -> bool:
        """Those confined to the label, and those that showed nothing but its photos."""
        tx = self._tx
        rows = self._own_objects()
        noted = [] if rows else self._notes.take(OBJECT, _ROWS_A_BATCH)
        for object_id in noted:
            links = (tx.first(schema.object_taggings, example=each, object_id=object_id) for each in (True, False))
            files = tx.first(schema.example_files, object_id=object_id)
            if not (any(links) or files) and (stored := tx.first(schema.standing_objects, object_id=object_id)):
                rows.append(BareObject.of(stored))
        for row in rows:
            self._notes.add(TAG, tags.spelled(tx, [row.identity]))
            self._notes.add(OPERATION, (link.operation_id for link in standing_objects.propagations(tx, row.object_id)))
            standing_objects.delete(tx, row)
        self._counts["standing_object_count"] += len(rows)
        return bool(rows or noted)

    def delete_operations(self) -> bool:
        """Those confined to the label, and those that touched nothing but its photos."""
        tx = self._tx
        rows = self._own_operations(schema.operations.c.kind.not_in([ErasureParameters.KIND, UndoParameters.KIND]))
        noted = [] if rows else self._notes.take(OPERATION, _ROWS_A_BATCH)
        rows += [row for name in noted if (row := operations.find(tx, name)) and self._has_nothing_left(row)]
        ids = [row.operation_id for row in rows]
        undos = self._operations(schema.operations.c.parameters["undone_operation_id"].as_string().in_(ids))
        for row in rows:
            self._notes.add(TAG, row.parameters.tags_named)
        for row in [*rows, *undos]:
            if row in rows or row.state != operations.RUNNING:
                operations.delete(tx, row.operation_id)
                self._counts["operation_count"] += 1
        for row in rows:
            if isinstance(row.parameters, SuggestionParameters):
                self._delete_album_if_empty(row.parameters.album_id)
        return bool(rows or noted)

    def _has_nothing_left(self, row: Operation) -> bool:
        tables = schema.tag_events, schema.propagation_matches, schema.standing_propagations
        holds = any(self._tx.first(table, operation_id=row.operation_id) for table in tables)
        return not (holds or row.state == operations.RUNNING or _has_seed(row))

    def clear_feed(self) -> bool:
        """Only the deletions stay. This also reaches the label's photos that were deleted earlier, and their albums."""
        tx, page = self._tx, Page(_ROWS_A_BATCH, self.cursor)
        query = feed.departures(tx, self._labels)
        numbers = [row.number for row in page.read(tx.db, query, former_labels.c.number)]
        rows = LogEntry.all(tx.rows(tx.select(changes).where(changes.c.number.in_(numbers))))
        for row in rows:
            if row.deleted:
                feed.forget_before(tx, row)
            elif row.resource == "album":
                self._delete_album_if_empty(row.resource_id)
        deletions = [row for row in rows if row.deleted]
        self._unname_in_operations([row.resource_id for row in deletions if not photos.find(tx, row.resource_id)])
        self.cursor = page.after
        return page.after is not None

    def _unname_in_operations(self, names: Collection[str]) -> None:
        """An operation that has ended may name a photo, album or group in its cursor, error or warnings."""
        quoted = [repr(name) for name in names if name]
        for row in self._operations(schema.operations.c.state != operations.RUNNING, _may_name()) if quoted else []:
            progress, error = dict(row.progress), row.error
            if any(repr(part) in quoted for part in progress.get("cursor") or []):
                del progress["cursor"]
            if "warnings" in progress:
                progress["warnings"] = [text for text in progress["warnings"] if not any(q in text for q in quoted)]
            if error and any(name.encode() in error for name in quoted):
                error = status_of(Aborted("it failed on something that has since been erased")).SerializeToString()
            if isinstance(asked := row.parameters, SuggestionParameters) and set(asked.photo_ids) & set(names):
                operations.set_parameters(self._tx, row, replace(asked, photo_ids=()))
            if (progress, error) != (row.progress, row.error):
                operations.change(self._tx, row.operation_id, progress=progress, error=error)

    def delete_tags(self) -> bool:
        """Those that nothing else uses, and the aliases that no other photo had as a name."""
        tx, gone = self._tx, set[str]()
        former_names = self._notes.take(ALIAS, _ROWS_A_BATCH)
        for identity in map(tag_identity, former_names):
            if not tx.first(former_tags, former=identity) and not tags.is_referred_to(tx, identity):
                tx.delete(schema.renamings, former=identity)
        names = former_names or self._notes.take(TAG, _ROWS_A_BATCH)
        for name in names:
            identity = tag_identity(name)
            if not aliases.find(tx, identity) and (erased := renamings.erase_if_unused(tx, identity)):
                self._counts["tag_count"] += self._notes.add(ERASED_TAG, [name])
                gone.update(erased)
        if gone:
            self._unname_tags(gone)
        return bool(names)

    def _unname_tags(self, identities: set[str]) -> None:
        tx = self._tx
        for identity in identities:  # that other owners' copies of a picture took from a rejection
            tx.delete(schema.blocks, identity=identity, inherited=True)
        for resource in ("tag", "tag_alias", "vocabulary_tag"):
            logged = tx.where(changes, photo_id="", resource=resource)
            for name in tx.db.scalars(sql.select(changes.c.resource_id).where(logged).distinct()).all():
                if tag_identity(name) in identities:
                    feed.blank(tx, logged, changes.c.resource_id == name)
                    self._notes.add(ERASED_TAG, [name])
        asked = schema.operations.c.parameters
        names_tags = sql.or_(asked["tag"].as_string() != "", asked["into"].as_string() != "")
        for row in self._operations(schema.operations.c.state != operations.RUNNING, names_tags):
            if identities.isdisjoint(map(tag_identity, row.parameters.tags_named)) or _has_seed(row):
                continue
            if isinstance(row.parameters, PropagationParameters):  # it may still have matches to show
                operations.set_parameters(tx, row, replace(row.parameters, tag=""))
            else:
                operations.delete(tx, row.operation_id)
                self._counts["operation_count"] += 1

    def erase_answers(self) -> bool:
        tx, page = self._tx, Page(_ANSWERS_A_BATCH, self.cursor)
        names = self._notes.all(ERASED_ALBUM) + self._notes.all(ERASED_TAG)
        requests.erase_page_holding(tx.db, tx.library.library_id, page, self._labels, names)
        self.cursor = page.after
        return page.after is not None

    def drop_notes(self) -> bool:
        return any(self._notes.take(kind, _ANSWERS_A_BATCH) for kind in (ERASED_ALBUM, ERASED_TAG))

    def _operations(self, *conditions: Condition) -> list[Operation]:
        return Operation.all(self._tx.rows(self._tx.select(schema.operations).where(*conditions)))

    def _own_operations(self, *conditions: Condition) -> list[Operation]:
        query = self._tx.select(schema.operations).where(operations.within(self._tx, self._labels), *conditions)
        return Operation.all(self._tx.rows(query.limit(_PHOTOS_A_BATCH)))

    def _own_objects(self, *conditions: Condition) -> list[BareObject]:
        query = self._tx.select(schema.standing_objects).where(standing_objects.within(self._tx, self._labels))
        return BareObject.all(self._tx.rows(query.where(*conditions).limit(_PHOTOS_A_BATCH)))


def _may_name() -> Condition:
    table = schema.operations
    return sql.or_(table.c.state != operations.SUCCEEDED, table.c.progress["warnings"].as_string() != "[]")


def _has_seed(operation: Operation) -> bool:
    return isinstance(operation.parameters, PropagationParameters) and bool(operation.parameters.photo_id)
