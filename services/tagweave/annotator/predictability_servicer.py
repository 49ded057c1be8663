"""The annotator's gRPC face for measuring how well pictures predict tags."""

from collections.abc import Iterator

import grpc
import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.predictability.held_out import OwnedPhoto, measure_tags
from tagweave.internal.v1 import predictability_pb2 as pb
from tagweave.internal.v1 import predictability_pb2_grpc
from tagweave.runtime.calls import stop_if_cancelled
from tagweave.store.blobs import Blobs

_TAGS_PER_MESSAGE = 1000


class PredictabilityServicer(predictability_pb2_grpc.PredictabilityServiceServicer):
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def MeasureTags(
        self, requests: Iterator[pb.MeasureTagsRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.MeasureTagsResponse]:
        photos = [OwnedPhoto(p.embedding_key, p.owner, tuple(p.tags)) for request in requests for p in request.photos]
        measured = [pb.MeasuredTag(tag=tag, **vars(found)) for tag, found in measure_tags(photos, self._read).items()]
        for start in range(0, len(measured), _TAGS_PER_MESSAGE):
            yield pb.MeasureTagsResponse(tags=measured[start : start + _TAGS_PER_MESSAGE])

    def _read(self, key: str) -> NDArray[np.float32]:
        stop_if_cancelled()
        return self._blobs.read_arrays(key)["embedding"].astype(np.float32)
