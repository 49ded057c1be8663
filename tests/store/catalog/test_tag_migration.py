"""The renamings of release 0.1.0 become aliases, and its tags are indexed."""

from contextlib import closing

import pytest

from tagweave.store.catalog import aliases, tags
from tagweave.store.catalog.database import Catalog, Page
from tagweave.store.catalog.schema.tag_tables import former_tags
from tests.release_0_1_0.files import unpack_data
from tests.support.first_catalog import UID, first_catalog
from tests.support.word_search import found, holding

RENAMINGS = [
    *[("Doggy", "Pup"), ("Pup", "Dog")],  # a chain
    *[("Cat", "Kitten"), ("Kitten", "Cat")],  # and back
    *[("Boat", "Ship"), ("Sky", "Heaven")],  # written again since, on a photo or in a group
    ("Auto", "Car"),  # under way
    ("Lost", "Gone"),  # with its last photo
]
COUNTS = {"Dog": 1, "Cat": 1, "Ship": 1, "Boat": 1, "Heaven": 1, "Sky": 0, "Auto": 1, "Car": 1}


def fill(insert):
    insert("libraries", uid=UID, library_id="old", change_number=2 * len(RENAMINGS))
    for number, (former, into) in enumerate(RENAMINGS):
        insert("changes", number=2 * number + 1, resource="tag", resource_id=former, deleted=True)
        insert("changes", number=2 * number + 2, resource="tag", resource_id=into)
        insert("renamings", number=2 * number + 1, former=former.lower(), identity=into.lower())
    for tag, count in COUNTS.items():
        insert("tags", identity=tag.lower(), tag=tag, accepted_count=count)
    insert("contents"), insert("groups"), insert("group_photos", identities=["sky"])
    insert("photos", photo_id="Ёлка", folded_id=" ёлка")
    insert("operations", kind="merging", state="running", parameters={"tags": ["Auto"], "into": "Car"})


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_former_names_become_aliases_unless_they_are_tags_again(kind, request, tmp_path):
    location = first_catalog(kind, request, tmp_path, fill)
    with closing(Catalog(location)) as catalog, catalog.reading("old") as tx:
        listed = {row.former_tag: row.tag for row in aliases.listed(tx, Page(99), "", {})}
        assert listed == {"Doggy": "Dog", "Pup": "Dog", "Kitten": "Cat", "Auto": "Car", "Lost": "Gone"}
        assert [holding(tx, word) for word in ("ca", "gone")] == [["car", "cat"], ["gone"]]
        assert found(tx, "елка", by_tags=False) == ["Ёлка"]  # ids are folded again


def test_a_merge_that_the_release_made_is_an_alias_and_its_photos_are_known(tmp_path):
    with (
        closing(Catalog(unpack_data(tmp_path / "data") / "catalog.sqlite")) as catalog,
        catalog.reading("default") as tx,
    ):
        assert tags.identity_of(tx, "doggy") == "dog"
        assert found(tx, "doggy") == found(tx, "dog") != []
        assert {row.former for row in tx.rows(tx.select(former_tags))} == {"doggy"}
