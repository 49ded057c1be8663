"""Which libraries may tag with another's group models. It is all that crosses from one library to another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.errors import InvalidArgument, NotFound
from tagweave.store.catalog.database import Library, Page, Query, Row, Transaction, now, saving
from tagweave.store.catalog.schema import libraries, models, shares

_owners, _borrowers = libraries.alias(), libraries.alias()
_OWNER_ID, _BORROWER_ID = _owners.c.library_id.label("owner_id"), _borrowers.c.library_id.label("borrower_id")


@dataclass(frozen=True)
class ServingModel:
    library: str  # the uid that it is stored under
    shared_by: str  # that library's id, if it is another's
    row: Row

    @property
    def version(self) -> str:
        return str(self.row.version)


def serving_model(tx: Transaction, kind: str) -> ServingModel | None:
    """The model of the share in use, or else the library's own. An owner's own share is not followed."""
    for share in _offered(tx, in_use=True):
        if row := tx.db.execute(sql.select(models).filter_by(library=share.library, kind=kind)).first():
            return ServingModel(share.library, share.owner_id, row)
    own = tx.first(models, kind=kind)
    return ServingModel(tx.library.uid, "", own) if own else None


def listed(tx: Transaction, page: Page) -> list[Row]:
    involved = sql.or_(shares.c.library == tx.library.uid, shares.c.borrower == tx.library.uid)
    return page.read(tx.db, _named().where(involved), _OWNER_ID, _BORROWER_ID)


def create(tx: Transaction, borrower_id: str) -> Row:
    if borrower_id == tx.library.library_id:
        raise InvalidArgument("borrower_library_id", "is the library itself, which has its models already")
    if known := _given(tx, borrower_id):
        return known[0]
    uid = tx.db.scalar(sql.select(libraries.c.uid).where(libraries.c.library_id == borrower_id))
    if uid is None:
        raise NotFound(f"borrower_library_id: there is no library {borrower_id!r}")
    tx.insert(shares, borrower=uid, in_use=False, create_time=now())
    [share] = _given(tx, borrower_id)
    tx.log("share", _id(share))
    with _beside(tx, uid) as borrower:
        borrower.log("share", _id(share))
    return share


def delete(tx: Transaction, borrower_id: str) -> None:
    given = _given(tx, borrower_id)
    if not given:
        raise NotFound(f"borrower_library_id: library {tx.library.library_id!r} does not share with {borrower_id!r}")
    tx.delete(shares, borrower=given[0].borrower)
    tx.log("share", _id(given[0]), deleted=True)
    with _beside(tx, given[0].borrower) as borrower:
        borrower.log("share", _id(given[0]), deleted=True)
        if given[0].in_use:
            _log_models(borrower, tx.library.uid)


def use(tx: Transaction, owner_id: str) -> None:
    """With no owner, none is used."""
    offered = _offered(tx)
    if owner_id and owner_id not in {share.owner_id for share in offered}:
        raise NotFound(f"owner_library_id: no library {owner_id!r} shares its groups with {tx.library.library_id!r}")
    changed = [share for share in offered if share.in_use != (share.owner_id == owner_id)]
    for share in changed:
        tx.db.execute(
            shares.update().filter_by(library=share.library, borrower=share.borrower).values(in_use=not share.in_use)
        )
    for share in changed:
        tx.log("share", _id(share))
        _log_models(tx, share.library)


def end_all(tx: Transaction) -> None:
    """Before a library is deleted, so that the others' feeds show it."""
    for share in _given(tx):
        delete(tx, share.borrower_id)
    for share in _offered(tx):
        with _beside(tx, share.library) as owner:
            owner.log("share", _id(share), deleted=True)


def log_model(tx: Transaction, kind: str) -> None:
    """Log that a library's own model has changed, there and wherever it is used."""
    _log_model(tx, kind)
    for share in _given(tx):
        if share.in_use:
            with _beside(tx, share.borrower) as borrower:
                _log_model(borrower, kind)


def _log_model(tx: Transaction, kind: str) -> None:
    tx.log("model", kind, deleted=serving_model(tx, kind) is None)


def _log_models(tx: Transaction, owner: str) -> None:
    for row in tx.rows(sql.select(models).filter_by(library=owner)):
        _log_model(tx, row.kind)


def _named() -> Query:
    named = shares.join(_owners, _owners.c.uid == shares.c.library)
    named = named.join(_borrowers, _borrowers.c.uid == shares.c.borrower)
    return sql.select(shares, _OWNER_ID, _BORROWER_ID).select_from(named)


def _given(tx: Transaction, borrower_id: str | None = None) -> list[Row]:
    query = _named().where(tx.where(shares))
    return tx.rows(query if borrower_id is None else query.where(_borrowers.c.library_id == borrower_id))


def _offered(tx: Transaction, **equal: bool) -> list[Row]:
    wanted = (shares.c[name] == value for name, value in equal.items())
    return tx.rows(_named().where(shares.c.borrower == tx.library.uid, *wanted))


def _id(share: Row) -> str:
    return f"{share.owner_id}/{share.borrower_id}"


@contextmanager
def _beside(tx: Transaction, uid: str) -> Iterator[Transaction]:
    """The same transaction, on the other library of a share."""
    row = tx.db.execute(sql.select(libraries).filter_by(uid=uid)).one()
    with saving(tx.db, Library(**row._asdict())) as other:
        yield other
