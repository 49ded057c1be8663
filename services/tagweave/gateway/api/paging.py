"""Page tokens."""

import base64
import copy
import hashlib
import json
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from google.protobuf.message import Message

from tagweave.domain.errors import InvalidArgument
from tagweave.gateway.api import fields
from tagweave.gateway.operations.idempotency import fingerprint
from tagweave.store.catalog.database import Page

_DEFAULT_SIZE, _MAX_SIZE = 100, 1000


class Seal:
    """Makes tokens that a caller can neither read nor alter, and that are good for one purpose."""

    def __init__(self, secret: str, purpose: bytes) -> None:
        self._cipher = AESSIV(hashlib.sha256(f"page tokens of {secret}".encode()).digest())
        self._purpose = [purpose]

    def close(self, data: bytes) -> str:
        return base64.urlsafe_b64encode(self._cipher.encrypt(data, self._purpose)).decode()

    def open(self, token: str) -> bytes | None:
        try:
            return self._cipher.decrypt(base64.urlsafe_b64decode(token), self._purpose)
        except (ValueError, InvalidTag):
            return None


class RequestedPage(Page):
    """A token is the last row's sort key, encrypted, and bound to the kind of request and its filters."""

    def __init__(self, request: Any, secret: str) -> None:
        """`secret` is the library's uid, which is random and which no caller sees, or else the server's secret."""
        super().__init__(fields.number(request.page_size, "page_size", default=_DEFAULT_SIZE, limit=_MAX_SIZE))
        filters: Message = copy.copy(request)
        filters.ClearField("page_size")
        filters.ClearField("page_token")
        self._seal = Seal(secret, fingerprint(filters))
        if request.page_token:
            if (position := self._seal.open(request.page_token)) is None:
                raise InvalidArgument("page_token", "did not come from this list with these filters")
            self.after = json.loads(position)

    @property
    def token(self) -> str:
        return "" if self.after is None else self._seal.close(json.dumps(self.after).encode())
