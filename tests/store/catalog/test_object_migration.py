"""The several objects that release 0.1.0 kept for one tag become one."""

from contextlib import closing

import pytest

from tagweave.store.catalog import examples, feed, integrity, operations, schema, standing_objects
from tagweave.store.catalog.database import Catalog
from tests.support.first_catalog import UID, first_catalog

MINE = {"owner": "me"}
# Oldest first. Each has a photo, a seed and a propagation of its own name.
OBJECTS = {"a": ("retired", MINE), "b": ("active", MINE), "c": ("paused", MINE), "d": ("active", {})}


def fill(insert):
    insert("libraries", uid=UID, library_id="old")
    insert("tags", identity="book", tag="Book"), insert("contents")
    for age, (name, (state, labels)) in enumerate(OBJECTS.items()):
        insert("photos", photo_id=name), insert("labels", photo_id=name, name="owner", value="me")
        insert("boxes", box_id=name, photo_id=name)
        verdict = {"state": "accepted", "by_person": True, "create_time": age}
        insert("taggings", tagging_id=name, photo_id=name, box_id=name, identity="book", **verdict)
        facts = {"identity": "book", "labels": labels, "state": state, "cursor": 9 - age, "create_time": age}
        insert("standing_objects", object_id=name, **facts)
        insert("object_taggings", tagging_id=name, object_id=name, seed=True, example=True)
        insert("operations", operation_id=name, kind="propagation", progress={"object_id": name})
        if state != "retired":
            insert("standing_propagations", operation_id=name, object_id=name)
    insert("object_taggings", tagging_id="c", object_id="b", example=True)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_objects_of_one_tag_and_labels_are_merged_and_none_begins_to_tag_again(kind, request, tmp_path):
    location = first_catalog(kind, request, tmp_path, fill)
    with closing(Catalog(location)) as catalog, catalog.reading("old") as tx:
        left = {row.object_id: (row.state, row.cursor) for row in tx.rows(tx.select(schema.standing_objects))}
        assert left == {"b": ("paused", 7), "d": ("active", 6)}
        links = {
            row.tagging_id: (row.seed, row.excluded)
            for row in tx.rows(tx.select(schema.object_taggings, object_id="b"))
        }
        assert links == {"a": (True, True), "b": (True, False), "c": (True, False)}
        assert [each.photo_id for each in examples.by_object(tx)["b"]] == ["b", "c"]
        assert [each.operation_id for each in standing_objects.propagations(tx, "b")] == ["b", "c"]
        assert [operations.get(tx, name).progress["object_id"] for name in OBJECTS] == ["b", "b", "b", "d"]
        assert (len(tx.rows(feed.departures(tx, MINE))), list(integrity.in_log(tx))) == (2, [])
