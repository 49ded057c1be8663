"""Boxes on photos."""

from typing import Any

import sqlalchemy as sql

from tagweave.domain.vision.box import Box
from tagweave.store.catalog.database import Page, Transaction, given, new_id, now
from tagweave.store.catalog.records import PhotoBox, Placed
from tagweave.store.catalog.schema import boxes

_BY_ID = sql.select(boxes).where(given(boxes, "box_id"))
_ON_PHOTO = sql.select(boxes).where(given(boxes, "photo_id")).order_by(boxes.c.create_time)


def outline(row: Placed) -> Box:
    box = outline_if_any(row)
    assert box, "it is on the photo as a whole"
    return box


def outline_if_any(row: Placed) -> Box | None:
    if row.x0 is None or row.y0 is None or row.x1 is None or row.y1 is None:
        return None
    return Box(row.x0, row.y0, row.x1, row.y1)


def get(tx: Transaction, box_id: str) -> PhotoBox:
    return PhotoBox.of(tx.one(tx.select(boxes, box_id=box_id, shown=True), "box", box_id))


def get_even_if_hidden(tx: Transaction, box_id: str) -> PhotoBox:
    return PhotoBox.of(tx.one(_BY_ID, "box", box_id, box_id=box_id))


def on_photo(tx: Transaction, photo_id: str) -> list[PhotoBox]:
    return [row for row in all_on_photo(tx, photo_id) if row.shown]


def all_on_photo(tx: Transaction, photo_id: str) -> list[PhotoBox]:
    """Hidden ones too."""
    return PhotoBox.all(tx.rows(_ON_PHOTO, photo_id=photo_id))


def listed(tx: Transaction, page: Page, photo_id: str) -> list[PhotoBox]:
    query = tx.select(boxes, shown=True, **({"photo_id": photo_id} if photo_id else {}))
    return PhotoBox.all(page.read(tx.db, query, boxes.c.photo_id, boxes.c.create_time, boxes.c.box_id))


def add(tx: Transaction, photo_id: str, box: Box, *, by_person: bool) -> str:
    box_id = new_id()
    tx.insert(
        boxes, box_id=box_id, photo_id=photo_id, by_person=by_person, shown=True, create_time=now(), **box._asdict()
    )
    tx.log("box", box_id, photo_id=photo_id)
    return box_id


def redraw(tx: Transaction, row: PhotoBox, box: Box) -> None:
    _change(tx, row, by_person=True, shown=True, **box._asdict())


def move(tx: Transaction, row: PhotoBox, box: Box) -> None:
    """A new outline that is not a person's."""
    _change(tx, row, shown=row.shown, **box._asdict())


def show(tx: Transaction, row: PhotoBox, *, shown: bool) -> None:
    if row.shown != shown:
        _change(tx, row, shown=shown)


def _change(tx: Transaction, row: PhotoBox, **values: Any) -> None:
    tx.update(boxes, values, box_id=row.box_id)
    tx.log("box", row.box_id, deleted=not values["shown"], photo_id=row.photo_id)
