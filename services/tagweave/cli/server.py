"""Commands that run the server."""

import os
import time
from typing import Annotated

import typer

from tagweave.cli import options, web
from tagweave.cli.connection import connect
from tagweave.cli.output import remark, show
from tagweave.cli.workers import DASK_NODES, serve_dask
from tagweave.client import DeadlineExceeded, Unavailable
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


def status(
    wait: Annotated[bool, typer.Option("--wait", help="Wait until everything serves.")] = False,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait. A first start downloads a model.")] = 900,
    as_json: options.Json = False,
) -> None:
    """Show which services are serving. Exits with 0 if all are."""
    end = time.monotonic() + (timeout if wait else 0)
    while True:
        last = time.monotonic() >= end
        try:
            with connect(retry_for=0) as client:  # anew each time: the address may not be there yet
                serving = client.status().serving
            if last or all(serving.values()):
                break
        except (Unavailable, DeadlineExceeded):
            if last:
                raise
        time.sleep(0.25)
    show(({"service": name, "serving": serving[name]} for name in SERVICES), ["service", "serving"], as_json=as_json)
    raise typer.Exit(0 if all(serving.values()) else 1)


def fetch_models() -> None:
    """Download and build the encoders, so that the server can start with no network."""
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
