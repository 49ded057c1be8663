"""The appearance of a picture, place by place, and that of a boxed object."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.box import Box

TOKEN_WIDTH = 384
TOKEN_LENGTH = 256  # the norm of a stored token; no entry of a real one is above half of it, so each fits a byte
FINE = 3  # colour cells along a token's side
COLOUR_BINS = (6, 16, 16)  # lightness, green to red, blue to yellow
PARTS = 5  # along each side of a box
GREY_PIXELS = 8  # pixels of `TokenGrid.shades` along a token's side
CODED_REGIONS = 64
CODE_WORDS = TOKEN_WIDTH // 64

_TRACE = 1e-12  # of every cell in every piece, so that a box too thin to measure divides by no zero


@dataclass(frozen=True)
class TokenGrid:
    """DINOv2's view of a whole picture."""

    tokens: NDArray[np.int8]  # (rows, columns, 384)
    summary: NDArray[np.int8]  # (384,): the class token
    attention: NDArray[np.float32]  # (rows, columns): the class token's, above 0; it dwells on objects
    colours: NDArray[np.int16]  # (3 * rows, 3 * columns): a bin for each cell
    shades: NDArray[np.uint8]  # (8 * rows, 8 * columns): the picture in grey; this name is stored


@dataclass(frozen=True)
class Appearance:
    """A boxed object."""

    pooled: NDArray[np.float32]  # (384,) of unit length
    # (384,): tells the object from the rest of its photo. Its product with `pooled` is 1.
    direction: NDArray[np.float32]
    summary: NDArray[np.float32]  # (384,) of unit length: its photo's class token
    parts: NDArray[np.float32]  # (25, 384) of unit length, row by row over the box
    part_weights: NDArray[np.float32]  # (25,), which sum to 1
    colour_odds: NDArray[np.float32]  # one entry a bin, from 0 to 1: how surely that colour means the object
    grey_levels: NDArray[np.float32]  # about 256 samples, in rows over the box


def unit(vectors: NDArray[np.floating] | NDArray[np.int8]) -> NDArray[np.float32]:
    """Each vector along the last axis at unit length."""
    floats = vectors.astype(np.float32, copy=False)
    return np.asarray(floats / np.maximum(np.sqrt(np.vecdot(floats, floats)), 1e-9)[..., None], np.float32)


def cell_shares(edges: Sequence[float], cells: int) -> NDArray[np.float32]:
    """(spans, cells): how much of each cell along a side lies between two edges, given as shares of that side."""
    covered = (np.array(edges, np.float32)[:, None] * cells - np.arange(cells, dtype=np.float32)).clip(0, 1)
    return np.asarray(covered[1:] - covered[:-1])


def shares_in(part: Box, pieces: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """(pieces * pieces, cells): how much of each cell of a grid lies in each piece of a part of the picture."""
    down = cell_shares(np.linspace(part.y0, part.y1, pieces + 1).tolist(), shape[0])
    across = cell_shares(np.linspace(part.x0, part.x1, pieces + 1).tolist(), shape[1])
    return np.asarray(np.kron(down, across) + _TRACE, np.float32)


def pooled_in(grid: TokenGrid, part: Box) -> NDArray[np.float32]:
    """The mean token of a part of the picture. A box holds background too, so tokens count by their attention."""
    inside = shares_in(part, 1, grid.attention.shape)[0]
    weights = (inside / inside.max()) ** 2 * grid.attention.ravel()
    return unit(weights / weights.max() @ grid.tokens.reshape(-1, TOKEN_WIDTH))
