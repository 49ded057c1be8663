"""Clears away the model files, embeddings and visual words that no model of a library needs any more."""

import time
from contextlib import suppress
from functools import partial

from tagweave.domain.errors import TagweaveError
from tagweave.domain.photos.images import is_crop_for
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.runtime.process.background import Heartbeat
from tagweave.store.blobs.storage import Blobs
from tagweave.store.catalog import groups, shares, submodels, upkeep
from tagweave.store.catalog.database import Library, in_seconds, new_id

_HOLD_SECONDS = 12  # how long a training waits after the gateway that was collection is killed
_CLEARING_SECONDS = 10  # at a stretch, so that a large library keeps neither its trainings nor the others waiting
_RETRY_SECONDS = 20
_FOLDERS_A_BATCH = 500
_DELETES_AT_ONCE = 16


def collect(backends: ModelBackends, library: Library) -> None:
    """Does nothing while the library trains or fits a submodel. What it cannot finish stays due."""
    holder = new_id()
    with backends.catalog.writing(library) as tx:
        if submodels.any_being_fitted(tx) or not upkeep.take_turn(tx, holder, _HOLD_SECONDS):
            return
        due, versions = upkeep.of(tx).tidy_time, groups.model_versions(tx)

    def renew() -> None:
        with backends.catalog.writing(library) as tx:
            if upkeep.of(tx).holder == holder:
                upkeep.take_turn(tx, holder, _HOLD_SECONDS)

    again: int | None = in_seconds(_RETRY_SECONDS)
    try:
        with Heartbeat(_HOLD_SECONDS, renew).in_background("model collection"):
            cleared = _clear_features(backends, library)
            backends.tagger.prune(library.uid, versions)
        again = None if cleared else in_seconds(0)
    finally:
        with backends.catalog.writing(library) as tx:
            upkeep.end_turn(tx, holder)
            if upkeep.of(tx).tidy_time == due:  # else a model has changed meanwhile
                upkeep.change(tx, tidy_time=again)


def drop_unused_models(backends: ModelBackends, library_id: str) -> None:
    """At once, when a library's last group has gone. If that fails, it is done later."""
    with backends.catalog.reading(library_id) as tx:
        unused = not groups.exist(tx)
    if unused:
        with suppress(TagweaveError):
            collect(backends, tx.library)


def _clear_features(backends: ModelBackends, library: Library) -> bool:
    """Says whether it finished."""
    end = time.monotonic() + _CLEARING_SECONDS
    while time.monotonic() < end:
        with backends.catalog.writing(library) as tx:
            file = upkeep.unused_file(tx, {library.uid, *shares.lenders(tx)})
            if file is None:
                return True
            folders = [row.folder for row in upkeep.contents_after(tx, file.cleared_folder, _FOLDERS_A_BATCH)]
        for _, deletion in map_concurrently(folders, partial(_delete, backends.blobs, file.name), _DELETES_AT_ONCE):
            deletion.result()
        with backends.catalog.writing(library) as tx:
            upkeep.cleared(tx, file, folders[-1] if folders else None)
    return False


def _delete(blobs: Blobs, file: str, folder: str) -> None:
    for name in blobs.names(folder):
        if name == file or is_crop_for(name, file):
            blobs.delete(f"{folder}/{name}")
