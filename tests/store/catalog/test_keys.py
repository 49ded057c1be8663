from tagweave.store.catalog import keys, libraries, schema
from tagweave.store.catalog.database import Page


def test_a_key_is_in_force_until_revoked_and_loses_a_deleted_library(catalog):
    with catalog.changing() as db:
        kept = libraries.create(db, "kept")
        made = [keys.create(db, name, name.encode(), "a test", "tag", {"one", "kept"}) for name in "ab"]
        assert keys.in_force(db, [b"a", b"unknown"]) == made[:1]
        revoked = keys.revoke(db, "b")
    with catalog.writing("one") as tx:
        libraries.delete(tx, force=False)
    with catalog.changing() as db:
        libraries.create(db, "one")
        assert [(key.key_id, key.libraries) for key in keys.in_force(db, [b"a", b"b"])] == [("a", {"kept": kept.uid})]
        assert libraries.listed(db, Page(10), keys.opened_by(schema.libraries, "a", "")) == [kept]
        assert keys.revoke(db, "b").revoke_time == revoked.revoke_time > 0
        page = Page(1)
        assert [key.key_id for _ in range(2) for key in keys.listed(db, page)] == ["a", "b"]
        assert keys.paging_secret(db) == keys.paging_secret(db)
