"""Keeps the site's copy of every user's photos and tags in step, from one stream of changes."""

import json
import logging
import sqlite3
import time
import unicodedata
from typing import Any

from tagweave.client import Client, InvalidArgument, OutOfRange, TagweaveError
from tagweave.v1.libraries_pb2 import Change
from tagweave.v1.resources_pb2 import Box
from tagweave.v1.tags_pb2 import TAG_STATE_ACCEPTED, TAG_STATE_SUGGESTED

from .database import Database

logger = logging.getLogger(__name__)


def follow(client: Client, database: Database) -> None:
    """For ever. The token is stored with the changes that it covers, so a crash neither loses nor repeats one."""
    while True:
        try:
            with database.transaction() as db:
                [token] = db.execute("SELECT resume_token FROM stream").fetchone()
            _watch(client, database, token)
        except (TagweaveError, sqlite3.OperationalError):  # the client has tried again for a while already
            logger.exception("the stream of changes broke")
            time.sleep(5)


def _watch(client: Client, database: Database, token: str) -> None:
    try:
        for response in client.libraries.watch(token):
            with database.transaction() as db:
                for change in response.changes:
                    apply(db, change)
                db.execute("UPDATE stream SET resume_token = ?", [response.resume_token])
    except (OutOfRange, InvalidArgument):  # away for too long, or the server was restored from a backup
        with database.transaction() as db:
            db.execute("DELETE FROM photos")
            db.execute("DELETE FROM taggings")
            db.execute("UPDATE stream SET resume_token = ''")


def apply(db: sqlite3.Connection, change: Change) -> None:
    key = change.library_id, change.resource_id
    if change.reset or (change.resource == Change.RESOURCE_LIBRARY and change.deleted):
        forget(db, change.library_id)
    elif change.HasField("photo"):
        db.execute("REPLACE INTO photos VALUES (?, ?, ?, ?)", [*key, change.photo.width, change.photo.height])
    elif change.resource == Change.RESOURCE_PHOTO:  # deleted, and its taggings with it
        db.execute("DELETE FROM photos WHERE library = ? AND photo = ?", key)
        db.execute("DELETE FROM taggings WHERE library = ? AND photo = ?", key)
    elif (tagging := change.tagging).state in (TAG_STATE_ACCEPTED, TAG_STATE_SUGGESTED):
        about = tagging.photo_id, tagging.tag, tag_key(tagging.tag), tagging.state == TAG_STATE_ACCEPTED
        place = tagging.box_id, json.dumps(edges(tagging))
        db.execute("REPLACE INTO taggings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [*key, *about, *place])
    elif change.resource == Change.RESOURCE_TAGGING:  # deleted or rejected
        db.execute("DELETE FROM taggings WHERE library = ? AND tagging = ?", key)
    elif change.HasField("box"):  # it may have been redrawn
        box = json.dumps(edges(change.box))
        db.execute("UPDATE taggings SET box = ? WHERE library = ? AND box_id = ?", [box, *key])
    elif change.HasField("tag"):  # it may have been respelled
        spelling = change.tag.tag, change.library_id, tag_key(change.tag.tag)
        db.execute("UPDATE taggings SET tag = ? WHERE library = ? AND tag_key = ?", spelling)


def forget(db: sqlite3.Connection, library: str) -> None:
    db.execute("DELETE FROM photos WHERE library = ?", [library])
    db.execute("DELETE FROM taggings WHERE library = ?", [library])


def photos(db: sqlite3.Connection, library: str) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    rows = db.execute(
        "SELECT photo, width, height, tag, accepted, box FROM photos LEFT JOIN taggings USING (library, photo) "
        "WHERE library = ? ORDER BY photo, tag_key",
        [library],
    )
    for name, width, height, tag, accepted, box in rows:
        photo = found.setdefault(name, {"name": name, "width": width, "height": height, "tags": []})
        if tag is not None:
            photo["tags"].append({"tag": tag, "accepted": bool(accepted), "box": json.loads(box)})
    return list(found.values())


def tag_key(tag: str) -> str:
    """Spellings with the same key are one tag."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", tag).casefold())


def edges(message: Any) -> list[float] | None:
    """Of any message with a `box`. None stands for the whole photo."""
    box: Box = message.box
    return [box.x0, box.y0, box.x1, box.y1] if message.HasField("box") else None
