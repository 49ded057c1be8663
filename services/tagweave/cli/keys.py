"""Commands that give out and take back keys. They need the owner's."""

from enum import StrEnum
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, remark, show, word
from tagweave.runtime.client_settings import ClientSettings
from tagweave.v1 import access_pb2
from tagweave.v1.keys_pb2 import Key


class Role(StrEnum):
    READ = "read"
    TAG = "tag"
    ADMIN = "admin"


def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What the key is for.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = Role.READ,
    libraries: Annotated[
        list[str] | None,
        typer.Option("--library", metavar="ID", help="One to open, in place of TAGWEAVE_LIBRARY. May be repeated."),
    ] = None,
    prefix: Annotated[
        str,
        typer.Option(
            metavar="TEXT",
            help="Open every library whose id starts with this, such as shop-. An admin may create and delete them.",
        ),
    ] = "",
    as_json: options.Json = False,
) -> None:
    """Make a key and print its secret, which cannot be shown again."""
    with connect() as client:
        created = client.keys.create(
            name, role.value, libraries or ([] if prefix else [ClientSettings().library]), prefix=prefix
        )
    if as_json:
        show([{**_record(created.key), "secret": created.secret}], [], as_json=True)
    else:
        print(created.secret)
        opened = f"every library that starts with {prefix}" if prefix else ", ".join(created.key.library_ids)
        remark(f"Key {created.key.key_id} has the role {role} in {opened}. Store it now: it is not shown again.")


def list_keys(as_json: options.Json = False) -> None:
    """List the keys, without their secrets."""
    with connect() as client:
        columns = ["id", "name", "role", "libraries", "prefix", "created", "revoked"]
        show(map(_record, client.keys.list()), columns, as_json=as_json, empty="No keys but the owner's.")


def revoke(key_id: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` shows it.")]) -> None:
    """End a key and its open calls, at every gateway within a second."""
    with connect() as client:
        key = client.keys.revoke(key_id)
    remark(f"Key {key.key_id} ({key.name}) is revoked.")


def _record(key: Key) -> Record:
    return {
        "id": key.key_id,
        "name": key.name,
        "role": word(access_pb2.Role, key.role),
        "libraries": list(key.library_ids),
        "prefix": key.library_prefix or None,
        "created": f"{key.create_time.ToDatetime():%Y-%m-%dT%H:%M:%SZ}",
        "revoked": f"{key.revoke_time.ToDatetime():%Y-%m-%dT%H:%M:%SZ}" if key.HasField("revoke_time") else None,
    }
