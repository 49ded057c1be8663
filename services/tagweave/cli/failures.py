"""The one line with which a command that fails ends."""

import pydantic

from tagweave import client
from tagweave.domain import errors


def explained(error: Exception) -> str | None:
    """None for a fault of the program's own, which is shown with its traceback."""
    match error:
        case client.Unavailable():
            return f"the server cannot answer: {error}"
        case client.TagweaveError() | errors.TagweaveError():
            return str(error)
        case OSError():
            return f"{error.filename}: {error.strerror}" if error.filename else str(error)
        case UnicodeEncodeError():
            return f"{error.object!r} cannot be written as {error.encoding}"
        case pydantic.ValidationError():
            return "; ".join(f"TAGWEAVE_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
    return None
