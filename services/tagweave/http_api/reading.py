"""The ways to read an HTTP request's body as a call's messages. Each takes the body last, as chunks that may block."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tagweave.client import InvalidArgument
from tagweave.http_api.encodings import BINARY, COMPRESSED, ENVELOPE, Encoding

Reader = Callable[[Iterator[bytes]], Iterator[Message]]

_GZIP = 16 + zlib.MAX_WBITS


def bare_message(
    request: Message, encoding: Encoding, body: Iterator[bytes], *, gzip: bool = False
) -> Iterator[Message]:
    """The body's fields go into `request`."""
    data = _whole(body, encoding)
    yield encoding.decode(_inflated(data, encoding) if gzip and data else data, request)


def envelopes(kind: type[Message], encoding: Encoding, body: Iterator[bytes], *, gzip: bool) -> Iterator[Message]:
    held = bytearray()
    for chunk in body:
        held += chunk
        while len(held) >= ENVELOPE.size:
            flags, size = ENVELOPE.unpack_from(held)
            if flags and not (gzip and flags == COMPRESSED):
                raise InvalidArgument("each message needs Connect's envelope; send bare JSON as application/json")
            encoding.refuse_if_over(size)
            if len(held) < (end := ENVELOPE.size + size):
                break
            data = bytes(held[ENVELOPE.size : end])
            del held[:end]
            yield encoding.decode(_inflated(data, encoding) if flags and data else data, kind())
    if held:
        raise InvalidArgument("the body ends in the middle of a message")


def no_body(request: Message, body: Iterator[bytes]) -> Iterator[Message]:
    if any(body):
        raise InvalidArgument("a GET has no body; put the fields in the query string, or use POST")
    yield request


def whole_file(request: Message, path: Sequence[FieldDescriptor], body: Iterator[bytes]) -> Iterator[Message]:
    holder: Any = request
    for field in path[:-1]:
        holder = getattr(holder, field.name)
    if (choice := path[-1].containing_oneof) and (other := holder.WhichOneof(choice.name)):
        raise InvalidArgument(f"{other}: must not be given along with a file")
    setattr(holder, path[-1].name, _whole(body, BINARY))
    yield request


def chunked_file(header: Message, field: FieldDescriptor, body: Iterator[bytes]) -> Iterator[Message]:
    """Only a body that came whole ends with `more_chunks` unset, so no part of a file is taken for all of it."""
    kind = type(header)
    more = {"more_chunks": True} if "more_chunks" in header.DESCRIPTOR.fields_by_name else {}
    header.MergeFrom(kind(**more))
    yield header
    for chunk in filter(None, body):
        yield kind(**{field.name: chunk}, **more)
    yield kind()


def _whole(body: Iterator[bytes], encoding: Encoding) -> bytes:
    held = bytearray()
    for chunk in body:
        held += chunk
        encoding.refuse_if_over(len(held))
    return bytes(held)


def _inflated(data: bytes, encoding: Encoding) -> bytes:
    inflater = zlib.decompressobj(_GZIP)
    try:
        inflated = inflater.decompress(data, encoding.max_bytes + 1)
    except zlib.error:
        raise InvalidArgument("the message is not in gzip") from None
    encoding.refuse_if_over(len(inflated))
    if not inflater.eof or inflater.unused_data:
        raise InvalidArgument("the message is not one whole gzip stream")
    return inflated
