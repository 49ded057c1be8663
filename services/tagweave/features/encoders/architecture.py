"""What an encoder's module provides. `domain/encoders.py` has the table that names the modules."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.encoders import EncoderSpec
from tagweave.features.encoders.graph import Weights
from tagweave.features.encoders.towers import TextFormat


class Architecture(Protocol):
    def patches(self, pixels: NDArray[np.uint8], rough: bool) -> NDArray[np.float32]:
        """(height, width, 3) RGB of any size to the image graph's input, as the model was trained to see it.

        `rough` allows a smaller input, for a search that someone waits for.
        """

    def image_graph(self, weights: Weights) -> bytes:
        """An ONNX model with one input. The first row of its first output is the embedding."""


class TextArchitecture(Architecture, Protocol):
    """The module of an encoder that reads text has these too."""

    TEXT_FORMAT: TextFormat

    def tokenizer(self, downloads: Path) -> bytes:
        """A tokenizer.json, from the folder with the row's `tokenizer_files`."""

    def text_graph(self, weights: Weights) -> bytes:
        """As `image_graph`, from token ids."""


def architecture_of(spec: EncoderSpec) -> Architecture:
    return cast(Architecture, import_module(f"tagweave.features.encoders.{spec.name}"))


def text_architecture_of(spec: EncoderSpec) -> TextArchitecture:
    return cast(TextArchitecture, architecture_of(spec))
