"""A block reaches the photos that are tagged while it spreads."""

from types import SimpleNamespace

from tagweave.domain.tags.history import Action, Event, Source
from tagweave.gateway.tags import block_spreading, predictions, tagging
from tagweave.store.catalog import blocks, taggings
from tests.gateway.objects.test_arrivals import add


def test_only_the_photos_that_were_tagged_meanwhile_are_compared_in_a_second_pass(catalog):
    later, compared = ["d"], []

    def predict(name):
        with catalog.writing("one") as tx:
            add(tx, name)
            predictions.store(tx, name, {"dog": 0.8}, Event(Action.SUGGESTED, "", Source.PREDICTED, 0, "first"))

    def candidates(library, blocked, others):
        compared.append([each.photo_id for each in others])
        if later:
            predict(later.pop())
        return []

    for name in "abc":
        predict(name)
    with catalog.writing("one") as tx:
        tagging.review(tx, taggings.on_photo(tx, "a")[0].tagging_id, "me", accept=False)
    assert block_spreading.spread_next(catalog, SimpleNamespace(candidates=candidates), "one", lambda: None)
    with catalog.reading("one") as tx:
        assert (compared, blocks.pending_count(tx, {})) == ([["b", "c"], ["d"]], 0)
