"""What the service and a decoder process say to one another. Each message is a length, then that many bytes.

service                 decoder
(empty)         ->
                <-      {"ready": true}
the file        ->
                <-      {"huge": true}      only for a huge photo, which waits for its turn
(empty)         ->
                <-      {"refusal": cause}, or {"copy": fields} and then the JPEG
"""

import struct
from dataclasses import dataclass
from typing import Any, Self

from tagweave.domain.photos.capture import Capture

LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Limits:
    pixels: int = 260_000_000  # above the 200 megapixels of the largest phone sensors
    side: int = 500_000  # shrinking takes memory by the side, however thin the picture
    memory: int = 1536 * 2**20
    cpu_seconds: float = 30
    huge_pixels: int = 50_000_000  # a larger photo can take gigabytes, so they take turns
    huge_memory: int = 4096 * 2**20
    huge_cpu_seconds: float = 120
    seconds: float = 300  # by the clock, for a decoder that hangs; one of low priority may get a tenth of a core
    greeting_seconds: float = 10  # for an idle decoder to show that it is alive
    idle_seconds: float = 120


@dataclass(frozen=True)
class WorkingCopy:
    jpeg: bytes
    width: int  # of the upright, full-size photo
    height: int
    pixel_digest: str
    orientation: int
    capture: Capture

    def fields(self) -> list[Any]:
        return [self.width, self.height, self.pixel_digest, self.orientation, self.capture.fields()]

    @classmethod
    def from_fields(cls, jpeg: bytes, fields: list[Any]) -> Self:
        width, height, digest, orientation, capture = fields
        return cls(jpeg, width, height, digest, orientation, Capture.from_fields(capture))
