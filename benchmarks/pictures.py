"""Reads what is stored of a picture, as the services do."""

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import TokenGrid
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.local_features import IndexedFeatures, LocalFeatures
from tagweave.domain.vision.region import Region, is_monochrome, patch_in
from tagweave.features import rootsift
from tagweave.features.appearance import describe_appearance
from tagweave.features.decoding import pixels_of
from tagweave.store.blobs.storage import Blobs


def read_features(blobs: Blobs, image: StoredImage) -> IndexedFeatures:
    return IndexedFeatures(**blobs.read_arrays(image.local_features_key))


def describe(blobs: Blobs, image: StoredImage, box: Box) -> LocalFeatures:
    """The features that a search for the box starts from."""
    pixels = pixels_of(blobs.read(image.working_copy_key))
    return rootsift.describe_region(pixels, image.width, image.height, box, read_features(blobs, image))


def describe_region(blobs: Blobs, image: StoredImage, box: Box) -> Region:
    appearance = describe_appearance(
        TokenGrid(**blobs.read_arrays(image.token_grid_key)), box, image.width, image.height
    )
    pixels = pixels_of(blobs.read(image.working_copy_key))
    features = rootsift.describe_region(pixels, image.width, image.height, box, read_features(blobs, image))
    patch = patch_in(pixels, box.scaled(1 / image.width, 1 / image.height))
    return Region(features, appearance, box, patch, is_monochrome(pixels), image)
