"""The renamings of release 0.1.0 become aliases, and its tags are indexed."""

from contextlib import closing

import pytest
import sqlalchemy as sql

from tagweave.store.catalog import aliases, migrations, tags
from tagweave.store.catalog.database import Catalog, Page, _database
from tagweave.store.catalog.schema.tag_tables import former_tags
from tagweave.store.versions import FIRST_CATALOG_FORMAT
from tests.release_0_1_0.files import unpack_data
from tests.support.word_search import found, holding

UID = "0123456789abcdef"
RENAMINGS = [
    *[("Doggy", "Pup"), ("Pup", "Dog")],  # a chain
    *[("Cat", "Kitten"), ("Kitten", "Cat")],  # and back
    *[("Boat", "Ship"), ("Sky", "Heaven")],  # written again since, on a photo or in a group
    ("Auto", "Car"),  # under way
    ("Lost", "Gone"),  # with its last photo
]
COUNTS = {"Dog": 1, "Cat": 1, "Ship": 1, "Boat": 1, "Heaven": 1, "Sky": 0, "Auto": 1, "Car": 1}


def fill(db):
    (then := sql.MetaData()).reflect(db)

    def insert(name, **values):
        table = then.tables[name]
        blank = {
            each.name: {} if isinstance(each.type, sql.JSON) else each.type.python_type()
            for each in table.c
            if not each.nullable
        }
        db.execute(table.insert(), blank | ({"library": UID} if "library" in blank else {}) | values)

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
    location = request.getfixturevalue("postgres").new_database() if kind == "postgres" else tmp_path / "catalog"
    engine = _database(location).engine
    with engine.begin() as db:
        migrations.migrate(db, "it", FIRST_CATALOG_FORMAT)
        fill(db)
    engine.dispose()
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
