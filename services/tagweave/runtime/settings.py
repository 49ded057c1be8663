"""Every setting, read from TAGWEAVE_* environment variables."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field, HttpUrl, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

SERVICES = ("features", "index", "detector", "matcher", "annotator", "gateway")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TAGWEAVE_", env_ignore_empty=True, validate_default=True)

    data: Path = Path("~/.local/share/tagweave")
    models: Path = Path("~/.cache/tagweave")  # built encoders; shared by all data folders
    encoder: Literal["siglip", "dinov2"] = "siglip"
    workers: int = Field(default_factory=usable_cores, ge=1)  # photos or searches worked on at once, per service
    redis_url: str | None = None
    port: int = Field(default=7411, ge=0, le=65535)  # of the gateway, on loopback
    sockets: Path | None = None  # the folder of the services' private sockets

    # For client commands. Without them, they read the files that the gateway leaves in `data`.
    address: str | None = None
    key: SecretStr | None = None
    library: str = "default"
    user: str = ""  # recorded with tags and reviews; the login name if empty

    # For `tagweave flickr` alone.
    flickr_key: SecretStr | None = None
    flickr_endpoint: HttpUrl = HttpUrl("https://api.flickr.com/services/rest/")

    @field_validator("data", "models")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @property
    def blobs_folder(self) -> Path:
        return self.data / "blobs"

    @property
    def index_folder(self) -> Path:
        return self.data / "index"

    @property
    def catalog_file(self) -> Path:
        return self.data / "catalog.sqlite"

    @property
    def address_file(self) -> Path:
        return self.data / "address"

    @property
    def key_file(self) -> Path:
        return self.data / "owner.key"

    @property
    def sockets_folder(self) -> Path:
        return self.sockets or self.data / "sockets"

    def private_address(self, service: str) -> str:
        return f"unix:{self.sockets_folder / service}"
