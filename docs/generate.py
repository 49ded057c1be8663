"""Writes the reference pages that follow from the code: the commands, the API with its client, and the settings.

--check  writes nothing, and fails if a page is stale
"""

import ast
import importlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer
from google.protobuf.descriptor import ServiceDescriptor

from tagweave.cli.main import app
from tagweave.client import Client
from tagweave.runtime.client_settings import ClientSettings
from tagweave.runtime.settings import Settings
from tagweave.v1 import access_pb2

DOCS = Path(__file__).resolve().parent
NOTICE = "<!-- Written by docs/generate.py. -->"

DEFAULTS = {name: None if each.default_factory else each.default for name, each in Settings.model_fields.items()}
DEFAULTS |= dict(ClientSettings.OWN_DEFAULTS)

# Each of those must be explained here.
SETTINGS = {
    "The server": {
        "data": "The data folder.",
        "models": "The folder of pretrained models.",
        "encoder": (
            "The encoder for predictions and search. `siglip2` reads many languages, and is larger. "
            "`dinov2` is smaller and faster, but reads no text."
        ),
        "proposal_grid": (
            "Patches along a side of the picture that the open-vocabulary detector sees. Its time grows with the "
            "square of this. Photos keep the proposals that they have."
        ),
        "port": "The gateway's port on loopback.",
        "http_port": "The HTTP API's port on loopback: 7480 if the gateway's is 7411, and else a free one.",
        "web_port": "The web page's port, by default the one after the gateway's.",
        "workers": "Photos or searches that a service works on at once, by default one for each core.",
        "detectors": "Detector processes under `up`, by default half the workers plus one, up to 8.",
        "searches": "Searches that a gateway runs at once, by default 1.5 for each worker.",
        "rate_limit": "Calls a second for one key at one gateway.",
        "history_days": "How long the change feed and finished operations are kept whole.",
        "step_seconds": "How long a training or indexing step may go without progress.",
    },
    "Security": {
        "public": "`HOST:PORT` on which the gateway serves other machines.",
        "http_public": "The same for the HTTP API.",
        "tls_cert": "The certificate, as a PEM file.",
        "tls_key": "Its private key.",
        "tls_ca": "The authority to trust, in place of the system's.",
        "mesh": "A service mesh encrypts the traffic, so TLS is not required.",
        "owner_key": "The owner's key, in place of `owner.key` in the data folder.",
        "secrets": "A folder of files that are named as these variables, and stand for those that are unset.",
    },
    "Monitoring": {
        "metrics": "`HOST:PORT` for Prometheus.",
        "otlp_endpoint": "An OpenTelemetry collector's gRPC address.",
        "log_format": "`text` or `json`. The default is text only at a terminal.",
        "log_level": "`debug`, `info`, `warning` or `error`.",
    },
    "A cluster": {
        "catalog_url": "PostgreSQL, in place of SQLite.",
        "blobs_url": "`s3://BUCKET/PREFIX`, in place of the data folder.",
        "redis_url": "A Redis of your own, to cache group models.",
        "dask_scheduler": "The Dask scheduler for training and re-indexing.",
        "listen": "`HOST:PORT` for calls from the other services.",
        "sockets": "The folder in which services meet if they have no such port.",
        "service_token": "The secret that all services share.",
        "gateway_target features_target detector_target matcher_target annotator_target": (
            "A gRPC target for all replicas of that service, such as `dns:///detector:7400`."
        ),
        "index_targets": "One target for each shard, in order, with spaces between.",
        "shard": "The shard that an index replica holds.",
    },
    "Client commands": {
        "address key": "The gateway to call and the key to send, by default those in the data folder.",
        "library": "The library to use.",
        "user": "The user to record, by default the login name.",
        "flickr_key": "Your key for `tagweave flickr`.",
        "flickr_endpoint": "The address of Flickr's API.",
    },
}


def table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(heading)
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [names, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(names), *lines[1:]])


def page(title: str, *parts: str) -> str:
    return "\n\n".join([f"# {title}", NOTICE, *parts]) + "\n"


def commands_below(command: Any, words: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each command that can be run, with the words that name it. Typer keeps the type of its commands private."""
    below = getattr(command, "commands", {})
    if not below or command.invoke_without_command:
        yield words, command
    for word, each in below.items():
        yield from commands_below(each, (*words, word))


def commands_page() -> str:
    rows = []
    for words, command in commands_below(typer.main.get_command(app)):
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        names = [re.sub(r"[\[\]]", "", each.metavar or each.name.upper()) for each in arguments]
        usage = [name if each.required else f"[{name}]" for name, each in zip(names, arguments, strict=True)]
        summary = re.split(r"(?<=\.) (?=[A-Z])", " ".join(command.help.split()))[0]
        rows.append([f"`{' '.join([*words, *usage])}`", summary])
    return page(
        "Commands",
        "`tagweave COMMAND --help` explains every option. With `--json`, a command prints one object a line on\n"
        "standard output, while progress goes to standard error. A command returns once its effect is visible to the\n"
        "next one. It exits with 1 on an error or if any photo failed, and with 2 on wrong usage. Long work carries\n"
        "on in the server after Ctrl-C.",
        table(["Command", "Purpose"], rows),
    )


def services() -> Iterator[ServiceDescriptor]:
    for proto in sorted((DOCS.parent / "protos/tagweave/v1").glob("*.proto")):
        yield from importlib.import_module(f"tagweave.v1.{proto.stem}_pb2").DESCRIPTOR.services_by_name.values()


def attributes_reached(owner: type) -> dict[str, set[str]]:
    """For each public method, the attributes that it names, by itself or through the class's other methods."""
    (definition,) = ast.parse(inspect.getsource(owner)).body
    methods = {
        node.name: [each for each in ast.walk(node) if isinstance(each, ast.Attribute)]
        for node in ast.iter_child_nodes(definition)
        if isinstance(node, ast.FunctionDef)
    }

    def reached(name: str, seen: set[str]) -> set[str]:
        own = {each.attr for each in methods[name] if ast.unparse(each.value) == "self"} & methods.keys() - seen
        return {each.attr for each in methods[name]}.union(*(reached(other, seen | own) for other in own))

    return {name: reached(name, {name}) for name in methods if not name.startswith("_")}


def client_methods() -> dict[str, set[str]]:
    with Client("127.0.0.1:0", "") as client:  # it connects only when it is called
        owners: dict[str, type] = {"": Client}
        owners |= {f"{name}.": type(getattr(client, name)) for name in Client.__annotations__}
    return {
        prefix + method: attributes
        for prefix, owner in owners.items()
        for method, attributes in attributes_reached(owner).items()
    }


def api_page() -> str:
    methods, rows = client_methods(), []
    for service in services():
        link = f"[{service.name}](../../protos/{service.file.name})"
        for call in service.methods:
            role = access_pb2.Role.Name(call.GetOptions().Extensions[access_pb2.role])
            python = ", ".join(f"`{name}`" for name, attributes in methods.items() if call.name in attributes)
            rows.append([link if call.index == 0 else "", f"`{call.name}`", role.removeprefix("ROLE_").lower(), python])
    return page(
        "API calls",
        "These are the calls of `tagweave.v1`. Each service links to its proto file, which explains the fields and\n"
        "errors. The role is the least that a key needs, and the last column names the methods of the\n"
        "[Python client](../../clients/python/tagweave/client) that make the call. The rules that all calls share are\n"
        "in [Call tagweave from a program](../guides/calling.md).",
        table(["Service", "Call", "Role", "Python"], rows),
    )


def default_of(setting: str) -> str:
    default = DEFAULTS[setting]
    return "" if default in (None, "") else f"`{str(default).lower() if isinstance(default, bool) else default}`"


def settings_page() -> str:
    explained = {name for section in SETTINGS.values() for names in section for name in names.split()}
    if differing := explained ^ DEFAULTS.keys():
        sys.exit(f"SETTINGS in docs/generate.py and Settings differ in: {', '.join(sorted(differing))}")
    parts = []
    for title, section in SETTINGS.items():
        rows = [
            [", ".join(f"`TAGWEAVE_{name.upper()}`" for name in names.split()), default_of(names.split()[0]), meaning]
            for names, meaning in section.items()
        ]
        parts += [f"## {title}", table(["Variable", "Default", "Meaning"], rows)]
    return page("Settings", "Every setting is an environment variable. An empty one counts as unset.", *parts)


def main(*, check: bool) -> None:
    for name, text in {"commands": commands_page(), "api": api_page(), "settings": settings_page()}.items():
        file = DOCS / "reference" / f"{name}.md"
        if not check:
            file.write_text(text, encoding="utf-8")
        elif not file.exists() or file.read_text(encoding="utf-8") != text:
            sys.exit(f"docs/reference/{name}.md is stale. Run `python docs/generate.py`.")


if __name__ == "__main__":
    main(check="--check" in sys.argv)
