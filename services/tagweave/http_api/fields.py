"""Finds a message's fields by its descriptor: those that a query string names, and the one that holds a file."""

from typing import Any
from urllib.parse import parse_qsl

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from tagweave.client import InvalidArgument

_BOOLEANS = {"true": True, "false": False}


def query_fields(query: bytes, message: Descriptor) -> dict[str, Any]:
    """In protobuf's JSON form. Dots lead into messages and maps, and a list's name is repeated."""
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidArgument("the query string is not UTF-8") from None
    fields: dict[str, Any] = {}
    for path, text in pairs:
        if problem := _put(fields, message, path, text):
            raise InvalidArgument(f"{path}: {problem}")
    return fields


def _put(fields: dict[str, Any], message: Descriptor, path: str, text: str) -> str | None:
    """Returns what is wrong, if anything."""
    name, _, rest = path.partition(".")
    field = message.fields_by_name.get(name) or message.fields_by_camelcase_name.get(name)
    if field is None:
        return f"{message.name} has no such field"
    inner, key = field.message_type, field.name
    if inner and inner.GetOptions().map_entry:
        if not rest:
            return f"needs a key, as in {name}.KEY=VALUE"
        fields, key = fields.setdefault(field.name, {}), rest
    elif rest:
        if not inner or field.is_repeated or not isinstance(fields.setdefault(key, {}), dict):
            return f"{name} has no fields that a query string can set"
        return _put(fields[key], inner, rest, text)
    elif field.is_repeated:
        fields.setdefault(key, []).append(text)
        return None
    if key in fields:
        return "is given twice"
    fields[key] = _BOOLEANS.get(text, text) if field.type == field.TYPE_BOOL else text
    return None


def file_field(message: Descriptor) -> list[FieldDescriptor]:
    """The path to the message's field of bytes. Empty if it has none."""
    for field in message.fields:
        if field.is_repeated:
            continue
        if field.type == field.TYPE_BYTES:
            return [field]
        if field.message_type and (below := file_field(field.message_type)):
            return [field, *below]
    return []
