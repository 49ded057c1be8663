"""When a library learns unasked."""

import pytest

from tagweave.gateway.albums import learning
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import albums, groups, libraries, shares
from tests.gateway.objects.test_arrivals import add


@pytest.mark.parametrize("shared", [False, True])
def test_a_library_that_shares_its_models_puts_nothing_into_them_unasked(catalog, shared):
    with catalog.changing() as db:
        libraries.create(db, "borrower")
    with catalog.writing("one") as tx:
        if shared:
            shares.create(tx, "borrower")
        add(tx, "a")
        albums.put(tx, "private", "a")
        tagging.tag_by_person(tx, "a", None, "secret", "me")
        libraries.change_settings(tx, auto_predict=True)
        assert (learning.advance(tx), groups.exist(tx)) == (not shared, not shared)
