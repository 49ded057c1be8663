"""Keys to libraries. These calls need the owner's key."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from tagweave.client.parts import Part, several
from tagweave.v1 import keys_pb2 as pb
from tagweave.v1.access_pb2 import Role
from tagweave.v1.keys_pb2_grpc import KeyServiceStub


class Keys(Part):
    @cached_property
    def _stub(self) -> KeyServiceStub:
        return KeyServiceStub(self._connection.channel)

    def create(self, name: str, role: str, libraries: Sequence[str] = (), *, prefix: str = "") -> pb.CreateKeyResponse:
        """`role` is "read", "tag" or "admin". The answer's `secret` cannot be had again.

        In place of `libraries`, a `prefix` such as "shop-" opens every library whose id starts with it. With the role
        "admin", that key may also create and delete them.
        """
        request = pb.CreateKeyRequest(
            name=name, role=Role.Value(f"ROLE_{role.upper()}"), library_ids=several(libraries), library_prefix=prefix
        )
        return self._call(self._stub.CreateKey, request)

    def revoke(self, key_id: str) -> pb.Key:
        return self._call(self._stub.RevokeKey, pb.RevokeKeyRequest(key_id=key_id))

    def list(self) -> Iterator[pb.Key]:
        return self._connection.pages(self._stub.ListKeys, pb.ListKeysRequest(), "keys")
