"""What adding, replacing and relabelling a photo do to the catalog."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tagweave.domain.errors import AlreadyExists, InvalidArgument, NotFound
from tagweave.domain.photos.capture import Capture
from tagweave.domain.photos.edits import Edit
from tagweave.domain.tags.history import State
from tagweave.gateway.auth.callers import OWNER, current_caller
from tagweave.gateway.backends.alignment import Comparisons
from tagweave.gateway.photos import capture_writes, deletion, photo_moves
from tagweave.store.catalog import albums, feed, label_keys, missing, photos, schema
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Content, Photo
from tagweave.v1.access_pb2 import ROLE_ADMIN

MAX_LABELS = 32
MAX_ALBUMS = 100  # of one photo, in one request
MAX_FORMER_IDS = 1000


@dataclass(frozen=True)
class NewPhoto:
    photo_id: str
    labels: Mapping[str, str]
    album_ids: Collection[str]
    replace: bool
    accept_edit: bool = False
    former_ids: Sequence[str] = ()
    source_folder: str = ""
    capture: Capture | None = None
    correction: Capture | None = None


@dataclass
class Stored:
    outcome: str  # "added", "replaced", "updated" or "unchanged"
    edited: bool = False
    dropped_tagging_count: int = 0
    former_id: str = ""


def refuse_takeover(tx: Transaction, new: NewPhoto, checksum: str) -> None:
    """All that can be refused without a look at the picture."""
    known = photos.find(tx, new.photo_id)
    if known is None or new.replace:
        return
    if known.checksum != checksum and not new.accept_edit:
        raise _taken(new, "a different file")
    if name := _contested_label(tx, known, new):
        raise AlreadyExists(
            f"labels: {new.photo_id!r} has another value for {name!r}; ask to replace it to change that"
        )
    if name := _foreign_owner(tx, known, new):
        current_caller.get(OWNER).require_role(ROLE_ADMIN, f"giving a stored photo the private label {name!r}")


def store(tx: Transaction, new: NewPhoto, content: Content, comparisons: Comparisons) -> Stored:
    refuse_takeover(tx, new, content.checksum)
    known = photos.find(tx, new.photo_id)
    inherited = photos.Details({}, [])
    if known and known.folder == content.folder:
        stored = Stored("unchanged")
    elif known and (edit := _own_edit(known, new, content, comparisons)):
        photo_moves.take_edit(tx, known, content, edit)
        stored = Stored("replaced", edited=True)
    elif known and not new.replace:
        raise _taken(new, "a different picture")
    else:
        inherited = photos.details(tx, [new.photo_id])[new.photo_id]
        stored = _put_in_place_of(tx, known, new, content, comparisons)
    had = photos.details(tx, [new.photo_id])[new.photo_id]
    labels, album_ids = {**inherited.labels, **had.labels, **new.labels}, {*inherited.album_ids, *had.album_ids}
    is_new = not (stored.outcome == "unchanged" or stored.edited or stored.former_id)  # and logged as such
    redated = bool(new.capture or new.correction) and capture_writes.store(
        tx, photos.get(tx, new.photo_id), new.capture, new.correction or Capture()
    )
    if (_describe(tx, new.photo_id, had, labels, album_ids.union(new.album_ids)) or redated) and not is_new:
        _log_description(tx, new.photo_id, had, labels)
        stored.outcome = "updated" if stored.outcome == "unchanged" else stored.outcome
    if missing.unmark(tx, new.photo_id) and stored.outcome == "unchanged":
        stored.outcome = "updated"
    if new.source_folder and not (stored.outcome == "unchanged" and known and known.source_folder == new.source_folder):
        photos.change(tx, new.photo_id, source_folder=new.source_folder)
    return stored


def _put_in_place_of(
    tx: Transaction, known: Photo | None, new: NewPhoto, content: Content, comparisons: Comparisons
) -> Stored:
    """A picture that is new under its id is a photo that has moved there, or else a new one."""
    stored, moved = Stored("replaced" if known else "added"), _moved_photo(tx, new, content, comparisons)
    if known:
        stored.dropped_tagging_count = tx.count(schema.taggings, photo_id=known.photo_id, state=State.ACCEPTED)
        deletion.delete_photo(tx, known)
    if moved:
        photo, edit = moved
        photo_moves.rename(tx, photo, new.photo_id)
        stored.former_id, stored.edited = photo.photo_id, photo.folder != content.folder
        if stored.edited:
            photo_moves.take_edit(tx, photos.get(tx, new.photo_id), content, edit)
        stored.outcome = "replaced" if known or stored.edited else "updated"
    else:
        photos.add(tx, new.photo_id, content)
        if known:  # its sidecar may still hold the old picture's tags under those prefixes
            photos.change(tx, new.photo_id, source_folder=known.source_folder, former_prefixes=known.former_prefixes)
    return stored


def _own_edit(known: Photo, new: NewPhoto, content: Content, comparisons: Comparisons) -> Edit | None:
    try:
        return comparisons.edit(known, content)
    except NotFound:
        cause = "a picture whose stored copy is damaged, so an edit cannot be told from another picture"
        advice = "add the earlier file again to mend it, or delete the photo"
        raise AlreadyExists(f"photo_id: {new.photo_id!r} holds {cause}; {advice}") from None


def _moved_photo(
    tx: Transaction, new: NewPhoto, content: Content, comparisons: Comparisons
) -> tuple[Photo, Edit] | None:
    found = (photos.find(tx, photo_id) for photo_id in new.former_ids if photo_id != new.photo_id)
    for photo in found:
        if photo and not _foreign_owner(tx, photo, new):
            with suppress(NotFound):
                if edit := comparisons.edit(photo, content):
                    return photo, edit
    return None


def _foreign_owner(tx: Transaction, photo: Photo, new: NewPhoto) -> str | None:
    """A private label of the upload's that the photo lacks."""
    had = photos.details(tx, [photo.photo_id])[photo.photo_id].labels if new.labels else {}
    lacking = sorted(name for name, value in new.labels.items() if had.get(name) != value)
    chosen = label_keys.choices(tx) if lacking else {}
    return next((name for name in lacking if label_keys.is_private(name, chosen)), None)


def _contested_label(tx: Transaction, photo: Photo, new: NewPhoto) -> str | None:
    had = photos.details(tx, [photo.photo_id])[photo.photo_id].labels if new.labels else {}
    return next((name for name, value in sorted(new.labels.items()) if had.get(name, value) != value), None)


def _taken(new: NewPhoto, holder: str) -> AlreadyExists:
    return AlreadyExists(f"photo_id: {new.photo_id!r} holds {holder}; ask to replace it, or use another id")


def overwrite(
    tx: Transaction, photo_id: str, labels: Mapping[str, str] | None, album_ids: Collection[str] | None
) -> None:
    """None leaves a field as it is."""
    had = photos.details(tx, [photos.get(tx, photo_id).photo_id])[photo_id]
    labels, album_ids = had.labels if labels is None else labels, had.album_ids if album_ids is None else album_ids
    if _describe(tx, photo_id, had, labels, set(album_ids)):
        _log_description(tx, photo_id, had, labels)


def _log_description(tx: Transaction, photo_id: str, had: photos.Details, labels: Mapping[str, str]) -> None:
    gained = sorted(name for name, value in labels.items() if had.labels.get(name) != value)
    tx.log("photo", photo_id, arrival=gained or None)
    feed.note_relabelled(tx, photo_id, had.labels)


def _describe(
    tx: Transaction, photo_id: str, had: photos.Details, labels: Mapping[str, str], album_ids: set[str]
) -> bool:
    if len(labels) > MAX_LABELS:
        raise InvalidArgument("labels", f"the photo would have {len(labels)}; the limit is {MAX_LABELS}")
    if labels != had.labels:
        photos.set_labels(tx, photo_id, labels)
    for album_id in sorted(album_ids.difference(had.album_ids)):
        albums.put(tx, album_id, photo_id)
    for album_id in set(had.album_ids) - album_ids:
        albums.take_out(tx, album_id, photo_id)
    return labels != had.labels or album_ids != set(had.album_ids)
