"""Where embeddings and proposals come from: the blobs and the features service."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import grpc
import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.lexicon import Lexicon
from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.internal.v1 import features_pb2, features_pb2_grpc
from tagweave.runtime.clients.stored_features import StoredFeatures
from tagweave.runtime.rpc.calls import call, from_any_replica
from tagweave.runtime.rpc.wire import array_from, stored_image_message
from tagweave.store.blobs.storage import Blobs

_WORDS_A_CALL = 500


class EmbeddingSource:
    """`encoder` is always a version."""

    def __init__(self, blobs: Blobs, features: grpc.Channel) -> None:
        self._blobs, self._features = blobs, features_pb2_grpc.FeatureServiceStub(features)
        self.read_proposals = StoredFeatures(blobs, self._features).proposals

    def read(self, encoder: str, image: StoredImage) -> NDArray[np.float32] | None:
        """None if it is lost or damaged."""
        with suppress(NotFound):
            return self._blobs.read_arrays(image.embedding_key(encoder))["embedding"]
        return None

    def current_encoder(self) -> str:
        return from_any_replica(partial(call, self._features.GetEncoder, features_pb2.GetEncoderRequest())).version

    def derive(self, encoder: str, image: StoredImage) -> None:
        request = features_pb2.DeriveRequest(image=stored_image_message(image), embedding=True, encoder_version=encoder)
        from_any_replica(partial(call, self._features.Derive, request))

    def embed_words(self, encoder: str, words: Sequence[str]) -> Lexicon:
        def embedded(some: Sequence[str]) -> Lexicon:
            request = features_pb2.EmbedWordsRequest(words=some, encoder_version=encoder)
            response = from_any_replica(partial(call, self._features.EmbedWords, request))
            return Lexicon(some, array_from(response.embeddings), array_from(response.detector_embeddings))

        return Lexicon.joined(embedded(words[at : at + _WORDS_A_CALL]) for at in range(0, len(words), _WORDS_A_CALL))
