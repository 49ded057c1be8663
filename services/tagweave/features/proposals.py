"""Chooses the boxes of the open-vocabulary detector that are worth keeping."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.proposals import Proposals
from tagweave.features.encoders.loading import Proposer

_FOR_WORDS = 32  # with these, tags are as accurate as with every box
_KEPT = 48
_MIN_SHARE = 0.01  # of the photo, for a box that is kept for its words
_OBJECTNESS_DISCOUNT = 0.5  # so that the sky's box is kept beside those of clearer things
_MAX_STRETCH = 3  # of the grid of patches; a panorama is squeezed beyond it


def extract(pixels: NDArray[np.uint8], width: int, height: int, proposer: Proposer) -> Proposals:
    """`width` and `height` are those of the full-size photo."""
    stretch = math.sqrt(min(max(height / width, 1 / _MAX_STRETCH), _MAX_STRETCH))
    rows, columns = round(proposer.grid * stretch), round(proposer.grid / stretch)
    boxes, vectors, biases = proposer.boxes(pixels, rows, columns)
    logits = vectors @ proposer.words.built_in.T + biases[:, None]
    shares, objectness = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), logits.max(axis=1)
    kept = choose(boxes, shares, logits)
    in_pixels = boxes[kept] * np.array([width, height, width, height], np.float32)
    return Proposals.encoded(in_pixels, shares[kept], objectness[kept], biases[kept], vectors[kept])


def choose(boxes: NDArray[np.float32], shares: NDArray[np.float32], logits: NDArray[np.float32]) -> list[int]:
    """The best box of each word, strongest first. Then the clearest distinct objects, however small."""
    objectness = logits.max(axis=1)
    evidence = np.where(shares[:, None] > _MIN_SHARE, logits - _OBJECTNESS_DISCOUNT * objectness[:, None], -np.inf)
    winners = evidence.argmax(axis=0)[np.argsort(-evidence.max(axis=0), kind="stable")]
    for_words = list(dict.fromkeys(winners.tolist()))[:_FOR_WORDS]
    corner_and_size = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    distinct = cv2.dnn.NMSBoxes(corner_and_size, (objectness - objectness.min() + 1).tolist(), 0, 0.5)
    return list(dict.fromkeys([*for_words, *(int(row) for row in distinct if shares[row] > 0)]))[:_KEPT]
