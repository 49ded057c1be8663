"""Checks a server while it serves, and makes again what is derived."""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from tagweave.domain.errors import (
    Cancelled,
    DeadlineExceeded,
    FailedPrecondition,
    NotFound,
    ResourceExhausted,
    TagweaveError,
    Unavailable,
)
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.concurrency import map_concurrently
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.backends.scope import Scope
from tagweave.gateway.models.integrity import broken_kinds, retrain
from tagweave.internal.v1 import features_pb2
from tagweave.runtime.rpc.calls import call, stop_if_cancelled
from tagweave.runtime.rpc.wire import stored_image_message
from tagweave.store.blobs.arrays import DamagedArrays, unpacked
from tagweave.store.blobs.storage import MissingBlob
from tagweave.store.catalog import backfills, integrity, libraries, schema, transfer
from tagweave.store.catalog.database import Library, Page, Transaction
from tagweave.store.catalog.records import Content, Indexed

_PICTURES_AT_ONCE = 100
_MOST = 1000  # wrong states that one run names
_INDEX_SECONDS = 60  # for an index that is catching up
_FINDABLE_FEATURES = 50
_LOST = "its working copy is {}; import the same file again, which keeps its tags"


class _Unfound(TagweaveError):
    pass


@dataclass(frozen=True)
class Fault:
    library_id: str
    subject: str
    description: str
    repaired: bool = False


def resume(backends: PhotoBackends, uid: str) -> None:
    """Have a restored library's index built, and any model trained that the backup lacked."""
    with backends.catalog.snapshot() as db:
        library = libraries.by_uid(db, uid)
    backends.search.follow(uid, library.index_number)
    for kind in broken_kinds(backends.catalog, backends.blobs, library):
        retrain(backends.catalog, library, kind)


class Verification:
    def __init__(self, backends: PhotoBackends, *, repair: bool) -> None:
        self._backends = backends
        self._catalog = backends.catalog
        self._repair = repair
        self.pictures = self.total_pictures = 0

    def run(self, library_ids: Collection[str]) -> Iterator[list[Fault]]:
        """Yields faults as it goes, and often none."""
        with self._catalog.snapshot() as db:
            chosen = [libraries.by_uid(db, uid) for uid in transfer.chosen(db, library_ids)]
            faults = [Fault("", *finding) for finding in integrity.in_file(db)]
            self.total_pictures = sum(Transaction(db, library).count(schema.contents) for library in chosen)
        yield faults
        for library in chosen:
            try:
                yield from ([fault] for fault in self._rows(library))
                yield from self._pictures(library)
                yield list(self._models(library))
                yield list(self._index(library))
            except NotFound:
                with self._catalog.snapshot() as db:
                    if library.uid in transfer.chosen(db, ()):  # or else it has just been deleted
                        raise

    def _rows(self, library: Library) -> Iterator[Fault]:
        fault = partial(Fault, library.library_id)
        with self._catalog.reading(library) as tx:
            findings, states = list(integrity.in_log(tx)), list(islice(integrity.wrong_states(tx), _MOST))
        yield from (fault(*finding) for finding in findings)
        for row, right in states:
            if self._repair:
                with self._catalog.writing(library) as tx:
                    integrity.correct_state(tx, row.tagging_id)
            wrong = f"tagging {row.tagging_id} is stored as {row.state}, and by its history is {right['state']}"
            yield fault(f"photo {row.photo_id!r}", wrong, self._repair)
        with self._catalog.reading(library) as tx:
            miscounted = integrity.miscounted_tags(tx)
        for tag in miscounted:
            if self._repair:
                with self._catalog.writing(library) as tx:
                    integrity.correct_counts(tx, tag.identity)
            yield fault(f"tag {tag.tag!r}", "its counts are wrong", self._repair)

    def _pictures(self, library: Library) -> Iterator[list[Fault]]:
        page = Page(_PICTURES_AT_ONCE)
        while True:
            with self._catalog.reading(library) as tx:
                rows = Content.all(page.read(tx.db, tx.select(schema.contents), schema.contents.c.folder))
                pending = backfills.pending(tx, rows)
            checks = map_concurrently(rows, partial(self._picture, pending), self._backends.photos_at_once)
            found = [(row, *finding) for row, check in checks for finding in check.result()]
            self.pictures += len(rows)
            with self._catalog.reading(library) as tx:
                faults = [
                    Fault(library.library_id, integrity.subject_of(tx, row), description, repaired)
                    for row, description, repaired in found
                    if tx.first(schema.contents, folder=row.folder)  # or else it has just been deleted
                ]
            yield faults
            if page.after is None:
                return

    def _picture(self, pending: Collection[str], row: Content) -> list[tuple[str, bool]]:
        """`pending` folders are yet to get their region proposals."""
        blobs, image = self._backends.blobs, row.image
        keys = {f"{image.folder}/{name}" for name in blobs.names(image.folder)}
        if image.working_copy_key not in keys:
            return [(_LOST.format("missing"), False)]
        try:
            call(self._backends.features.Render, features_pb2.RenderRequest(image=stored_image_message(image), size=16))
        except NotFound:
            return [(_LOST.format("damaged"), False)]
        damaged = sorted(key for key in keys if key.endswith(".safetensors") and self._is_damaged(key))
        faults = [f"{key.rpartition('/')[2]} is damaged" for key in damaged]
        needed = [image.local_features_key, image.token_grid_key] if row.searchable else []
        needed += [image.proposals_key] if row.searchable and row.folder not in pending else []
        faults += [f"{key.rpartition('/')[2]} is missing" for key in needed if key not in keys]
        # Any encoder's will do: while the encoder changes, photos are embedded anew in the background.
        if not any(key.startswith(f"{image.folder}/embedding-") for key in keys):
            faults.append("its embedding is missing")
        repaired = bool(faults) and self._repair and self._derive(image, damaged, searchable=row.searchable)
        return [(description, repaired) for description in faults]

    def _is_damaged(self, key: str) -> bool:
        try:
            unpacked(self._backends.blobs.read(key))
        except MissingBlob:  # just cleared away
            return False
        except DamagedArrays:
            return True
        return False

    def _derive(self, image: StoredImage, damaged: list[str], *, searchable: bool) -> bool:
        for key in damaged:
            self._backends.blobs.delete(key)
        request = features_pb2.DeriveRequest(
            image=stored_image_message(image), local_features=searchable, embedding=True, proposals=searchable
        )
        with suppress(NotFound):
            call(self._backends.features.Derive, request)
            return True
        return False

    def _models(self, library: Library) -> Iterator[Fault]:
        try:
            broken = broken_kinds(self._catalog, self._backends.blobs, library)
        except FailedPrecondition as newer_format:
            yield Fault(library.library_id, "models", str(newer_format))
            return
        for kind in broken:
            begun = self._repair and retrain(self._catalog, library, kind)
            description = "a part of it is missing or damaged" + ("; a training has begun" if begun else "")
            yield Fault(library.library_id, f"{kind} model", description, begun)

    def _index(self, library: Library) -> Iterator[Fault]:
        if trouble := self._index_trouble(library):
            repaired = False
            # One that is down or behind needs time alone, and one in a newer format is not this release's to wipe.
            if self._repair and not isinstance(trouble, Unavailable | FailedPrecondition):
                self._backends.search.forget(library.uid)
                repaired = not self._index_trouble(library)
            yield Fault(library.library_id, "index", str(trouble), repaired)

    def _index_trouble(self, library: Library) -> TagweaveError | None:
        end = time.monotonic() + _INDEX_SECONDS
        while True:
            try:
                self._probe(library)
                return None
            except Unavailable as error:
                if time.monotonic() > end:
                    return error
            except (NotFound, Cancelled, DeadlineExceeded, ResourceExhausted):  # not the index's fault
                raise
            except TagweaveError as error:
                return error
            stop_if_cancelled()
            time.sleep(1)

    def _probe(self, library: Library) -> None:
        """The index must answer as of the last change, and find the newest picture by that picture's own features."""
        with self._catalog.reading(library) as tx:
            rows = tx.rows(tx.select(schema.contents, searchable=True).order_by(schema.contents.c.key.desc()).limit(1))
        for row in Indexed.all(rows):
            descriptors = np.zeros((1, 128), np.uint8)
            with suppress(NotFound):  # its working copy is gone, which has been said
                region = self._backends.search.describe(row.image, Box(0, 0, row.width, row.height))
                descriptors = region.features.descriptors if region.has_texture else descriptors
            request = Scope(library.uid, tx.library.index_number, frozenset([row.key])).request(1, descriptors)
            if not self._backends.search.index.search(request) and len(descriptors) >= _FINDABLE_FEATURES:
                with self._catalog.reading(library) as later:
                    if later.first(schema.contents, folder=row.folder):
                        raise _Unfound(f"it does not find {integrity.subject_of(later, row)}")
