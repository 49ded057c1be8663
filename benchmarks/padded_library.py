"""A library of real photos among distractors, with the change log and the features that an index follows."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from benchmarks.distractors import HEIGHT, WIDTH, Distractors
from benchmarks.extraction import extracted
from benchmarks.pictures import read_features
from tagweave.domain.images import StoredImage
from tagweave.domain.local_features import IndexedFeatures
from tagweave.index.replica import Change, LogPage, Replica
from tagweave.store.blobs import Blobs

_MADE_UP = "distractor:"
_SEED_DIGITS = 73  # so that a folder's name takes as much of the index as a real one


class PaddedLibrary:
    """The first set is the one to query. Distractors are made from the others alone, so they hold no copy of it."""

    def __init__(self, sets: Sequence[Path], blobs: Blobs, size: int) -> None:
        self.blobs = blobs
        self.queried = extracted(sets[0], blobs)
        others = [image for folder in sets[1:] for image in extracted(folder, blobs).values()]
        self._distractors = Distractors({image: read_features(blobs, image) for image in others})
        images = [*self.queried.values(), *others]
        if size < len(images):
            raise SystemExit(f"the sets hold {len(images)} photos, which is more than a library of {size}")
        self.distractor_count = size - len(images)
        for seed in range(self.distractor_count):
            images.append(StoredImage(f"{_MADE_UP}{seed:0{_SEED_DIGITS}}", WIDTH, HEIGHT))
        # Mixed, so that the real photos lie in every segment.
        self.images = {key: images[place] for key, place in enumerate(np.random.default_rng(0).permutation(size), 1)}

    def read(self, image: StoredImage) -> IndexedFeatures:
        if is_distractor(image):
            return self._distractors.features(int(image.folder.removeprefix(_MADE_UP)))
        return read_features(self.blobs, image)

    def replica(self, folder: Path) -> Replica:
        return Replica(folder, self._read_log, self.read, nullcontext)

    def _read_log(self, after: int) -> LogPage:
        """All in one page. A new replica then trains once, on everything, as it does when it retrains."""
        changes = [Change(key, key, self.images[key]) for key in range(after + 1, len(self.images) + 1)]
        return LogPage(changes, len(self.images), more=False)


def is_distractor(image: StoredImage) -> bool:
    return image.folder.startswith(_MADE_UP)
