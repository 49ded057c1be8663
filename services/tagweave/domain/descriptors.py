"""What follows from the layout of a RootSIFT descriptor: 4 x 4 cells of 8 gradient directions."""

import numpy as np

from tagweave.domain.local_features import LocalFeatures

UNIT_LENGTH = 512  # a descriptor's norm; no entry of a real one is much above half of it, so each fits a byte


def with_contrast_flipped(features: LocalFeatures) -> LocalFeatures:
    """The features, then those of the picture's negative: a logo is printed light on dark as often as dark on light.

    Negation turns every gradient and so the keypoint by half a turn, which reverses the order of the cells.
    """
    keypoints = features.keypoints.copy()
    keypoints[:, 3] = (keypoints[:, 3] + np.pi) % (2 * np.pi)
    descriptors = features.descriptors.reshape(-1, 16, 8)[:, ::-1].reshape(-1, 128)
    return LocalFeatures(
        np.concatenate([features.keypoints, keypoints]), np.concatenate([features.descriptors, descriptors])
    )
