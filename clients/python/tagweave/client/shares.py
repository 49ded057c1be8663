"""Group models that one library lets another use."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from tagweave.client.parts import Part
from tagweave.v1 import shares_pb2 as pb
from tagweave.v1.shares_pb2_grpc import ShareServiceStub


class Shares(Part):
    @cached_property
    def _stub(self) -> ShareServiceStub:
        return ShareServiceStub(self._connection.channel)

    def create(self, borrower: str) -> pb.Share:
        """Offer this library's models to another."""
        request = pb.CreateShareRequest(library_id=self._library, borrower_library_id=borrower)
        return self._call(self._stub.CreateShare, request)

    def delete(self, borrower: str) -> None:
        request = pb.DeleteShareRequest(library_id=self._library, borrower_library_id=borrower)
        self._call(self._stub.DeleteShare, request)

    def use(self, owner: str | None) -> None:
        """Tag with the models that another library offers, or with None, with this one's own."""
        self._call(self._stub.UseShare, pb.UseShareRequest(library_id=self._library, owner_library_id=owner or ""))

    def given(self) -> Sequence[pb.Share]:
        return [share for share in self.list() if share.owner_library_id == self._library]

    def list(self) -> Iterator[pb.Share]:
        return self._connection.pages(self._stub.ListShares, pb.ListSharesRequest(library_id=self._library), "shares")
