"""WatchChanges. Each stream reads the catalog at its follower's pace, and holds no transaction while it sends."""

import secrets
import struct
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from tagweave.domain.errors import InvalidArgument, ResourceExhausted, Unauthenticated, Unavailable
from tagweave.gateway.api.change_values import with_value
from tagweave.gateway.api.paging import Seal
from tagweave.gateway.auth.callers import Caller
from tagweave.gateway.maintenance.sequencer import Sequencer
from tagweave.runtime.rpc.calls import busy, stop_if_cancelled
from tagweave.runtime.rpc.cores import Cores
from tagweave.runtime.rpc.interceptors import MAX_CALLS
from tagweave.store.catalog import feed, journal, keys, merged_feed, schema
from tagweave.store.catalog.database import Catalog, give_way
from tagweave.store.catalog.merged_feed import Cursor
from tagweave.store.catalog.rollbacks import JournalMark
from tagweave.v1.libraries_pb2 import Change, WatchChangesRequest, WatchChangesResponse

MAX_OF_A_KEY = 16
_MAX_STREAMS = MAX_CALLS // 2  # each keeps a thread, and other calls need theirs
_CHANGES_AT_ONCE = 200
_BYTES_AT_ONCE = 2**20
_HEARTBEAT_SECONDS = 15
# Of one length and never twice the same, so that a token shows nothing of how busy other libraries are.
_TOKEN = struct.Struct(">qq?qqq8sq8s")


class ChangeStreams:
    def __init__(self, catalog: Catalog, sequencer: Sequencer) -> None:
        self._catalog, self._sequencer = catalog, sequencer
        self._open: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._closed = False
        # However many followers read, other calls keep their share of the processor and of the catalog's connections.
        # Those that are up to date have a queue of their own, so that they never wait for another's backlog.
        self._live, self._backlogs = Cores(1), Cores(1)
        with catalog.changing() as db:
            self._secret = keys.paging_secret(db)

    def close(self) -> None:
        """Sends the followers on to another gateway."""
        self._closed = True
        self._sequencer.interrupt()

    def watch(
        self, request: WatchChangesRequest, caller: Caller, context: grpc.ServicerContext
    ) -> Iterator[WatchChangesResponse]:
        silence = _heartbeat_seconds(request)
        seal = Seal(self._secret, f"changes of {caller.prefix or caller.key_id}".encode())
        cursor = _cursor(seal, request.resume_token) if request.resume_token else None
        context.add_callback(self._sequencer.interrupt)

        def over() -> bool:
            return self._closed or not context.is_active()

        with self._counted(caller):
            self._sequence_earlier_writes(caller)
            heartbeat_at, was_caught_up, caught_up = 0.0, False, cursor is not None
            while not over():
                with (self._live if caught_up else self._backlogs).turn_of(caller.key_id):
                    changes, cursor, caught_up = self._read(caller, cursor)
                if changes or (caught_up and not was_caught_up) or time.monotonic() >= heartbeat_at:
                    yield WatchChangesResponse(changes=changes, resume_token=_token(seal, cursor), caught_up=caught_up)
                    heartbeat_at, was_caught_up = time.monotonic() + silence, caught_up
                if caught_up:
                    self._sequencer.wait_for(cursor.position, heartbeat_at - time.monotonic(), over)
        if self._closed:
            raise Unavailable("the gateway is stopping; call again with the last token")

    @contextmanager
    def _counted(self, caller: Caller) -> Iterator[None]:
        with self._lock:
            if self._open[caller.key_id] >= MAX_OF_A_KEY:
                raise ResourceExhausted(f"this key has {MAX_OF_A_KEY} streams open, which is its limit", retry_after=1)
            if self._open.total() >= _MAX_STREAMS:
                raise busy()
            self._open[caller.key_id] += 1
        try:
            yield
        finally:
            with self._lock:
                self._open -= Counter([caller.key_id])

    def _sequence_earlier_writes(self, caller: Caller) -> None:
        """So that `caught_up` covers all that was committed before the call."""
        awaited = self._pending(caller)
        while awaited:
            stop_if_cancelled()
            self._sequencer.sequence()
            if awaited := awaited & self._pending(caller):
                give_way()

    def _pending(self, caller: Caller) -> set[tuple[str, int]]:
        with self._catalog.snapshot() as db:
            return journal.pending(db, caller.opens(schema.journal))

    def _read(self, caller: Caller, cursor: Cursor | None) -> tuple[list[Change], Cursor, bool]:
        with self._catalog.snapshot() as db:
            if not (caller.is_owner or keys.is_in_force(db, caller.key_id)):
                raise Unauthenticated("authorization: the key has been revoked")
            cursor = cursor or merged_feed.beginning(db)
            reading = merged_feed.Reading(db, cursor, _CHANGES_AT_ONCE, caller.opens(schema.journal))
            changes, size = [], 0
            for change in filter(None, map(with_value, reading)):
                changes.append(change)
                if (size := size + change.ByteSize()) >= _BYTES_AT_ONCE:
                    break
        return changes, reading.cursor, reading.is_at_end


def _heartbeat_seconds(request: WatchChangesRequest) -> float:
    if not request.HasField("heartbeat"):
        return _HEARTBEAT_SECONDS
    seconds = request.heartbeat.seconds + request.heartbeat.nanos / 1e9
    if not 0.1 <= seconds <= 60:
        raise InvalidArgument("heartbeat", f"is {seconds:g} seconds; it must be from 0.1 to 60")
    return seconds


def _token(seal: Seal, cursor: Cursor) -> str:
    assert cursor.mark
    within = cursor.within or feed.Position(0)
    numbers = cursor.position, cursor.start, cursor.within is not None, within.after, within.start
    return seal.close(_TOKEN.pack(*numbers, *cursor.mark, secrets.token_bytes(8)))


def _cursor(seal: Seal, token: str) -> Cursor:
    if (packed := seal.open(token)) is None:
        raise InvalidArgument("resume_token", "did not come from this server, for this key or its prefix")
    position, start, is_within, after, within_start, *mark, _ = _TOKEN.unpack(packed)
    return Cursor(position, start, feed.Position(after, within_start) if is_within else None, JournalMark(*mark))
