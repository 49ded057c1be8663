"""The server's settings, read from TAGWEAVE_* environment variables. `client_settings` has those of commands."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import DirectoryPath, Field, FilePath, HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from tagweave.domain.encoders import DEFAULT_ENCODER, ENCODERS
from tagweave.domain.errors import FailedPrecondition
from tagweave.runtime.client_settings import DEFAULT_DATA, DataFiles, secret_in

SERVICES = ("features", "index", "detector", "matcher", "annotator", "gateway")
_USUAL_PORT, _USUAL_HTTP_PORT = 7411, 7480

HostAndPort = Annotated[str, Field(pattern=r"^\S+:\d{1,5}$")]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings, DataFiles):
    model_config = SettingsConfigDict(
        env_prefix="TAGWEAVE_", env_ignore_empty=True, validate_default=True, hide_input_in_errors=True
    )

    data: Path = DEFAULT_DATA
    models: Path = Path("~/.cache/tagweave")  # built encoders; shared by all data folders
    encoder: str = DEFAULT_ENCODER  # a name in the table of encoders
    proposal_grid: int = Field(default=16, ge=2, le=24)  # patches along a side; it sets the cost of the proposals
    workers: int = Field(default_factory=usable_cores, ge=1)  # photos or searches worked on at once, per service
    detectors: int | None = Field(default=None, ge=1)  # processes of that service under `up`
    redis_url: str | None = None
    port: int = Field(default=_USUAL_PORT, ge=0, le=65535)  # of the gateway, on loopback
    http_port: int | None = Field(default=None, ge=0, le=65535)  # of the gateway's HTTP API, on loopback
    sockets: Path | None = None  # the folder of the services' private sockets
    web_port: int | None = Field(default=None, ge=0, le=65535)  # of the web page; by default, the one after `port`
    rate_limit: float = Field(default=1000, gt=0)  # calls a second, for one key at one gateway
    history_days: float = Field(default=30, gt=0, le=36500)  # before changes and finished operations are compacted

    # Beyond this machine.
    public: HostAndPort | None = None  # the gateway's listener for other machines
    http_public: HostAndPort | None = None  # the same for its HTTP API
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_ca: FilePath | None = None  # that signed the certificates; the system's by default
    mesh: bool = False  # something else encrypts the traffic

    metrics: HostAndPort | None = None
    otlp_endpoint: str | None = None  # of an OpenTelemetry collector, over gRPC
    log_format: Literal["json", "text"] | None = None  # text at a terminal, else JSON
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # For a cluster. A target is any gRPC target, and names all replicas of a service.
    secrets: DirectoryPath | None = None  # a folder of files, each named as the variable that it stands for
    catalog_url: SecretStr | None = None  # PostgreSQL, in place of the SQLite file
    blobs_url: str | None = None  # s3://BUCKET/PREFIX, in place of the folder
    dask_scheduler: str | None = None
    step_seconds: float = Field(default=1800, gt=0)  # that a heavy step may go without progress
    listen: HostAndPort | None = None  # for calls from other services, in place of a private socket
    owner_key: SecretStr | None = None  # in place of the file in `data`; two, with a space between, while rotating
    service_token: SecretStr | None = None  # by which the services know one another
    searches: int | None = Field(default=None, ge=1)  # that one gateway runs at once; by default, 1.5 a worker
    gateway_target: str | None = None
    features_target: str | None = None
    index_targets: str | None = None  # one for each shard, with spaces between
    detector_target: str | None = None
    matcher_target: str | None = None
    annotator_target: str | None = None
    shard: int = Field(default=0, ge=0)  # the one that this index replica holds

    # For `tagweave flickr` alone.
    flickr_key: SecretStr | None = None
    flickr_endpoint: HttpUrl = HttpUrl("https://api.flickr.com/services/rest/")

    @model_validator(mode="before")
    @classmethod
    def _with_secret_files(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not given.get("secrets"):
            return given
        files = {name: Path(given["secrets"], f"TAGWEAVE_{name.upper()}") for name in cls.model_fields.keys() - given}
        return given | {name: secret_in(file) for name, file in files.items() if file.exists()}

    @field_validator("data", "models")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("encoder")
    @classmethod
    def _known_encoder(cls, name: str) -> str:
        if name not in ENCODERS:
            raise ValueError(f"must be one of {', '.join(ENCODERS)}")
        return name

    @field_validator("service_token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        if not re.fullmatch(r"[!-~]{32,512}", text := token.get_secret_value().strip()):
            raise ValueError("must be 32 or more ASCII characters with no spaces; try `openssl rand -hex 32`")
        return SecretStr(text)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise FailedPrecondition("TAGWEAVE_TLS_CERT and TAGWEAVE_TLS_KEY must be set together")
        if self.listen and not self.service_token:
            raise FailedPrecondition("TAGWEAVE_LISTEN needs TAGWEAVE_SERVICE_TOKEN, or anyone could call this service")
        return self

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
    def blobs_location(self) -> Path | str:
        return self.blobs_url or self.blobs_folder

    @property
    def catalog_location(self) -> Path | str:
        return self.catalog_url.get_secret_value() if self.catalog_url else self.catalog_file

    @property
    def loopback_http_port(self) -> int:
        """A second server on the machine leaves the usual one alone, or it would be sent the first one's keys."""
        if self.http_port is not None:
            return self.http_port
        return _USUAL_HTTP_PORT if self.port == _USUAL_PORT else 0

    @property
    def http_address_file(self) -> Path:
        return self.data / "http-address"

    @property
    def sockets_folder(self) -> Path:
        return self.sockets or self.data / "sockets"

    def private_address(self, service: str) -> str:
        """Where this process listens, as `service`, for the others."""
        return self.listen or self._socket(service)

    def targets(self, service: str) -> list[str]:
        """Where a service is called: one target, or for the index one for each shard."""
        named: str | None = getattr(self, "index_targets" if service == "index" else f"{service}_target")
        return named.split() if named else [self._socket(service)]

    def _socket(self, service: str) -> str:
        return f"unix:{self.sockets_folder / service}"
