"""LibraryService."""

import re
from collections.abc import Iterator

import grpc
from google.protobuf.empty_pb2 import Empty

from tagweave.domain.errors import InvalidArgument
from tagweave.gateway.api import fields, messages
from tagweave.gateway.api.change_streams import ChangeStreams
from tagweave.gateway.api.paging import RequestedPage
from tagweave.gateway.auth.callers import current_caller
from tagweave.gateway.maintenance.blob_gc import BlobCollector
from tagweave.gateway.operations.idempotency import idempotently, write_idempotently
from tagweave.store.catalog import feed, keys, libraries, rollbacks, schema
from tagweave.store.catalog.database import Catalog, Transaction, find_library
from tagweave.v1 import libraries_pb2 as pb
from tagweave.v1 import libraries_pb2_grpc

_SETTINGS = ("suggest_only", "auto_predict", "accept_above")


class LibraryServicer(libraries_pb2_grpc.LibraryServiceServicer):
    def __init__(self, catalog: Catalog, collector: BlobCollector, streams: ChangeStreams) -> None:
        self._streams = streams
        self._collector = collector
        self._catalog = catalog
        with self._catalog.changing() as db:
            self._paging_secret = keys.paging_secret(db)

    def CreateLibrary(self, request: pb.CreateLibraryRequest, context: grpc.ServicerContext) -> pb.Library:
        if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,62}", request.library_id):
            rule = 'must be 1 to 63 lower-case letters, digits, "-" and "_", starting with a letter or digit'
            raise InvalidArgument("library_id", rule)
        auto_predict, accept_above = (
            request.auto_predict or not request.HasField("auto_predict"),
            _accept_above(request),
        )
        with self._catalog.changing() as db:

            def create() -> pb.Library:
                library = libraries.create(db, request.library_id, auto_predict=auto_predict, accept_above=accept_above)
                return messages.library(Transaction(db, library))

            return idempotently(db, request, pb.Library, create)

    def GetLibrary(self, request: pb.GetLibraryRequest, context: grpc.ServicerContext) -> pb.Library:
        with self._catalog.reading(request.library_id) as tx:
            return messages.library(tx)

    def ListLibraries(
        self, request: pb.ListLibrariesRequest, context: grpc.ServicerContext
    ) -> pb.ListLibrariesResponse:
        caller = current_caller.get()
        page = RequestedPage(request, self._paging_secret + caller.key_id)
        with self._catalog.snapshot() as db:
            opened = libraries.listed(db, page, caller.opens(schema.libraries))
            found = [messages.library(Transaction(db, library)) for library in opened]
        return pb.ListLibrariesResponse(libraries=found, next_page_token=page.token, key_role=caller.role)

    def UpdateLibrary(self, request: pb.UpdateLibraryRequest, context: grpc.ServicerContext) -> pb.Library:
        settings = {field.name: value for field, value in request.ListFields() if field.name in _SETTINGS}
        if not settings:
            raise InvalidArgument("suggest_only", "is required, unless auto_predict or accept_above is set")
        _accept_above(request)

        def write(tx: Transaction) -> pb.Library:
            libraries.change_settings(tx, **settings)
            return messages.library(tx)

        return write_idempotently(self._catalog, request, pb.Library, write)

    def DeleteLibrary(self, request: pb.DeleteLibraryRequest, context: grpc.ServicerContext) -> Empty:
        with self._catalog.changing() as db:

            def delete() -> Empty:
                libraries.delete(Transaction(db, find_library(db, request.library_id)), force=request.force)
                return Empty()

            idempotently(db, request, Empty, delete)
        self._collector.collect()
        return Empty()

    def ListChanges(self, request: pb.ListChangesRequest, context: grpc.ServicerContext) -> pb.ListChangesResponse:
        with self._catalog.reading(request.library_id) as tx:
            page = RequestedPage(request, tx.library.uid)
            position = feed.Position(*page.after[:2]) if page.after else feed.beginning(tx)
            if page.after:  # release 0.1.0's token is one number
                rollbacks.check_log(tx, rollbacks.LogMark(*page.after[2:] or page.after[:1]))
            found, position = feed.read(tx, position, fields.labels(request.labels), page.size)
            page.after = [position.after, position.start, *rollbacks.mark_log(tx)]
        more = position.after < tx.library.change_number
        return pb.ListChangesResponse(changes=map(messages.change, found), next_page_token=page.token, more=more)

    def WatchChanges(
        self, request: pb.WatchChangesRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchChangesResponse]:
        return self._streams.watch(request, current_caller.get(), context)


def _accept_above(request: pb.CreateLibraryRequest | pb.UpdateLibraryRequest) -> float:
    if request.accept_above and not 0.5 <= request.accept_above < 1:
        raise InvalidArgument(
            "accept_above", f"is {request.accept_above}; it must be from 0.5 to below 1, or 0 for none"
        )
    return request.accept_above
