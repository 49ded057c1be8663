"""Decides every public call from its key and its descriptor. What no rule allows is refused."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor

from tagweave.domain.errors import InvalidArgument, PermissionDenied, Unauthenticated
from tagweave.gateway.auth.callers import Caller, current_caller
from tagweave.gateway.auth.keyring import Keyring, owner_keys
from tagweave.gateway.auth.request_limits import refuse_if_oversized
from tagweave.runtime.settings import Settings
from tagweave.store.catalog.database import Catalog
from tagweave.v1 import access_pb2
from tagweave.v1.access_pb2 import ROLE_ADMIN, ROLE_OWNER, Role
from tagweave.v1.photos_pb2 import AddPhotosRequest

# Any other call that names no library is the owner's alone.
OF_NO_LIBRARY = {
    "tagweave.v1.LibraryService.ListLibraries",
    "tagweave.v1.LibraryService.WatchChanges",
    "tagweave.v1.StatusService.GetStatus",
}
# Not for a key that names its libraries, whatever its role.
NEEDING_A_PREFIX = {"tagweave.v1.LibraryService.CreateLibrary", "tagweave.v1.LibraryService.DeleteLibrary"}
# Any other field that names a second library needs a key to it, or its answer would show which libraries exist.
# These two look only among the shares of the caller's own.
_AMONG_OWN_SHARES = {
    "tagweave.v1.DeleteShareRequest.borrower_library_id",
    "tagweave.v1.UseShareRequest.owner_library_id",
}


@dataclass(frozen=True)
class _Rule:
    name: str
    role: "Role.ValueType"
    names_library: bool
    needs_prefix: bool
    other_libraries: tuple[str, ...]  # fields

    @classmethod
    def of(cls, method: MethodDescriptor) -> Self:
        role: Role.ValueType = method.GetOptions().Extensions[access_pb2.role]
        names_library = "library_id" in method.input_type.fields_by_name
        if role and not names_library and method.full_name not in OF_NO_LIBRARY:
            role = ROLE_OWNER
        others = (field for field in method.input_type.fields if field.name.endswith("_library_id"))
        fields = tuple(field.name for field in others if field.full_name not in _AMONG_OWN_SHARES)
        return cls(method.name, role, names_library, method.full_name in NEEDING_A_PREFIX, fields)


class KeyGuard:
    def __init__(self, keyring: Keyring, services: Iterable[str]) -> None:
        self._keyring = keyring
        self._rules = {
            f"/{service}/{method.name}": _Rule.of(method)
            for service in services
            for method in descriptor_pool.Default().FindServiceByName(service).methods
        }

    def __call__(self, method: str, context: grpc.ServicerContext) -> Callable[[Any], None] | None:
        caller = self._keyring.admit(_secret(context), context)
        current_caller.set(caller)
        if method.startswith("/grpc.reflection."):
            return None
        rule = self._rules.get(method)
        if rule is None or not rule.role:
            raise PermissionDenied(f"{method} names no role, so no key may call it")
        if rule.needs_prefix:
            caller.require_prefix(rule.name)
        caller.require_role(rule.role, rule.name)
        return _RequestCheck(rule, caller)


class _RequestCheck:
    """Sees each message of one call before its servicer does."""

    def __init__(self, rule: _Rule, caller: Caller) -> None:
        self._rule = rule
        self._caller = caller
        self._library_id: str | None = None

    def __call__(self, request: Any) -> None:
        refuse_if_oversized(request)
        if self._rule.names_library:
            self._keep_to_library(request.library_id)
        for field in self._rule.other_libraries:
            if library_id := getattr(request, field):
                self._caller.require_library(library_id, field)
        if isinstance(request, AddPhotosRequest) and request.upload.replace:  # it can drop tags, as deleting does
            self._caller.require_role(ROLE_ADMIN, "replace")

    def _keep_to_library(self, library_id: str) -> None:
        if self._library_id is None:
            if not library_id and not self._caller.is_owner:
                raise InvalidArgument("library_id", "must not be empty")
            self._caller.require_library(library_id, "library_id")
            self._library_id = library_id
        elif library_id not in ("", self._library_id):
            raise InvalidArgument("library_id", "must not change within a stream")


@contextmanager
def open_keyring(settings: Settings, catalog: Catalog) -> Iterator[Keyring]:
    with catalog.changing():  # or gateways that first start together on one folder would each make a key
        keyring = Keyring(catalog, owner_keys(settings), settings.rate_limit)
    with keyring.refreshing():
        yield keyring


def _secret(context: grpc.ServicerContext) -> str:
    scheme, _, secret = str(dict(context.invocation_metadata()).get("authorization", "")).partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("authorization: send the metadata `authorization: Bearer KEY`")
    return secret.strip()
