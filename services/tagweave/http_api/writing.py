"""The ways to write a call's responses as an HTTP body.

A failure that a writer raises before its first bytes becomes the HTTP status. A later one breaks the connection.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tagweave.client import TagweaveError
from tagweave.client.calls import to_json
from tagweave.client.errors import from_status
from tagweave.http_api.encodings import END_OF_STREAM, ENVELOPE, JSON, Encoding, json_bytes
from tagweave.http_api.errors import error_json


@dataclass(frozen=True)
class Writer:
    media_type: str
    parts: Callable[[Iterator[Message]], Iterator[bytes]]
    streams: bool = False  # otherwise there is one part


def bare_message(encoding: Encoding) -> Writer:
    def parts(responses: Iterator[Message]) -> Iterator[bytes]:
        [response] = responses
        yield encoding.encode(response)

    return Writer(f"application/{encoding.name}", parts)


def file_result() -> Writer:
    """The last response to a stream that held one file. If the file failed, so does the request."""

    def parts(responses: Iterator[Any]) -> Iterator[bytes]:
        [result] = deque(responses, maxlen=1)
        if hasattr(result, "error") and result.HasField("error"):
            raise from_status(result.error)
        yield JSON.encode(result)

    return Writer("application/json", parts)


def envelopes(encoding: Encoding, trailers: Mapping[str, str]) -> Writer:
    """`trailers` is read once the call has ended."""

    def parts(responses: Iterator[Message]) -> Iterator[bytes]:
        end: dict[str, Any] = {}
        try:
            for data in map(encoding.encode, responses):
                yield ENVELOPE.pack(0, len(data)) + data
        except TagweaveError as error:
            end["error"] = error_json(error)
        data = json_bytes(end | {"metadata": {name: [value] for name, value in trailers.items()}})
        yield ENVELOPE.pack(END_OF_STREAM, len(data)) + data

    return Writer(f"application/connect+{encoding.name}", parts, streams=True)


def json_lines() -> Writer:
    """Each line holds a `result`, or the last one an `error`, as grpc-gateway writes a stream."""

    def parts(responses: Iterator[Message]) -> Iterator[bytes]:
        begun = False
        try:
            for response in responses:
                begun = True
                yield json_bytes({"result": to_json(response)}) + b"\n"
        except TagweaveError as error:
            if not begun:
                raise
            yield json_bytes({"error": error_json(error)}) + b"\n"

    return Writer("application/x-ndjson", parts, streams=True)


def file(field: FieldDescriptor, *, streams: bool = False) -> Writer:
    def parts(responses: Iterator[Message]) -> Iterator[bytes]:
        for response in responses if streams else list(responses):
            yield getattr(response, field.name)

    return Writer(file_type(field), parts, streams)


def file_type(field: FieldDescriptor) -> str:
    return "image/jpeg" if field.name == "jpeg" else "application/octet-stream"
