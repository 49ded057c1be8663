"""SigLIP 2 base (Tschannen et al. 2025). It has SigLIP's towers, and a tokenizer for many languages."""

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Resampling

from tagweave.features.encoders import siglip
from tagweave.features.encoders.siglip import image_graph, text_graph, tokenizer
from tagweave.features.encoders.towers import TextFormat

__all__ = ["TEXT_FORMAT", "image_graph", "patches", "text_graph", "tokenizer"]

TEXT_FORMAT = TextFormat(prompt="a photo of {}.", tokens=64, end_token=1, pad_token=0)


def patches(pixels: NDArray[np.uint8], rough: bool) -> NDArray[np.float32]:
    return siglip.patches(pixels, rough, Resampling.BILINEAR)
