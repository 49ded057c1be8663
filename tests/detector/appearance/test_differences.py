"""The close comparison, and the fitted scorer's verdict on it."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from tagweave.detector.appearance.differences import Template
from tagweave.detector.scoring import SameMeasures, fitted_scorer
from tagweave.domain.vision.region import is_monochrome
from tests.support.scenes import sample

SIZE = 260, 340


def packet(colour="royalblue", flavour="Plain"):
    picture = Image.new("RGB", SIZE, colour)
    picture.paste(sample("chelsea.png").resize((180, 130)), (40, 190))
    pen = ImageDraw.Draw(picture)
    pen.text((130, 50), "MUNCH", "white", ImageFont.load_default(56), "mm")
    pen.text((130, 130), flavour, "white", ImageFont.load_default(48), "mm")
    return np.asarray(picture)


def compared(copy, seed, change=lambda pixels: pixels):
    """The copy is seen at a slant, and its pose is known only roughly."""
    random, square = np.random.default_rng(seed), np.float32([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.float32(square * SIZE + 60 + random.uniform(-25, 25, (4, 2)))
    view = cv2.warpPerspective(copy, cv2.getPerspectiveTransform(square * np.float32(SIZE), corners), (400, 480))
    pose = cv2.getPerspectiveTransform(square, np.float32(corners + random.uniform(-2, 2, (4, 2))))
    seen = np.asarray(change(view).clip(0, 255), np.uint8)
    return Template(packet()).differences(seen, pose, False, in_colour=not is_monochrome(seen))


def is_certain(apart):
    rest = {"scene": 4.5, "evidence": 3.8, "evenness": 0.9, "centre": 0.75, "sameness": 0, "visible": 1}
    return fitted_scorer().weigh_copy(0.99, SameMeasures(*apart, **rest))[1]


POOR_VIEWS = {
    "as it is": lambda pixels: pixels,
    "dim and warm": lambda pixels: pixels * (0.7, 0.6, 0.5),
    "shaded": lambda pixels: pixels * np.linspace(0.4, 1, 400)[:, None],
    "blurred": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1.5),
    "monochrome": lambda pixels: pixels.mean(axis=2, keepdims=True).repeat(3, axis=2),
}


@pytest.mark.parametrize("change", POOR_VIEWS.values(), ids=POOR_VIEWS)
def test_a_poor_view_of_the_same_design_is_certain(change):
    assert all(is_certain(compared(packet(), seed, change)) for seed in range(3))


@pytest.mark.parametrize("seed", range(3))
def test_other_colours_or_other_lettering_are_told_apart_and_are_not_certain(seed):
    same, recoloured, relettered = (
        compared(each, seed) for each in (packet(), packet("chocolate"), packet(flavour="Honey"))
    )
    assert recoloured.colour > 5 * same.colour
    assert relettered.misprint > 0.3 > 0.05 > same.misprint
    assert not is_certain(recoloured)
    assert not is_certain(relettered)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (700, 2), (40, 40)])
def test_any_shape_of_patch_and_a_plain_one_give_finite_measures(shape):
    patch = np.full((*shape, 3), 90, np.uint8)
    pose = np.array([[shape[1], 0, -5], [0, shape[0], 5], [0, 0, 1]], float)
    assert np.isfinite(Template(patch).differences(packet(), pose, False, in_colour=True)).all()


def test_grey_and_sepia_are_monochrome_and_a_design_in_one_colour_is_not():
    grey = np.asarray(sample("camera.png"))
    red_on_white = np.where(grey > 128, 255, (200, 20, 20)).astype(np.uint8)
    pictures = grey, np.uint8(grey * (1, 0.92, 0.8)), red_on_white, packet()
    assert list(map(is_monochrome, pictures)) == [True, True, False, False]


def test_a_thing_of_the_same_style_needs_one_scene_or_a_part_that_is_the_same():
    solid = {"agreement": 0.3, "conflict": 0.8, "colour": 0.02, "graphic": 0.3}
    solid |= {"evidence": 3.8, "evenness": 0.9, "centre": 0.8, "visible": 1}
    styled = SameMeasures(**dict.fromkeys(SameMeasures._fields, 0) | solid)

    def certain(**changes):
        return fitted_scorer().weigh_copy(0.99, styled._replace(**changes))[1]

    assert not certain(scene=np.log1p(5))
    assert certain(scene=np.log1p(30))
    assert certain(extent=0.3)
