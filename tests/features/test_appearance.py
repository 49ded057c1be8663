import numpy as np
import pytest

from tagweave.detector.appearance.look_alikes import LookAlikeOptions, look_alikes
from tagweave.detector.appearance.resemblance import agreement
from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.grey_levels import upright
from tagweave.features import token_grid
from tagweave.features.appearance import describe_appearance
from tagweave.features.encoders.loading import load_token_encoder
from tagweave.runtime.settings import Settings
from tests.support import needs
from tests.support.scenes import sample


@pytest.fixture(scope="module")
def encoder():
    try:
        return load_token_encoder(Settings().models)
    except FailedPrecondition as error:
        needs.missing(str(error))


@pytest.fixture(scope="module")
def coffee(encoder):
    return token_grid.extract(np.asarray(sample("coffee.png").resize((300, 200))), encoder)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2048), (2048, 3)])
def test_any_picture_has_a_grid_binary_codes_and_an_appearance(encoder, shape):
    grid = token_grid.extract(np.zeros((*shape, 3), np.uint8), encoder)
    height, width = shape
    appearance = describe_appearance(grid, Box(0, 0, width, height), width, height)
    assert grid.attention.size <= 160
    assert token_grid.binary_codes(grid).shape == (64, 6)
    places = look_alikes(appearance, width / height, StoredImage("", width, height), grid, None, LookAlikeOptions())
    assert all(np.isfinite(place.measures).all() and place.box.area for place in places)


@pytest.mark.parametrize("seed", range(20))
def test_a_box_of_any_shape_agrees_with_itself(coffee, seed):
    random, image = np.random.default_rng(seed), StoredImage("", 3000, 2000)
    width, height = np.array([3000, 2000]) * 10 ** random.uniform(-7 if seed % 2 else -1, 0, 2)
    x, y = random.uniform(0, (3000 - width, 2000 - height))
    box = Box(x, y, x + width, y + height)
    appearance = describe_appearance(coffee, box, image.width, image.height)
    assert all(np.isfinite(array).all() and array.dtype == np.float32 for array in vars(appearance).values())
    assert appearance.direction @ appearance.pooled == pytest.approx(1, abs=1e-4)
    seen = agreement(appearance, coffee, image, box, upright(box), flipped=False)
    assert (seen.detail, seen.visible) == pytest.approx((1, 1), abs=0.01)
    assert seen.aligned > 0.7


@pytest.mark.parametrize(("size", "is_halved"), [((2016, 1512), True), ((2001, 1333), False)])
def test_a_large_picture_keeps_its_colours_and_grey_levels(encoder, monkeypatch, size, is_halved):
    pixels = np.asarray(sample("coffee.png").resize(size))
    quick = token_grid.extract(pixels, encoder)
    monkeypatch.setattr(token_grid, "halved_if_ample", lambda pixels, size: pixels)
    exact = token_grid.extract(pixels, encoder)
    assert np.mean(quick.colours == exact.colours) > 0.95
    assert np.abs(quick.shades.astype(int) - exact.shades).mean() < 1
    assert np.array_equal(quick.shades, exact.shades) != is_halved


def test_a_small_object_keeps_a_region_of_its_own(coffee):
    odd = np.random.default_rng(0).integers(-25, 26, 384).astype(np.int8)
    tokens = coffee.tokens.copy()
    tokens[3, 4] = odd
    codes = token_grid.binary_codes(type(coffee)(**vars(coffee) | {"tokens": tokens}))
    assert (unit(np.unpackbits(codes.view(np.uint8), axis=1) - 0.5) @ unit(odd)).max() > 0.8
