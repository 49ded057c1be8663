import sqlite3
from contextlib import closing

import pytest

from tagweave.domain.errors import Aborted, FailedPrecondition, NotFound
from tagweave.store.catalog import albums, garbage, libraries
from tagweave.store.catalog.database import SECOND, Catalog, now


@pytest.fixture
def catalog(tmp_path):
    with closing(Catalog(tmp_path / "catalog")) as opened:
        with opened.changing() as db:
            libraries.create(db, "one")
        yield opened


def test_a_failed_write_leaves_no_row_and_no_change(catalog):
    with pytest.raises(ZeroDivisionError), catalog.writing("one") as tx:
        albums.create(tx, "trip")
        raise ZeroDivisionError
    with catalog.writing("one") as tx:
        albums.create(tx, "trip")
        assert [row.number for row in libraries.changes_after(tx, 0, 10)] == [1]


def test_a_new_library_does_not_answer_to_a_deleted_one_of_its_name(catalog):
    with catalog.writing("one") as tx:
        libraries.delete(tx, force=False)
        libraries.create(tx.db, "one")
    with pytest.raises(NotFound), catalog.reading(tx.library):
        pass


def test_a_folder_that_never_commits_falls_due_and_can_then_not_be_kept(catalog, monkeypatch):
    with catalog.changing() as db:
        garbage.reserve(db, "kept")
        garbage.reserve(db, "abandoned")
        garbage.keep(db, "kept")
        assert garbage.due(db) == []
        monkeypatch.setattr(garbage, "now", lambda: now() + 3601 * SECOND)
        assert [row.folder for row in garbage.due(db)] == ["abandoned"]
        with pytest.raises(Aborted):
            garbage.keep(db, "abandoned")


def test_a_newer_format_is_refused_by_number(catalog, tmp_path):
    with closing(sqlite3.connect(tmp_path / "catalog")) as db, db:
        db.execute("UPDATE catalog_format SET version = 99")
    with pytest.raises(FailedPrecondition, match="format 99"):
        Catalog(tmp_path / "catalog")
