"""Calls by name, and messages in protobuf's JSON form."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pool, json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tagweave import v1
from tagweave.client.errors import InvalidArgument
from tagweave.client.parts import Part

_MAX_ERROR_CHARACTERS = 600  # an error may quote a value of any length

for _module in pkgutil.iter_modules(v1.__path__):  # a call can be found by name once its proto is loaded
    if _module.name.endswith("_pb2"):
        importlib.import_module(f"{v1.__name__}.{_module.name}")


class Calls(Part):
    """Those with one request and one response, each named as in "PhotoService.ListPhotos"."""

    def json(self, name: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        return to_json(self.send(name, from_json(fields, self.request(name))))

    def request(self, name: str) -> Message:
        """A new request with the client's library, and in a write its user."""
        described = _method(name).input_type
        known = described.fields_by_name
        own = {"library_id": self.library} | ({"user": self.user} if "request_id" in known else {})
        return from_json({field: value for field, value in own.items() if field in known}, GetMessageClass(described)())

    def send(self, name: str, request: Message) -> Message:
        method = _method(name)
        stub = self._connection.channel.unary_unary(
            path_of(method), type(request).SerializeToString, GetMessageClass(method.output_type).FromString
        )
        response: Message = self._call(stub, request)
        return response


def path_of(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def from_json(fields: Mapping[str, Any], message: Message) -> Message:
    """Sets those fields of `message`. An unknown one is refused, since it may be a misspelt filter."""
    try:
        return json_format.ParseDict(dict(fields), message)
    except json_format.ParseError as error:
        raise InvalidArgument(str(error).splitlines()[0][:_MAX_ERROR_CHARACTERS]) from None
    except OverflowError:
        raise InvalidArgument("a number is too large for its field") from None
    except SystemError:  # how protobuf fails on half of a surrogate pair
        raise InvalidArgument("a field's name is not valid Unicode") from None


def to_json(message: Message) -> dict[str, Any]:
    """With the names that the protos give, and with empty fields too."""
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def _method(name: str) -> MethodDescriptor:
    method: MethodDescriptor = descriptor_pool.Default().FindMethodByName(f"tagweave.v1.{name}")
    return method
