"""What the migration makes of a model that release 0.1.0 trained."""

import sqlite3
from contextlib import closing

import pytest

from tagweave.store.catalog import audiences, model_states, submodels
from tagweave.store.catalog.database import Catalog
from tests.release_0_1_0.files import unpack_data

KIND = "embedding"
ALL = {("emblems", "emblem"), *(("trip", tag) for tag in ("badge", "dog", "mistake", "rome"))}


@pytest.fixture
def file(tmp_path):
    return unpack_data(tmp_path / "data") / "catalog.sqlite"


def taught(tx, **labels):
    selection = submodels.select(tx, KIND, audiences.of_filter(labels))
    if not selection.digest:
        return selection.source and "the whole model"
    return {(member.group_id, tag) for member in submodels.members(tx, selection) for tag in member.identities}


def test_it_serves_on_and_can_be_filtered_with_no_training(file):
    with closing(Catalog(file)) as catalog, catalog.reading("default") as tx:
        assert (taught(tx), model_states.get(tx, KIND).damaged) == ("the whole model", False)
        assert taught(tx, owner="ann") == ALL - {("emblems", "emblem")}
        assert taught(tx, owner="bob") is None


def test_one_that_may_have_learned_from_a_copy_is_withheld_and_due_for_training(file):
    with closing(sqlite3.connect(file)) as db, db:  # the copy, which is in no group, gets a tag that a person gave
        db.execute("UPDATE taggings SET photo_id = 'copy.jpg' WHERE photo_id = 'trip/one.jpg' AND identity = 'dog'")
    with closing(Catalog(file)) as catalog, catalog.reading("default") as tx:
        assert taught(tx) == ALL - {("trip", "dog")}
        assert [state.damaged for state in model_states.to_check(tx.db, [])] == [True]
