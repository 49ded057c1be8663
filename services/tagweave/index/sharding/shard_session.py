"""One shard's part in one search."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tagweave.domain.errors import InvalidArgument
from tagweave.index.channels.channel import AnyChannel, ShardView
from tagweave.index.messages import in_scope, picture_messages
from tagweave.index.replication.replica import Holding
from tagweave.index.retrieval.search import is_few
from tagweave.index.storage.key_bitmap import KeyBitmap
from tagweave.internal.v1 import index_pb2
from tagweave.internal.v1 import shards_pb2 as pb
from tagweave.runtime.rpc.record_wire import record_from, record_message
from tagweave.runtime.rpc.wire import array_from, array_message


@dataclass(frozen=True)
class ChannelSearch:
    """What the caller asked for."""

    name: str
    channel: AnyChannel
    scope: index_pb2.SearchRequest
    query: object  # of the channel's `query_type`


class ShardSession:
    """Keeps to the generations that the replica had at the start. Each step names one of them by its quantiser."""

    def __init__(self, holding: Holding, search: ChannelSearch) -> None:
        self.search = search
        scope = partial(in_scope, search.scope)
        self.views = {each.quantiser_name: ShardView(search.scope.library, each, scope) for each in holding}

    def summaries(self) -> pb.Summaries:
        return pb.Summaries(generations=[summary_of(view) for view in self.views.values()])

    def answer(self, step: pb.SearchShardRequest) -> pb.SearchShardResponse:
        view, channel = self.views[step.quantiser], self.search.channel
        match step.WhichOneof("step"):
            case "count":
                return pb.SearchShardResponse(count=array_message(channel.count(view, array_from(step.count))))
            case "search":
                raw = channel.search_shard(view, self.search.query, record_from(channel.plan_type, step.search))
                return pb.SearchShardResponse(search=record_message(raw))
            case "pictures":
                pictures = view.generation.pictures(view.generation.rows_in(KeyBitmap.of(array_from(step.pictures))))
                return pb.SearchShardResponse(pictures=pb.Pictures(pictures=picture_messages(pictures)))
        raise InvalidArgument("step", "is not one that follows an opening")


def summary_of(view: ShardView) -> pb.Summary:
    generation, searched = view.generation, view.searched
    few = generation.pictures(searched) if is_few(generation, searched) else []
    return pb.Summary(
        quantiser=generation.quantiser_name,
        live_pictures=int(np.count_nonzero(generation.live)),
        searched_pictures=int(np.count_nonzero(searched)),
        few=picture_messages(few),
    )
