"""Whether two stored pictures are versions of one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

from tagweave.domain.errors import NotFound
from tagweave.domain.photos.edits import Edit
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision import fingerprint
from tagweave.domain.vision.fingerprint import Fingerprint
from tagweave.internal.v1 import features_pb2
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.clients.stored_features import StoredFeatures
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import call
from tagweave.store.cache.memory import MemoryTier
from tagweave.store.catalog.records import Picture

_IDLE_SECONDS = 600
_FINGERPRINT_BYTES = 128 * 2**20  # 50,000 pictures
_EDITS_KEPT = 4096


class Content(Protocol):
    """A row of a photo or of a content, or a content that is yet to be stored."""

    @property
    def folder(self) -> str: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def pixel_digest(self) -> str: ...


def edit_between(features: FeatureServiceStub, old: Content, new: Content) -> Edit | None:
    """None for different pictures. It calls the features service, and raises NotFound if a working copy is gone."""
    if old.pixel_digest == new.pixel_digest:
        return Edit.of_metadata(new.width, new.height)
    before, after = (
        wire.stored_image_message(StoredImage(each.folder, each.width, each.height)) for each in (old, new)
    )
    response = call(features.Align, features_pb2.AlignRequest(old_image=before, new_image=after))
    if not response.HasField("new_from_old"):
        return None
    return Edit(wire.array_from(response.new_from_old), new.width, new.height)


class NotCompared(Exception):
    """Leaves a transaction, in which no service may be called, so that two pictures can be compared."""

    def __init__(self, old: Content, new: Content) -> None:
        self.old, self.new = old, new


class Comparisons:
    """How stored pictures relate to one upload's. The write that needs to know is run again once it is known."""

    def __init__(self, features: FeatureServiceStub) -> None:
        self._features = features
        self._known: dict[str, Edit | NotFound | None] = {}

    def edit(self, old: Content, new: Content) -> Edit | None:
        """As `edit_between`, or raises NotCompared."""
        if old.pixel_digest == new.pixel_digest:
            return Edit.of_metadata(new.width, new.height)
        if old.folder not in self._known:
            raise NotCompared(old, new)
        if isinstance(known := self._known[old.folder], NotFound):
            raise known
        return known

    def make(self, needed: NotCompared) -> None:
        try:
            self._known[needed.old.folder] = edit_between(self._features, needed.old, needed.new)
        except NotFound as error:
            self._known[needed.old.folder] = error


class Comparer:
    """Finds the versions of a picture among many. Cheap tests choose the pairs that are worth aligning."""

    def __init__(self, features: FeatureServiceStub, stored: StoredFeatures) -> None:
        self._features, self._stored = features, stored
        self._fingerprints: MemoryTier[Fingerprint] = MemoryTier(_FINGERPRINT_BYTES)
        self._edit = lru_cache(_EDITS_KEPT)(self._compare)  # a stored picture never changes

    def candidates(
        self, library: str, these: Sequence[Picture], those: Sequence[Picture]
    ) -> Iterator[tuple[Picture, Picture, bool]]:
        """The pairs of photos that are alike, each with whether it shows one whole frame."""
        if not (these and those):
            return
        ours, theirs = (
            {each: found for each in side if (found := self._fingerprint(library, each.image))}
            for side in (these, those)
        )
        firsts, seconds = list(ours), list(theirs)
        for row, column, same_frame in fingerprint.alike(list(ours.values()), list(theirs.values())):
            if firsts[row].photo_id != seconds[column].photo_id:
                yield firsts[row], seconds[column], same_frame

    def edit(self, old: Picture, new: Picture, same_frame: bool) -> Edit | None:
        """Of a candidate pair, as `edit_between`."""
        return self._edit(replace(old, photo_id=""), replace(new, photo_id=""), same_frame)

    def may_be_cropped(self, old: Picture, new: Picture) -> bool:
        one, other = self._stored.grid(old.image), self._stored.grid(new.image)
        return bool(one and other and fingerprint.may_be_cropped(one, other))

    def libraries(self) -> set[str]:
        return self._fingerprints.libraries()

    def forget(self, library: str) -> None:
        self._fingerprints.forget(library)

    def forget_idle(self) -> None:
        self._fingerprints.forget_idle(_IDLE_SECONDS)

    def _fingerprint(self, library: str, image: StoredImage) -> Fingerprint | None:
        found = self._fingerprints.get(library, image.folder)
        if found is None and (grid := self._stored.grid(image)):
            found = Fingerprint.of(grid)
            self._fingerprints.put(library, image.folder, found, found.nbytes)
        return found

    def _compare(self, old: Picture, new: Picture, same_frame: bool) -> Edit | None:
        if same_frame or old.pixel_digest == new.pixel_digest or self.may_be_cropped(old, new):
            return edit_between(self._features, old, new)
        return None
