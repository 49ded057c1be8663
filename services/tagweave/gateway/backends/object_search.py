"""Finds an object in a library, by composing the features, index and detector services."""

from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from tagweave.domain.photos.images import Image, StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit
from tagweave.domain.vision.region import Region
from tagweave.gateway.backends.concurrency import batches
from tagweave.gateway.backends.scope import Scope
from tagweave.internal.v1 import detector_pb2, detector_pb2_grpc, features_pb2, features_pb2_grpc
from tagweave.runtime.clients.index_shards import IndexShards
from tagweave.runtime.clients.regions import describe_region
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import call, download, exchange, private_channel, upload
from tagweave.runtime.rpc.match_wire import bitmap_message, hit_from, key_set_message
from tagweave.runtime.settings import Settings
from tagweave.store.catalog.examples import Example

_ENTRIES_A_MESSAGE = 4000  # exemplars or objects; each takes a few hundred bytes at most, and a message may have 4 MB


@dataclass(frozen=True)
class KnownObject:
    examples: Sequence[Example]
    rejections: Sequence[Example]
    others: Sequence[Example] = ()  # of other tags' objects
    tagged: Collection[int] = ()  # the keys of pictures that would lose a tag if they had no match


@dataclass(frozen=True)
class ExampleHit:
    hit: Hit
    example: Example | None  # that found it; None for the box that a propagation starts from


class ObjectSearch:
    def __init__(self, settings: Settings) -> None:
        self._channels = [private_channel(settings, name) for name in ("features", "detector")]
        self._features = features_pb2_grpc.FeatureServiceStub(self._channels[0])
        self.index = IndexShards(settings)
        self._detector = detector_pb2_grpc.DetectorServiceStub(self._channels[1])

    def describe(self, image: Image, box: Box | None) -> Region:
        return describe_region(self._features, image, box)

    def why_empty(self, region: Region) -> str:
        """Why nothing can match this region, or "" if something can."""
        if not region.is_blank:
            return ""
        return "The box is blank: it has no texture or outline to search for. Draw it around a whole object."

    def find(
        self,
        region: Region,
        scope: Scope,
        limit: int,
        min_score: float,
        own_key: int | None = None,
        parts: Sequence[bytes] = (),
    ) -> list[Hit]:
        """The best hits, best first. `own_key` is the region's own picture, which is searched like any other.

        Any `parts`, bitmaps of keys, take the scope's place. They share a briefer search, which may give more hits.
        """
        if region.is_blank or scope.allowed_keys == frozenset():
            return []
        request = detector_pb2.FindRequest(
            query=_query(region, scope, own_key), limit=limit, min_score=min_score, parts=map(bitmap_message, parts)
        )
        return [hit_from(each) for each in call(self._detector.Find, request).detections]

    def find_as_paper(self, region: Region, scope: Scope, limit: int, min_score: float) -> list[Hit]:
        if scope.allowed_keys == frozenset():
            return []
        request = detector_pb2.FindAsPaperRequest(query=_query(region, scope, None), limit=limit, min_score=min_score)
        return [hit_from(each) for each in call(self._detector.FindAsPaper, request).detections]

    def find_all(
        self, region: Region, scope: Scope, known: KnownObject, own_key: int | None = None
    ) -> Generator[list[ExampleHit]]:
        """Every hit worth a review, in rounds. All hits of one picture come in the same round. Closing it cancels."""
        if scope.allowed_keys == frozenset():
            return
        table = _ExemplarTable([known])
        request = detector_pb2.FindAllRequest(
            query=_query(region, scope, own_key),
            exemplars=table.messages(),
            known=table.object_message("", known),
            tagged=key_set_message(known.tagged),
        )
        with closing(download(self._detector.FindAll, request)) as rounds:
            for found in rounds:
                yield table.hits_from(found.detections)

    def recognise(
        self, scope: Scope, key: int, image: Image, objects: Mapping[str, KnownObject]
    ) -> dict[str, list[ExampleHit]]:
        """The hits in one picture of each object that has any, by its id. A file's `key` is not read."""
        table, part = _ExemplarTable(objects.values()), detector_pb2.RecogniseRequest
        known = [table.object_message(object_id, each) for object_id, each in objects.items()]
        if isinstance(image, StoredImage):
            first = part(scope=scope.request(), key=key, image=wire.stored_image_message(image))
        else:
            chunks = (features_pb2.DescribeFileRequest(image=each) for each in wire.image_parts(image))
            first = part(scope=scope.request(), sent=upload(self._features.DescribeFile, chunks))
        parts = [
            first,
            *(part(exemplars=some) for some in batches(table.messages(), _ENTRIES_A_MESSAGE)),
            *(part(objects=some) for some in batches(known, _ENTRIES_A_MESSAGE)),
        ]
        found = exchange(self._detector.Recognise, iter(parts))
        return {each.object_id: table.hits_from(each.detections) for each in found}

    def follow(self, library: str, change_number: int) -> None:
        self.index.follow(library, change_number)

    def forget(self, library: str) -> None:
        self.index.forget(library)

    def close(self) -> None:
        self.index.close()
        for channel in self._channels:
            channel.close()


class _ExemplarTable:
    """The examples and rejections of one call, each once. Messages name them by their places here."""

    def __init__(self, objects: Iterable[KnownObject]) -> None:
        named = (each for known in objects for each in (*known.examples, *known.rejections, *known.others))
        self._rows = list(dict.fromkeys(named))
        self._places = {each: place for place, each in enumerate(self._rows)}

    def messages(self) -> list[detector_pb2.Exemplar]:
        return [
            detector_pb2.Exemplar(
                key=each.key, image=wire.stored_image_message(each.image), box=wire.box_message(each.box)
            )
            for each in self._rows
        ]

    def object_message(self, object_id: str, known: KnownObject) -> detector_pb2.KnownObject:
        return detector_pb2.KnownObject(
            object_id=object_id,
            examples=[self._places[each] for each in known.examples],
            rejections=[self._places[each] for each in known.rejections],
            others=[self._places[each] for each in known.others],
        )

    def hits_from(self, detections: Iterable[detector_pb2.ExampleDetection]) -> list[ExampleHit]:
        return [
            ExampleHit(hit_from(each.detection), self._rows[each.example] if each.HasField("example") else None)
            for each in detections
        ]


def _query(region: Region, scope: Scope, own_key: int | None) -> detector_pb2.RegionQuery:
    return detector_pb2.RegionQuery(region=wire.region_message(region), scope=scope.request(), own_key=own_key or 0)
