"""Prints figures and goals."""

from collections.abc import Mapping


def print_table(columns: Mapping[str, Mapping[str, str]]) -> None:
    """As Markdown. Each column gives the text of each row."""
    rows = [["", *columns]]
    rows += [[label, *(column[label] for column in columns.values())] for label in next(iter(columns.values()))]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms"


def goal(text: str, holds: bool) -> bool:
    print(f"{'holds' if holds else 'MISSED'}: {text}")
    return holds
