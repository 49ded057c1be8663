"""The client."""

from typing import Self

import grpc

from tagweave.client.albums import Albums
from tagweave.client.backups import Backups
from tagweave.client.calls import Calls
from tagweave.client.connection import Connection
from tagweave.client.erasure import Erasure
from tagweave.client.events import Events
from tagweave.client.groups import Groups
from tagweave.client.interchange import Interchange
from tagweave.client.keys import Keys
from tagweave.client.libraries import Libraries
from tagweave.client.objects import Objects
from tagweave.client.operations import Operations
from tagweave.client.parts import Part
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
from tagweave.v1.status_pb2 import GetStatusRequest, ServerStatus
from tagweave.v1.status_pb2_grpc import StatusServiceStub


class Client(Part):
    """Calls one library of a gateway. Safe to share between threads, and to fork before its first call.

    `user` is recorded with each tag, review and operation. `timeout` is each call's deadline in seconds, and a call
    that meets UNAVAILABLE, ABORTED or a passing shortage is tried again for up to `retry_for` of them.
    `with_options` gives single calls another library, user, request id or timeout.

    Any address but loopback is called over TLS. `credentials` name your own certificate authority, and turn TLS on for
    loopback too. `mesh` says that something else encrypts the traffic, and turns it off.
    """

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
        shared = (connection, library, user)
        super()._bind(*shared)
        self.connection = connection
        self.backups = Backups(*shared)
        self.keys = Keys(*shared)
        self.libraries = Libraries(*shared)
        self.photos = Photos(*shared)
        self.calls = Calls(*shared)
        self.albums = Albums(*shared)
        self.tags = Tags(*shared)
        self.tag_list = TagList(*shared)
        self.users = Users(*shared)
        self.erasure = Erasure(*shared)
        self.objects = Objects(*shared)
        self.recognition = Recognition(*shared)
        self.standing_objects = StandingObjects(*shared)
        self.trust = Trust(*shared)
        self.groups = Groups(*shared)
        self.interchange = Interchange(*shared)
        self.events = Events(*shared)
        self.shares = Shares(*shared)
        self.suggestions = Suggestions(*shared)
        self.vocabulary = Vocabulary(*shared)
        self.operations = Operations(*shared)

    def status(self) -> ServerStatus:
        return self.connection.call(StatusServiceStub(self.connection.channel).GetStatus, GetStatusRequest())

    def close(self) -> None:
        """Closes the connection, which the copies of `with_options` share."""
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
