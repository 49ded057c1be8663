"""Catalog rows as the public messages that several services return."""

from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from tagweave.domain.vision.box import Box
from tagweave.store.catalog import libraries, operations, photos, records
from tagweave.store.catalog.database import SECOND, Transaction
from tagweave.store.catalog.parameters import (
    BlockParameters,
    ErasureParameters,
    LearningParameters,
    MergeParameters,
    PropagationParameters,
    SuggestionParameters,
    UndoParameters,
)
from tagweave.v1 import libraries_pb2, operations_pb2, resources_pb2


def enum(prefix: str, value: str) -> Any:
    """Protobuf takes an enum value by its name."""
    return f"{prefix}_{value.upper()}"


def timestamp(microseconds: int) -> Timestamp:
    return Timestamp(seconds=microseconds // SECOND, nanos=microseconds % SECOND * 1000)


def box(edges: Box) -> resources_pb2.Box:
    return resources_pb2.Box(**edges._asdict())


def actor(by_person: bool) -> "resources_pb2.Actor.ValueType":
    return resources_pb2.ACTOR_PERSON if by_person else resources_pb2.ACTOR_MACHINE


def library(tx: Transaction) -> libraries_pb2.Library:
    return libraries_pb2.Library(
        library_id=tx.library.library_id,
        create_time=timestamp(tx.library.create_time),
        photo_count=libraries.photo_count(tx),
        change_number=tx.library.change_number,
        suggest_only=tx.library.suggest_only,
        auto_predict=tx.library.auto_predict,
        accept_above=tx.library.accept_above,
    )


def change(row: records.Change) -> libraries_pb2.Change:
    converted: dict[str, Any] = {"time": timestamp(row.time), "resource": enum("RESOURCE", row.resource)}
    return libraries_pb2.Change(**vars(row) | converted)


def photo_list(tx: Transaction, rows: Sequence[records.Photo]) -> list[resources_pb2.Photo]:
    details = photos.details(tx, [row.photo_id for row in rows])
    gone = photos.missing_times(tx, list(details))
    return [_photo(row, details[row.photo_id], missing=row.photo_id in gone) for row in rows]


def photo(tx: Transaction, photo_id: str) -> resources_pb2.Photo:
    return photo_list(tx, [photos.get(tx, photo_id)])[0]


def _photo(row: records.Photo, details: photos.Details, *, missing: bool) -> resources_pb2.Photo:
    capture = row.capture
    in_file = None if row.capture_time is None else timestamp(row.capture_time)
    message = resources_pb2.Photo(
        photo_id=row.photo_id,
        labels=details.labels,
        album_ids=sorted(details.album_ids),
        checksum=row.checksum,
        width=row.width,
        height=row.height,
        orientation=row.orientation,
        capture_time=Timestamp(seconds=capture.date.seconds) if capture.date else in_file,
        capture_date=str(capture.date or ""),
        file_capture_time=in_file,
        create_time=timestamp(row.create_time),
        missing=missing,
    )
    if capture.place:
        message.place.latitude, message.place.longitude = capture.place
    return message


def model(kind: str, facts: Mapping[Any, Any]) -> resources_pb2.Model:
    message = resources_pb2.Model(kind=enum("MODEL_KIND", kind))
    if "version" in facts:
        for name in ("version", "group_count", "tag_count", "photo_count"):
            setattr(message, name, facts[name])
        message.train_time.CopyFrom(timestamp(facts["train_time"]))
    return message


def operation(row: operations.Operation) -> operations_pb2.Operation:
    message = operations_pb2.Operation(
        operation_id=row.operation_id,
        state=enum("STATE", row.state),
        done=row.state != operations.RUNNING,
        steps_done=row.steps_done,
        steps_total=row.steps_total,
        user=row.user,
        create_time=timestamp(row.create_time),
        update_time=timestamp(row.update_time),
    )
    if row.error:
        message.error.ParseFromString(row.error)
    progress = row.progress
    match asked := row.parameters:
        case PropagationParameters():
            seed = {name: getattr(asked, name) for name in ("photo_id", "tag", "labels", "dry_run", "once")}
            message.propagation.CopyFrom(operations_pb2.Propagation(box=box(asked.box), **seed, **progress))
        case LearningParameters():
            message.training.cause = enum("CAUSE", asked.cause)
            message.training.model.CopyFrom(model(asked.kind, progress))
            message.training.fitted_group_count = progress.get("fitted_group_count", 0)
            message.training.warnings.extend(progress.get("warnings", ()))
            message.training.dropped_tag_count = progress.get("dropped_tag_count", 0)
        case SuggestionParameters():
            done = {name: value for name, value in progress.items() if name != "cursor"}
            kind = enum("MODEL_KIND", asked.kind)
            message.suggesting.CopyFrom(
                operations_pb2.Suggesting(album_id=asked.album_id, model=kind, automatic=asked.automatic, **done)
            )
        case MergeParameters():
            counts = {name: progress.get(name, 0) for name in ("renamed_count", "merged_count", "rejected_count")}
            message.merging.CopyFrom(operations_pb2.Merging(tags=asked.tags, into=asked.into, **counts))
        case ErasureParameters():
            message.erasing.CopyFrom(operations_pb2.Erasing(**progress.get("counts", {})))
        case BlockParameters():
            message.blocking.CopyFrom(operations_pb2.Blocking(tag=asked.tag, **progress))
        case UndoParameters():
            counts = {name: progress.get(name, 0) for name in ("withdrawn_count", "kept_count")}
            message.undo.CopyFrom(operations_pb2.Undo(undone_operation_id=asked.undone_operation_id, **counts))
    return message
