"""What a client and its parts share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self, TypeAlias, TypeVar

from tagweave.client.connection import Connection
from tagweave.v1.resources_pb2 import Box, ModelKind

# A message, or x0, y0, x1, y1.
BoxLike: TypeAlias = Box | Sequence[float]
Labels: TypeAlias = Mapping[str, str] | None
Several = TypeVar("Several", bound=Iterable[object])


class Part:
    """Calls on one library, made in one user's name."""

    def __init__(self, connection: Connection, library: str, user: str) -> None:
        self._bind(connection, library, user)

    def _bind(self, connection: Connection, library: str, user: str) -> None:
        self._connection = connection
        self._call = connection.call
        self._library = library
        self._user = user

    @property
    def library(self) -> str:
        return self._library

    @property
    def user(self) -> str:
        return self._user

    def with_options(
        self,
        *,
        library: str | None = None,
        user: str | None = None,
        request_id: str | None = None,
        timeout: float | None = None,
    ) -> Self:
        """A cheap copy whose calls have these options, over the same connection. This one is unchanged.

        A write that is repeated with its `request_id` happens once, so give each write its own, such as the id of the
        job or web request behind it. `timeout` is the deadline of each call to the gateway, in seconds.
        """
        other = object.__new__(type(self))
        other._bind(
            self._connection.with_options(request_id, timeout),
            self._library if library is None else library,
            self._user if user is None else user,
        )
        return other

    def in_library(self, library: str, user: str = "") -> Self:
        return self.with_options(library=library, user=user or None)


def several(texts: Several) -> Several:
    """A string is a sequence of strings too, and would be sent as its letters."""
    if isinstance(texts, str):
        raise TypeError(f"expected a list of strings, such as [{texts!r}]")
    return texts


def model_kind(name: str) -> "ModelKind.ValueType":
    return ModelKind.Value(f"MODEL_KIND_{name.upper()}")


def box_message(box: BoxLike | None) -> Box | None:
    if box is None or isinstance(box, Box):
        return box
    x0, y0, x1, y1 = box
    return Box(x0=x0, y0=y0, x1=x1, y1=y1)
