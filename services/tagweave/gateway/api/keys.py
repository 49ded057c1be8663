"""KeyService."""

import logging
import re

import grpc

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_text
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.auth.callers import role_name, role_named
from tagweave.gateway.auth.keyring import Keyring, digest_of, new_secret
from tagweave.store.catalog import keys
from tagweave.store.catalog.database import Catalog, new_id
from tagweave.v1 import keys_pb2 as pb
from tagweave.v1 import keys_pb2_grpc
from tagweave.v1.access_pb2 import ROLE_ADMIN, ROLE_READ, ROLE_TAG

logger = logging.getLogger(__name__)

_MAX_LIBRARIES = 1000


class KeyServicer(keys_pb2_grpc.KeyServiceServicer):
    def __init__(self, catalog: Catalog, keyring: Keyring) -> None:
        self._catalog = catalog
        self._keyring = keyring
        with catalog.changing() as db:
            self._paging_secret = keys.paging_secret(db)

    def CreateKey(self, request: pb.CreateKeyRequest, context: grpc.ServicerContext) -> pb.CreateKeyResponse:
        name = checked_text(request.name, "name", 256)
        if request.role not in (ROLE_READ, ROLE_TAG, ROLE_ADMIN):
            raise InvalidArgument("role", "must be READ, TAG or ADMIN")
        prefix = request.library_prefix
        if bool(prefix) == bool(request.library_ids):
            raise InvalidArgument("library_ids", "name at least one library or give a library_prefix, but not both")
        if prefix and not re.fullmatch("[a-z0-9][a-z0-9_-]{0,60}[_-]", prefix):
            raise InvalidArgument(
                "library_prefix", 'must be the start of a library id and end in "-" or "_", as "shop-" does'
            )
        fields.at_most(request.library_ids, _MAX_LIBRARIES, "library_ids")
        library_ids = {fields.named(library_id, "library_ids") for library_id in request.library_ids}
        key_id = new_id()
        secret = new_secret(key_id)
        with self._catalog.changing() as db:
            key = keys.create(db, key_id, digest_of(secret), name, role_name(request.role), library_ids, prefix)
        self._keyring.after_creating(secret)
        logger.info("key %s was created with the role %s", key_id, key.role)
        return pb.CreateKeyResponse(key=_key(key), secret=secret)

    def ListKeys(self, request: pb.ListKeysRequest, context: grpc.ServicerContext) -> pb.ListKeysResponse:
        page = RequestedPage(request, self._paging_secret)
        with self._catalog.snapshot() as db:
            found = keys.listed(db, page)
        return pb.ListKeysResponse(keys=map(_key, found), next_page_token=page.token)

    def RevokeKey(self, request: pb.RevokeKeyRequest, context: grpc.ServicerContext) -> pb.Key:
        if not (request.key_id.isascii() and request.key_id.isalnum()):
            raise InvalidArgument("key_id", "must be a key's id, which its secret shows between the first two _")
        with self._catalog.changing() as db:
            key = keys.revoke(db, request.key_id)
        self._keyring.after_changing()
        logger.info("key %s was revoked", key.key_id)
        return _key(key)


def _key(key: keys.Key) -> pb.Key:
    return pb.Key(
        key_id=key.key_id,
        name=key.name,
        role=role_named(key.role),
        library_ids=sorted(key.libraries),
        library_prefix=key.library_prefix,
        create_time=messages.timestamp(key.create_time),
        revoke_time=messages.timestamp(key.revoke_time) if key.revoke_time else None,
    )
