"""Keeps the predictions of a library with `auto_predict` up with its photos, its reviews and its model.

New photos come from the change log. Once whatever predictions depend on has changed, a renewal goes over all photos.
Storing a prediction twice changes nothing, so a batch is stored in parts and its cursor moves after the last.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence

import sqlalchemy as sql

from tagweave.domain.tags.history import AUTOMATIC
from tagweave.gateway.albums import batches, learning
from tagweave.gateway.albums.predictor import Outdated, Predictor
from tagweave.gateway.backends import concurrency
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.operations.library_worker import LibraryWorker
from tagweave.gateway.operations.transient_errors import is_transient
from tagweave.store.catalog import album_order, label_keys, operations, prediction_states, schema, shares, tags
from tagweave.store.catalog.changed_libraries import ChangedLibraries
from tagweave.store.catalog.database import Library, Transaction, give_way
from tagweave.store.catalog.operations import Operation
from tagweave.store.catalog.parameters import SuggestionParameters
from tagweave.store.catalog.records import PredictionState

logger = logging.getLogger(__name__)

_TERMS = SuggestionParameters(
    "", "embedding", use_context=True, split_albums=False, vocabulary=[], top=None, automatic=True
)
_PHOTOS_A_BATCH = 64
_PHOTOS_A_COMMIT = 8  # an import waits for one
_COUNTED = ("suggested", "accepted", "withdrawn")


class PredictionWorker(LibraryWorker):
    def __init__(self, backends: ModelBackends, comparer: Comparer, wake_training: Callable[[], None]) -> None:
        super().__init__("predictions", backends.catalog, schema.prediction_leases)
        self._backends, self._comparer, self._wake_training = backends, comparer, wake_training
        self._changed = ChangedLibraries()

    def behind(self, db: sql.Connection) -> Iterable[str]:
        changed = self._changed.with_work(db, prediction_states.libraries_behind)
        return dict.fromkeys([*changed, *prediction_states.libraries_due(db)])

    def work(self, library: Library, hold: Callable[[], None], *, pass_over_failures: bool) -> bool:
        hold()
        with self._catalog.reading(library) as tx:
            if (state := prediction_states.get(tx)) is None:
                return False
            through, signature, renewal = tx.library.change_number, _signature(tx, state), state.renewal
            arrived = prediction_states.photo_changes(tx, state.cursor, _PHOTOS_A_BATCH)
            photo_ids = [row.resource_id for row in arrived]
            if len(arrived) == _PHOTOS_A_BATCH:
                through = arrived[-1].number
            elif renewal:  # beside them, so that a steady trickle of photos does not keep it from ending
                more, renewal = album_order.next_photos(tx, renewal, _PHOTOS_A_BATCH)
                photo_ids += more
            taught = prediction_states.people_have_taught(tx, state.cursor, through)
        try:
            self._predict(library, photo_ids, hold, pass_over_failures=pass_over_failures)
        except Outdated:
            return True
        with self._catalog.writing(library) as tx:
            now = prediction_states.get(tx)
            if now is None or (now.cursor, now.renewal) != (state.cursor, state.renewal):
                return True
            first = {"signature": signature} if photo_ids and not now.signature else {}
            prediction_states.change(tx, cursor=through, renewal=renewal, **first)
            if state.cursor < tx.library.compacted_number:
                prediction_states.start_over(tx)
            elif taught:
                learning.note_teaching(tx, now)
            trains = learning.advance(tx)
            _renew_if_outdated(tx)
            after = prediction_states.get(tx)
        if trains:
            self._wake_training()
        return bool(len(arrived) == _PHOTOS_A_BATCH or (after and after.renewal))

    def _predict(
        self, library: Library, photo_ids: Sequence[str], hold: Callable[[], None], *, pass_over_failures: bool
    ) -> None:
        for some in concurrency.batches(photo_ids, 1 if pass_over_failures else max(len(photo_ids), 1)):
            try:
                self._tag(library, some, hold)
            except Exception as error:
                if not pass_over_failures or is_transient(error) or isinstance(error, Outdated):
                    raise
                logger.exception("predictions pass over photo %r of %r", some[0], library.library_id)

    def _tag(self, library: Library, photo_ids: Sequence[str], hold: Callable[[], None]) -> None:
        with self._catalog.reading(library) as tx:
            wanted = batches.named(tx, photo_ids)
            context = batches.around(tx, _TERMS, wanted)
        predicted = Predictor(self._backends, self._comparer, library, _TERMS, hold).predict(context, wanted)
        for some in concurrency.batches(wanted, _PHOTOS_A_COMMIT):
            hold()
            with self._catalog.writing(library) as tx:
                if (state := prediction_states.get(tx)) is None:
                    return
                if not (state.operation_id or predicted.has_tags):  # nothing to store, and nothing to withdraw
                    return
                operation = _operation(tx, state)
                counts = predicted.store(tx, some, operation)
                progress = {
                    f"{name}_count": operation.progress.get(f"{name}_count", 0) + counts[name] for name in _COUNTED
                }
                steps = dict.fromkeys(("steps_done", "steps_total"), operation.steps_done + counts["tagged_photo"])
                operations.change(tx, operation.operation_id, progress=progress, **steps)
            give_way()


def pending_count(tx: Transaction, through: int, labels: Mapping[str, str], *, arrivals_only: bool) -> int:
    """The photos up to a change that have yet to get their predictions, or else 1 while there is learning to do."""
    if (state := prediction_states.get(tx)) is None:
        return 0
    arrivals = prediction_states.photo_change_count(tx, state.cursor, through, labels)
    busy = state.cursor < through or state.renewal or state.training_id or state.due_time is not None
    return arrivals or int(bool(busy) and not arrivals_only)


def _operation(tx: Transaction, state: PredictionState) -> Operation:
    """The one in whose name predictions are stored, so that they can be listed and undone like any others."""
    row = operations.find(tx, state.operation_id)
    if row is None or "undo_operation_id" in row.progress:
        row = operations.create(tx, "", _TERMS, prefix=AUTOMATIC)
        operations.change(tx, row.operation_id, state=operations.SUCCEEDED)
        prediction_states.change(tx, operation_id=row.operation_id)
    return row


def _renew_if_outdated(tx: Transaction) -> None:
    """One that is under way goes on to its end first, or steady reviews would keep it from the last photos."""
    state = prediction_states.get(tx)
    if not (state and state.signature) or state.renewal or state.training_id or state.due_time is not None:
        return
    if (signature := _signature(tx, state)) != state.signature:
        prediction_states.change(tx, signature=signature, renewal=prediction_states.FROM_THE_START)


def _signature(tx: Transaction, state: PredictionState) -> str:
    """Of all that predictions depend on, other than the photos and the encoder."""
    model, library = shares.serving_model(tx, _TERMS.kind), tx.library
    settings = 0.0 if library.suggest_only else float(library.accept_above), sorted(label_keys.choices(tx).items())
    facts = model and (model.version, model.facts.train_time), state.reviews, settings, sorted(tags.blocklist(tx))
    return hashlib.sha256(repr(facts).encode()).hexdigest()
