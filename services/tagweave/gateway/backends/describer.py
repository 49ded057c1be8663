"""Asks the features service for the one row that stands for a photo: its embedding, or its visual words.

Each request names its encoder's version, since the replicas' own settings differ during a rolling update.
"""

from collections.abc import Sequence
from functools import partial

import grpc
import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.lexicon import Lexicon
from tagweave.domain.photos.images import Image, StoredImage
from tagweave.domain.vision.box import Box
from tagweave.internal.v1 import features_pb2, features_pb2_grpc, visual_words_pb2, visual_words_pb2_grpc
from tagweave.runtime.rpc.calls import call, from_any_replica, upload
from tagweave.runtime.rpc.wire import array_from, box_message, image_parts, stored_image_message

_POLLED_REPLICAS = 32  # calls go round them, so this many reach all of a usual cluster's


class Describer:
    def __init__(self, channel: grpc.Channel) -> None:
        self._features = features_pb2_grpc.FeatureServiceStub(channel)
        self.visual_words = visual_words_pb2_grpc.VisualWordServiceStub(channel)
        self._current: features_pb2.Encoder | None = None

    def ask(self, version: str = "") -> features_pb2.Encoder:
        """With no version, the one that some replica is set to."""
        return call(self._features.GetEncoder, features_pb2.GetEncoderRequest(version=version))

    def current(self) -> features_pb2.Encoder:
        """The encoder for new models, and for tagging without one."""
        self._current = self._current or self.ask()
        return self._current

    def adopt(self, version: str) -> bool:
        """Make it the current one if all replicas are set to it, and say whether they are."""
        for _ in range(_POLLED_REPLICAS):
            if (encoder := self.ask()).version != version:
                return False
        self._current = encoder
        return True

    def embed(
        self, version: str, image: Image, box: Box | None = None, *, proposals: bool = False
    ) -> features_pb2.EmbedImageResponse:
        """Of the picture, or of the part of it in a box."""
        fields = partial(
            features_pb2.EmbedImageRequest, encoder_version=version, proposals=proposals, box=box and box_message(box)
        )
        return from_any_replica(
            lambda: upload(self._features.EmbedImage, (fields(image=part) for part in image_parts(image)))
        )

    def derive_embedding(self, version: str, image: StoredImage) -> None:
        request = features_pb2.DeriveRequest(image=stored_image_message(image), embedding=True, encoder_version=version)
        from_any_replica(lambda: call(self._features.Derive, request))

    def embed_words(self, version: str, words: Sequence[str]) -> Lexicon:
        request = features_pb2.EmbedWordsRequest(words=words, encoder_version=version)
        response = from_any_replica(lambda: call(self._features.EmbedWords, request))
        return Lexicon(words, array_from(response.embeddings), array_from(response.detector_embeddings))

    def count_words(self, library: str, codebook: str, image: Image) -> NDArray[np.float32]:
        parts = image_parts(image)
        requests = (visual_words_pb2.CountWordsRequest(library=library, codebook=codebook, image=p) for p in parts)
        return array_from(upload(self.visual_words.CountWords, requests).words)
