"""Which libraries may tag with another's group models. It is all that crosses from one library to another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.errors import InvalidArgument, NotFound
from tagweave.store.catalog import upkeep
from tagweave.store.catalog.database import Condition, Page, Query, Transaction, find_libraries, now, saving
from tagweave.store.catalog.records import Model, ModelFacts, Share
from tagweave.store.catalog.schema import libraries, models, shares

_owners, _borrowers = libraries.alias(), libraries.alias()
_OWNER_ID, _BORROWER_ID = _owners.c.library_id.label("owner_id"), _borrowers.c.library_id.label("borrower_id")


@dataclass(frozen=True)
class ServingModel:
    library: str  # the uid that it is stored under
    shared_by: str  # that library's id, if it is another's
    facts: ModelFacts

    @property
    def version(self) -> str:
        return self.facts.version


def serving_model(tx: Transaction, kind: str) -> ServingModel | None:
    """The model of the share in use, or else the library's own. An owner's own share is not followed."""
    for share in _offered(tx, in_use=True):
        if row := tx.db.execute(sql.select(models).filter_by(library=share.library, kind=kind)).first():
            return ServingModel(share.library, share.owner_id, Model.of(row))
    own = tx.first(models, kind=kind)
    return ServingModel(tx.library.uid, "", Model.of(own)) if own else None


def lenders(tx: Transaction) -> list[str]:
    """The uid of the library whose models this one uses, if any."""
    return [share.library for share in _offered(tx, in_use=True)]


def any_given(tx: Transaction) -> bool:
    return tx.first(shares) is not None


def listed(tx: Transaction, page: Page) -> list[Share]:
    return Share.all(page.read(tx.db, _involving(tx), _OWNER_ID, _BORROWER_ID))


def find(tx: Transaction, share_id: str) -> Share | None:
    """By its id in the change log."""
    owner_id, borrower_id = share_id.split("/")
    named = _owners.c.library_id == owner_id, _borrowers.c.library_id == borrower_id
    return Share.maybe(tx.db.execute(_involving(tx).where(*named)).first())


def create(tx: Transaction, borrower_id: str) -> Share:
    if borrower_id == tx.library.library_id:
        raise InvalidArgument("borrower_library_id", "is the library itself, which has its models already")
    if known := _given(tx, borrower_id):
        return known[0]
    found = find_libraries(tx.db, libraries.c.library_id == borrower_id)
    if not found:
        raise NotFound(f"borrower_library_id: there is no library {borrower_id!r}")
    uid = found[0].uid
    tx.insert(shares, borrower=uid, in_use=False, create_time=now())
    [share] = _given(tx, borrower_id)
    tx.log("share", _id(share))
    with _beside(tx, uid) as borrower:
        borrower.log("share", _id(share))
    return share


def delete(tx: Transaction, borrower_id: str) -> None:
    _lock_borrowers(tx, libraries.c.library_id == borrower_id)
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
    _lock_borrowers(tx)
    for share in _given(tx):
        delete(tx, share.borrower_id)
    for share in _offered(tx):
        with _beside(tx, share.library) as owner:
            owner.log("share", _id(share), deleted=True)


def log_model(tx: Transaction, kind: str) -> None:
    """Log that a library's own model has changed, there and wherever it is used."""
    _log_model(tx, kind)
    _lock_borrowers(tx)
    for share in _given(tx):
        if share.in_use:
            with _beside(tx, share.borrower) as borrower:
                _log_model(borrower, kind)


def _lock_borrowers(tx: Transaction, *which: Condition) -> None:
    """So that none takes up or drops a share between being looked at and being told."""
    find_libraries(tx.db, libraries.c.uid.in_(sql.select(shares.c.borrower).where(tx.where(shares))), *which)


def _log_model(tx: Transaction, kind: str) -> None:
    model = serving_model(tx, kind)
    tx.log("model", kind, deleted=model is None)
    upkeep.model_changed(tx, model.library if model else None, kind)


def _log_models(tx: Transaction, owner: str) -> None:
    for row in tx.rows(sql.select(models).filter_by(library=owner).order_by(models.c.kind)):
        _log_model(tx, row.kind)


def _named() -> Query:
    named = shares.join(_owners, _owners.c.uid == shares.c.library)
    named = named.join(_borrowers, _borrowers.c.uid == shares.c.borrower)
    return sql.select(shares, _OWNER_ID, _BORROWER_ID).select_from(named)


def _involving(tx: Transaction) -> Query:
    return _named().where(sql.or_(shares.c.library == tx.library.uid, shares.c.borrower == tx.library.uid))


def _given(tx: Transaction, borrower_id: str | None = None) -> list[Share]:
    query = _named().where(tx.where(shares)).order_by(shares.c.borrower)
    return Share.all(tx.rows(query if borrower_id is None else query.where(_borrowers.c.library_id == borrower_id)))


def _offered(tx: Transaction, **equal: bool) -> list[Share]:
    wanted = (shares.c[name] == value for name, value in equal.items())
    return Share.all(tx.rows(_named().where(shares.c.borrower == tx.library.uid, *wanted).order_by(shares.c.library)))


def _id(share: Share) -> str:
    return f"{share.owner_id}/{share.borrower_id}"


@contextmanager
def _beside(tx: Transaction, uid: str) -> Iterator[Transaction]:
    """The same transaction, on the other library of a share."""
    [library] = find_libraries(tx.db, libraries.c.uid == uid)
    with saving(tx.db, library) as other:
        yield other
