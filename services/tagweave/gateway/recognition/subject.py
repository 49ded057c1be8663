"""The photo that a call asks about, stored or sent, and the tags that people have refused on it."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import Image
from tagweave.domain.tags.forms import ruled_out_by
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.tags import near_duplicates
from tagweave.store.catalog import audiences, contents, photos
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Library, Transaction


@dataclass(frozen=True)
class Subject:
    library: Library
    image: Image
    key: int  # in the index; 0 for a file
    labels: Mapping[str, str]  # its own, or for a file the caller's
    audience: Audience
    photo_ids: Sequence[str]  # whose blocks hold for it


def subject_of(tx: Transaction, photo: str | bytes, labels: Mapping[str, str], *, confined: bool = True) -> Subject:
    """`photo` is an id or a file. If `confined`, a stored photo must have the labels."""
    audience = audiences.of_filter(labels)
    if isinstance(photo, bytes):
        known = contents.by_checksum(tx, hashlib.sha256(photo).hexdigest(), searchable=True)
        equal = photos.ids_by_key(tx, [known.key], labels)[known.key] if known and known.key else []
        return Subject(tx.library, photo, 0, labels, audience, equal)
    row, own = photos.get(tx, photo), audiences.of_photos(tx, [photo], labels).get(photo)
    if confined and own is None:  # in the same words as for one that is not there
        raise NotFound(f"photo_id: there is no photo {photo!r} in library {tx.library.library_id!r}")
    return Subject(tx.library, row.image, row.key, photos.details(tx, [photo])[photo].labels, own or audience, [photo])


class Refusals:
    """What people have refused on a photo and its near duplicates, of some tags."""

    def __init__(self, backends: ObjectBackends, subject: Subject, tags: Iterable[str]) -> None:
        wanted = frozenset(name for tag in tags for name in ruled_out_by(tag_identity(tag)))
        identities = dict.fromkeys(subject.photo_ids, wanted)
        copies = near_duplicates.survey(backends.catalog, backends.comparer, subject.library, identities)
        with backends.catalog.reading(subject.library) as tx:
            self._is_blocked = near_duplicates.refusals(tx, copies, subject.photo_ids)

    def on_box(self, tag: str, box: Box) -> bool:
        return self._is_blocked(tag_identity(tag), box)

    def of_prediction(self, tag: str, box: Box | None) -> bool:
        """A refused prediction rules out its other forms and its kinds, anywhere on the photo."""
        return any(self._is_blocked(name, place) for name in ruled_out_by(tag_identity(tag)) for place in {None, box})
