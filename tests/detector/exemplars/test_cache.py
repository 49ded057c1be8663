import time
from types import SimpleNamespace

import numpy as np
import pytest

from tagweave.detector.exemplars.cache import CacheOptions, ExemplarCache
from tagweave.detector.exemplars.records import Exemplar
from tagweave.detector.resources import Gist
from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import StoredImage
from tests.support.planted_features import BOX, HEIGHT, WIDTH

GIST = Gist(np.ones(8), np.ones(4))
ONE, TWO = (Exemplar(key, key, StoredImage(str(key), WIDTH, HEIGHT), BOX) for key in (1, 2))


class Pictures:
    def __init__(self, **options):
        self.stored, self.reads = {ONE.image, TWO.image}, 0
        resources = SimpleNamespace(read_gist=lambda encoder, image, box: self.read(image))
        self.cache = ExemplarCache(self.describe, self.stored.__contains__, resources, CacheOptions(**options))

    def read(self, image):
        self.reads += 1
        return GIST if image in self.stored else None

    def describe(self, image, box):
        if not self.read(image):
            raise NotFound("no such picture")
        return f"the region of {image.folder}"


def gist(cache, library, exemplar):
    return cache.gist(library, "encoder", exemplar.image, exemplar.box)


@pytest.mark.parametrize("method", [ExemplarCache.region, gist])
def test_a_box_is_read_once_for_each_library(method):
    pictures = Pictures()
    first = method(pictures.cache, "a", ONE)
    pictures.cache.forget_idle()
    assert method(pictures.cache, "a", Exemplar(7, ONE.key, ONE.image, BOX)) is first
    assert pictures.reads == 1
    method(pictures.cache, "b", ONE)
    assert pictures.reads == 2


@pytest.mark.parametrize("method", [ExemplarCache.region, gist])
def test_a_deleted_picture_expires_once_it_is_idle(method):
    pictures = Pictures(idle_seconds=0.01)
    assert method(pictures.cache, "a", ONE) is not None
    pictures.stored.clear()
    time.sleep(0.02)
    pictures.cache.forget_idle()
    assert method(pictures.cache, "a", ONE) is None


def test_a_region_in_use_goes_with_its_picture():
    pictures = Pictures(recheck_seconds=0)
    assert pictures.cache.region("a", ONE) == pictures.cache.region("a", ONE) == "the region of 1"
    assert pictures.reads == 1
    pictures.stored.remove(ONE.image)
    assert pictures.cache.region("a", ONE) is None
    pictures.stored.add(ONE.image)
    pictures.cache.region("a", ONE)
    assert pictures.reads == 2  # so it was dropped, and not just withheld


def test_the_regions_are_bounded():
    pictures = Pictures(regions=1)
    for each in (ONE, TWO, ONE):
        pictures.cache.region("a", each)
    assert pictures.reads == 3


def test_the_defaults_keep_the_promise_of_erasure():
    options = CacheOptions()
    assert options.recheck_seconds + options.idle_seconds + options.expiry_seconds < 30
