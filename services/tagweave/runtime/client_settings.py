"""The settings by which a command finds a gateway. Building `Settings` takes longer than most commands do."""

import os
from pathlib import Path

from tagweave.domain.errors import FailedPrecondition, InvalidArgument

DEFAULT_DATA = Path("~/.local/share/tagweave")
_TRUE, _FALSE = ("1", "on", "t", "true", "y", "yes"), ("0", "off", "f", "false", "n", "no")  # as for the server


def secret_in(file: Path) -> str:
    text = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not text:  # taken as unset, it would give each replica a catalog or a key of its own
        raise FailedPrecondition(f"{file} is empty")
    if "\ufffd" in text or "\0" in text:
        raise FailedPrecondition(f"{file} must be text in UTF-8")
    return text


class DataFiles:
    """What a gateway leaves in its data folder for commands."""

    data: Path

    @property
    def address_file(self) -> Path:
        return self.data / "address"

    @property
    def key_file(self) -> Path:
        return self.data / "owner.key"


class ClientSettings(DataFiles):
    # The server has no use for these. It reads the others too, and `Settings` explains them.
    OWN_DEFAULTS = (("address", ""), ("key", ""), ("library", "default"), ("user", ""))

    def __init__(self) -> None:
        self._given = {name.upper(): value for name, value in os.environ.items() if value}
        self._secrets = self._given.get("TAGWEAVE_SECRETS")
        if self._secrets and not Path(self._secrets).is_dir():
            raise InvalidArgument("TAGWEAVE_SECRETS", "must name a folder")
        self.address, self.key, self.library, self.user = (
            self._read(name) or usual for name, usual in self.OWN_DEFAULTS
        )
        self.data = Path(self._read("data") or DEFAULT_DATA).expanduser().absolute()
        self.owner_key = self._read("owner_key")
        self.tls_ca = Path(authority) if (authority := self._read("tls_ca")) else None
        if self.tls_ca and not self.tls_ca.is_file():
            raise InvalidArgument("TAGWEAVE_TLS_CA", "must name a file")
        mesh = self._read("mesh").lower()
        if mesh not in ("", *_TRUE, *_FALSE):
            raise InvalidArgument("TAGWEAVE_MESH", "must be true or false")
        self.mesh = mesh in _TRUE

    def _read(self, name: str) -> str:
        variable = f"TAGWEAVE_{name.upper()}"
        if variable in self._given:
            return self._given[variable]
        return secret_in(file) if self._secrets and (file := Path(self._secrets, variable)).exists() else ""
