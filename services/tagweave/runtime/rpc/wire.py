"""Shared records to and from their internal messages."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.images import Image, StoredImage
from tagweave.domain.vision.appearance import Appearance
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.domain.vision.region import Region
from tagweave.internal.v1 import records_pb2
from tagweave.runtime.rpc.calls import serving_context
from tagweave.runtime.rpc.upload_memory import IncomingFile, upload_memory

CHUNK_BYTES = 2**20


def array_message(array: NDArray[Any]) -> records_pb2.Array:
    return records_pb2.Array(dtype=array.dtype.str, shape=array.shape, data=array.tobytes())


def array_from(message: records_pb2.Array) -> NDArray[Any]:
    """A read-only view of the message's bytes."""
    return np.frombuffer(message.data, message.dtype).reshape(tuple(message.shape))


def box_message(box: Box) -> records_pb2.Box:
    return records_pb2.Box(x0=box.x0, y0=box.y0, x1=box.x1, y1=box.y1)


def box_from(message: records_pb2.Box) -> Box:
    return Box(message.x0, message.y0, message.x1, message.y1)


def stored_image_message(image: StoredImage) -> records_pb2.StoredImage:
    return records_pb2.StoredImage(folder=image.folder, width=image.width, height=image.height)


def stored_image_from(message: records_pb2.StoredImage) -> StoredImage:
    return StoredImage(message.folder, message.width, message.height)


def region_message(region: Region) -> records_pb2.Region:
    return records_pb2.Region(
        features=records_pb2.LocalFeatures(
            keypoints=array_message(region.features.keypoints), descriptors=array_message(region.features.descriptors)
        ),
        appearance=records_pb2.Appearance(
            **{name: array_message(array) for name, array in vars(region.appearance).items()}
        ),
        box=box_message(region.box),
        patch=array_message(region.patch),
        is_monochrome=region.is_monochrome,
        image=stored_image_message(region.image) if region.image else None,
    )


def region_from(message: records_pb2.Region) -> Region:
    features = LocalFeatures(array_from(message.features.keypoints), array_from(message.features.descriptors))
    appearance = Appearance(**{field.name: array_from(array) for field, array in message.appearance.ListFields()})
    image = stored_image_from(message.image) if message.HasField("image") else None
    return Region(features, appearance, box_from(message.box), array_from(message.patch), message.is_monochrome, image)


def image_parts(image: Image) -> Iterator[records_pb2.ImagePart]:
    """At least one part, even for an empty file."""
    if isinstance(image, StoredImage):
        yield records_pb2.ImagePart(stored=stored_image_message(image))
    else:
        for start in range(0, max(len(image), 1), CHUNK_BYTES):
            yield records_pb2.ImagePart(chunk=image[start : start + CHUNK_BYTES])


def image_from(parts: Iterable[records_pb2.ImagePart]) -> Image:
    """A file counts against the process's room for uploads until the call ends."""
    file, context = IncomingFile(upload_memory), serving_context.get()
    watched = context is not None and context.add_callback(file.release)
    try:
        for part in parts:
            if part.HasField("stored"):
                return stored_image_from(part.stored)
            upload_memory.add(file, part.chunk, last=False)
            if file.failure:
                break
        upload_memory.finish(file)
        return file()
    finally:
        if not watched:
            file.release()
