"""API keys, by the hashes of their secrets, and the server's own secret."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sql

from tagweave.domain.errors import NotFound
from tagweave.store.catalog.database import Condition, Page, now
from tagweave.store.catalog.records import Row
from tagweave.store.catalog.schema import api_keys, journal, key_libraries, libraries, server_secrets


@dataclass(frozen=True)
class Key:
    key_id: str
    digest: bytes
    name: str
    role: str
    create_time: int
    revoke_time: int | None
    library_prefix: str
    libraries: Mapping[str, str]  # each one's uid, by its id


def create(
    db: sql.Connection, key_id: str, digest: bytes, name: str, role: str, library_ids: Collection[str], prefix: str = ""
) -> Key:
    found = db.execute(sql.select(libraries).where(libraries.c.library_id.in_(library_ids)))
    uids = {row.library_id: row.uid for row in found}
    if missing := set(library_ids) - uids.keys():
        raise NotFound(f"library_ids: there is no library {min(missing)!r}")
    key = {"key_id": key_id, "digest": digest, "name": name, "role": role, "library_prefix": prefix}
    db.execute(api_keys.insert().values(**key, create_time=now()))
    if uids:
        db.execute(key_libraries.insert(), [{"library": uid, "key_id": key_id} for uid in uids.values()])
    return _get(db, key_id)


def revoke(db: sql.Connection, key_id: str) -> Key:
    db.execute(api_keys.update().filter_by(key_id=key_id, revoke_time=None).values(revoke_time=now()))
    return _get(db, key_id)


def listed(db: sql.Connection, page: Page) -> list[Key]:
    return _with_libraries(db, page.read(db, sql.select(api_keys), api_keys.c.create_time, api_keys.c.key_id))


def in_force(db: sql.Connection, digests: Iterable[bytes]) -> list[Key]:
    query = sql.select(api_keys).where(api_keys.c.digest.in_(list(digests)), api_keys.c.revoke_time.is_(None))
    return _with_libraries(db, db.execute(query).all())


def digests_in_force(db: sql.Connection) -> set[bytes]:
    return set(db.scalars(sql.select(api_keys.c.digest).where(api_keys.c.revoke_time.is_(None))))


def is_in_force(db: sql.Connection, key_id: str) -> bool:
    return db.scalar(sql.select(api_keys.c.key_id).filter_by(key_id=key_id, revoke_time=None)) is not None


def opened_by(table: sql.Table, key_id: str, prefix: str) -> Condition:
    """The rows of `libraries`, or of `journal`, that a key opens."""
    if prefix:  # as a range, which an index serves; "~" sorts after all that an id may hold
        return sql.and_(table.c.library_id >= prefix, table.c.library_id < f"{prefix}~")
    named = table.c.uid.in_(sql.select(key_libraries.c.library).filter_by(key_id=key_id))
    return sql.or_(named, journal.c.key_ids.contains(key_id)) if table is journal else named


def paging_secret(db: sql.Connection) -> str:
    """Seals the page tokens of lists that belong to no library. Made when first asked for."""
    secret: str | None = db.scalar(sql.select(server_secrets.c.value).filter_by(name="paging"))
    if secret is None:
        secret = secrets.token_hex(32)
        db.execute(server_secrets.insert().values(name="paging", value=secret))
    return secret


def _get(db: sql.Connection, key_id: str) -> Key:
    rows = db.execute(sql.select(api_keys).filter_by(key_id=key_id)).all()
    if not rows:  # the id is not repeated, as it may be a secret given by mistake
        raise NotFound("key_id: there is no key with this id")
    return _with_libraries(db, rows)[0]


def _with_libraries(db: sql.Connection, rows: Sequence[Row]) -> list[Key]:
    uids: dict[str, dict[str, str]] = {row.key_id: {} for row in rows}
    if uids:
        query = sql.select(key_libraries.c.key_id, libraries.c.library_id, libraries.c.uid).join(libraries)
        for key_id, library_id, uid in db.execute(query.where(key_libraries.c.key_id.in_(list(uids)))):
            uids[key_id][library_id] = uid
    return [Key(**row._asdict(), libraries=uids[row.key_id]) for row in rows]
