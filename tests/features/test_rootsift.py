import cv2
import numpy as np
import pytest
from skimage import data

from tagweave.domain.vision.box import Box
from tagweave.domain.vision.descriptors import UNIT_LENGTH, contrast_flipped, mirrored
from tagweave.features.rootsift import describe_region, extract


@pytest.fixture(scope="module")
def photo():
    return data.astronaut()


@pytest.fixture(scope="module")
def features(photo):
    return extract(photo, 512, 512)


def close_pairs(these, those):
    closeness = these.astype(np.float32) @ those.T / UNIT_LENGTH**2
    rows = np.flatnonzero(closeness.max(axis=1) > 0.985)
    return rows, closeness.argmax(axis=1)[rows]


def test_a_photo_gives_up_to_two_thousand_unit_descriptors(features):
    assert 1500 < len(features) <= 2000
    assert (features.keypoints.dtype, features.descriptors.dtype) == (np.float32, np.uint8)
    assert np.median(np.linalg.norm(features.descriptors, axis=1)) == pytest.approx(UNIT_LENGTH, rel=0.01)


def test_keypoints_are_in_pixels_of_the_full_size_photo(photo, features):
    assert extract(photo, 2048, 2048).keypoints == pytest.approx(features.keypoints * [4, 4, 4, 1])


def test_keypoints_turn_with_the_photo_in_the_direction_that_the_detector_assumes(photo, features):
    turned = extract(np.rot90(photo, -1), 512, 512)
    rows, partners = close_pairs(features.descriptors, turned.descriptors)
    before, after = features.keypoints[rows], turned.keypoints[partners]
    assert np.median(np.hypot(512 - before[:, 1] - after[:, 0], before[:, 0] - after[:, 1])) < 0.3
    assert np.median(np.sin(after[:, 3] - before[:, 3])) > 0.99


def test_the_negative_and_the_mirror_image_are_permutations(photo, features):
    negative, flipped = extract(255 - photo, 512, 512), contrast_flipped(features)
    rows, partners = close_pairs(flipped.descriptors, negative.descriptors)
    assert len(rows) > 0.8 * len(features)
    assert np.median(np.cos(flipped.keypoints[rows, 3] - negative.keypoints[partners, 3])) > 0.99
    rows, _ = close_pairs(mirrored(features.descriptors), extract(photo[:, ::-1], 512, 512).descriptors)
    assert len(rows) > 0.6 * len(features)


def test_features_match_those_of_opencv_which_the_first_release_stored(photo, features):
    grey = cv2.resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (624, 624), interpolation=cv2.INTER_CUBIC)
    found, histograms = cv2.SIFT.create(500, enable_precise_upscale=True).detectAndCompute(grey, None)
    stored = np.sqrt(histograms / histograms.sum(axis=1, keepdims=True)) * UNIT_LENGTH
    rows, partners = close_pairs(stored, features.descriptors)
    assert len(rows) > 0.75 * len(found)
    theirs = np.array([(key.pt[0] + 0.5, key.pt[1] + 0.5, key.size, np.radians(key.angle)) for key in found])[rows]
    ours = features.keypoints[partners]
    assert np.median(np.abs(theirs[:, :2] * 512 / 624 - ours[:, :2])) < 0.1
    assert np.median(theirs[:, 2] * 512 / 624 / ours[:, 2]) == pytest.approx(1, abs=0.02)
    assert np.median(np.cos(theirs[:, 3] - ours[:, 3])) > 0.999


@pytest.mark.parametrize("shape", [(9, 700), (700, 9), (13, 13), (27, 31), (8, 2048)])
def test_keypoints_of_noise_in_any_shape_lie_in_the_picture(shape):
    (height, width), pixels = shape, np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    found = extract(pixels, width, height)
    assert np.isfinite(found.keypoints).all()
    assert ((found.keypoints[:, :2] >= 0) & (found.keypoints[:, :2] <= (width, height))).all()
    assert np.linalg.norm(found.descriptors, axis=1) == pytest.approx(np.full(len(found), UNIT_LENGTH), rel=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2048), (8, 2048), (300, 400)])
def test_blank_and_tiny_pictures_have_no_features(shape):
    pixels, (height, width) = np.full((*shape, 3), 200, np.uint8), shape
    for found in (extract(pixels, width, height), describe_region(pixels, width, height, Box(0, 0, 1, 1), None)):
        assert (found.keypoints.shape, found.descriptors.shape) == ((0, 4), (0, 128))


def test_a_small_box_gets_features_of_its_own_in_the_right_places(photo, features):
    box = Box(260, 680, 420, 840)
    whole = type(features)(features.keypoints * np.float32([2, 2, 2, 1]), features.descriptors)
    region = describe_region(photo, 1024, 1024, box, whole)
    x, y = region.keypoints[:, :2].T
    assert ((box.x0 <= x) & (x <= box.x1) & (box.y0 <= y) & (y <= box.y1)).all()
    rows, partners = close_pairs(region.descriptors, whole.descriptors)
    assert 20 < len(rows) < len(region)
    assert np.median(np.abs(region.keypoints[rows, :2] - whole.keypoints[partners, :2])) < 0.5
