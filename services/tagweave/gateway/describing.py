"""Asks the features service for the one row that stands for a photo: its embedding, or its visual words."""

import grpc
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.images import Image, StoredImage
from tagweave.internal.v1 import features_pb2, features_pb2_grpc, visual_words_pb2, visual_words_pb2_grpc
from tagweave.runtime.calls import call, upload
from tagweave.runtime.wire import array_from, image_parts, stored_image_message


class Describer:
    def __init__(self, channel: grpc.Channel) -> None:
        self.features = features_pb2_grpc.FeatureServiceStub(channel)
        self.visual_words = visual_words_pb2_grpc.VisualWordServiceStub(channel)

    def encoder(self) -> features_pb2.Encoder:
        return call(self.features.GetEncoder, features_pb2.GetEncoderRequest())

    def embed(self, image: Image) -> NDArray[np.float32]:
        requests = (features_pb2.EmbedImageRequest(image=part) for part in image_parts(image))
        return array_from(upload(self.features.EmbedImage, requests).embedding)

    def derive_embedding(self, image: StoredImage) -> None:
        call(self.features.Derive, features_pb2.DeriveRequest(image=stored_image_message(image), embedding=True))

    def count_words(self, library: str, codebook: str, image: Image) -> NDArray[np.float32]:
        parts = image_parts(image)
        requests = (visual_words_pb2.CountWordsRequest(library=library, codebook=codebook, image=p) for p in parts)
        return array_from(upload(self.visual_words.CountWords, requests).words)
