"""DetectorService."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import grpc

from tagweave.detector.detection import Detection, DetectionOptions, detect
from tagweave.detector.expansion import ExpansionOptions, expand
from tagweave.detector.paper import detect_as_paper
from tagweave.detector.query import prepare_query
from tagweave.detector.warm_up import warm_up
from tagweave.domain.errors import InvalidArgument
from tagweave.domain.images import StoredImage
from tagweave.domain.local_features import LocalFeatures
from tagweave.internal.v1 import detector_pb2, detector_pb2_grpc
from tagweave.runtime import wire
from tagweave.runtime.cores import Cores
from tagweave.runtime.match_wire import candidate_from
from tagweave.runtime.serving import listening
from tagweave.runtime.settings import Settings
from tagweave.runtime.stored_features import stored_features
from tagweave.store.blobs import Blobs


class DetectorServicer(detector_pb2_grpc.DetectorServiceServicer):
    def __init__(self, read: Callable[[StoredImage], LocalFeatures | None], cores: Cores) -> None:
        self._read = read
        self._cores = cores
        self._detection = DetectionOptions()
        self._expansion = ExpansionOptions()

    def Detect(self, request: detector_pb2.DetectRequest, context: grpc.ServicerContext) -> detector_pb2.DetectResponse:
        if not (box := wire.box_from(request.box)).area > 0:
            raise InvalidArgument("box", f"{box} has no area")
        if not request.candidates or not request.features.keypoints.data:
            return detector_pb2.DetectResponse()
        query = prepare_query(wire.local_features_from(request.features), box)
        expansion = None
        if request.expansion.keypoints.data:
            expansion = prepare_query(wire.local_features_from(request.expansion), box, second_hand=True)
        candidates = {message.key: candidate_from(message) for message in request.candidates}
        found = detect(query, expansion, list(candidates.values()), self._read, self._cores.turn, self._detection)
        response = detector_pb2.DetectResponse(detections=map(_detection_message, found))
        if request.expand:
            others = [detection for detection in found if detection.hit.key != request.own_key]
            features, keys = expand(query, others, lambda key: self._read(candidates[key].image), self._expansion)
            response.expansion.CopyFrom(wire.local_features_message(features))
            response.expansion_keys.extend(keys)
        return response

    def DetectAsPaper(
        self, request: detector_pb2.DetectAsPaperRequest, context: grpc.ServicerContext
    ) -> detector_pb2.DetectResponse:
        keypoints, box = wire.array_from(request.keypoints), wire.box_from(request.box)
        with self._cores.turn():
            hits = detect_as_paper(keypoints, box, map(candidate_from, request.candidates))
        found = (detector_pb2.Detection(key=hit.key, box=wire.box_message(hit.box), score=hit.score) for hit in hits)
        return detector_pb2.DetectResponse(detections=found)


def _detection_message(detection: Detection) -> detector_pb2.Detection:
    hit = detection.hit
    return detector_pb2.Detection(key=hit.key, box=wire.box_message(hit.box), score=hit.score, certain=hit.certain)


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    warm_up()
    with stored_features(settings, Blobs(settings.blobs_folder)) as read:
        servicer = DetectorServicer(read, Cores(settings.workers))
        register = partial(detector_pb2_grpc.add_DetectorServiceServicer_to_server, servicer)
        with listening(settings.private_address("detector"), register, ["tagweave.internal.v1.DetectorService"]):
            yield
