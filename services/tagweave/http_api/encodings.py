"""A message as bytes, in JSON or protobuf's binary form, and Connect's envelope around one of a stream."""

import json
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError, Message

from tagweave.client import InvalidArgument, ResourceExhausted
from tagweave.client.calls import from_json, to_json
from tagweave.client.channel import MAX_REQUEST_BYTES

ENVELOPE = struct.Struct(">BI")  # flags, and the length of what follows
COMPRESSED, END_OF_STREAM = 1, 2

# Far more than any request within the limits has. Each value costs Python much more than it costs to send.
_MAX_JSON_VALUES = 500_000


@dataclass(frozen=True)
class Encoding:
    name: str  # as in a media type
    max_bytes: int
    decode: Callable[[bytes, Message], Message]  # into the message given
    encode: Callable[[Message], bytes]

    def refuse_if_over(self, size: int) -> None:
        if size > self.max_bytes:
            raise ResourceExhausted(f"the message is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MB")


def json_object(data: bytes) -> dict[str, Any]:
    if sum(map(data.count, (b",", b"[", b"{"))) > _MAX_JSON_VALUES:
        raise InvalidArgument(f"the body has over {_MAX_JSON_VALUES} values")
    try:
        fields = json.loads(data or b"{}")
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidArgument("the body must be a JSON object")
    return fields


def json_bytes(fields: dict[str, Any]) -> bytes:
    """Half of a surrogate pair, which an error may quote, becomes its JSON escape."""
    return json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace")


def _from_binary(data: bytes, message: Message) -> Message:
    try:
        message.MergeFromString(data)
    except DecodeError:
        raise InvalidArgument(f"the body is not a {message.DESCRIPTOR.name} in protobuf's binary form") from None
    return message


JSON = Encoding(
    "json",
    MAX_REQUEST_BYTES * 4 // 3,  # bytes are in base64
    lambda data, message: from_json(json_object(data), message),
    lambda message: json_bytes(to_json(message)),
)
BINARY = Encoding("proto", MAX_REQUEST_BYTES, _from_binary, lambda message: message.SerializeToString())
