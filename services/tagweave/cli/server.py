"""Commands that run the server."""

import os
from typing import Annotated

import typer

from tagweave.cli import web
from tagweave.cli.output import remark
from tagweave.cli.workers import DASK_NODES, serve_dask
from tagweave.domain.encoders import PROPOSER, TOKEN_ENCODER
from tagweave.domain.errors import FailedPrecondition, InvalidArgument
from tagweave.runtime.process.folder_lock import CAN_SERVE
from tagweave.runtime.settings import SERVICES, Settings


def up(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="On loopback; 7411 by default. 0 picks a free one.")
    ] = None,
) -> None:
    """Run all six services and the web page until Ctrl-C or SIGTERM."""
    _require_unix()
    from tagweave.runtime.process.supervisor import Supervisor

    settings = Settings() if port is None else Settings(port=port)
    supervisor = Supervisor(settings, remark)
    for name in ("TAGWEAVE_ADDRESS", "TAGWEAVE_KEY"):  # the page is this gateway's, whichever client commands call
        os.environ.pop(name, None)
    supervisor.run(web.page(settings))


def serve(name: Annotated[str, typer.Argument(help=", ".join((*SERVICES, *DASK_NODES)))]) -> None:
    """Run one service."""
    _require_unix()
    from tagweave.runtime.rpc import serving

    if name not in (*SERVICES, *DASK_NODES):
        raise InvalidArgument("NAME", f"{name!r} is not one of {', '.join((*SERVICES, *DASK_NODES))}")
    (serve_dask if name in DASK_NODES else serving.serve)(name)


def fetch_models() -> None:
    """Download and build the models, so that the server can start with no network."""
    _require_unix()
    from tagweave.runtime.rpc.serving import PROCESS_ENVIRONMENT

    os.environ.update(PROCESS_ENVIRONMENT)
    from tagweave.features.encoders.loading import fetch_encoder, fetch_proposer

    settings = Settings()
    for name in dict.fromkeys((settings.encoder, TOKEN_ENCODER)):
        fetch_encoder(name, settings.models)
        remark(f"The {name} encoder is ready in {settings.models}.")
    fetch_proposer(settings.models)
    remark(f"The {PROPOSER.name} detector is ready in {settings.models}.")


def _require_unix() -> None:
    if not CAN_SERVE:
        raise FailedPrecondition(
            "the server needs Linux or macOS; to call one from here, set TAGWEAVE_ADDRESS and TAGWEAVE_KEY"
        )
