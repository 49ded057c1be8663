"""Reads and checks the fields that several requests share."""

import unicodedata
from collections.abc import Mapping
from typing import Protocol

from tagweave.domain.errors import FailedPrecondition, InvalidArgument
from tagweave.domain.tags.identity import checked_text
from tagweave.domain.vision.box import Box, checked_box
from tagweave.gateway.auth.request_limits import at_most as at_most
from tagweave.gateway.photos.photo_writes import MAX_LABELS
from tagweave.store.catalog import boxes, records
from tagweave.store.catalog.database import Transaction
from tagweave.v1 import resources_pb2


class HasUser(Protocol):
    @property
    def user(self) -> str: ...


def named(text: str, field: str) -> str:
    """The id of a photo, album, box, tagging or operation."""
    return checked_text(text, field, 1024)


def group_id(text: str) -> str:
    return checked_text(text, "group_id", 256)


def user(request: HasUser) -> str:
    return checked_text(request.user, "user", 256) if request.user else ""


def labels(given: Mapping[str, str]) -> dict[str, str]:
    at_most(given, MAX_LABELS, "labels")
    checked = {
        checked_text(name, "labels", 64): checked_text(value, f"labels[{name!r}]", 256) for name, value in given.items()
    }
    if len(checked) < len(given):
        twice = next(name for name in given if not unicodedata.is_normalized("NFC", name))
        raise InvalidArgument("labels", f"{twice!r} is given twice, in two Unicode forms")
    return checked


def number(value: int, field: str, *, default: int, limit: int) -> int:
    if not 0 <= value <= limit:
        raise InvalidArgument(field, f"is {value}; it must be from 1 to {limit}")
    return value or default


def box(message: resources_pb2.Box) -> Box:
    return Box(message.x0, message.y0, message.x1, message.y1)


def box_in(photo: records.Photo, message: resources_pb2.Box) -> Box:
    return checked_box(box(message), photo.width, photo.height)


def as_seen(photo: records.Photo, checksum: str) -> records.Photo:
    """What was meant for one picture must not go on another that has taken its id."""
    if checksum.lower() not in ("", photo.checksum):
        raise FailedPrecondition(f"checksum: {photo.photo_id!r} holds a different file now; it was replaced or edited")
    return photo


def box_of(tx: Transaction, photo: records.Photo, box_id: str) -> records.PhotoBox:
    row = boxes.get(tx, named(box_id, "box_id"))
    if row.photo_id != photo.photo_id:
        raise InvalidArgument("box_id", f"box {box_id!r} is on photo {row.photo_id!r}, not {photo.photo_id!r}")
    return row


def model_kind(value: int) -> str:
    if value not in resources_pb2.ModelKind.values():
        raise InvalidArgument("model", f"{value} is no kind of model that this server knows")
    known = resources_pb2.ModelKind.ValueType(value) or resources_pb2.MODEL_KIND_EMBEDDING
    return resources_pb2.ModelKind.Name(known).removeprefix("MODEL_KIND_").lower()
