"""Imports a command's module only when the command is asked for, so that none pays for the others' imports."""

import importlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup


class Listed(NamedTuple):
    summary: str  # for the list in `tagweave --help`
    code: str | Mapping[str, str]  # "module.name" in this package, or that for each command of a family


def lazy_group(listed: Mapping[str, Listed]) -> type[TyperGroup]:
    class Group(TyperGroup):
        def __init__(self, **settings: Any) -> None:
            settings["commands"] = _Commands(listed)
            super().__init__(**settings)

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            with formatter.section("Commands"):
                formatter.write_dl([(word, each.summary) for word, each in listed.items()])

    return Group


class _Commands(Mapping[str, Any]):
    """Typer keeps the type of its commands private."""

    def __init__(self, listed: Mapping[str, Listed]) -> None:
        self._listed = listed

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __getitem__(self, word: str) -> Any:
        summary, code = self._listed[word]
        if isinstance(code, str):
            return _loaded(word, code)
        members: Any = _Commands({name: Listed("", each) for name, each in code.items()})
        return TyperGroup(name=word, help=summary, commands=members, no_args_is_help=True, rich_markup_mode=None)


def _loaded(word: str, code: str) -> Any:
    module, name = code.split(".")
    found = getattr(importlib.import_module(f"tagweave.cli.{module}"), name)
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=word)
    else:
        holder.command(word)(found)
    return typer.main.get_group(holder).commands[word]
