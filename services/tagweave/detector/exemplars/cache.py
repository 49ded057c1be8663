"""The described regions and gists of exemplars, which are searched for again and again.

Nobody tells the detector of a deletion. Callers stop naming a deleted picture, and what is held of it then expires.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

from tagweave.detector.exemplars.records import Exemplar
from tagweave.detector.resources import Gist, Resources
from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.region import Region
from tagweave.store.cache.memory import MemoryTier


@dataclass(frozen=True)
class CacheOptions:
    regions: int = 256  # of up to about 500 KB each
    gist_bytes: int = 128 * 2**20  # of about 30,000 exemplars
    # Erasure promises that a deleted photo leaves memory within 30 seconds, so these three must sum to less.
    recheck_seconds: float = 5  # between checks that a region in use still has its picture; a propagation runs long
    idle_seconds: float = 22  # after its last use, an entry expires
    expiry_seconds: float = 2  # between calls of `forget_idle`
    # For `recent_arrays`.
    array_bytes: int = 192 * 2**20  # the features and tokens of about 300 large photos
    array_idle_seconds: float = 120  # a person's next box comes within about this time
    sweep_seconds: float = 20  # also less than erasure's promise


@dataclass
class _Described:
    region: Region
    checked: float  # when its picture was last known to be stored


class ExemplarCache:
    """It gives None for a picture that has been deleted. A picture's folder is never reused, so no entry goes stale."""

    def __init__(
        self,
        describe: Callable[[StoredImage, Box], Region],
        is_stored: Callable[[StoredImage], bool],
        resources: Resources,
        options: CacheOptions,
    ) -> None:
        self._describe, self._is_stored, self._resources, self._options = describe, is_stored, resources, options
        self._regions: MemoryTier[_Described] = MemoryTier(options.regions)  # each counts as 1
        self._gists: MemoryTier[Gist] = MemoryTier(options.gist_bytes)

    def region(self, library: str, exemplar: Exemplar) -> Region | None:
        place, now = (exemplar.image.folder, exemplar.box), time.monotonic()
        held = self._regions.get(library, place)
        if held is None:
            try:
                held = _Described(self._describe(exemplar.image, exemplar.box), now)
            except NotFound:
                return None
            self._regions.put(library, place, held, 1)
        elif now - held.checked >= self._options.recheck_seconds:
            if not self._is_stored(exemplar.image):
                self._regions.forget(library)
                return None
            held.checked = now
        return held.region

    def gist(self, library: str, encoder: str, image: StoredImage, crop: Box) -> Gist | None:
        place = encoder, image.folder, crop
        gist = self._gists.get(library, place)
        if gist is None and (gist := self._resources.read_gist(encoder, image, crop)):
            self._gists.put(library, place, gist, gist.embedding.nbytes + gist.token.nbytes)
        return gist

    def forget_idle(self) -> None:
        self._regions.forget_idle(self._options.idle_seconds)
        self._gists.forget_idle(self._options.idle_seconds)
