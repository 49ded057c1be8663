"""What all gateways must agree on about a library's derived data: its encoder, its leftovers, and whose turn it is."""

from typing import Any

import sqlalchemy as sql

from tagweave.domain.photos.images import embedding_file
from tagweave.store.catalog.database import Condition, Transaction, in_seconds, now
from tagweave.store.catalog.records import Content, FeaturesFile, Upkeep
from tagweave.store.catalog.schema import contents, features_files, libraries, model_states, operations, upkeep

GRACE_SECONDS = 15  # that a replaced model stays, for the calls that began with it
RETRY_SECONDS = 900  # after work that began by itself has failed or been cancelled


def of(tx: Transaction) -> Upkeep:
    """In a write."""
    if tx.first(upkeep) is None:
        tx.insert(upkeep, encoder="", next_encoder="", retry_time=0, holder="", hold_end=0)
    return Upkeep.of(tx.db.execute(tx.select(upkeep)).one())


def change(tx: Transaction, **values: Any) -> None:
    of(tx)
    tx.update(upkeep, values)


def encoder(tx: Transaction) -> str:
    """The version that all photos have been embedded with. Empty in a library's first seconds."""
    row = tx.first(upkeep)
    return row.encoder if row else ""


def set_encoder(tx: Transaction, version: str) -> None:
    note_file(tx, embedding_file(version))
    change(tx, encoder=version)


def behind(version: str, db: sql.Connection, among: Condition) -> list[str]:
    """The libraries that are not wholly on this encoder."""
    other_model = sql.exists().where(
        model_states.c.library == libraries.c.uid,
        model_states.c.kind == "embedding",
        model_states.c.features_file != embedding_file(version),
    )
    wanted = sql.or_(upkeep.c.library.is_(None), upkeep.c.encoder != version, upkeep.c.next_encoder != "", other_model)
    return list(db.scalars(sql.select(libraries.c.uid).outerjoin_from(libraries, upkeep).where(among, wanted)))


def rebuilding(db: sql.Connection, version: str) -> set[str]:
    """The libraries whose rebuild to this encoder began lately."""
    begun = upkeep.c.next_encoder == version, upkeep.c.retry_time > now()
    return set(db.scalars(sql.select(upkeep.c.library).where(*begun)))


def take_turn(tx: Transaction, holder: str, seconds: float = 0) -> bool:
    """At the model files, since pruning would take those that a training has yet to commit.

    An operation holds the turn under its id for as long as it runs, whichever gateway has it. Others say how long.
    """
    row = of(tx)
    held = row.hold_end > now() or tx.first(operations, operation_id=row.holder, state="running")
    if held and row.holder != holder:
        return False
    change(tx, holder=holder, hold_end=in_seconds(seconds) if seconds else 0)
    return True


def end_turn(tx: Transaction, holder: str) -> None:
    tx.update(upkeep, {"holder": "", "hold_end": 0}, holder=holder)


def collect_soon(tx: Transaction) -> None:
    change(tx, tidy_time=in_seconds(GRACE_SECONDS))


def collect_later(tx: Transaction) -> None:
    """Without putting off a collection that is due already."""
    if of(tx).tidy_time is None:
        collect_soon(tx)


def is_collecting(tx: Transaction) -> bool:
    row = tx.first(upkeep)
    return row is not None and bool(row.hold_end > now())


def due_for_collection(db: sql.Connection) -> list[str]:
    return list(db.scalars(sql.select(upkeep.c.library).where(upkeep.c.tidy_time <= now())))


def note_file(tx: Transaction, name: str) -> None:
    """Before any photo gets it."""
    tx.delete(features_files, name=name)
    tx.insert(features_files, name=name, cleared_folder="")


def model_changed(tx: Transaction, owner: str | None, kind: str) -> None:
    """`owner` holds the model that serves here now, if one does."""
    if name := tx.db.scalar(sql.select(model_states.c.features_file).filter_by(library=owner or "", kind=kind)):
        note_file(tx, name)
    collect_soon(tx)


def unused_file(tx: Transaction, owners: set[str]) -> FeaturesFile | None:
    """One that neither the library's encoder nor a model of these libraries takes."""
    row = of(tx)
    used = sql.select(model_states.c.features_file).where(model_states.c.library.in_(owners))
    own = [embedding_file(row.encoder), embedding_file(row.next_encoder)]
    unused = tx.select(features_files).where(features_files.c.name.not_in(used), features_files.c.name.not_in(own))
    return FeaturesFile.maybe(tx.db.execute(unused.order_by(features_files.c.name).limit(1)).first())


def cleared(tx: Transaction, file: FeaturesFile, folder: str | None) -> None:
    """Up to a folder, or with none, from all."""
    if folder:
        tx.update(features_files, {"cleared_folder": folder}, name=file.name, cleared_folder=file.cleared_folder)
    else:
        tx.delete(features_files, name=file.name, cleared_folder=file.cleared_folder)


def contents_after(tx: Transaction, folder: str, limit: int) -> list[Content]:
    return Content.all(
        tx.rows(tx.select(contents).where(contents.c.folder > folder).order_by(contents.c.folder).limit(limit))
    )


def content_count(tx: Transaction) -> int:
    return tx.count(contents)
