"""The owner's key, which every public call must carry."""

import hmac
import secrets
from pathlib import Path

import grpc

from tagweave.domain.errors import FailedPrecondition, Unauthenticated
from tagweave.runtime.interceptors import Guard
from tagweave.store.blobs import write_durably


def owner_key(file: Path) -> str:
    """Made at the first start. The process's umask keeps the file to its owner."""
    if not file.exists():
        write_durably(file, f"tw_{secrets.token_urlsafe(32)}\n".encode())
    key = file.read_text(encoding="utf-8-sig").strip()
    if not key:
        raise FailedPrecondition(f"{file} is empty; delete it to have a new key made")
    return key


def key_guard(key: str) -> Guard:
    def guard(method: str, context: grpc.ServicerContext) -> None:
        scheme, _, given = str(dict(context.invocation_metadata()).get("authorization", "")).partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("authorization: send the metadata `authorization: Bearer KEY`")
        if not hmac.compare_digest(given.encode(), key.encode()):
            raise Unauthenticated("authorization: the key is not this server's")

    return guard
