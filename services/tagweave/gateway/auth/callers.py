"""Who makes the call that is being served, and what they may reach."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.errors import PermissionDenied
from tagweave.store.catalog import keys
from tagweave.store.catalog.database import Catalog, Condition, Library, Transaction
from tagweave.v1.access_pb2 import ROLE_OWNER, Role


@dataclass(frozen=True)
class Caller:
    key_id: str
    role: "Role.ValueType"
    libraries: Mapping[str, str]  # each one's uid, by its id; the owner needs none
    prefix: str = ""  # in place of those, it opens every library whose id starts with this

    @property
    def is_owner(self) -> bool:
        return self.role == ROLE_OWNER

    def require_role(self, role: "Role.ValueType", deed: str) -> None:
        if self.role < role:
            needed = "the owner's key" if role == ROLE_OWNER else f"the role {role_name(role)}"
            raise PermissionDenied(f"{deed} needs {needed}, and this key has the role {role_name(self.role)}")

    def require_library(self, library_id: str, field: str) -> None:
        """Asks nothing of the catalog, so neither the answer nor its time shows whether the library exists."""
        if not (self.is_owner or library_id in self.libraries or (self.prefix and library_id.startswith(self.prefix))):
            raise _closed(library_id, field)

    def require_prefix(self, deed: str) -> None:
        if not (self.is_owner or self.prefix):
            raise PermissionDenied(f"{deed} needs the owner's key, or a key with a prefix")

    def opens(self, table: sql.Table) -> Condition:
        """The rows of `libraries`, or of `journal`, that it may know of."""
        return sql.true() if self.is_owner else keys.opened_by(table, self.key_id, self.prefix)


OWNER = Caller("owner", ROLE_OWNER, {})

current_caller: ContextVar[Caller] = ContextVar("current_caller")


def role_name(role: "Role.ValueType") -> str:
    return Role.Name(role).removeprefix("ROLE_").lower()


def role_named(name: str) -> "Role.ValueType":
    return Role.Value(f"ROLE_{name.upper()}")


class ScopedCatalog(Catalog):
    """Holds a call to the very library that its key was made for.

    The guard knows libraries by id, as of a moment ago. Since then one may have been deleted and another made under
    its id, which only the transaction can tell.
    """

    @contextmanager
    def reading(self, library: str | Library) -> Iterator[Transaction]:
        with super().reading(library) as tx:
            yield _unless_remade(tx)

    @contextmanager
    def writing(self, library: str | Library) -> Iterator[Transaction]:
        with super().writing(library) as tx:
            yield _unless_remade(tx)


def _unless_remade(tx: Transaction) -> Transaction:
    caller, library = current_caller.get(OWNER), tx.library  # background work has no caller
    if caller.libraries.get(library.library_id, library.uid) != library.uid:
        raise _closed(library.library_id, "library_id")
    return tx


def _closed(library_id: str, field: str) -> PermissionDenied:
    return PermissionDenied(f"{field}: this key does not open a library {library_id!r}")
