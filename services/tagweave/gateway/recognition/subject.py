"""The photo that a call asks about, stored or sent, and the tags that people have refused on it."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import Image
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


def refusals(backends: ObjectBackends, subject: Subject, tags: Iterable[str]) -> Callable[[str, Box | None], bool]:
    """A test of whether one of these tags is blocked on a box. None is the photo as a whole."""
    identities = dict.fromkeys(subject.photo_ids, frozenset(map(tag_identity, tags)))
    copies = near_duplicates.survey(backends.catalog, backends.comparer, subject.library, identities)
    with backends.catalog.reading(subject.library) as tx:
        refused = near_duplicates.refusals(tx, copies, subject.photo_ids)
    return lambda tag, box: refused(tag_identity(tag), box)
