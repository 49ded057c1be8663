"""What a photo's region proposals say of some words."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.proposals import Proposals

WORD_BOXES = 32  # a photo's first proposals, which were chosen for their words

_OBJECTNESS_DISCOUNT = 0.5  # a clear object draws every word a little
_PLAIN_SHARE = 0.02  # of the photo; a smaller box counts for less
_NOTHING = -8.0  # the logit of a box that is not there, far below that of any real best box

Number = TypeVar("Number", np.float32, np.uint8)


class Boxes(NamedTuple):
    """All but the vectors of a photo's word boxes, padded to their usual number. Each is (..., WORD_BOXES)."""

    objectness: NDArray[np.float32]
    log_shares: NDArray[np.float32]

    @classmethod
    def of(cls, proposals: Proposals) -> "Boxes":
        log_shares = np.log(np.maximum(proposals.shares, 1e-4))
        return cls(padded(proposals.objectness, 0), padded(log_shares, np.log(_PLAIN_SHARE)))


class Detections(NamedTuple):
    """Of the box that speaks most for each word."""

    outlines: NDArray[np.intp]  # rows of the boxes that fit the words best, which are more often whole things
    strengths: NDArray[np.float32]
    lags: NDArray[np.float32]  # of its logit behind that of the built-in word that fits the box best; at most 0
    log_shares: NDArray[np.float32]


def padded(rows: NDArray[Number], value: float = _NOTHING) -> NDArray[Number]:
    """To WORD_BOXES rows."""
    whole = np.full((WORD_BOXES, *rows.shape[1:]), value, rows.dtype)
    whole[: len(rows)] = rows[:WORD_BOXES]
    return whole


def detections(logits: NDArray[np.float32], boxes: Boxes) -> Detections:
    """`logits` is (..., WORD_BOXES, words)."""
    smallness = np.minimum(boxes.log_shares - np.float32(np.log(_PLAIN_SHARE)), 0)
    strengths = logits + (smallness / 2 - _OBJECTNESS_DISCOUNT * boxes.objectness)[..., None]
    rows = strengths.argmax(axis=-2)
    best = np.take_along_axis(logits, rows[..., None, :], axis=-2)[..., 0, :]
    lags = np.minimum(best - np.take_along_axis(boxes.objectness, rows, axis=-1), 0)
    outlines = (logits + smallness[..., None] / 2).argmax(axis=-2)
    return Detections(outlines, strengths.max(axis=-2), lags, np.take_along_axis(boxes.log_shares, rows, axis=-1))


def detect(proposals: Proposals, detector_vectors: NDArray[np.float32]) -> Detections:
    first = proposals.only(np.arange(min(len(proposals.boxes), WORD_BOXES)))
    return detections(padded(first.logits(detector_vectors)), Boxes.of(proposals))
