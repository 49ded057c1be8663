"""The keys in use at this gateway, read again in the background so that a call seldom waits for the catalog."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import grpc

from tagweave.domain.errors import FailedPrecondition, ResourceExhausted, Unauthenticated
from tagweave.gateway.auth.callers import OWNER, Caller, role_named
from tagweave.gateway.auth.request_limits import TokenBucket
from tagweave.runtime.process.background import every
from tagweave.runtime.rpc.interceptors import MAX_CALLS
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import write_durably
from tagweave.store.catalog import keys
from tagweave.store.catalog.database import Catalog

TRUSTED_SECONDS = 1  # no call is admitted on an older reading of its key
_MAX_OPEN_CALLS = MAX_CALLS * 3 // 4  # of one key, so that its idle streams cannot shut the others out
_REFRESH_SECONDS = 0.5
_IDLE_SECONDS = 600  # after which a key is forgotten until its next call
_UNLISTED_RATE = 50  # readings a second, of keys that are probably wrong


def new_secret(key_id: str) -> str:
    """It shows its id, so that one found lying about can be revoked."""
    return f"tw_{key_id}_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> bytes:
    """A secret is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode()).digest()


@dataclass
class _Held:
    caller: Caller
    bucket: TokenBucket
    read_at: float
    used_at: float
    calls: set[grpc.ServicerContext] = field(default_factory=set)


class Keyring:
    def __init__(self, catalog: Catalog, owner_keys: Collection[str], rate: float) -> None:
        self._catalog = catalog
        self._rate = rate
        # Secrets are looked up by their hashes, so the time of a comparison tells nothing of one.
        self._owners = {digest_of(key): TokenBucket(rate) for key in owner_keys}
        self._held: dict[bytes, _Held] = {}
        # Every key in force when last listed, so that wrong keys cannot use up the readings that these need.
        self._listed: set[bytes] = set()
        self._list_is_due = True
        self._unlisted = TokenBucket(_UNLISTED_RATE)
        self._changed_at = 0.0
        self._lock = threading.Lock()

    def admit(self, secret: str, call: grpc.ServicerContext) -> Caller:
        """Count a call against its key's rate. If the key is revoked while the call is open, the call is cancelled."""
        digest = digest_of(secret)
        if bucket := self._owners.get(digest):
            bucket.take()
            return OWNER
        now = time.monotonic()
        held = self._held.get(digest)
        if held is None and digest not in self._listed:
            self._count_unlisted()
        if held is None or held.read_at < max(now - TRUSTED_SECONDS, self._changed_at):
            self._read([digest])
        with self._lock:
            if (held := self._held.get(digest)) is None:
                raise Unauthenticated("authorization: the key is not this server's, or has been revoked")
            if len(held.calls) >= _MAX_OPEN_CALLS:
                raise ResourceExhausted(f"this key has {_MAX_OPEN_CALLS} calls open, which is its limit", retry_after=1)
            held.bucket.take()
            held.used_at = now
            calls = held.calls
            calls.add(call)
        if not call.add_callback(lambda: calls.discard(call)):
            calls.discard(call)
        return held.caller

    def refresh(self) -> None:
        with self._lock:
            long_ago = time.monotonic() - _IDLE_SECONDS
            self._held = {digest: held for digest, held in self._held.items() if held.calls or held.used_at > long_ago}
            digests = list(self._held)
        if digests:
            self._read(digests)
        if self._list_is_due:
            self._list_is_due = False
            with self._catalog.snapshot() as db:
                self._listed = keys.digests_in_force(db)

    def after_creating(self, secret: str) -> None:
        self._listed.add(digest_of(secret))

    def after_changing(self) -> None:
        """After keys are revoked or restored. A reading under way may be stale, so none from before is trusted."""
        self._changed_at = time.monotonic()
        self.refresh()

    def refreshing(self) -> AbstractContextManager[None]:
        """While that fails, calls read for themselves, and fail too."""
        self.refresh()
        return every(_REFRESH_SECONDS, self.refresh, "reading keys")

    def _count_unlisted(self) -> None:
        """The key may have just been made at another gateway, so a refusal says when the list will have it."""
        self._list_is_due = True
        try:
            self._unlisted.take()
        except ResourceExhausted:
            message = "authorization: the key is unknown, and too many such keys have come to look it up; try again"
            raise ResourceExhausted(message, retry_after=_REFRESH_SECONDS) from None

    def _read(self, digests: Collection[bytes]) -> None:
        now = time.monotonic()
        with self._catalog.snapshot() as db:
            found = {key.digest: key for key in keys.in_force(db, digests)}
        ended: list[grpc.ServicerContext] = []
        with self._lock:
            for digest in digests:
                if key := found.get(digest):
                    caller = Caller(key.key_id, role_named(key.role), key.libraries, key.library_prefix)
                    held = self._held.setdefault(digest, _Held(caller, TokenBucket(self._rate), now, now))
                    held.caller, held.read_at = caller, now
                else:
                    self._listed.discard(digest)
                    if revoked := self._held.pop(digest, None):
                        ended += revoked.calls.copy()
        for call in ended:
            call.cancel()


_STRONG = re.compile(r"[!-~]{32,512}")
_RULE = "32 to 512 ASCII characters"


def owner_keys(settings: Settings) -> list[str]:
    """Those of the setting, which holds two during a rotation, or else the one in the data folder."""
    if settings.owner_key:
        keys = settings.owner_key.get_secret_value().split()
        if not keys or not all(map(_STRONG.fullmatch, keys)):
            raise FailedPrecondition(f"TAGWEAVE_OWNER_KEY: a key must be {_RULE}; try `openssl rand -hex 32`")
        return keys
    file = settings.key_file
    if not file.exists():  # the process's umask keeps it to its owner
        write_durably(file, f"tw_{secrets.token_urlsafe(32)}\n".encode())
    key = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not _STRONG.fullmatch(key):
        raise FailedPrecondition(f"{file} must hold one key of {_RULE}; delete it to have a new key made")
    return [key]
