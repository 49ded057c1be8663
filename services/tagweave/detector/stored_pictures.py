"""A search's resources, from the blobs and the features service."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import cv2
import numpy as np

from tagweave.detector.geometry.detection import Turn
from tagweave.detector.resources import Embedding, Pixels, Resources
from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.photos.working_copies import WORKING_SIDE, is_intact
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.proposals import Proposals
from tagweave.domain.vision.region import Region
from tagweave.internal.v1 import features_pb2
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.clients.stored_features import StoredFeatures
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import call, from_any_replica, start, upload
from tagweave.store.blobs.storage import Blobs

_REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def stored_pictures(blobs: Blobs, features: FeatureServiceStub, turn: Turn) -> Resources:
    def read_proposals(image: StoredImage) -> Proposals | None:
        with suppress(NotFound):
            return Proposals(**blobs.read_arrays(image.proposals_key))
        return None

    def read_pixels(image: StoredImage, share: float) -> Pixels | None:
        spare = min(WORKING_SIDE / max(image.width, image.height), 1) / share
        flag = next((flag for factor, flag in _REDUCED.items() if factor <= spare), cv2.IMREAD_COLOR)
        with suppress(NotFound):
            if is_intact(jpeg := blobs.read(image.working_copy_key)):
                with turn():
                    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flag)
                    return None if pixels is None else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
        return None

    def embed_crop(encoder: str, image: StoredImage, box: Box) -> Embedding | None:
        with suppress(NotFound):
            return blobs.read_arrays(image.crop_key(encoder, box))["embedding"]
        stored, outline = wire.stored_image_message(image), wire.box_message(box)
        request = features_pb2.EmbedCropRequest(encoder_version=encoder, image=stored, box=outline)
        with suppress(NotFound):
            return wire.array_from(from_any_replica(partial(call, features.EmbedCrop, request)))
        return None

    def embed_pixels(encoder: str, pixels: Pixels) -> Callable[[], Embedding]:
        request = features_pb2.EmbedCropRequest(encoder_version=encoder, pixels=wire.array_message(pixels))
        tries = iter([start(features.EmbedCrop, request)])
        again = partial(call, features.EmbedCrop, request)
        return cache(lambda: wire.array_from(from_any_replica(lambda: next(tries, again)())))

    stored = StoredFeatures(blobs, features)
    return Resources(
        stored.local, stored.grid, read_proposals, read_pixels, stored.embedding, embed_crop, embed_pixels, turn
    )


def describe_stored(features: FeatureServiceStub, image: StoredImage, box: Box) -> Region:
    parts = (
        features_pb2.DescribeRegionRequest(image=part, box=wire.box_message(box)) for part in wire.image_parts(image)
    )
    return wire.region_from(upload(features.DescribeRegion, parts))
