"""The `status` command."""

import time
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import show
from tagweave.client import DeadlineExceeded, Unavailable


def status(
    wait: Annotated[bool, typer.Option("--wait", help="Wait until everything serves.")] = False,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait. A first start downloads models.")] = 900,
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
    show(
        ({"service": name, "serving": serving[name]} for name in sorted(serving)),
        ["service", "serving"],
        as_json=as_json,
    )
    raise typer.Exit(0 if all(serving.values()) else 1)
