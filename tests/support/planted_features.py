"""Made-up features, and objects planted among them at known poses."""

import numpy as np

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import FINE, GREY_PIXELS, TOKEN_LENGTH, TOKEN_WIDTH, TokenGrid, unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.descriptors import UNIT_LENGTH
from tagweave.domain.vision.local_features import IndexedFeatures, LocalFeatures
from tagweave.domain.vision.region import Region
from tagweave.features.appearance import describe_appearance
from tagweave.features.token_grid import binary_codes

WIDTH, HEIGHT = 1000, 800
BOX = Box(0, 0, 200, 140)
GREY = np.full((32, 32, 3), 128, np.uint8)  # the pixels of any picture and any object

# Real descriptors lie near a surface of few dimensions, which is what a tree and its codes rely on.
_SURFACE = np.random.default_rng(0).normal(size=(20, 128)) / 20**0.5
_ROWS, _COLUMNS = 20, 25
_TOKENS = np.random.default_rng(1).normal(size=(128, TOKEN_WIDTH)).astype(np.float32)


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


def grid_of(features):
    """Appearance that follows the features: each lends a vector and a grey level to the places around it."""
    x, y = (features.keypoints[:, :2] / (WIDTH, HEIGHT)).T
    vectors = unit(np.sin((features.descriptors - _TYPICAL) @ _TOKENS / 200))

    def near(places, cells, reach):
        gaps = ((np.arange(cells) + 0.5)[:, None] - places * cells) / reach
        return np.exp(-0.5 * np.minimum(gaps**2, 50)).astype(np.float32)

    shares = (near(y, _ROWS, 0.5)[:, None] * near(x, _COLUMNS, 0.5)).reshape(_ROWS * _COLUMNS, -1)
    tokens = np.rint(unit(shares @ vectors) * TOKEN_LENGTH).astype(np.int8).reshape(_ROWS, _COLUMNS, -1)
    grey_levels = near(y, GREY_PIXELS * _ROWS, 2) * vectors[:, 0] @ near(x, GREY_PIXELS * _COLUMNS, 2).T
    return TokenGrid(
        tokens,
        np.rint(unit(vectors.sum(axis=0)) * TOKEN_LENGTH).astype(np.int8),
        np.ones((_ROWS, _COLUMNS), np.float32),
        np.zeros((FINE * _ROWS, FINE * _COLUMNS), np.int16),
        (128 + 800 * grey_levels).clip(0, 255).astype(np.uint8),
    )


def indexed(features, grid=None):
    regions = binary_codes(grid) if grid else np.zeros((1, TOKEN_WIDTH // 64), np.uint64)
    return IndexedFeatures(features.keypoints, features.descriptors, regions)


def region_of(features):
    return Region(
        features,
        describe_appearance(grid_of(features), BOX, WIDTH, HEIGHT),
        BOX,
        GREY,
        True,
        StoredImage("pictures/1", WIDTH, HEIGHT),
    )


_TYPICAL = clutter(np.random.default_rng(2), 2000).descriptors.mean(axis=0, dtype=np.float32)
