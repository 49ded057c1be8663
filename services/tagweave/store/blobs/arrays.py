"""Named arrays in one safetensors file. What is derived from a picture is stored with its checksum among them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

from tagweave.store.blobs.four_bits import halved, restored

_CHECKSUM = "checksum"
_LEVELS = ".levels"  # ends the name of what restores an array that is kept in four bits


class DamagedArrays(Exception):
    pass


def _checksum(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """XXH3, since a search checks tens of megabytes."""
    digest = xxhash.xxh3_64()
    for name in sorted(arrays):
        array = np.ascontiguousarray(arrays[name])
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.data)
    return digest.digest()


def saved(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """With no checksum, for a file that has one in its name."""
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def packed(arrays: Mapping[str, NDArray[Any]], in_four_bits: Collection[str] = ()) -> bytes:
    arrays = dict(arrays)
    for name in in_four_bits:
        arrays[name], arrays[name + _LEVELS] = halved(arrays[name])
    return saved({**arrays, _CHECKSUM: np.frombuffer(_checksum(arrays), np.uint8)})


def unpacked(data: bytes) -> dict[str, NDArray[Any]]:
    try:
        arrays = safetensors.numpy.load(data)
        checksum = arrays.pop(_CHECKSUM).tobytes()
    except (safetensors.SafetensorError, KeyError) as error:
        raise DamagedArrays from error
    if checksum != _checksum(arrays):
        raise DamagedArrays
    for name in [name for name in arrays if name + _LEVELS in arrays]:
        arrays[name] = restored(arrays[name], arrays.pop(name + _LEVELS))
    return arrays
