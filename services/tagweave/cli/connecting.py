"""Finds the gateway."""

import getpass
from contextlib import suppress
from pathlib import Path

from tagweave.client import Client, Unavailable
from tagweave.domain.errors import InvalidArgument
from tagweave.runtime.settings import Settings


def connect(*, retry_for: float = 15) -> Client:
    settings = Settings()
    if settings.address and not settings.key and not _is_own(settings):
        # The owner's key is never sent to another server.
        raise InvalidArgument("TAGWEAVE_KEY", "must be set along with TAGWEAVE_ADDRESS")
    address = settings.address or _left_by_gateway(settings.address_file)
    key = settings.key.get_secret_value().strip() if settings.key else _left_by_gateway(settings.key_file)
    if not (key.isascii() and key.isprintable()):
        raise InvalidArgument("TAGWEAVE_KEY", "holds characters that no key has")
    return Client(address, key, library=settings.library, user=settings.user or _login(), retry_for=retry_for)


def _is_own(settings: Settings) -> bool:
    return settings.address_file.exists() and settings.address == _left_by_gateway(settings.address_file)


def _left_by_gateway(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        raise Unavailable(f"no server is running on {file.parent}; start one with `tagweave up`") from None


def _login() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""
