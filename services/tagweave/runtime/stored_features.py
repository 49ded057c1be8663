"""Reads a stored picture's local features, and has them derived again if they are lost."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from numpy.typing import NDArray

from tagweave.domain.errors import NotFound
from tagweave.domain.images import StoredImage
from tagweave.domain.local_features import LocalFeatures
from tagweave.internal.v1 import features_pb2, features_pb2_grpc
from tagweave.runtime.calls import call, private_channel
from tagweave.runtime.settings import Settings
from tagweave.runtime.wire import stored_image_message


class ArrayBlobs(Protocol):
    def read_arrays(self, key: str) -> dict[str, NDArray[Any]]: ...


@contextmanager
def stored_features(settings: Settings, blobs: ArrayBlobs) -> Iterator[Callable[[StoredImage], LocalFeatures | None]]:
    """Yield a reader, which gives None for a picture that has been deleted."""

    def stored(image: StoredImage) -> LocalFeatures:
        arrays = blobs.read_arrays(image.local_features_key)
        return LocalFeatures(arrays["keypoints"], arrays["descriptors"])

    def read(image: StoredImage) -> LocalFeatures | None:
        with suppress(NotFound):
            return stored(image)
        try:
            call(features.Derive, features_pb2.DeriveRequest(image=stored_image_message(image), local_features=True))
            return stored(image)
        except NotFound:
            return None

    with private_channel(settings, "features") as channel:
        features = features_pb2_grpc.FeatureServiceStub(channel)
        yield read
