"""Reads what is stored of a picture, as the services do."""

from tagweave.domain.box import Box
from tagweave.domain.images import StoredImage
from tagweave.domain.local_features import LocalFeatures
from tagweave.features import rootsift
from tagweave.features.decoding import pixels_of
from tagweave.store.blobs import Blobs


def read_features(blobs: Blobs, image: StoredImage) -> LocalFeatures:
    return LocalFeatures(**blobs.read_arrays(image.local_features_key))


def describe(blobs: Blobs, image: StoredImage, box: Box) -> LocalFeatures:
    """The features that a search for the box starts from."""
    pixels = pixels_of(blobs.read(image.working_copy_key))
    return rootsift.describe_region(pixels, image.width, image.height, box, read_features(blobs, image))
