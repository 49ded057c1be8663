"""How a row becomes a typed record."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self, TypeAlias, cast

import sqlalchemy as sql

# A row as SQLAlchemy gives it, with no types. It stays in the function that made the query.
Row: TypeAlias = sql.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Record:
    """Takes the columns that its fields name, and fails if the query lacks one."""

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(*(row[place] for place in _places(cast(type, cls), row._fields)))

    @classmethod
    def maybe(cls, row: Row | None) -> Self | None:
        return None if row is None else cls.of(row)

    @classmethod
    def all(cls, rows: Iterable[Row]) -> list[Self]:
        return [cls.of(row) for row in rows]


@cache
def _places(kind: type, columns: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(columns.index(field.name) for field in fields(kind))
