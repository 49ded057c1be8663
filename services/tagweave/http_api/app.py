"""Routes `/tagweave.v1.Service/Method`, and chooses how to read and answer by the request's headers.

Connect frames streams in binary and puts files in base64, which suits generated clients. For curl there are plain
forms beside it: fields in the query string, a file as the body or the answer, and a stream as lines of JSON.
"""

from collections.abc import Iterable
from functools import partial

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tagweave.client import InvalidArgument, TagweaveError
from tagweave.client.calls import from_json, path_of
from tagweave.http_api import reading, writing
from tagweave.http_api.encodings import BINARY, JSON
from tagweave.http_api.errors import error_response, unimplemented
from tagweave.http_api.exchange import Exchange
from tagweave.http_api.fields import file_field, query_fields
from tagweave.http_api.forwarding import ForwardedCall
from tagweave.v1 import access_pb2

_BARE = {f"application/{each.name}": each for each in (JSON, BINARY)}
_ENVELOPED = {f"application/connect+{each.name}": each for each in (JSON, BINARY)}
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class HttpApi:
    """An ASGI application that serves `services`, by their full names, from the gateway at the end of `channel`."""

    def __init__(self, channel: grpc.Channel, services: Iterable[str]) -> None:
        self._channel = channel
        described = map(descriptor_pool.Default().FindServiceByName, services)
        self._methods = {path_of(method): method for service in described for method in service.methods}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            answer = self._answer(scope)
        except TagweaveError as error:
            answer = error_response(error)
        except HTTPException as refusal:
            answer = error_response(unimplemented(refusal.detail), refusal.status_code)
            answer.headers.update(refusal.headers or {})
        await answer(scope, receive, send)

    def _answer(self, scope: Scope) -> ASGIApp:
        if scope["path"] == "/healthz":
            return PlainTextResponse("SERVING\n")
        if (method := self._methods.get(scope["path"])) is None:
            raise HTTPException(404, "no such call; a path is as in /tagweave.v1.PhotoService/ListPhotos")
        only_reads = method.GetOptions().Extensions[access_pb2.role] == access_pb2.ROLE_READ
        verbs = ["GET", "POST"] if only_reads and not method.client_streaming else ["POST"]
        if scope["method"] not in verbs:
            raise HTTPException(405, f"{method.name} takes {' or '.join(verbs)}", {"allow": ", ".join(verbs)})
        call = ForwardedCall(self._channel, method, Headers(scope=scope))
        reader, writer = _forms(scope, method, call)
        return Exchange(reader, call, writer, error_response, _HEADERS, call.trailers, call.cancel)


def _forms(scope: Scope, method: MethodDescriptor, call: ForwardedCall) -> tuple[reading.Reader, writing.Writer]:
    headers, kind = Headers(scope=scope), GetMessageClass(method.input_type)
    media_type = _media_type(headers.get("content-type", ""))
    streams, file = method.client_streaming or method.server_streaming, file_field(method.input_type)
    if scope["method"] == "GET":
        return partial(reading.no_body, _from_query(scope, method)), _plain_writer(method, headers)
    if file and (media_type.startswith("image/") or media_type == "application/octet-stream"):
        if headers.get("content-encoding", "identity") != "identity":
            raise unimplemented("content-encoding: a file must be sent as it is, which is identity")
        if method.client_streaming:
            return partial(reading.chunked_file, _from_query(scope, method), file[0]), writing.file_result()
        return partial(reading.whole_file, _from_query(scope, method), file), _plain_writer(method, headers)
    enveloped = streams and media_type in _ENVELOPED
    if not (enveloped or media_type == "application/json" or (media_type in _BARE and not streams)):
        types = ["application/json", *(_ENVELOPED if streams else ["application/proto"])]
        types += ["application/octet-stream"] if file else []
        raise HTTPException(415, f"content-type: must be {' or '.join(types)}", {"accept-post": ", ".join(types)})
    if scope["query_string"]:  # were it ignored, a filter in it would be too
        raise InvalidArgument("the query string is read only for a GET or a file; put its fields in the body")
    if enveloped:
        encoding, gzip = _ENVELOPED[media_type], _is_gzip(headers, "connect-content-encoding")
        return partial(reading.envelopes, kind, encoding, gzip=gzip), writing.envelopes(encoding, call.trailers)
    encoding, gzip = _BARE[media_type], _is_gzip(headers, "content-encoding")
    writer = _plain_writer(method, headers) if encoding is JSON else writing.bare_message(encoding)
    return partial(reading.bare_message, kind(), encoding, gzip=gzip), writer


def _plain_writer(method: MethodDescriptor, headers: Headers) -> writing.Writer:
    accepted = map(_media_type, headers.get("accept", "").split(","))
    if len(file := file_field(method.output_type)) == 1 and writing.file_type(file[0]) in accepted:
        return writing.file(file[0], streams=method.server_streaming)
    return writing.json_lines() if method.server_streaming else writing.bare_message(JSON)


def _from_query(scope: Scope, method: MethodDescriptor) -> Message:
    return from_json(query_fields(scope["query_string"], method.input_type), GetMessageClass(method.input_type)())


def _media_type(value: str) -> str:
    return value.partition(";")[0].strip().lower()


def _is_gzip(headers: Headers, name: str) -> bool:
    if (coding := headers.get(name, "identity").lower()) not in ("gzip", "identity"):
        raise unimplemented(f"{name}: must be gzip or identity")
    return coding == "gzip"
