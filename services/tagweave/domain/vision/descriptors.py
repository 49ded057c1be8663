"""What follows from the layout of a RootSIFT descriptor: 4 x 4 cells of 8 gradient directions."""

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.local_features import LocalFeatures

UNIT_LENGTH = 512  # a descriptor's norm; no entry of a real one is much above half of it, so each fits a byte


def negated(descriptors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """As in the picture's negative. Every gradient turns by half a turn, and the keypoint too, so the cells reverse."""
    return descriptors.reshape(-1, 16, 8)[:, ::-1].reshape(-1, 128)


def mirrored(descriptors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """As in the picture's mirror image."""
    return descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)].reshape(-1, 128)


def variety(descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
    """How evenly the gradients point all ways: about 0.5 for a plain edge, and 1 for rich texture."""
    cells = descriptors.reshape(-1, 16, 8).astype(np.float32)
    by_direction = np.sqrt(np.ones(16, np.float32) @ (cells * cells))
    return np.asarray(by_direction.sum(axis=1) / (UNIT_LENGTH * 8**0.5), np.float32)


def contrast_flipped(features: LocalFeatures) -> LocalFeatures:
    turned = features.keypoints.copy()
    turned[:, 3] = (turned[:, 3] + np.pi) % (2 * np.pi)
    return LocalFeatures(turned, negated(features.descriptors))


def with_contrast_flipped(features: LocalFeatures) -> LocalFeatures:
    """The features, then those of the negative: a logo is printed light on dark as often as dark on light."""
    flipped = contrast_flipped(features)
    return LocalFeatures(
        np.concatenate([features.keypoints, flipped.keypoints]),
        np.concatenate([features.descriptors, flipped.descriptors]),
    )
