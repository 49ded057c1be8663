"""Page tokens."""

import base64
import copy
import hashlib
import json
from typing import Any

from google.protobuf.message import Message

from tagweave.domain.errors import InvalidArgument
from tagweave.gateway.once import fingerprint
from tagweave.store.catalog.database import Page

_DEFAULT_SIZE, _MAX_SIZE = 100, 1000
_CHECK_BYTES = 8


class RequestedPage(Page):
    """A token holds the last row's sort key and a hash that ties it to the library and the request's filters."""

    def __init__(self, request: Any, library_uid: str = "") -> None:
        if request.page_size < 0:
            raise InvalidArgument("page_size", "must not be negative")
        super().__init__(min(request.page_size or _DEFAULT_SIZE, _MAX_SIZE))
        filters: Message = copy.copy(request)
        filters.ClearField("page_size")
        filters.ClearField("page_token")
        self._list = library_uid.encode() + fingerprint(filters)
        if request.page_token:
            try:
                token = base64.urlsafe_b64decode(request.page_token)
            except ValueError:
                token = b""
            if token[:_CHECK_BYTES] != self._check(token[_CHECK_BYTES:]):
                raise InvalidArgument("page_token", "did not come from this list with these filters")
            self.after = json.loads(token[_CHECK_BYTES:])

    @property
    def token(self) -> str:
        if self.after is None:
            return ""
        position = json.dumps(self.after).encode()
        return base64.urlsafe_b64encode(self._check(position) + position).decode()

    def _check(self, position: bytes) -> bytes:
        return hashlib.sha256(self._list + position).digest()[:_CHECK_BYTES]
