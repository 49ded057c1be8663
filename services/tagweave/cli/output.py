"""Results go to standard output; progress and remarks go to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tagweave.v1.resources_pb2 import Box

Record = dict[str, Any]


def remark(text: str) -> None:
    # A file's name can hold a terminal's control codes.
    print("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text), file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}{'es' if noun.endswith(('ch', 'x')) else 's'}"


def tally(outcomes: Mapping[str, int], noun: str) -> str:
    parts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()) if count)
    return counted(sum(outcomes.values()), noun) + (f": {parts}." if parts else ".")


def edges(box: Box) -> list[float]:
    return [round(edge, 2) for edge in (box.x0, box.y0, box.x1, box.y1)]


def word(enum: Any, value: int) -> str:
    """An enum value without the prefix that it shares with UNSPECIFIED, in lower case."""
    return str(enum.Name(value).removeprefix(enum.Name(0).removesuffix("UNSPECIFIED")).lower())


def show(records: Iterable[Record], columns: Sequence[str], *, as_json: bool, empty: str = "") -> None:
    """All fields as JSON, or the named ones as a table."""
    rows = []
    for record in records:
        if as_json:
            print(json.dumps(record))
            empty = ""
        else:
            rows.append([_cell(record[column], column) for column in columns])
    if rows:
        _table([[column.replace("_", " ").upper() for column in columns], *rows])
    elif empty:
        remark(empty)


def _table(rows: list[list[str]]) -> None:
    """Nothing is cut or wrapped, so ids can be copied and lines searched."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        )


def _cell(value: Any, column: str = "") -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.2f}"
        case [_, *_] if column == "box":
            return ",".join(f"{edge:.0f}" for edge in value)
        case [_, *_]:
            return ", ".join(map(_cell, value))
        case {"tag": tag, "score": score}:
            return f"{tag} ({score:.2f})"
        case dict() if value:
            return ", ".join(f"{name}={text}" for name, text in sorted(value.items()))
    return "".join(c if c >= " " else "?" for c in str(value)) if value or value == 0 else "-"
