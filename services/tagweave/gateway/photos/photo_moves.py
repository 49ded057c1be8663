"""What stays with a photo when it gets another id or an edited file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from tagweave.domain.photos.edits import Edit
from tagweave.domain.photos.images import stem_of
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.connections import PhotoBackends
from tagweave.gateway.photos import capture_writes
from tagweave.gateway.tags import edited_taggings, importing
from tagweave.store.catalog import boxes, imports, moves, operations, photos, schema
from tagweave.store.catalog.contents import NewContent
from tagweave.store.catalog.database import SECOND, Library, Page, Transaction
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.store.catalog.records import Content, Photo, Picture, Placed

_MOST_ALIGNED = 16  # for one file
# Frames from a tripod can look like edits of each other, but not by their clocks. A corrected clock moves further.
_BURST = 600 * SECOND


def likely_originals(
    backends: PhotoBackends, library: Library, former_ids: Sequence[str], photo_id: str, new: Content | NewContent
) -> list[str]:
    """Those of the lost photos that are worth aligning with a file: by their pixels, time, name or appearance."""
    with backends.catalog.reading(library) as tx:
        found = {each.photo_id: each for each in photos.files(tx, Page(len(former_ids)), {}, "", former_ids)}
    lost = [found[name] for name in former_ids if name in found]
    if same := [each.photo_id for each in lost if each.pixel_digest == new.pixel_digest]:
        return same[:_MOST_ALIGNED]
    others = [
        Picture.shown_by(each)
        for each in lost
        if _is_other_format(each.photo_id, photo_id) or not _is_next_frame(each, new)
    ]
    picture = Picture(new.folder, new.width, new.height, "", new.pixel_digest)
    pairs = [(old, same_frame) for _, old, same_frame in backends.comparer.candidates(library.uid, [picture], others)]
    framed = [old for old, same_frame in pairs if same_frame][:_MOST_ALIGNED]
    nearest = [old for old, same_frame in pairs if not same_frame][:_MOST_ALIGNED]
    cropped = [old for old in nearest if backends.comparer.may_be_cropped(old, picture)]
    timed = [old for old in others if new.capture_time and found[old.photo_id].capture_time == new.capture_time]
    named = [old for old in others if stem_of(old.photo_id) == stem_of(photo_id)]
    return [*dict.fromkeys(old.photo_id for old in (*framed, *cropped, *timed, *named))][:_MOST_ALIGNED]


def _is_other_format(one: str, other: str) -> bool:
    """As a RAW file and its JPEG are, which a phone may date a second apart."""
    return stem_of(one) == stem_of(other) and PurePosixPath(one).suffix.lower() != PurePosixPath(other).suffix.lower()


def _is_next_frame(photo: Photo, new: Content | NewContent) -> bool:
    if photo.capture_time is None or new.capture_time is None:
        return False
    return 0 < abs(photo.capture_time - new.capture_time) < _BURST


def rename(tx: Transaction, photo: Photo, new_id: str) -> None:
    if new_id != photo.photo_id:
        prefixes = [*(photo.former_prefixes or ()), importing.receipt_prefix(tx, photo)]
        photos.change(tx, photo.photo_id, former_prefixes=list(dict.fromkeys(prefixes)))
        moves.rename_photo(tx, photo.photo_id, new_id)


def take_edit(tx: Transaction, photo: Photo, content: Content, edit: Edit) -> None:
    photos.set_content(tx, photo, content)
    capture_writes.follow_edit(tx, photo)
    frame = Box(0, 0, photo.width, photo.height)
    if not edit.is_in_place(frame):
        edited_taggings.follow_edit(tx, photo.photo_id, edit)
        for match in tx.rows(tx.select(schema.propagation_matches, photo_id=photo.photo_id)):
            named = {"operation_id": match.operation_id, "match_id": match.match_id}
            if box := edit.carry(boxes.outline(Placed.of(match))):
                tx.update(schema.propagation_matches, box._asdict(), **named)
            else:
                tx.delete(schema.propagation_matches, **named)
    if not edit.is_in_place(frame) or photo.orientation != content.orientation:
        imports.outdate(tx, photo.photo_id)
    for row in operations.naming(tx, PropagationParameters, "photo_id", photo.photo_id):
        # One whose box is cropped away keeps the old digest, and so ends if it has yet to search.
        if box := edit.carry(row.parameters.box):
            operations.set_parameters(tx, row, replace(row.parameters, box=box, pixel_digest=content.pixel_digest))
