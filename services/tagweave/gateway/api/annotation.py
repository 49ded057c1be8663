"""Answers a call to annotate an album, whether its photos are stored or sent."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import NamedTuple

from tagweave.domain.errors import InvalidArgument, NotFound, TagweaveError
from tagweave.domain.photos.images import Image
from tagweave.domain.tags.evidence import Evidence
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import parents_of
from tagweave.gateway.albums.audience_tagger import AudienceTagger
from tagweave.gateway.albums.tag_mapping import TagMapping
from tagweave.gateway.api import fields, messages, uploads
from tagweave.gateway.backends.album_tagger import MAX_ALBUM_PHOTOS, Annotation, Description, ScoredTag, Steering
from tagweave.gateway.backends.concurrency import Holding, map_concurrently
from tagweave.gateway.backends.connections import ModelBackends
from tagweave.gateway.models.serving import model_to_tag_with, untrained
from tagweave.runtime.rpc.interceptors import status_of
from tagweave.store.catalog import audiences, records
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Library, Transaction
from tagweave.store.catalog.schema import album_groups
from tagweave.store.catalog.submodels import Selection, Selections
from tagweave.v1 import albums_pb2 as pb

_MAX_FORBIDDEN = 1000
_EVIDENCE = {
    pb.GROUP_EVIDENCE_UNSPECIFIED: Evidence.ALL,
    pb.GROUP_EVIDENCE_TAGS_ONLY: Evidence.TAGS_ONLY,
    pb.GROUP_EVIDENCE_APPEARANCE_ONLY: Evidence.APPEARANCE_ONLY,
}


class _Picture(NamedTuple):
    photo_id: str
    image: Callable[[], Image]

    def release(self) -> None:
        if isinstance(self.image, Holding):
            self.image.release()


_Pictures = Iterable[tuple[str, Callable[[], Image]]]


def of_uploads(
    backends: ModelBackends, library: Library, options: pb.AnnotateOptions, pictures: _Pictures
) -> Iterator[pb.AnnotateAlbumResponse]:
    audience = audiences.of_filter(fields.labels(options.labels))
    answers = yield from _annotations(backends, library, options, audience, pictures)
    yield from (pb.AnnotateAlbumResponse(annotation=answer) for answer in answers)


def of_stored(
    backends: ModelBackends,
    library: Library,
    options: pb.AnnotateOptions,
    photos: Sequence[records.Photo],
    audience_of: Mapping[str, Audience],
) -> Iterator[pb.AnnotateAlbumResponse]:
    """Each owner's photos are an album of their own. The answers keep the order of the photos."""
    parts = defaultdict(list)
    for photo in photos:
        parts[audience_of[photo.photo_id]].append((photo.photo_id, partial(_image_of, photo)))
    answers: dict[Audience, Iterator[pb.PhotoAnnotation]] = {}
    read = 0
    for audience, pictures in parts.items():
        own = yield from _annotations(backends, library, options, audience, pictures, read)
        answers[audience] = iter(list(own)) if len(parts) > 1 else own  # so that one stream is open at a time
        read += len(pictures)
    yield from (pb.AnnotateAlbumResponse(annotation=next(answers[audience_of[photo.photo_id]])) for photo in photos)


def _image_of(photo: records.Photo) -> Image:
    return photo.image


def _annotations(
    backends: ModelBackends,
    library: Library,
    options: pb.AnnotateOptions,
    audience: Audience,
    pictures: _Pictures,
    read_before: int = 0,
) -> Generator[pb.AnnotateAlbumResponse, None, Iterator[pb.PhotoAnnotation]]:
    """Yields the progress, and returns the answers."""
    kind, steering = fields.model_kind(options.model), _steering(options)
    if options.top < 0:
        raise InvalidArgument("top", "must not be negative")
    serving = partial(AudienceTagger, backends, library, audience, Selections(kind), options.vocabulary)
    tagger = serving()
    if tagger.model is None and tagger.selection.narrowed and steering.group:
        raise NotFound(f"group_id: no group {steering.group!r} was learned from photos that may teach these")
    if tagger.model is None and not tagger.selection.narrowed and (steering.group or steering.evidence != Evidence.ALL):
        raise untrained(kind)
    tagger.prepare()
    answers: list[pb.PhotoAnnotation] = []
    album: list[Description] = []
    for (photo_id, _), description in map_concurrently(
        map(_Picture._make, pictures), lambda each: tagger.describe(each[1]()), backends.photos_at_once
    ):
        try:
            album.append(description.result())
            answers.append(pb.PhotoAnnotation(photo_id=photo_id))
        except NotFound as error:  # deleted since the album was read
            answers.append(pb.PhotoAnnotation(photo_id=photo_id, error=status_of(error)))
        except TagweaveError as error:
            answers.append(pb.PhotoAnnotation(photo_id=photo_id, error=uploads.failure_of_one(error)))
        fields.at_most(answers, MAX_ALBUM_PHOTOS, "album")
        yield pb.AnnotateAlbumResponse(photos_read=read_before + len(answers))
    if not album:
        return iter(answers)
    latest = serving()  # a long album can outlast a model
    if latest.model and latest.basis() == album[0].basis:
        tagger = latest
    with backends.catalog.reading(library) as tx:
        mapping = TagMapping(tx, tagger.model, options.vocabulary, options.top or None)
        steering = _within(tx, tagger.selection, steering)
    annotation = tagger.annotate(album, mapping, use_context=not options.no_context, steering=steering)
    return _filled_in(answers, annotation or Annotation([], repeat([])), tagger.version or "")


def _within(tx: Transaction, selection: Selection, steering: Steering) -> Steering:
    """With no filter, a caller may forbid another owner's group, which the submodel lacks anyway."""
    if selection.audience.labels or not (selection.digest and selection.audience.private_keys):
        return steering
    absent = (name for name in steering.forbidden if name not in selection.album_groups)
    others = {name for name in absent if tx.first(album_groups, group_id=name)}
    return replace(steering, forbidden=[name for name in steering.forbidden if name not in others])


def serving_model(backends: ModelBackends, library: Library, kind: str) -> tuple[str, str | None]:
    """The uid of the library that holds it, and its version."""
    with backends.catalog.reading(library) as tx:
        model = model_to_tag_with(tx, kind)
    return (model.library, model.version) if model else (library.uid, None)


def _steering(options: pb.AnnotateOptions) -> Steering:
    fields.at_most(options.forbidden_group_ids, _MAX_FORBIDDEN, "forbidden_group_ids")
    group = fields.group_id(options.group_id) if options.group_id else ""
    forbidden = [fields.group_id(name) for name in options.forbidden_group_ids]
    if group and options.no_context:
        raise InvalidArgument("group_id", "cannot be named when context is off")
    if group in forbidden:
        raise InvalidArgument("group_id", f"{group!r} is both named and forbidden")
    if options.evidence not in _EVIDENCE:
        raise InvalidArgument("evidence", f"{options.evidence} is no kind that this server knows")
    return Steering(group, forbidden, _EVIDENCE[options.evidence])


def scored_tag(each: ScoredTag) -> pb.ScoredTag:
    box = each.box and messages.box(each.box)
    return pb.ScoredTag(tag=each.tag, score=each.score, box=box, parents=parents_of(tag_identity(each.tag)))


def _filled_in(
    answers: Iterable[pb.PhotoAnnotation], annotation: Annotation, version: str
) -> Iterator[pb.PhotoAnnotation]:
    matches = [
        pb.GroupMatch(
            group_id=group.name,
            weight=group.weight,
            score=group.score,
            related_group_ids=group.related_groups,
            borrowed=group.borrowed,
        )
        for group in annotation.groups
    ]
    predicted = iter(annotation.photos)
    for answer in answers:
        if not answer.HasField("error"):
            answer = pb.PhotoAnnotation(
                photo_id=answer.photo_id,
                group_id=annotation.group or "",
                group_score=annotation.group_score,
                groups=matches,
                tags=map(scored_tag, next(predicted)),
                model_version=version,
            )
        yield answer
