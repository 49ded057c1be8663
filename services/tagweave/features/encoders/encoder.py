"""Pictures and words to vectors."""

import threading
from collections.abc import Sequence

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tagweave.domain.encoders import text_encoders
from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import built_in_vocabulary
from tagweave.domain.vision.appearance import unit
from tagweave.features.encoders import dinov2, owlvit
from tagweave.features.encoders.architecture import architecture_of, text_architecture_of
from tagweave.features.encoders.files import EncoderFiles
from tagweave.features.encoders.towers import TextTower, Tower


def text_tower(files: EncoderFiles) -> TextTower:
    return TextTower(files.text_graph, files.tokenizer, text_architecture_of(files.spec).TEXT_FORMAT)


class WordEncoder:
    """A built-in word is looked up. The text tower is loaded for the first word that is not."""

    def __init__(self, files: EncoderFiles) -> None:
        self.built_in: NDArray[np.float32] = safetensors.numpy.load_file(files.vocabulary_vectors)["vectors"]
        self._rows = {word: row for row, word in enumerate(built_in_vocabulary())}
        self._files, self._loading = files, threading.Lock()
        self._tower: TextTower | None = None

    def embed(self, words: Sequence[str]) -> NDArray[np.float32]:
        """(n, d)."""
        vectors = np.empty((len(words), self.built_in.shape[1]), np.float32)
        for vector, word in zip(vectors, map(tag_identity, words), strict=True):
            row = self._rows.get(word)
            vector[:] = self._loaded().embed_word(word) if row is None else self.built_in[row]
        return vectors

    def _loaded(self) -> TextTower:
        with self._loading:
            self._tower = self._tower or text_tower(self._files)
            return self._tower


class Encoder:
    """Safe to share between threads. Each input is run alone, so its vector never depends on its company."""

    def __init__(self, files: EncoderFiles) -> None:
        self.version = files.spec.version
        self.reads_text = files.spec.reads_text
        self._name = files.spec.name
        self._patches = architecture_of(files.spec).patches
        self._image = Tower(files.image_graph)
        self._words = WordEncoder(files) if self.reads_text else None

    def embed_image(self, pixels: NDArray[np.uint8], *, rough: bool = False) -> NDArray[np.float32]:
        """(height, width, 3) RGB to (d,). A rough embedding is quicker, and only near the true one."""
        return self._image.embed(self._patches(pixels, rough))

    def embed_words(self, words: Sequence[str]) -> NDArray[np.float32]:
        """(n, d). A word that is not built in costs about a third of what a picture does."""
        if self._words is None:
            raise FailedPrecondition(f"the {self._name} encoder reads no words; set TAGWEAVE_ENCODER={text_encoders()}")
        return self._words.embed(words)


class TokenEncoder:
    """DINOv2 over a whole picture. Object search uses it, whichever encoder serves albums."""

    def __init__(self, files: EncoderFiles) -> None:
        self._tower = Tower(files.image_graph)

    def tokens(
        self, pixels: NDArray[np.uint8], rows: int, columns: int
    ) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
        """The class token, the grid of patch tokens, and the class token's attention to that grid."""
        tokens, attention = self._tower.run(dinov2.patch_grid(pixels, rows, columns))
        return tokens[0], tokens[1:].reshape(rows, columns, -1), attention[:, 1:].mean(axis=0).reshape(rows, columns)


class Proposer:
    """OWL-ViT, which gives a box for each patch of a picture. It works beside whichever encoder serves albums."""

    def __init__(self, files: EncoderFiles, grid: int) -> None:
        self.grid = grid  # patches along each side of a square picture
        self._tower = Tower(files.image_graph)
        self.words = WordEncoder(files)

    def boxes(
        self, pixels: NDArray[np.uint8], rows: int, columns: int
    ) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
        """The boxes in shares of the picture, a vector for each and a bias for each.

        A word's logit for a box is the product of their vectors, plus that bias.
        """
        embeddings, shifts, scales, offsets = self._tower.run(owlvit.patch_grid(pixels, rows, columns))
        return owlvit.boxes(offsets, rows, columns), unit(embeddings) * scales, (shifts * scales)[:, 0]
