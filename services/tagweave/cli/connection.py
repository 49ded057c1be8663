"""Finds the gateway."""

import getpass
import ssl
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import grpc

from tagweave.client import Client, Unavailable
from tagweave.domain.errors import InvalidArgument
from tagweave.runtime.client_settings import ClientSettings
from tagweave.runtime.process.address_file import live_address
from tagweave.runtime.process.folder_lock import CAN_SERVE, is_supervised

_POLL_SECONDS = 0.1


def connect(*, retry_for: float = 15, library: str = "") -> Client:
    settings = ClientSettings()
    if not (settings.address or CAN_SERVE):
        raise InvalidArgument("TAGWEAVE_ADDRESS", "must be set, with TAGWEAVE_KEY, as no server runs on this system")
    own = settings.address in ("", live_address(settings.address_file))
    if not own and not settings.key:
        # The owner's key is never sent to another server.
        raise InvalidArgument("TAGWEAVE_KEY", "must be set along with TAGWEAVE_ADDRESS")
    address = settings.address or _own_address(settings, retry_for)
    key = settings.key.strip() if settings.key else _owner_key(settings)
    if not (key.isascii() and key.isprintable()):
        raise InvalidArgument("TAGWEAVE_KEY", "holds characters that no key has")
    client = Client(
        address,
        key,
        library=library or settings.library,
        user=settings.user or _login(),
        retry_for=retry_for,
        credentials=_trusting(settings.tls_ca) if settings.tls_ca and not own else None,  # its own listener has no TLS
        mesh=settings.mesh,
    )
    if own:  # a command can outlast its gateway, whose port anything may then take
        client.connection.check_address = partial(_check_address, settings, address)
    return client


def _own_address(settings: ClientSettings, seconds: float) -> str:
    """Waits for a gateway that `up` is starting or replacing."""
    end = time.monotonic() + seconds
    while not (address := live_address(settings.address_file)):
        if time.monotonic() >= end or not is_supervised(settings.data):
            raise _no_server(settings)
        time.sleep(_POLL_SECONDS)
    return address


def _check_address(settings: ClientSettings, address: str) -> None:
    if live_address(settings.address_file) != address:
        raise _no_server(settings)


def _no_server(settings: ClientSettings) -> Unavailable:
    if is_supervised(settings.data):
        return Unavailable(f"the server on {settings.data} is starting; `tagweave status --wait` waits for it")
    return Unavailable(f"no server is running on {settings.data}; start one with `tagweave up`")


def _owner_key(settings: ClientSettings) -> str:
    given = settings.owner_key.split()
    try:
        return given[0] if given else settings.key_file.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        raise Unavailable(f"{settings.key_file} is missing; set TAGWEAVE_KEY, or start the server again") from None


def _trusting(authority: Path) -> grpc.ChannelCredentials:
    try:
        ssl.create_default_context(cafile=authority)  # gRPC would only report, later, that it cannot connect
    except ssl.SSLError:
        raise InvalidArgument("TAGWEAVE_TLS_CA", f"{authority} holds no certificate in PEM") from None
    return grpc.ssl_channel_credentials(authority.read_bytes())


def _login() -> str:
    with suppress(ImportError, KeyError, OSError):  # a container's user may have no name, and Windows has no `pwd`
        return getpass.getuser()
    return ""
