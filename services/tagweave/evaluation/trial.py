"""Puts a set's photos in a library of their own, and its queries to the gateway."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tagweave.client import AlreadyExists, Client, InvalidArgument, NotFound, PhotoFile, TagweaveError
from tagweave.client.uploads import checksum_of
from tagweave.domain.vision.box import Box, checked_box
from tagweave.evaluation.labels import ObjectSet, Query
from tagweave.evaluation.metrics import Answer
from tagweave.v1.resources_pb2 import Photo


@dataclass(frozen=True)
class Reply:
    answers: list[Answer]
    seconds: float


def scratch_name() -> str:
    return f"eval-{uuid.uuid4().hex[:20]}"


def kept_name(photos: Mapping[str, Path]) -> str:
    """The same for the same photos alone, so a kept library is never stale and never one of the user's."""
    digest = hashlib.sha256()
    for name, path in sorted(photos.items()):
        with suppress(OSError):  # reported when it is sent
            digest.update(f"{name}\0{checksum_of(path)}".encode())
    return f"eval-kept-{digest.hexdigest()[:20]}"


@contextmanager
def own_library(client: Client, name: str, keep: bool, warn: Callable[[str], None]) -> Iterator[None]:
    """Creates the library, and deletes it however the block ends, unless it is to be kept."""
    try:
        with suppress(AlreadyExists):
            client.libraries.create(name, auto_predict=False)
        yield
    finally:
        stays = True
        try:
            if not keep:
                with suppress(TagweaveError):
                    with suppress(NotFound):
                        client.libraries.delete(name, force=True)
                    stays = False
        finally:
            if stays:
                warn(f"The library {name} stays. Remove it with `tagweave libraries delete {name} --force`.")


def imported(client: Client, labelled: ObjectSet, advance: Callable[[], None]) -> tuple[ObjectSet, dict[str, Photo]]:
    """The set less the files that are no readable photos, and the others as the gateway sees them."""
    refused: dict[str, set[str]] = {}
    for result in client.photos.add_all(PhotoFile(name, path) for name, path in labelled.photos.items()):
        if isinstance(result.error, InvalidArgument):
            refused.setdefault(str(result.error).removeprefix("image: "), set()).add(result.file.photo_id)
        elif result.error:
            raise result.error
        advance()
    for cause, photos in refused.items():
        labelled = labelled.without(photos, cause)
    return labelled, {photo.photo_id: photo for photo in client.photos.list()}


def with_checked_queries(labelled: ObjectSet, photos: Mapping[str, Photo]) -> ObjectSet:
    def checked(query: Query) -> Query:
        photo = photos[query.photo]
        return replace(query, box=checked_box(query.box, photo.width, photo.height, query.place))

    return replace(labelled, queries=list(map(checked, labelled.queries))).answerable()


def ask(client: Client, query: Query, preset: str, limit: int) -> Reply:
    started = time.perf_counter()
    found = client.objects.find(query.photo, query.box, min_score=0, limit=limit, preset=preset).matches
    seconds = time.perf_counter() - started
    return Reply(
        [Answer(m.photo_id, Box(m.box.x0, m.box.y0, m.box.x1, m.box.y1), m.score, m.certain) for m in found], seconds
    )
