"""The site's own database: its users, and its copy of their photos and tags."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS users (token_hash PRIMARY KEY, user UNIQUE);
CREATE TABLE IF NOT EXISTS photos (library, photo, width, height, PRIMARY KEY (library, photo));
CREATE TABLE IF NOT EXISTS taggings (
    library, tagging, photo, tag, tag_key, accepted, box_id, box, PRIMARY KEY (library, tagging)
);
CREATE INDEX IF NOT EXISTS taggings_by_photo ON taggings (library, photo);
CREATE TABLE IF NOT EXISTS stream (id PRIMARY KEY, resume_token);
INSERT OR IGNORE INTO stream VALUES (1, '');
"""


class Database:
    def __init__(self, file: Path) -> None:
        self._file = file
        with self.transaction() as db:
            db.executescript(_SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._file, timeout=60)) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            yield db
