"""The client."""

import importlib
from typing import TYPE_CHECKING, Generic, Self, TypeVar, cast

import grpc

from tagweave.client.connection import Connection
from tagweave.client.parts import Part
from tagweave.v1.status_pb2 import GetStatusRequest, ServerStatus
from tagweave.v1.status_pb2_grpc import StatusServiceStub

if TYPE_CHECKING:
    from tagweave.client.albums import Albums
    from tagweave.client.backups import Backups
    from tagweave.client.calls import Calls
    from tagweave.client.erasure import Erasure
    from tagweave.client.events import Events
    from tagweave.client.groups import Groups
    from tagweave.client.interchange import Interchange
    from tagweave.client.keys import Keys
    from tagweave.client.libraries import Libraries
    from tagweave.client.objects import Objects
    from tagweave.client.operations import Operations
    from tagweave.client.photos import Photos
    from tagweave.client.recognition import Recognition
    from tagweave.client.shares import Shares
    from tagweave.client.standing_objects import StandingObjects
    from tagweave.client.suggestions import Suggestions
    from tagweave.client.tag_list import TagList
    from tagweave.client.tags import Tags
    from tagweave.client.trust import Trust
    from tagweave.client.users import Users
    from tagweave.client.vocabulary import Vocabulary

_Part = TypeVar("_Part", bound=Part)


class _Lazy(Generic[_Part]):
    """A part that is imported when it is first used, from the module of its name. A short program needs few."""

    def __init__(self, class_name: str) -> None:
        self._class_name = class_name

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, client: "Client | None", owner: type | None = None) -> _Part:
        kind = getattr(importlib.import_module(f"tagweave.client.{self._name}"), self._class_name)
        if client is None:  # as `help` and `mock.create_autospec` ask
            return cast(_Part, kind)
        return cast(_Part, vars(client).setdefault(self._name, kind(client.connection, client.library, client.user)))


class Client(Part):
    """Calls one library of a gateway. Safe to share between threads, and to fork before its first call.

    `user` is recorded with each tag, review and operation. `timeout` is each call's deadline in seconds, and a call
    that meets UNAVAILABLE, ABORTED or a passing shortage is tried again for up to `retry_for` of them.
    `with_options` gives single calls another library, user, request id or timeout.

    Any address but loopback is called over TLS. `credentials` name your own certificate authority, and turn TLS on for
    loopback too. `mesh` says that something else encrypts the traffic, and turns it off.
    """

    backups: _Lazy["Backups"] = _Lazy("Backups")
    keys: _Lazy["Keys"] = _Lazy("Keys")
    libraries: _Lazy["Libraries"] = _Lazy("Libraries")
    photos: _Lazy["Photos"] = _Lazy("Photos")
    calls: _Lazy["Calls"] = _Lazy("Calls")
    albums: _Lazy["Albums"] = _Lazy("Albums")
    tags: _Lazy["Tags"] = _Lazy("Tags")
    tag_list: _Lazy["TagList"] = _Lazy("TagList")
    users: _Lazy["Users"] = _Lazy("Users")
    erasure: _Lazy["Erasure"] = _Lazy("Erasure")
    objects: _Lazy["Objects"] = _Lazy("Objects")
    recognition: _Lazy["Recognition"] = _Lazy("Recognition")
    standing_objects: _Lazy["StandingObjects"] = _Lazy("StandingObjects")
    trust: _Lazy["Trust"] = _Lazy("Trust")
    groups: _Lazy["Groups"] = _Lazy("Groups")
    interchange: _Lazy["Interchange"] = _Lazy("Interchange")
    events: _Lazy["Events"] = _Lazy("Events")
    shares: _Lazy["Shares"] = _Lazy("Shares")
    suggestions: _Lazy["Suggestions"] = _Lazy("Suggestions")
    vocabulary: _Lazy["Vocabulary"] = _Lazy("Vocabulary")
    operations: _Lazy["Operations"] = _Lazy("Operations")

    def __init__(
        self,
        address: str,
        key: str,
        *,
        library: str = "default",
        user: str = "",
        timeout: float = 120,
        retry_for: float = 30,
        credentials: grpc.ChannelCredentials | None = None,
        mesh: bool = False,
    ) -> None:
        super().__init__(Connection(address, key, timeout, retry_for, credentials, mesh=mesh), library, user)

    def _bind(self, connection: Connection, library: str, user: str) -> None:
        super()._bind(connection, library, user)
        self.connection = connection

    def status(self) -> ServerStatus:
        return self.connection.call(StatusServiceStub(self.connection.channel).GetStatus, GetStatusRequest())

    def close(self) -> None:
        """Closes the connection, which the copies of `with_options` share."""
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
