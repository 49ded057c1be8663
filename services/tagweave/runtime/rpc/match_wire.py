"""Shortlists, hits and sets of keys to and from their internal messages."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, pairwise, starmap

import numpy as np

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.matches import Candidate, Hit, Matches
from tagweave.internal.v1 import detector_pb2, index_pb2
from tagweave.runtime.rpc.wire import array_from, array_message, box_from, box_message

_MATCH_ARRAYS = ("features", "keypoints", "weights")


def images_message(pictures: Mapping[int, StoredImage]) -> index_pb2.Shortlist:
    return index_pb2.Shortlist(
        keys=list(pictures),
        folders=[image.folder for image in pictures.values()],
        widths=[image.width for image in pictures.values()],
        heights=[image.height for image in pictures.values()],
    )


def images_from(message: index_pb2.Shortlist) -> dict[int, StoredImage]:
    return dict(zip(message.keys, map(StoredImage, message.folders, message.widths, message.heights), strict=True))


def candidates_message(candidates: Sequence[Candidate]) -> index_pb2.Shortlist:
    message = images_message({each.key: each.image for each in candidates})
    if candidates:
        message.match_counts.extend([len(each.matches.weights) for each in candidates])
        for name in _MATCH_ARRAYS:
            joined = np.concatenate([getattr(each.matches, name) for each in candidates])
            getattr(message, name).CopyFrom(array_message(joined))
    return message


def candidates_from(message: index_pb2.Shortlist) -> list[Candidate]:
    if not message.keys:
        return []
    features, keypoints, weights = (array_from(getattr(message, name)) for name in _MATCH_ARRAYS)
    parts = starmap(slice, pairwise(accumulate(message.match_counts, initial=0)))
    return [
        Candidate(key, image, Matches(features[part], keypoints[part], weights[part]))
        for (key, image), part in zip(images_from(message).items(), parts, strict=True)
    ]


def hit_message(hit: Hit) -> detector_pb2.Detection:
    flags = {"certain": hit.certain, "by_appearance": hit.by_appearance, "taught": hit.taught}
    return detector_pb2.Detection(key=hit.key, box=box_message(hit.box), score=hit.score, **flags)


def hit_from(message: detector_pb2.Detection) -> Hit:
    box = box_from(message.box)
    return Hit(message.key, box, message.score, message.certain, message.by_appearance, taught=message.taught)


def bitmap_message(bitmap: bytes) -> index_pb2.KeySet:
    """The lowest bit of the first byte stands for key 0."""
    return index_pb2.KeySet(bitmap=zlib.compress(bitmap, 1))


def key_set_message(keys: Collection[int]) -> index_pb2.KeySet:
    numbers = np.fromiter(keys, np.int64, len(keys))
    bitmap = np.zeros(numbers.max(initial=0) // 8 + 1, np.uint8)
    np.bitwise_or.at(bitmap, numbers // 8, (1 << numbers % 8).astype(np.uint8))
    return bitmap_message(bitmap.tobytes())


def keys_from(message: index_pb2.KeySet) -> frozenset[int]:
    bits = np.unpackbits(np.frombuffer(bitmap_from(message), np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


def bitmap_from(message: index_pb2.KeySet) -> bytes:
    return zlib.decompress(message.bitmap) if message.bitmap else b""
