"""What gateways agree on about models, on each kind of catalog."""

import threading
from unittest.mock import Mock

import pytest
import sqlalchemy as sql

from tagweave.domain.errors import ResourceExhausted
from tagweave.domain.photos.images import embedding_file
from tagweave.gateway.backends.alignment import Comparisons
from tagweave.gateway.backends.training_groups import NothingToLearn
from tagweave.gateway.maintenance.blob_gc import BlobCollector
from tagweave.gateway.models import reembedding
from tagweave.gateway.operations.runner import Job
from tagweave.gateway.photos import photo_writes
from tagweave.store.catalog import garbage, groups, libraries, model_states, operations, photos, upkeep
from tagweave.store.catalog.parameters import ReembeddingParameters, TrainingParameters
from tests.support.photo_rows import content

FACTS = {"version": "v", "group_count": 1, "tag_count": 1, "photo_count": 1, "train_time": 0}


@pytest.fixture
def trained(catalog, monkeypatch):
    """With a model of the encoder "old", from an album of one photo that has a twin outside it."""
    monkeypatch.setattr(upkeep, "GRACE_SECONDS", -1)
    with catalog.writing("one") as tx:
        same, other = content(tx, "same"), content(tx, "other")
        for name, albums, file in (("member", ["trip"], same), ("twin", [], same), ("loose", [], other)):
            photo_writes.store(tx, photo_writes.NewPhoto(name, {}, albums, False), file, Comparisons(None))
        groups.create_of_album(tx, "trip", "trip")
        upkeep.set_encoder(tx, "old")
        origin = model_states.Origin(tx.library.change_number, model_states.present_sources(tx), embedding_file("old"))
        groups.set_model(tx, "embedding", origin, **FACTS)
    return catalog


@pytest.fixture
def tx(trained):
    with trained.writing("one") as tx:
        yield tx


def test_only_the_deletion_of_a_source_makes_a_model_stale(tx):
    [state], counts = model_states.to_check(tx.db, model_states.libraries_unchecked(tx.db, sql.true())), []
    for name in ("loose", "twin", "member"):
        photos.delete(tx, photos.get(tx, name))
        counts.append(len(model_states.deletion_times(tx, state)))
    assert counts == [0, 0, 1]


def test_a_turn_lasts_while_its_operation_runs_or_its_time_does(tx):
    training = operations.create(tx, "", TrainingParameters("embedding")).operation_id
    assert upkeep.take_turn(tx, "killed while tidying", -1)
    assert [upkeep.take_turn(tx, holder) for holder in (training, training, "another")] == [True, True, False]
    operations.cancel(tx, training)
    assert [upkeep.take_turn(tx, holder, 3600) for holder in ("tidying", "another")] == [True, False]


def test_a_rebuild_starts_once_and_is_turned_round_if_the_change_is_taken_back(tx):
    def behind(version):
        return list(set(upkeep.behind(version, tx.db, sql.true())) - upkeep.rebuilding(tx.db, version))

    def targets():
        return [row.parameters.encoder for row in operations.running(tx, ReembeddingParameters)]

    assert (behind("old"), behind("new")) == ([], [tx.library.uid])
    for _ in ("one gateway", "another"):
        reembedding.start(tx, "new")
    assert (targets(), behind("new"), upkeep.unused_file(tx, {tx.library.uid})) == (["new"], [], None)

    assert behind("old") == [tx.library.uid]
    reembedding.start(tx, "old")
    assert (targets(), upkeep.unused_file(tx, {tx.library.uid}).name) == (["old"], embedding_file("new"))


def test_a_model_that_cannot_be_trained_again_stays_and_the_library_moves_to_the_new_encoder(trained):
    backends = Mock(catalog=trained, photos_at_once=1, **{"tagger.train.side_effect": NothingToLearn("no tags")})
    with trained.writing("one") as tx:
        reembedding.start(tx, "new")
        job = Job(trained, tx.library, *operations.running(tx, ReembeddingParameters), threading.Event())
    with pytest.raises(NothingToLearn):
        reembedding.reembed(backends, job)
    with trained.writing("one") as tx:
        assert (upkeep.encoder(tx), groups.model_versions(tx)) == ("new", {"v"})
        assert upkeep.unused_file(tx, {tx.library.uid}) is None


def test_a_busy_annotator_puts_off_the_clearing_of_a_deleted_library_and_fails_no_deletion(catalog):
    with catalog.writing("one") as tx:
        libraries.delete(tx, force=True)
    BlobCollector(catalog, Mock(), Mock(), Mock(**{"forget.side_effect": ResourceExhausted("busy")}), Mock()).collect()
    with catalog.snapshot() as db:
        assert [row.deleted_library for row in garbage.due(db)] == [tx.library.uid]
