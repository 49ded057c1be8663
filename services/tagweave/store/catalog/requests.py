"""The answers to writes that carried a request id."""

import sqlalchemy as sql

from tagweave.domain.errors import InvalidArgument
from tagweave.store.catalog.database import SECOND, now
from tagweave.store.catalog.schema import requests

_KEPT_FOR = 7 * 24 * 3600 * SECOND


def recall(db: sql.Connection, library_id: str, request_id: str, fingerprint: bytes) -> bytes | None:
    named = (requests.c.library_id == library_id, requests.c.request_id == request_id)
    row = db.execute(sql.select(requests).where(*named)).first()
    if row and row.fingerprint != fingerprint:
        raise InvalidArgument("request_id", f"{request_id!r} was used for a different request")
    return row.response if row else None


def remember(db: sql.Connection, library_id: str, request_id: str, fingerprint: bytes, response: bytes) -> None:
    row = {"library_id": library_id, "request_id": request_id, "fingerprint": fingerprint, "response": response}
    db.execute(requests.insert(), {**row, "time": now()})


def forget_old(db: sql.Connection) -> None:
    db.execute(requests.delete().where(requests.c.time < now() - _KEPT_FOR))
