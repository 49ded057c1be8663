"""The gateway's background loops spend nothing on libraries in which nothing happens."""

from functools import partial
from unittest.mock import Mock

import pytest
import sqlalchemy as sql

from tagweave.gateway.albums.automatic import PredictionWorker
from tagweave.gateway.api.change_log import ChangeLogServicer
from tagweave.gateway.maintenance.sequencer import Sequencer
from tagweave.gateway.models import retraining
from tagweave.gateway.objects.arrival_worker import ArrivalWorker
from tagweave.gateway.objects.knowledge import Knowledge
from tagweave.gateway.objects.relearning import RelearningWorker
from tagweave.internal.v1.change_log_pb2 import ListLogsRequest
from tagweave.store.catalog import albums, compaction, journal, libraries, prediction_states, upkeep
from tagweave.store.catalog.changed_libraries import ChangedLibraries
from tagweave.store.catalog.database import SECOND, find_libraries, now, saving
from tests.support.photo_rows import add_photo, propagate


def add_settled(catalog, names):
    with catalog.changing() as db:
        for name in names:
            with saving(db, libraries.create(db, name, auto_predict=True)) as tx:
                add_photo(tx, "a")
                propagate(tx, "a", "cup")
                upkeep.set_encoder(tx, "v")
                prediction_states.change(tx, cursor=tx.library.change_number)
        journal.sequence(db)


@pytest.mark.parametrize("catalog_location", ["sqlite"], indirect=True)
def test_a_round_costs_the_same_among_few_idle_libraries_and_many(catalog):
    backends = Mock(catalog=catalog)
    backends.tagger.describer.ask().version = backends.tagger.describer.current().version = "v"
    relearning, encoders, steps = RelearningWorker(backends, Knowledge()), ChangedLibraries(), []
    rounds = {
        "arrivals": ArrivalWorker(backends, Knowledge(), 1).round,
        "predictions": PredictionWorker(backends, None, None).round,
        "relearning": relearning.round,
        "lessons": relearning.notice_all,
        "models": partial(retraining._collect_and_retrain, backends, ChangedLibraries()),
        "encoder": partial(retraining._follow_encoder, backends, lambda _: encoders),
        "journal": Sequencer(catalog).sequence,
    }

    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(None), 1)

    def cost(one_round):
        one_round(), one_round()
        steps.clear()
        one_round()
        return len(steps)

    sql.event.listen(catalog._database.engine, "checkout", count_steps)
    add_settled(catalog, ["first"])
    few = {name: cost(each) for name, each in rounds.items()}
    add_settled(catalog, map(str, range(10)))
    assert {name: cost(each) for name, each in rounds.items()} == few


def test_a_library_is_looked_at_from_its_change_until_its_work_is_done(catalog):
    changed, sequencer, with_work = ChangedLibraries(), Sequencer(catalog), set()

    def looked_at():
        seen = []

        def find(db, among):
            seen.extend(find_libraries(db, among))
            return [each.uid for each in seen if each.library_id in with_work]

        with catalog.snapshot() as db:
            changed.with_work(db, find)
        return sorted(each.library_id for each in seen)

    add_settled(catalog, ["two"])
    assert (looked_at(), looked_at()) == (["one", "two"], [])
    with catalog.writing("two") as tx:
        albums.create(tx, "trip")
    assert looked_at() == ["two"]
    sequencer.sequence()
    with_work.add("two")
    assert (looked_at(), looked_at()) == (["two"], ["two"])
    with_work.clear()
    assert (looked_at(), looked_at()) == (["two"], [])


def test_the_index_is_told_only_of_libraries_that_have_changed_or_gone(catalog):
    add_settled(catalog, ["gone", "idle"])
    whole = ChangeLogServicer(catalog).ListLogs(ListLogsRequest(), None)
    with catalog.writing("one") as changed:
        add_photo(changed, "a")
    with catalog.writing("gone") as gone:
        libraries.delete(gone, force=True)
    news = ChangeLogServicer(catalog).ListLogs(ListLogsRequest(since_position=whole.position), None)
    assert (len(whole.change_numbers), whole.partial, news.partial) == (3, False, True)
    assert news.change_numbers == {changed.library.uid: changed.library.index_number}
    assert news.deleted_libraries == [gone.library.uid]


def test_compaction_passes_over_a_library_whose_old_operations_it_has_seen(catalog):
    add_settled(catalog, ["two"])
    with catalog.writing("two") as tx:
        compaction.compact_changes(tx, now())

    def due(before, elapsed):
        with catalog.snapshot() as db:
            return [each.library_id for each in find_libraries(db, compaction.may_have_work(before, 0, elapsed))]

    assert (due(now(), 0), due(now(), 3600 * SECOND), due(0, 3600 * SECOND)) == ([], ["two"], [])
