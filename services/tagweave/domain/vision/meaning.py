"""What the detector asks of the index's channel of whole-photo embeddings, and what it gets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.images import StoredImage

BACKGROUND_CHANNEL, MEANING_CHANNEL = "background", "meaning"


@dataclass(frozen=True)
class BackgroundQuery:
    sample_size: int


@dataclass(frozen=True)
class Background:
    """What a library's pictures are like in general. The mean is of them all, whatever the search's scope."""

    encoder: str  # the version that they are embedded with
    count: int
    mean: NDArray[np.float32]  # (d,), or empty if the count is 0
    sample: NDArray[np.float32]  # (n, d), of those in scope


@dataclass(frozen=True)
class MeaningQuery:
    encoder: str
    mean: NDArray[np.float32]  # taken from each embedding, which is then brought to unit length
    direction: NDArray[np.float32]
    limit: int


@dataclass(frozen=True)
class NearPictures:
    """The nearest first."""

    keys: NDArray[np.int64]
    folders: NDArray[np.str_]
    sizes: NDArray[np.int64]  # (n, 2)

    def by_key(self) -> dict[int, StoredImage]:
        rows = zip(self.keys.tolist(), self.folders.tolist(), self.sizes.tolist(), strict=True)
        return {key: StoredImage(folder, *size) for key, folder, size in rows}
