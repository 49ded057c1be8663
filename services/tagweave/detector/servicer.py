"""DetectorService."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

import grpc

from tagweave.detector.exemplars.cache import ExemplarCache
from tagweave.detector.exemplars.propagation import find_all
from tagweave.detector.exemplars.recognition import recognise
from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.exemplars.sent_picture import SENT_KEY, SentPicture, including
from tagweave.detector.index_shortlists import IndexShortlists
from tagweave.detector.interleaved_shortlists import InterleavedShortlists
from tagweave.detector.options import DetectorOptions
from tagweave.detector.paper.search import best_as_paper
from tagweave.detector.recent_arrays import RecentArrays
from tagweave.detector.resources import Resources
from tagweave.detector.stored_pictures import stored_pictures
from tagweave.detector.warm_up import warm_up
from tagweave.domain.errors import InvalidArgument
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.appearance import TokenGrid
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.domain.vision.matches import Hit
from tagweave.domain.vision.region import Region
from tagweave.internal.v1 import detector_pb2 as pb
from tagweave.internal.v1 import detector_pb2_grpc, index_pb2, records_pb2
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.clients.index_shards import IndexShards
from tagweave.runtime.clients.regions import describe_region
from tagweave.runtime.process.background import every
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import private_channel
from tagweave.runtime.rpc.cores import Cores
from tagweave.runtime.rpc.match_wire import hit_message, keys_from
from tagweave.runtime.rpc.record_wire import record_from
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs


class DetectorServicer(detector_pb2_grpc.DetectorServiceServicer):
    def __init__(
        self, index: IndexShards, resources: Resources, cache: ExemplarCache, options: DetectorOptions
    ) -> None:
        self._index, self._resources, self._cache, self._options = index, resources, cache, options

    def Find(self, request: pb.FindRequest, context: grpc.ServicerContext) -> pb.DetectResponse:
        query, search = request.query, self._exemplar_search(request.query.scope)
        if not request.parts:
            whole = search.for_region(_region(query), query.own_key, search.shortlists)
            return _response(whole.best(request.limit, request.min_score))
        scopes = InterleavedShortlists([*map(IndexShortlists(self._index, query.scope).within, request.parts)])
        brief = replace(search, options=self._options.recommendation).for_region(_region(query), query.own_key, scopes)
        return _response(brief.at_least(request.limit, request.min_score))

    def FindAll(self, request: pb.FindAllRequest, context: grpc.ServicerContext) -> Iterator[pb.FindAllResponse]:
        query, region = request.query, _region(request.query)
        search, known = self._exemplar_search(query.scope), _known(request.known, _exemplars(request.exemplars))
        known = replace(known, tagged=keys_from(request.tagged))
        if region.image is None:
            raise InvalidArgument("region", "must be of a stored picture")
        own = Exemplar(-1, query.own_key, region.image, region.box)
        for found in find_all(search, region, own, known, self._options.propagation):
            yield pb.FindAllResponse(detections=map(_detection, found))

    def Recognise(
        self, requests: Iterator[pb.RecogniseRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.RecogniseResponse]:
        request, options = pb.RecogniseRequest(), self._options
        for part in requests:
            request.MergeFrom(part)
        exemplars, image = _exemplars(request.exemplars), wire.stored_image_from(request.image)
        objects = {each.object_id: _known(each, exemplars) for each in request.objects}
        search, key = self._exemplar_search(request.scope), request.key
        if request.HasField("sent"):
            sent = _sent_picture(request.sent)
            search, key, image = including(search, sent), SENT_KEY, sent.image
        found = recognise(search, key, image, objects, options.recognition, options.propagation)
        for object_id, hits in found.items():
            yield pb.RecogniseResponse(object_id=object_id, detections=map(_detection, hits))

    def FindAsPaper(self, request: pb.FindAsPaperRequest, context: grpc.ServicerContext) -> pb.DetectResponse:
        region = _region(request.query)
        if not len(region.features):
            return pb.DetectResponse()
        read_page = partial(IndexShortlists(self._index, request.query.scope).as_paper, region.features.descriptors)
        turn, options = self._resources.turn, self._options.paper
        return _response(best_as_paper(region, read_page, turn, request.limit, request.min_score, options))

    def _exemplar_search(self, scope: index_pb2.SearchRequest) -> ExemplarSearch:
        shortlists = IndexShortlists(self._index, scope)
        return ExemplarSearch(scope.library, shortlists, self._cache, self._resources, self._options.search)


def _region(query: pb.RegionQuery) -> Region:
    region = wire.region_from(query.region)
    if not region.box.area > 0:
        raise InvalidArgument("box", f"{region.box} has no area")
    return region


def _sent_picture(message: records_pb2.SentPicture) -> SentPicture:
    features, grid = record_from(LocalFeatures, message.local_features), record_from(TokenGrid, message.token_grid)
    return SentPicture(StoredImage("", message.width, message.height), features, grid, wire.array_from(message.pixels))


def _exemplars(messages: Iterable[pb.Exemplar]) -> list[Exemplar]:
    return [
        Exemplar(number, each.key, wire.stored_image_from(each.image), wire.box_from(each.box))
        for number, each in enumerate(messages)
    ]


def _known(message: pb.KnownObject, exemplars: Sequence[Exemplar]) -> KnownObject:
    lists = message.examples, message.rejections, message.others
    examples, rejections, others = ([exemplars[each] for each in places] for places in lists)
    return KnownObject(examples, rejections, others)


def _detection(found: ExampleHit) -> pb.ExampleDetection:
    return pb.ExampleDetection(
        detection=hit_message(found.hit), example=found.example.number if found.example else None
    )


def _response(hits: Iterable[Hit]) -> pb.DetectResponse:
    return pb.DetectResponse(detections=map(hit_message, hits))


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    options, blobs = DetectorOptions(), Blobs(settings.blobs_location)
    warm_up(options.search)
    with private_channel(settings, "features") as channel, closing(IndexShards(settings)) as index:
        features = FeatureServiceStub(channel)
        arrays = RecentArrays(blobs, options.cache.array_bytes)
        resources = stored_pictures(blobs, arrays, features, Cores(settings.workers).turn)
        cache = ExemplarCache(
            partial(describe_region, features),
            lambda image: blobs.exists(image.working_copy_key),
            resources,
            options.cache,
        )
        servicer = DetectorServicer(index, resources, cache, options)
        register = partial(detector_pb2_grpc.add_DetectorServiceServicer_to_server, servicer)
        with (
            every(options.cache.expiry_seconds, cache.forget_idle, "exemplar expiry"),
            every(options.cache.sweep_seconds, partial(arrays.sweep, options.cache.array_idle_seconds), "array sweep"),
            listening(settings, "detector", register, ["tagweave.internal.v1.DetectorService"]),
        ):
            yield
