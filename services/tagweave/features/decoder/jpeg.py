"""Tells a JPEG that lacks only its end marker from one that is cut short."""

import hashlib
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from PIL import Image

from tagweave.domain.errors import InvalidArgument
from tagweave.features.decoder.digests import pixel_digest

SIGNATURE = b"\xff\xd8\xff"

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # all but the start of the file and restarts within a scan
_END, _SCAN, _EXIF, _ICC, _ADOBE = 0xD9, 0xDA, 0xE1, 0xE2, 0xEE
_FRAMES, _PROGRESSIVE_FRAMES = (0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA), (0xC2, 0xCA)
_END_MARKER = b"\xff\xd9"
_MAX_SCANS = 500  # encoders write about ten, and each costs a pass over the picture
_UNWRITTEN = bytes(4096)  # a copy that was broken off leaves zeros in the rest of the file
_NOISES = 3  # one may happen to say that the rest of a scan is empty


class _Segment(NamedTuple):
    marker: int
    start: int
    body: memoryview


def completed(data: bytes, pixels: int) -> bytes:
    """The file with an end marker. Raises if some of the picture is missing."""
    cut_short = InvalidArgument("image", "the file is cut short: part of the picture is missing")
    segments = list(_segments(data))
    if sum(segment.marker == _SCAN for segment in segments) > _MAX_SCANS:
        raise InvalidArgument("image", f"the file has more than the limit of {_MAX_SCANS} scans")
    if 8 * len(data) < pixels // 64:  # a block takes at least a bit; a decoder would make up the rest in grey
        raise cut_short
    if segments[-1].marker == _END:
        return data
    if data.endswith(_UNWRITTEN):
        data = data.rstrip(b"\0") + b"\0\0"
    if data.endswith(b"\xff"):  # never the last byte of an encoder that just leaves the marker out
        raise InvalidArgument("image", "the file is cut short in the middle of a marker")
    if not _has_every_scan(segments):
        raise cut_short
    # A decoder that has all it needs reads no further, so what follows cannot change the picture.
    plain = _digest(data + _END_MARKER)
    if any(_digest(data + _noise(seed) + _END_MARKER) != plain for seed in range(_NOISES)):
        raise cut_short
    return data + _END_MARKER


def without_extras(data: bytes) -> bytes:
    """With no application segments but those that bear on the pixels: JFIF's, EXIF, XMP, ICC and Adobe's."""
    if not data.startswith(SIGNATURE):
        return data
    kept, at = [], 0
    for marker, start, body in _segments(data):
        whole_header = (marker == 0xE0 and len(body) >= 14) or (marker == _ADOBE and len(body) >= 12)
        profile = marker == _ICC and bytes(body[:12]) == b"ICC_PROFILE\0" and len(body) > 14
        if 0xE0 <= marker <= 0xEF and not (whole_header or profile or marker == _EXIF):
            kept.append(data[at:start])
            at = start + 4 + len(body)
    return b"".join([*kept, data[at:]])


def _segments(data: bytes) -> Iterator[_Segment]:
    """Of the first picture. Its EXIF thumbnail, and further pictures, have end markers of their own."""
    at, view = 2, memoryview(data)
    while found := _MARKER.search(data, at):
        marker, start = found[0][1], found.start()
        at = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield _Segment(marker, start, view[start + 4 : at])
        if marker == _END:
            return


def _has_every_scan(segments: list[_Segment]) -> bool:
    """Whether the scans that begin give every coefficient of every component its last bit."""
    frame = next(segment for segment in segments if segment.marker in _FRAMES)
    missing = {(component, coefficient) for component in frame.body[6::3] for coefficient in range(64)}
    for marker, _, body in segments:
        if marker == _SCAN and body and len(body) == 2 * body[0] + 4:
            first, last, bits = body[-3:] if frame.marker in _PROGRESSIVE_FRAMES else (0, 63, 0)
            if bits & 15 == 0:
                missing -= {(component, each) for component in body[1:-3:2] for each in range(first, last + 1)}
    return not missing


def _noise(seed: int) -> bytes:
    """With restart markers, since a decoder that waits for one passes over anything else.

    Each seed starts at another: at one that is just ahead of its own count, a decoder reads nothing.
    """
    runs = (hashlib.shake_128(bytes([seed, run])).digest(512).replace(b"\xff", b"") for run in range(9))
    return b"".join(run + bytes([0xFF, 0xD0 + number % 8]) for number, run in enumerate(runs, 3 * seed))


def _digest(data: bytes) -> str:
    return pixel_digest(Image.open(io.BytesIO(data), formats=["JPEG"]))
