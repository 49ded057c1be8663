"""Any dataclass of arrays, numbers and strings, to and from one internal message."""

from typing import Any, TypeVar

import numpy as np

from tagweave.domain.errors import InvalidArgument
from tagweave.internal.v1 import records_pb2
from tagweave.runtime.rpc.wire import array_from, array_message

Record = TypeVar("Record")


def record_message(record: object) -> records_pb2.Record:
    return records_pb2.Record(fields={name: array_message(np.asarray(value)) for name, value in vars(record).items()})


def record_from(kind: type[Record], message: records_pb2.Record) -> Record:
    """Its arrays are read-only views of the message's bytes."""
    try:
        arrays = {name: array_from(field) for name, field in message.fields.items()}
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        return kind(**values)
    except (TypeError, ValueError) as error:
        raise InvalidArgument("fields", f"are not those of {kind.__name__}: {error}") from None
