"""FeatureService."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import grpc

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.photos.images import Image, library_folder_of
from tagweave.features.encoders.cache import IDLE_SECONDS, EncoderCache, spec_of
from tagweave.features.encoders.loading import Proposer, TokenEncoder, load_proposer, load_token_encoder
from tagweave.features.extraction import Extractor, Wanted
from tagweave.features.visual_word_servicer import VisualWordServicer
from tagweave.features.warm_up import warm_up
from tagweave.internal.v1 import features_pb2 as pb
from tagweave.internal.v1 import features_pb2_grpc, records_pb2, visual_words_pb2_grpc
from tagweave.runtime.process.background import every
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import stop_if_cancelled
from tagweave.runtime.rpc.cores import Cores
from tagweave.runtime.rpc.record_wire import record_message
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.rpc.upload_memory import letting_go
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs
from tagweave.store.models import RETIRED_SECONDS

Part = TypeVar("Part", pb.IngestRequest, pb.DescribeRegionRequest, pb.DescribeFileRequest, pb.EmbedImageRequest)


def _received(requests: Iterator[Part]) -> tuple[Part, Image]:
    first = next(requests, None)
    if first is None:
        raise InvalidArgument("image", "none was sent")
    return first, wire.image_from(request.image for request in itertools.chain([first], requests))


class FeatureServicer(features_pb2_grpc.FeatureServiceServicer):
    def __init__(
        self, blobs: Blobs, encoders: EncoderCache, token_encoder: TokenEncoder, proposer: Proposer, workers: int
    ) -> None:
        self._blobs = blobs
        self._encoders = encoders
        self._extractor = Extractor(blobs, encoders.own, token_encoder, proposer)
        self._proposer = proposer
        # Two queues, so that a query never waits behind an import. In the first, libraries take turns.
        self._bulk = Cores(workers)
        self._queries = Cores(workers)
        self._renders = Cores(workers)  # nor behind a page of thumbnails
        self.visual_words = VisualWordServicer(blobs, self._bulk)

    @letting_go()
    def Ingest(self, requests: Iterator[pb.IngestRequest], context: grpc.ServicerContext) -> pb.IngestResponse:
        request, data = _received(requests)
        if not isinstance(data, bytes):
            raise InvalidArgument("image", "must be the chunks of a file")
        with self._bulk.turn_of(library_folder_of(request.folder)):
            copy, blobs = self._extractor.ingest(data, request.folder, local_features=request.local_features)
        stop_if_cancelled()
        for key, blob in blobs.items():
            self._blobs.write(key, blob)
        response = pb.IngestResponse(
            width=copy.width, height=copy.height, orientation=copy.orientation, pixel_digest=copy.pixel_digest
        )
        response.capture_date = str(copy.capture.date or "")
        if copy.capture.place:
            response.place.latitude, response.place.longitude = copy.capture.place
        return response

    def Derive(self, request: pb.DeriveRequest, context: grpc.ServicerContext) -> pb.DeriveResponse:
        image = wire.stored_image_from(request.image)
        extractor = self._extractor.using(self._encoders.get(request.encoder_version))
        with self._bulk.turn_of(library_folder_of(image.folder)):
            extractor.restore(image, Wanted(request.local_features, request.embedding, request.proposals))
        return pb.DeriveResponse()

    @letting_go()
    def DescribeRegion(
        self, requests: Iterator[pb.DescribeRegionRequest], context: grpc.ServicerContext
    ) -> records_pb2.Region:
        request, image = _received(requests)
        box = wire.box_from(request.box) if request.HasField("box") else None
        with self._queries.turn():
            region = self._extractor.describe_region(image, box)
        return wire.region_message(region)

    @letting_go()
    def DescribeFile(
        self, requests: Iterator[pb.DescribeFileRequest], context: grpc.ServicerContext
    ) -> records_pb2.SentPicture:
        _, data = _received(requests)
        if not isinstance(data, bytes):
            raise InvalidArgument("image", "must be the chunks of a file")
        with self._queries.turn():
            copy, features, grid, pixels = self._extractor.describe_file(data)
        return records_pb2.SentPicture(
            width=copy.width,
            height=copy.height,
            local_features=record_message(features),
            token_grid=record_message(grid),
            pixels=wire.array_message(pixels),
        )

    @letting_go()
    def EmbedImage(
        self, requests: Iterator[pb.EmbedImageRequest], context: grpc.ServicerContext
    ) -> pb.EmbedImageResponse:
        request, image = _received(requests)
        extractor = self._extractor.using(self._encoders.get(request.encoder_version))
        box = wire.box_from(request.box) if request.HasField("box") else None
        with (self._queries if box else self._bulk).turn():
            embedding, found = extractor.embed(image, box, with_proposals=request.proposals)
        return pb.EmbedImageResponse(
            embedding=wire.array_message(embedding), proposals=record_message(found) if found else None
        )

    def EmbedCrop(self, request: pb.EmbedCropRequest, context: grpc.ServicerContext) -> records_pb2.Array:
        encoder = self._encoders.get(request.encoder_version)
        if request.HasField("pixels"):
            with self._queries.turn():
                return wire.array_message(encoder.embed_image(wire.array_from(request.pixels), rough=request.rough))
        image, box = wire.stored_image_from(request.image), wire.box_from(request.box)
        with self._bulk.turn():
            return wire.array_message(self._extractor.using(encoder).embed_crop(image, box))

    def EmbedWords(self, request: pb.EmbedWordsRequest, context: grpc.ServicerContext) -> pb.EmbedWordsResponse:
        encoder = self._encoders.get(request.encoder_version)
        with self._bulk.turn():
            return pb.EmbedWordsResponse(
                embeddings=wire.array_message(encoder.embed_words(request.words)),
                detector_embeddings=wire.array_message(self._proposer.words.embed(request.words)),
            )

    def Align(self, request: pb.AlignRequest, context: grpc.ServicerContext) -> pb.AlignResponse:
        old, new = wire.stored_image_from(request.old_image), wire.stored_image_from(request.new_image)
        with self._bulk.turn():
            edit = self._extractor.align(old, new)
        return pb.AlignResponse(new_from_old=wire.array_message(edit.new_from_old) if edit else None)

    def Render(self, request: pb.RenderRequest, context: grpc.ServicerContext) -> pb.RenderResponse:
        box = wire.box_from(request.box) if request.HasField("box") else None
        with self._renders.turn():
            jpeg, (width, height) = self._extractor.render(wire.stored_image_from(request.image), box, request.size)
        return pb.RenderResponse(jpeg=jpeg, width=width, height=height)

    def GetEncoder(self, request: pb.GetEncoderRequest, context: grpc.ServicerContext) -> pb.Encoder:
        version = request.version or self._encoders.own.version
        return pb.Encoder(version=version, reads_text=spec_of(version).reads_text)


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    warm_up()
    encoders, token_encoder = EncoderCache(settings.encoder, settings.models), load_token_encoder(settings.models)
    proposer = load_proposer(settings.models, settings.proposal_grid)
    servicer = FeatureServicer(Blobs(settings.blobs_location), encoders, token_encoder, proposer, settings.workers)

    def register(server: grpc.Server) -> None:
        features_pb2_grpc.add_FeatureServiceServicer_to_server(servicer, server)
        visual_words_pb2_grpc.add_VisualWordServiceServicer_to_server(servicer.visual_words, server)

    names = ["tagweave.internal.v1.FeatureService", "tagweave.internal.v1.VisualWordService"]
    with (
        every(IDLE_SECONDS / 4, encoders.unload_idle, "encoder_eviction"),
        every(RETIRED_SECONDS, servicer.visual_words.store.forget_retired, "model_gc"),
        listening(settings, "features", register, names),
    ):
        yield
