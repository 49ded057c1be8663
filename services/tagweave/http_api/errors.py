"""A call's failure as Connect gives it."""

import base64
import json
import math
from typing import Any

from google.protobuf.any_pb2 import Any as Detail
from google.protobuf.json_format import MessageToDict
from grpc import StatusCode
from starlette.responses import Response

from tagweave.client import ResourceExhausted, TagweaveError

_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.ABORTED: 409,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.CANCELLED: 499,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


def unimplemented(message: str) -> TagweaveError:
    error = TagweaveError(message)
    error.code = StatusCode.UNIMPLEMENTED
    return error


def http_status(error: TagweaveError) -> int:
    return _STATUSES.get(error.code, 500)


def error_json(error: TagweaveError) -> dict[str, Any]:
    code = "canceled" if error.code is StatusCode.CANCELLED else error.code.name.lower()
    return {"code": code, "message": str(error), "details": [_detail_json(detail) for detail in error.details]}


def error_response(error: TagweaveError, status: int | None = None) -> Response:
    response = Response(json.dumps(error_json(error)), status or http_status(error), media_type="application/json")
    if isinstance(error, ResourceExhausted) and error.retry_after is not None:
        response.headers["retry-after"] = str(math.ceil(error.retry_after))
    if error.code is StatusCode.UNAUTHENTICATED:
        response.headers["www-authenticate"] = "Bearer"
    return response


def _detail_json(detail: Detail) -> dict[str, Any]:
    readable = MessageToDict(detail, preserving_proto_field_name=True)
    del readable["@type"]
    return {"type": detail.TypeName(), "value": base64.b64encode(detail.value).decode().rstrip("="), "debug": readable}
