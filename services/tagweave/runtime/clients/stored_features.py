"""Reads what is derived from a stored picture for object search, and has it derived again if it is lost."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from numpy.typing import NDArray

from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import TokenGrid
from tagweave.domain.vision.local_features import IndexedFeatures
from tagweave.domain.vision.proposals import Proposals
from tagweave.internal.v1 import features_pb2, features_pb2_grpc
from tagweave.runtime.rpc.calls import call, private_channel
from tagweave.runtime.rpc.wire import stored_image_message
from tagweave.runtime.settings import Settings

_LOCAL = features_pb2.DeriveRequest(local_features=True)


class ArrayBlobs(Protocol):
    def read_arrays(self, key: str) -> dict[str, NDArray[Any]]: ...


class StoredFeatures:
    """Each method gives None for a picture that has been deleted."""

    def __init__(self, blobs: ArrayBlobs, features: features_pb2_grpc.FeatureServiceStub) -> None:
        self._blobs = blobs
        self._features = features

    def local(self, image: StoredImage) -> IndexedFeatures | None:
        arrays = self._arrays(image, image.local_features_key)
        return IndexedFeatures(**arrays) if arrays else None

    def grid(self, image: StoredImage) -> TokenGrid | None:
        arrays = self._arrays(image, image.token_grid_key)
        return TokenGrid(**arrays) if arrays else None

    def embedding(self, encoder_version: str, image: StoredImage) -> NDArray[Any] | None:
        wanted = features_pb2.DeriveRequest(embedding=True, encoder_version=encoder_version)
        arrays = self._arrays(image, image.embedding_key(encoder_version), wanted)
        return arrays["embedding"] if arrays else None

    def proposals(self, image: StoredImage) -> Proposals | None:
        """Also None while they are yet to be derived, which no search waits for."""
        with suppress(NotFound):
            return Proposals(**self._blobs.read_arrays(image.proposals_key))
        return None

    def _arrays(
        self, image: StoredImage, key: str, wanted: features_pb2.DeriveRequest = _LOCAL
    ) -> dict[str, NDArray[Any]] | None:
        with suppress(NotFound):
            return self._blobs.read_arrays(key)
        with suppress(NotFound):
            request = features_pb2.DeriveRequest(image=stored_image_message(image))
            request.MergeFrom(wanted)
            call(self._features.Derive, request)
            return self._blobs.read_arrays(key)
        return None


@contextmanager
def stored_features(settings: Settings, blobs: ArrayBlobs) -> Iterator[StoredFeatures]:
    with private_channel(settings, "features") as channel:
        yield StoredFeatures(blobs, features_pb2_grpc.FeatureServiceStub(channel))
