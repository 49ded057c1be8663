"""What sync remembers of one folder and one library between passes, in a SQLite file of its own.

Without it, sync reads every file again, and knows of earlier keywords only what the sidecars' notes say.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from tagweave.domain.errors import FailedPrecondition

Stamps = Mapping[str, str]  # by file name

# Paths are bytes, since a name on disk need not be valid UTF-8.
_TABLES = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, digest TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (
    folder BLOB, name BLOB, stamps TEXT NOT NULL, PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pending (path BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS bases (photo INTEGER PRIMARY KEY, base TEXT NOT NULL);
"""


def split(path: str) -> tuple[str, str]:
    """A file's folder, with its slash, and its name."""
    return path[: path.rfind("/") + 1], path[path.rfind("/") + 1 :]


class State:
    """Paths are below the synced folder, in NFC. Changes last once they are committed."""

    def __init__(self, file: Path, *, in_memory: bool = False) -> None:
        """With `in_memory`, the file is only read, and need not exist."""
        self._db = sqlite3.connect(":memory:" if in_memory else file)
        try:
            if in_memory and file.exists():
                with closing(sqlite3.connect(file)) as stored:
                    stored.backup(self._db)
            self._db.executescript(f"PRAGMA journal_mode = WAL; {_TABLES}")
        except sqlite3.DatabaseError as error:
            raise FailedPrecondition(f"{file} cannot be read ({error}); delete it, and sync reads every file") from None

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def fact(self, name: str, default: Any = None) -> Any:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, name: str, value: Any) -> None:
        if self.fact(name) != value:
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def digests(self) -> dict[str, str]:
        """Of the folders that are known. One is empty until all of that folder's files are in step."""
        return {os.fsdecode(path): digest for path, digest in self._db.execute("SELECT path, digest FROM folders")}

    def set_digest(self, folder: str, digest: str) -> None:
        self._db.execute("REPLACE INTO folders VALUES (?, ?)", [os.fsencode(folder), digest])

    def forget_folder(self, folder: str) -> None:
        self._db.execute("DELETE FROM folders WHERE path = ?", [os.fsencode(folder)])

    def files_in(self, folder: str) -> dict[str, Stamps]:
        """For each file's path, the stamps that it and its companions had when it was last in step."""
        rows = self._db.execute("SELECT name, stamps FROM files WHERE folder = ?", [os.fsencode(folder)])
        return {folder + os.fsdecode(name): json.loads(stamps) for name, stamps in rows}

    def record_file(self, path: str, stamps: Stamps) -> None:
        self._db.execute("REPLACE INTO files VALUES (?, ?, ?)", [*map(os.fsencode, split(path)), json.dumps(stamps)])
        self.set_digest(split(path)[0], "")

    def forget_file(self, path: str) -> None:
        key = [*map(os.fsencode, split(path))]
        if self._db.execute("DELETE FROM files WHERE folder = ? AND name = ?", key).rowcount:
            self.set_digest(split(path)[0], "")

    def forget_files(self) -> None:
        self._db.execute("DELETE FROM files")
        self._db.execute("DELETE FROM folders")

    def pending(self) -> list[str]:
        """The photos that have changed in the library, or whose files have gone, since they were last in step."""
        return [os.fsdecode(path) for (path,) in self._db.execute("SELECT path FROM pending ORDER BY path")]

    def add_pending(self, paths: Iterable[str]) -> None:
        self._db.executemany("REPLACE INTO pending VALUES (?)", ([os.fsencode(path)] for path in paths))

    def remove_pending(self, path: str) -> None:
        self._db.execute("DELETE FROM pending WHERE path = ?", [os.fsencode(path)])

    def base(self, photo: int) -> str | None:
        """`photo` is the time at which it was added, which stays with it under any id."""
        row = self._db.execute("SELECT base FROM bases WHERE photo = ?", [photo]).fetchone()
        return str(row[0]) if row else None

    def set_base(self, photo: int, base: str) -> None:
        self._db.execute("REPLACE INTO bases VALUES (?, ?)", [photo, base])

    def forget_base(self, photo: int) -> None:
        self._db.execute("DELETE FROM bases WHERE photo = ?", [photo])
