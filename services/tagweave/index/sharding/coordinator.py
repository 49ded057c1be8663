"""Runs one search on one replica of each shard, under one quantiser."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.errors import Unavailable
from tagweave.index.channels.channel import ShardView
from tagweave.index.messages import pictures_from
from tagweave.index.quantisation.quantiser import Picture
from tagweave.index.replication.libraries import Libraries
from tagweave.index.replication.peers import Peers, ShardStream
from tagweave.index.retrieval.search import is_small
from tagweave.index.sharding.shard_session import ChannelSearch, ShardSession, summary_of
from tagweave.index.storage.generation import Generation
from tagweave.index.storage.shard import Shard
from tagweave.internal.v1 import shards_pb2 as pb
from tagweave.runtime.rpc.record_wire import record_from, record_message
from tagweave.runtime.rpc.wire import array_from, array_message

_TRIES = 3  # of a shard, each at its next replica


def search_all_shards(libraries: Libraries, peers: Peers, search: ChannelSearch) -> Any:
    """Gives the channel's result."""
    holding = libraries.holding(search.scope.library, search.scope.change_number)
    heard = partial(libraries.hear, search.scope.library, holding)
    with _coordinating(peers, ShardSession(holding, search), heard) as coordinator:
        return search.channel.merge(coordinator, search.query)


class Coordinator:
    """The `Shards` that a channel is given. This replica works on its own shard while the others work on theirs.

    No turn at a core is held while a shard is awaited, so replicas that call one another cannot deadlock.
    """

    def __init__(
        self, session: ShardSession, quantiser: str, streams: Sequence[ShardStream], others: Sequence[pb.Summary]
    ) -> None:
        self._session, self._channel, self._query = session, session.search.channel, session.search.query
        self._quantiser, self._streams, self._others = quantiser, streams, others
        self.own = session.views[quantiser]
        self.live_pictures = int(np.count_nonzero(self.own.generation.live)) + sum(s.live_pictures for s in others)
        self.searched_pictures = len(self.own.searched_keys) + sum(s.searched_pictures for s in others)

    def whole(self) -> ShardView | None:
        return None if self._streams else self.own

    def few(self) -> ShardView | None:
        pictures = [picture for each in (summary_of(self.own), *self._others) for picture in pictures_from(each.few)]
        few = Generation(unindexed=tuple(pictures))
        is_all = len(pictures) == self.searched_pictures
        return replace(self.own, generation=few) if is_all and is_small(few.feature_counts) else None

    def count(self, terms: NDArray[Any]) -> NDArray[Any]:
        theirs = self._send(pb.SearchShardRequest(count=array_message(terms)))
        counts = [self._channel.count(self.own, terms), *(array_from(each.count) for each in theirs)]
        return reduce(np.add, counts)

    def search(self, plan: object) -> list[Any]:
        theirs = self._send(pb.SearchShardRequest(search=record_message(plan)))
        own = self._channel.search_shard(self.own, self._query, plan)
        return [own, *(record_from(self._channel.raw_type, each.search) for each in theirs)]

    def pictures(self, keys: NDArray[np.int64]) -> list[Picture]:
        theirs = self._send(step := pb.SearchShardRequest(pictures=array_message(keys)))
        results = [self._session.answer(step), *theirs]
        found = {picture.key: picture for each in results for picture in pictures_from(each.pictures.pictures)}
        return [found[key] for key in keys.tolist()]

    def _send(self, step: pb.SearchShardRequest) -> Iterator[pb.SearchShardResponse]:
        """Returns at once. The results are awaited as they are read."""
        step.quantiser = self._quantiser
        for stream in self._streams:
            stream.send(step)
        return (stream.receive() for stream in self._streams)


@contextmanager
def _coordinating(peers: Peers, session: ShardSession, heard: Callable[[str], None]) -> Iterator[Coordinator]:
    """Under the newest quantiser that all hold. `heard` is given each shard's newest."""
    shared = list(session.views)
    newest = shared[0]
    with ExitStack() as open_streams:

        def opened(shard: Shard) -> ShardStream:
            stream = open_streams.enter_context(peers.stream(shard))
            stream.send(pb.SearchShardRequest(quantiser=newest, opening=_opening(shard, session.search)))
            return stream

        streams, summaries = [opened(shard) for shard in peers.others], list[pb.Summary]()
        for place, shard in enumerate(peers.others):
            for tries_left in reversed(range(_TRIES)):
                try:
                    theirs = streams[place].receive().opening.generations
                    heard(theirs[0].quantiser)
                    if newest:
                        shared = _also_in(shared, theirs, shard)
                        summaries += theirs
                    break
                except Unavailable:
                    if not tries_left:
                        raise
                    streams[place].close()
                    streams[place] = opened(shard)
        others = [each for each in summaries if each.quantiser == shared[0]]
        # A library without a quantiser is whole in each replica, so this one needs nothing of theirs.
        yield Coordinator(session, shared[0], streams if newest else [], others)
        open_streams.close()
        for stream in streams:
            stream.await_end()


def _opening(shard: Shard, search: ChannelSearch) -> pb.Opening:
    opening = pb.Opening(shard=pb.Shard(number=shard.number, count=shard.count), channel=search.name)
    opening.scope.CopyFrom(search.scope)
    opening.scope.ClearField("descriptors")  # the query has them, and two copies may not fit one message
    opening.query.CopyFrom(record_message(search.query))
    return opening


def _also_in(quantisers: Sequence[str], summaries: Sequence[pb.Summary], shard: Shard) -> list[str]:
    theirs = {summary.quantiser for summary in summaries}
    if shared := [name for name in quantisers if name in theirs]:
        return shared
    raise Unavailable(f"{shard} of the search index is changing its quantiser; try again shortly")
