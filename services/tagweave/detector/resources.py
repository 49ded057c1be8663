"""What all searches share: the stored pictures, the encoder, and turns at the cores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.geometry.detection import Turn
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import TokenGrid
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.domain.vision.proposals import Proposals

Embedding = NDArray[np.float32]
Pixels = NDArray[np.uint8]


class Gist(NamedTuple):
    """A box in two vectors, which cost far less than its region."""

    embedding: Embedding
    token: NDArray[np.float32]  # the mean


@dataclass(frozen=True)
class Resources:
    """No turn is held while waiting. A reader gives None for a picture that has been deleted."""

    read_features: Callable[[StoredImage], LocalFeatures | None]
    read_grid: Callable[[StoredImage], TokenGrid | None]
    read_proposals: Callable[[StoredImage], Proposals | None]  # also None until an upgraded library has gained them
    read_pixels: Callable[[StoredImage, float], Pixels | None]  # at no less than this share of the full size, or whole
    # Each of these takes an encoder's version first.
    read_embedding: Callable[[str, StoredImage], Embedding | None]
    embed_crop: Callable[[str, StoredImage, Box], Embedding | None]  # slow the first time
    read_gist: Callable[[str, StoredImage, Box], Gist | None]  # likewise
    embed_pixels: Callable[[str, Pixels, bool], Callable[[], Embedding]]  # roughly, or not; gives a function that waits
    turn: Turn
