"""Starts the trainings, rebuilds and collection that nobody asks for. Every gateway runs it; the catalog decides."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

from tagweave.domain.errors import NotFound, TagweaveError, Unavailable
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.models import reembedding, training
from tagweave.gateway.models.model_gc import collect
from tagweave.runtime.process.background import every
from tagweave.store.catalog import libraries, model_states, upkeep
from tagweave.store.catalog.changed_libraries import ChangedLibraries
from tagweave.store.catalog.database import Library, Transaction, in_seconds

logger = logging.getLogger(__name__)

_ROUND_SECONDS = 2
# Deletions are gathered into one training: it starts after a pause in them, or else after the longer time.
_QUIET_SECONDS = 5
_LONGEST_SECONDS = 300


@contextmanager
def keeping_models(backends: ModelBackends) -> Iterator[None]:
    changed_under = lru_cache(1)(lambda version: ChangedLibraries())  # another encoder concerns every library
    with (
        every(_ROUND_SECONDS, partial(_collect_and_retrain, backends, ChangedLibraries()), "model upkeep"),
        every(_ROUND_SECONDS, partial(_follow_encoder, backends, changed_under), "encoder upkeep"),
    ):
        yield


def _collect_and_retrain(backends: ModelBackends, changed: ChangedLibraries) -> None:
    with backends.catalog.snapshot() as db:
        unchecked = changed.with_work(db, model_states.libraries_unchecked)
        # In one snapshot, a model that may be trained again has its collection due too, and that comes first.
        states = [(libraries.by_uid(db, row.library), row.kind) for row in model_states.to_check(db, unchecked)]
        due_for_collection = [libraries.by_uid(db, uid) for uid in upkeep.due_for_collection(db)]
    for library in due_for_collection:
        with _alone(library):
            collect(backends, library)
    for library, kind in states:
        with _alone(library), backends.catalog.writing(library) as tx:
            _retrain_if_stale(tx, kind)


def _retrain_if_stale(tx: Transaction, kind: str) -> None:
    state = model_states.get(tx, kind)
    if state is None or training.is_running(tx, kind):
        return
    times = model_states.deletion_times(tx, state)
    paused = times and max(times) <= in_seconds(-_QUIET_SECONDS)
    overdue = times and min(times) <= in_seconds(-_LONGEST_SECONDS)
    if state.damaged or paused or overdue:
        training.start(tx, kind, "", training.DAMAGE if state.damaged else training.DELETION)
        model_states.change(tx, kind, retry_time=in_seconds(upkeep.RETRY_SECONDS))
    elif not times:
        model_states.change(tx, kind, checked_number=tx.library.change_number)


def _follow_encoder(backends: ModelBackends, changed_under: Callable[[str], ChangedLibraries]) -> None:
    describer = backends.tagger.describer
    version = describer.ask().version
    with backends.catalog.snapshot() as db:
        uids = changed_under(version).with_work(db, partial(upkeep.behind, version))
        begun = upkeep.rebuilding(db, version) if uids else set()
        behind = [libraries.by_uid(db, uid) for uid in uids if uid not in begun]
    if (behind or version != describer.current().version) and describer.adopt(version):
        for library in behind:
            with _alone(library), backends.catalog.writing(library) as tx:
                reembedding.start(tx, version)


@contextmanager
def _alone(library: Library) -> Iterator[None]:
    """One library's trouble does not hold up the others."""
    try:
        yield
    except (NotFound, Unavailable):  # deleted meanwhile, or tried again soon
        pass
    except (TagweaveError, OSError) as error:
        logger.warning("the models of library %s could not be kept up: %s", library.library_id, error)
