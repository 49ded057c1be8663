"""What is derived from a picture, and where it is kept."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.photos.edits import Edit
from tagweave.domain.photos.images import Image, StoredImage
from tagweave.domain.vision.appearance import TokenGrid, pooled_in
from tagweave.domain.vision.box import Box, checked_box
from tagweave.domain.vision.local_features import IndexedFeatures, LocalFeatures
from tagweave.domain.vision.proposals import Proposals
from tagweave.domain.vision.region import Region, is_monochrome, patch_in
from tagweave.features import alignment, proposals, rootsift, token_grid
from tagweave.features.appearance import describe_appearance
from tagweave.features.decoder.protocol import WorkingCopy
from tagweave.features.decoding import pixels_of, thumbnail_of, working_copy_of
from tagweave.features.encoders.loading import Encoder, Proposer, TokenEncoder
from tagweave.store.blobs.arrays import packed, unpacked
from tagweave.store.blobs.storage import Blobs, MissingBlob

_SENT_PIXELS = 800_000  # 2.4 MB, which fits one message beside the rest of a sent picture


def search_blobs(image: StoredImage, pixels: NDArray[np.uint8], encoder: TokenEncoder) -> dict[str, bytes]:
    """What object search needs of a picture, by key."""
    features, grid = rootsift.extract(pixels, image.width, image.height), token_grid.extract(pixels, encoder)
    indexed = IndexedFeatures(features.keypoints, features.descriptors, token_grid.binary_codes(grid))
    return _packed_for_search(image, vars(indexed), vars(grid))


def _packed_for_search(
    image: StoredImage, features: Mapping[str, NDArray[Any]], grid: Mapping[str, NDArray[Any]]
) -> dict[str, bytes]:
    return {image.local_features_key: packed(features, ["descriptors"]), image.token_grid_key: packed(grid, ["tokens"])}


@dataclass(frozen=True)
class Wanted:
    """Which of a picture's derived blobs."""

    local_features: bool = False  # with the token grid
    embedding: bool = False
    proposals: bool = False


class Extractor:
    def __init__(self, blobs: Blobs, encoder: Encoder, token_encoder: TokenEncoder, proposer: Proposer) -> None:
        self._blobs = blobs
        self._encoder = encoder
        self._token_encoder = token_encoder
        self._proposer = proposer

    def using(self, encoder: Encoder) -> "Extractor":
        return Extractor(self._blobs, encoder, self._token_encoder, self._proposer)

    def ingest(self, data: bytes, folder: str, *, local_features: bool) -> tuple[WorkingCopy, dict[str, bytes]]:
        """The working copy and the blobs to write, so that waiting for the disk need not hold a core."""
        copy = working_copy_of(data)
        image = StoredImage(folder, copy.width, copy.height)
        derived = self._derived(image, copy.jpeg, Wanted(local_features, embedding=True, proposals=local_features))
        return copy, {image.working_copy_key: copy.jpeg, **derived}

    def restore(self, image: StoredImage, wanted: Wanted) -> None:
        searched = image.local_features_key, image.token_grid_key
        lacking = Wanted(
            wanted.local_features and not all(map(self._blobs.exists, searched)),
            wanted.embedding and not self._is_whole(image.embedding_key(self._encoder.version)),
            wanted.proposals and not self._is_whole(image.proposals_key),
        )
        if lacking != Wanted():
            self._derive_again(image, lacking)

    def describe_region(self, image: Image, box: Box | None) -> Region:
        whole = grid = None
        if isinstance(image, bytes):
            copy = working_copy_of(image, query=True)
            jpeg, width, height = copy.jpeg, copy.width, copy.height
        else:
            jpeg, width, height = self._working_copy(image), image.width, image.height
            with suppress(MissingBlob):
                whole = IndexedFeatures(**self._blobs.read_arrays(image.local_features_key))
                grid = TokenGrid(**self._blobs.read_arrays(image.token_grid_key))
        box, pixels = checked_box(box or Box(0, 0, width, height), width, height), pixels_of(jpeg)
        if grid is None:
            grid = token_grid.extract(pixels, self._token_encoder)
            if not isinstance(image, bytes):  # as it was stored, so that its loss changes no answer
                grid = TokenGrid(**unpacked(packed(vars(grid), ["tokens"])))
        appearance = describe_appearance(grid, box, width, height)
        features = rootsift.describe_region(pixels, width, height, box, whole)
        patch = patch_in(pixels, box.scaled(1 / width, 1 / height))
        return Region(
            features, appearance, box, patch, is_monochrome(pixels), None if isinstance(image, bytes) else image
        )

    def describe_file(self, data: bytes) -> tuple[WorkingCopy, LocalFeatures, TokenGrid, NDArray[np.uint8]]:
        copy = working_copy_of(data, query=True)
        pixels = pixels_of(copy.jpeg)
        features, grid = (
            rootsift.extract(pixels, copy.width, copy.height),
            token_grid.extract(pixels, self._token_encoder),
        )
        return copy, features, grid, patch_in(pixels, Box(0, 0, 1, 1), _SENT_PIXELS)

    def embed(
        self, image: Image, box: Box | None = None, *, with_proposals: bool = False
    ) -> tuple[NDArray[np.float32], Proposals | None]:
        """Of the picture, or of the part of it in a box."""
        if isinstance(image, bytes):
            copy = working_copy_of(image)
            size, pixels = (copy.width, copy.height), pixels_of(copy.jpeg)
            found = proposals.extract(pixels, *size, self._proposer) if with_proposals else None
            if box is None:
                return self._encoder.embed_image(pixels), found
        else:
            found = None
            if with_proposals:
                found = Proposals(**self._stored(image, image.proposals_key, Wanted(proposals=True)))
            if box is None:
                key = image.embedding_key(self._encoder.version)
                return self._stored(image, key, Wanted(embedding=True))["embedding"], found
            size, pixels = (image.width, image.height), pixels_of(self._working_copy(image))
        box = checked_box(box, *size)
        x0, y0, x1, y1 = box.scaled(pixels.shape[1] / size[0], pixels.shape[0] / size[1])
        part = pixels[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]
        return self._encoder.embed_image(part), found and found.within(box)

    def embed_crop(self, image: StoredImage, box: Box) -> NDArray[np.float32]:
        """It is kept, since every review of an object has its candidates judged again.

        So is the box's mean token. Each new photo is compared with both, for every example in its library.
        """
        part = checked_box(box, image.width, image.height).scaled(1 / image.width, 1 / image.height)
        vector = self._encoder.embed_image(patch_in(pixels_of(self._working_copy(image)), part))
        kept = {"embedding": vector}
        with suppress(MissingBlob):
            kept["token"] = pooled_in(TokenGrid(**self._blobs.read_arrays(image.token_grid_key)), part)
        self._write(image, {image.crop_key(self._encoder.version, box): packed(kept)})
        return vector

    def align(self, old: StoredImage, new: StoredImage) -> Edit | None:
        return alignment.align(self._picture(old), self._picture(new), alignment.AlignmentOptions())

    def render(self, image: StoredImage, box: Box | None, size: int) -> tuple[bytes, tuple[int, int]]:
        width, height = image.width, image.height
        box = checked_box(box, width, height) if box else Box(0, 0, width, height)
        part = box.scaled(1 / width, 1 / height)
        return thumbnail_of(self._working_copy(image), part, size)

    def _picture(self, image: StoredImage) -> alignment.Picture:
        pixels = pixels_of(self._working_copy(image))

        def features() -> LocalFeatures:
            with suppress(MissingBlob):
                return IndexedFeatures(**self._blobs.read_arrays(image.local_features_key))
            return rootsift.extract(pixels, image.width, image.height)

        return alignment.Picture(pixels, image.width, image.height, features)

    def _is_whole(self, key: str) -> bool:
        with suppress(MissingBlob):
            return self._blobs.exists(key) and bool(self._blobs.read_arrays(key))  # a read may come from memory
        return False

    def _stored(self, image: StoredImage, key: str, remedy: Wanted) -> dict[str, NDArray[Any]]:
        """It is derived again if it is missing or damaged."""
        with suppress(MissingBlob):
            return self._blobs.read_arrays(key)
        self._derive_again(image, remedy)
        return self._blobs.read_arrays(key)

    def _working_copy(self, image: StoredImage) -> bytes:
        try:
            return self._blobs.read(image.working_copy_key)
        except MissingBlob:
            advice = "unless it was just deleted, add the same file again to mend it, which keeps its tags"
            raise MissingBlob(f"the photo's stored copy is gone; {advice}") from None

    def _derive_again(self, image: StoredImage, wanted: Wanted) -> None:
        blobs: dict[str, bytes] = {}
        if wanted.proposals:  # a picture from release 0.1.0 lacks them, and has its features at twice the size
            with suppress(MissingBlob):
                keys = image.local_features_key, image.token_grid_key
                blobs = _packed_for_search(image, *map(self._blobs.read_arrays, keys))
        self._write(image, blobs | self._derived(image, self._working_copy(image), wanted))

    def _write(self, image: StoredImage, blobs: dict[str, bytes]) -> None:
        for key, data in blobs.items():
            self._blobs.write(key, data)
        if not self._blobs.exists(image.working_copy_key):  # deleted meanwhile: leave nothing of it behind
            self._blobs.delete_folder(image.folder)

    def _derived(self, image: StoredImage, jpeg: bytes, wanted: Wanted) -> dict[str, bytes]:
        pixels = pixels_of(jpeg)
        blobs = search_blobs(image, pixels, self._token_encoder) if wanted.local_features else {}
        if wanted.embedding:
            vector = self._encoder.embed_image(pixels)
            blobs[image.embedding_key(self._encoder.version)] = packed({"embedding": vector})
        if wanted.proposals:
            found = proposals.extract(pixels, image.width, image.height, self._proposer)
            blobs[image.proposals_key] = packed(vars(found))
        return blobs
