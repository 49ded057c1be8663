"""RecognitionService."""

import grpc

from tagweave.domain.errors import InvalidArgument
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.annotation import scored_tag
from tagweave.gateway.backends.connections import ModelBackends, ObjectBackends
from tagweave.gateway.backends.likely_objects import likely_objects
from tagweave.gateway.objects.knowledge import Knowledge
from tagweave.gateway.recognition import guesses, known_objects, photo_tags
from tagweave.gateway.recognition.subject import Subject, subject_of
from tagweave.v1 import recognition_pb2 as pb
from tagweave.v1 import recognition_pb2_grpc


class RecognitionServicer(recognition_pb2_grpc.RecognitionServiceServicer):
    def __init__(self, models: ModelBackends, objects: ObjectBackends, knowledge: Knowledge) -> None:
        self._models, self._objects, self._knowledge = models, objects, knowledge

    def AnnotatePhoto(
        self, request: pb.AnnotatePhotoRequest, context: grpc.ServicerContext
    ) -> pb.AnnotatePhotoResponse:
        if request.top < 0:
            raise InvalidArgument("top", "must not be negative")
        subject = self._subject(request)
        predicted = photo_tags.predict(self._models, self._objects, subject, request.vocabulary, request.top or None)
        return pb.AnnotatePhotoResponse(
            objects=map(_recognised, known_objects.recognise(self._objects, self._knowledge, subject)),
            tags=map(scored_tag, predicted.tags),
            no_tags_reason=predicted.no_tags_reason,
            model_version=predicted.model_version,
        )

    def ListLikelyObjects(
        self, request: pb.ListLikelyObjectsRequest, context: grpc.ServicerContext
    ) -> pb.ListLikelyObjectsResponse:
        limit, subject = fields.number(request.limit, "limit", default=20, limit=48), self._subject(request)
        found = likely_objects(self._models.tagger.describer, subject.image, limit)
        words = guesses.for_likely_objects(self._models, self._objects, subject, found)
        return pb.ListLikelyObjectsResponse(
            objects=[
                pb.LikelyObject(box=messages.box(each.box), score=each.score, guess=scored_tag(word) if word else None)
                for each, word in zip(found, words, strict=True)
            ]
        )

    def _subject(self, request: pb.AnnotatePhotoRequest | pb.ListLikelyObjectsRequest) -> Subject:
        photo = request.image if request.HasField("image") else fields.named(request.photo_id, "photo_id")
        with self._objects.catalog.reading(request.library_id) as tx:
            return subject_of(tx, photo, fields.labels(request.labels))


def _recognised(found: known_objects.Recognised) -> pb.RecognisedObject:
    hit = found.hit
    return pb.RecognisedObject(tag=found.tag, box=messages.box(hit.box), score=hit.score, certain=hit.certain)
