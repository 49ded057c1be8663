"""The index's records to and from their messages."""

from collections.abc import Iterable

from tagweave.index.quantisation.quantiser import Picture
from tagweave.index.storage.key_bitmap import KeyBitmap
from tagweave.internal.v1 import index_pb2, shards_pb2
from tagweave.runtime.rpc.match_wire import bitmap_from
from tagweave.runtime.rpc.wire import stored_image_from, stored_image_message


def in_scope(request: index_pb2.SearchRequest, keys: KeyBitmap) -> KeyBitmap:
    if request.HasField("allowed"):
        keys &= KeyBitmap.from_bytes(bitmap_from(request.allowed))
    return keys - KeyBitmap.from_bytes(bitmap_from(request.excluded))


def picture_messages(pictures: Iterable[Picture]) -> list[shards_pb2.Picture]:
    return [
        shards_pb2.Picture(key=each.key, image=stored_image_message(each.image), feature_count=each.feature_count)
        for each in pictures
    ]


def pictures_from(messages: Iterable[shards_pb2.Picture]) -> list[Picture]:
    return [Picture(each.key, stored_image_from(each.image), each.feature_count) for each in messages]
