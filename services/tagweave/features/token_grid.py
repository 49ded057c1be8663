"""A picture's grid of DINOv2 tokens, and the few binary codes that stand for it in the index."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.appearance import (
    CODED_REGIONS,
    COLOUR_BINS,
    FINE,
    GREY_PIXELS,
    TOKEN_LENGTH,
    TOKEN_WIDTH,
    TokenGrid,
    unit,
)
from tagweave.features.encoders.encoder import TokenEncoder
from tagweave.features.encoders.patches import halved_if_ample

_MAX_TOKENS = 640  # sets the cost of an import
_MIN_TOKENS = 144
_PIXELS_A_TOKEN = 24**2  # between those bounds
_CHROMA_STEP = 7


def shape(pixels: NDArray[np.uint8]) -> tuple[int, int]:
    """The rows and columns of a picture's grid."""
    height, width, _ = pixels.shape
    count = min(max(height * width / _PIXELS_A_TOKEN, _MIN_TOKENS), _MAX_TOKENS)
    rows, columns = (min(max(round(math.sqrt(count * r)), 1), int(count)) for r in (height / width, width / height))
    return rows, columns


def extract(pixels: NDArray[np.uint8], encoder: TokenEncoder) -> TokenGrid:
    rows, columns = shape(pixels)
    summary, tokens, attention = encoder.tokens(pixels, rows, columns)
    if not (pixels.shape[0] % 2 or pixels.shape[1] % 2):  # halving an odd side would shift the cells
        pixels = halved_if_ample(pixels, (GREY_PIXELS * columns, GREY_PIXELS * rows))
    cells = cv2.resize(pixels, (FINE * columns, FINE * rows), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(cells.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    colours = _colour_bins(np.asarray(lab, np.float32))
    grey = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY)
    grey_levels = np.asarray(
        cv2.resize(grey, (GREY_PIXELS * columns, GREY_PIXELS * rows), interpolation=cv2.INTER_AREA), np.uint8
    )
    return TokenGrid(_bytes(tokens), _bytes(summary), attention.clip(1e-9), colours, grey_levels)


def binary_codes(grid: TokenGrid) -> NDArray[np.uint64]:
    """(64, 6): the signs of the mean token of each region.

    Regions grow from the tokens least like one another, so that a small object gets one of its own.
    """
    tokens = unit(grid.tokens.reshape(-1, TOKEN_WIDTH))
    nearest, regions = np.full(len(tokens), -np.inf, np.float32), np.zeros(len(tokens), np.intp)
    seeds = [int(grid.attention.argmax())]
    for region in range(CODED_REGIONS):
        similarities = tokens @ tokens[seeds[-1]]
        regions[similarities > nearest] = region
        nearest = np.maximum(nearest, similarities)
        seeds.append(int(nearest.argmin()))
    members = (regions == np.arange(CODED_REGIONS)[:, None]).astype(np.float32)
    sums = members @ tokens + tokens[seeds[:-1]] / 100  # a region may have no member
    return np.packbits(sums > 0, axis=1).view(np.uint64)


def _bytes(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    return np.rint(unit(vectors) * TOKEN_LENGTH).clip(-127, 127).astype(np.int8)


def _colour_bins(lab: NDArray[np.float32]) -> NDArray[np.int16]:
    """Chroma is taken relative to lightness, so that a colour keeps its bin in the shade."""
    lightness = lab[..., :1]
    chroma = lab[..., 1:] * 60 / (lightness + 25) / _CHROMA_STEP + COLOUR_BINS[1] / 2
    places = np.concatenate([lightness / 100 * COLOUR_BINS[0], chroma], axis=2).astype(np.intp)
    return np.asarray(np.ravel_multi_index(tuple(places.transpose(2, 0, 1)), COLOUR_BINS, mode="clip"), np.int16)
