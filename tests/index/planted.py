"""Made-up features, and objects planted among them at known poses."""

import numpy as np

from tagweave.domain.box import Box
from tagweave.domain.descriptors import UNIT_LENGTH
from tagweave.domain.local_features import LocalFeatures

WIDTH, HEIGHT = 1000, 800
BOX = Box(0, 0, 200, 140)

# Real descriptors lie near a surface of few dimensions, which is what a tree and its codes rely on.
_SURFACE = np.random.default_rng(0).normal(size=(20, 128)) / 20**0.5


def _as_bytes(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.rint(unit * UNIT_LENGTH).clip(0, 255).astype(np.uint8)


def clutter(random, count, box=None):
    x0, y0, x1, y1 = box or (0, 0, WIDTH, HEIGHT)
    keypoints = random.uniform((x0, y0, 4, 0), (x1, y1, 14, 2 * np.pi), (count, 4)).astype(np.float32)
    return LocalFeatures(keypoints, _as_bytes(np.exp(0.7 * random.normal(size=(count, 20)) @ _SURFACE)))


def thing(random, count=80):
    return clutter(random, count, BOX)


def placed(random, features, centre, scale=1.0, angle=0.0, noise=8.0):
    """A copy of something drawn in BOX, and its box."""
    turn = scale * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    middle = np.array([BOX.x1, BOX.y1]) / 2
    keypoints = features.keypoints * [1, 1, scale, 1] + [0, 0, 0, angle]
    keypoints[:, :2] = (keypoints[:, :2] - middle) @ turn + centre
    keypoints += noise * scale * random.normal(0, (0.08, 0.08, 0.02, 0.005), keypoints.shape)
    descriptors = features.descriptors
    if noise:
        descriptors = _as_bytes(np.abs(descriptors + random.normal(0, noise, descriptors.shape)))
    reach = middle @ np.abs(turn)
    return LocalFeatures(keypoints.astype(np.float32), descriptors), Box(*(centre - reach), *(centre + reach))


def anywhere(random, features, noise=8.0):
    centre = random.uniform(200, (WIDTH - 200, HEIGHT - 200))
    return placed(random, features, centre, random.uniform(0.6, 1.5), random.uniform(0, 2 * np.pi), noise)


def together(*parts):
    return LocalFeatures(np.concatenate([p.keypoints for p in parts]), np.concatenate([p.descriptors for p in parts]))


def only(features, rows):
    return LocalFeatures(features.keypoints[rows], features.descriptors[rows])
