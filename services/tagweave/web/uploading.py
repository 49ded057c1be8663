"""Adds one dropped photo, with the keywords and regions in it and in its sidecars."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from starlette.exceptions import HTTPException

from tagweave.client import Client, PhotoFile
from tagweave.domain.photos.capture import Capture
from tagweave.domain.photos.tiff import TIFF_START
from tagweave.interchange import folders, kinds, pairs
from tagweave.interchange.captures import told_by
from tagweave.interchange.kinds import Kind
from tagweave.interchange.metadata.reading import read_keywords
from tagweave.v1.interchange_pb2 import ImportedTag

_MAX_BYTES = 256 * 2**20
# What the page needs to leave unsent the files that an import skips by their names and first bytes.
SIFTING = {
    "system_names": sorted(folders.SYSTEM_NAMES),
    "managed_suffixes": sorted(folders.MANAGED_SUFFIXES),
    "preview_suffixes": sorted(kinds.PREVIEW_SUFFIXES),
    "image_suffixes": sorted(kinds.IMAGE_SUFFIXES),
    "raw_suffixes": sorted(kinds.ONLY_RAW_SUFFIXES),
    "jpeg_suffixes": pairs.JPEG_SUFFIXES,
    "photo_start": kinds.STARTS[Kind.PHOTO].decode(),
    "tiff_starts": [start.decode() for start in TIFF_START],
}


@dataclass(frozen=True)
class Dropped:
    file: PhotoFile
    path: Path
    sidecars: Sequence[Path]
    library: str
    user: str


async def spool(body: AsyncIterator[bytes], sidecar_sizes: Sequence[int], folder: Path) -> tuple[Path, list[Path]]:
    """The body is the photo, then each sidecar. They wait on disk, since each is read more than once."""
    photo, sidecars = folder / "photo", []
    with photo.open("w+b") as file:
        async for chunk in body:
            if file.tell() + len(chunk) > _MAX_BYTES:
                raise HTTPException(413, "a photo and its sidecars may have at most 256 MB")
            file.write(chunk)
        if (end := file.tell() - sum(sidecar_sizes)) < 0:
            raise HTTPException(400, "the sidecars are longer than the body")
        file.seek(end)
        for number, size in enumerate(sidecar_sizes):
            sidecars.append(folder / str(number) / "sidecar.xmp")  # a remark about one uses this name
            sidecars[-1].parent.mkdir()
            sidecars[-1].write_bytes(file.read(size))
        file.truncate(end)
    return photo, sidecars


def add(client: Client, dropped: Dropped) -> dict[str, Any]:
    """The outcome, with the cause of a failure, or else with remarks on keywords that were passed over."""
    if kinds.kind_of(dropped.path) in (Kind.JPEG_XL, Kind.VIDEO):  # under a photo's name
        return {"outcome": "skipped", "remarks": []}
    told = told_by([dropped.path], PurePosixPath(dropped.file.photo_id).name, dropped.sidecars, Capture())
    [result] = client.photos.in_library(dropped.library).add_all(
        [told.added_to(dropped.file) if told else dropped.file]
    )
    if result.error:
        return {"outcome": "failed", "code": result.error.code.name, "message": str(result.error)}
    photo = result.photo
    assert photo
    reading = read_keywords(dropped.path, dropped.sidecars, photo, with_copies=True)
    tags = [
        ImportedTag(photo_id=photo.photo_id, checksum=photo.checksum, keyword=each.message())
        for each in (*reading.keywords, *reading.copies)
    ]
    results = client.interchange.in_library(dropped.library, dropped.user).import_tags(tags) if tags else ()
    refusals = [each.error.message for each in results if each.HasField("error")]
    return {"outcome": result.outcome, "remarks": list(dict.fromkeys([*reading.remarks, *refusals]))}
