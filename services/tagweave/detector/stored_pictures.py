"""A search's resources, from the blobs and the features service."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import cv2
import numpy as np

from tagweave.detector.geometry.detection import Turn
from tagweave.detector.resources import Embedding, Gist, Pixels, Resources
from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.photos.working_copies import WORKING_SIDE, is_intact
from tagweave.domain.vision.appearance import pooled_in
from tagweave.domain.vision.box import Box
from tagweave.internal.v1 import features_pb2
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.clients.stored_features import ArrayBlobs, StoredFeatures
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import call, from_any_replica, start
from tagweave.store.blobs.storage import Blobs

# These flags give only the scale. Another one asks for colour.
_REDUCED = {8: cv2.IMREAD_REDUCED_GRAYSCALE_8, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2}


def stored_pictures(blobs: Blobs, arrays: ArrayBlobs, features: FeatureServiceStub, turn: Turn) -> Resources:
    """`arrays` reads those of `blobs`, perhaps through a cache."""

    def read_pixels(image: StoredImage, share: float) -> Pixels | None:
        spare = min(WORKING_SIDE / max(image.width, image.height), 1) / share
        flag = next((flag for factor, flag in _REDUCED.items() if factor <= spare), 0)
        with suppress(NotFound):
            if is_intact(jpeg := blobs.read(image.working_copy_key)):
                with turn():
                    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flag | cv2.IMREAD_COLOR_RGB)
                    return None if pixels is None else np.asarray(pixels, np.uint8)
        return None

    def embed_crop(encoder: str, image: StoredImage, box: Box) -> Embedding | None:
        with suppress(NotFound):
            return arrays.read_arrays(image.crop_key(encoder, box))["embedding"]
        stored, outline = wire.stored_image_message(image), wire.box_message(box)
        request = features_pb2.EmbedCropRequest(encoder_version=encoder, image=stored, box=outline)
        with suppress(NotFound):
            return wire.array_from(from_any_replica(partial(call, features.EmbedCrop, request)))
        return None

    def read_gist(encoder: str, image: StoredImage, box: Box) -> Gist | None:
        with suppress(NotFound):
            if "token" in (kept := blobs.read_arrays(image.crop_key(encoder, box))):
                return Gist(**kept)
        if (grid := stored.grid(image)) is None or (embedding := embed_crop(encoder, image, box)) is None:
            return None
        with turn():
            return Gist(embedding, pooled_in(grid, box.scaled(1 / image.width, 1 / image.height)))

    def embed_pixels(encoder: str, pixels: Pixels, rough: bool) -> Callable[[], Embedding]:
        request = features_pb2.EmbedCropRequest(encoder_version=encoder, pixels=wire.array_message(pixels), rough=rough)
        tries = iter([start(features.EmbedCrop, request)])
        again = partial(call, features.EmbedCrop, request)
        return cache(lambda: wire.array_from(from_any_replica(lambda: next(tries, again)())))

    stored = StoredFeatures(arrays, features)
    return Resources(
        stored.local,
        stored.grid,
        stored.proposals,
        read_pixels,
        stored.embedding,
        embed_crop,
        read_gist,
        embed_pixels,
        turn,
    )
