"""A keypoint in 32 bits: 10 each for x and y, 6 for the size and 6 for the angle."""

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.images import StoredImage

_PLACES = 1024
_STEPS = 64
_SIZES_AN_OCTAVE = 6  # counted down from the photo's longer side
_ANGLE_STEP = 2 * np.pi / _STEPS


def pack_keypoints(keypoints: NDArray[np.float32], image: StoredImage) -> NDArray[np.uint32]:
    x, y, size, angle = keypoints.T
    fields = [
        np.clip(x / image.width * _PLACES, 0, _PLACES - 1),
        np.clip(y / image.height * _PLACES, 0, _PLACES - 1),
        np.clip(np.rint(np.log2(max(image.width, image.height) / size) * _SIZES_AN_OCTAVE), 0, _STEPS - 1),
        np.rint(angle / _ANGLE_STEP) % _STEPS,
    ]
    column, row, size_step, angle_step = np.array(fields).astype(np.uint32)
    return np.asarray(column << 22 | row << 12 | size_step << 6 | angle_step)


def unpack_keypoints(packed: NDArray[np.uint32], image: StoredImage) -> NDArray[np.float32]:
    keypoints = np.empty((len(packed), 4), np.float32)
    keypoints[:, 0] = ((packed >> 22) + 0.5) * (image.width / _PLACES)
    keypoints[:, 1] = ((packed >> 12) % _PLACES + 0.5) * (image.height / _PLACES)
    keypoints[:, 2] = max(image.width, image.height) / np.exp2((packed >> 6) % _STEPS / _SIZES_AN_OCTAVE)
    keypoints[:, 3] = packed % _STEPS * _ANGLE_STEP
    return keypoints
