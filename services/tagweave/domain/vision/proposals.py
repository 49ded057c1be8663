"""A photo's region proposals: the few boxes against which any word can be scored, with no model run on the photo."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.box import Box

PROPOSAL_WIDTH = 512

_STEP = 0.335  # in deviations: the best uniform step for 16 levels of a Gaussian (Max 1960)
_INSIDE = 0.8  # of a proposal's area, for it to belong to a part of the photo


@dataclass(frozen=True)
class Proposals:
    """A word's logit for a box is the product of their vectors, plus the box's bias. These names are stored."""

    boxes: NDArray[np.float32]  # (n, 4), in pixels of the upright, full-size photo
    shares: NDArray[np.float32]  # (n,): of the photo's area
    objectness: NDArray[np.float32]  # (n,): the logit of the built-in word that fits the box best
    biases: NDArray[np.float32]  # (n,)
    # A box's vector is the centre, plus its step times 512 levels of four bits each.
    centre: NDArray[np.float32]  # (512,)
    steps: NDArray[np.float32]  # (n,)
    codes: NDArray[np.uint8]  # (n, 256)

    @classmethod
    def encoded(
        cls,
        boxes: NDArray[np.float32],
        shares: NDArray[np.float32],
        objectness: NDArray[np.float32],
        biases: NDArray[np.float32],
        vectors: NDArray[np.float32],
    ) -> "Proposals":
        centre = vectors.mean(axis=0)
        steps = np.maximum(_STEP * (vectors - centre).std(axis=1), 1e-9)
        low, high = np.hsplit((np.floor((vectors - centre) / steps[:, None]).clip(-8, 7) + 8).astype(np.uint8), 2)
        return cls(boxes, shares, objectness, biases, centre, steps, low | high << 4)

    @classmethod
    def none(cls) -> "Proposals":
        nothing = np.zeros(0, np.float32)
        centre, codes = np.zeros(PROPOSAL_WIDTH, np.float32), np.zeros((0, PROPOSAL_WIDTH // 2), np.uint8)
        return cls(nothing.reshape(0, 4), nothing, nothing, nothing, centre, nothing, codes)

    @property
    def side(self) -> float:
        """In pixels, of a square as large as the photo. 0 if there is no proposal."""
        areas = (self.boxes[:, 2:] - self.boxes[:, :2]).prod(axis=1)
        return float(np.sqrt(areas.sum() / self.shares.sum())) if self.shares.any() else 0

    def logits(self, words: NDArray[np.float32]) -> NDArray[np.float32]:
        """(boxes, words), from the detector's unit vectors of the words."""
        levels = np.hstack([self.codes & 15, self.codes >> 4]) - np.float32(7.5)
        return np.asarray((levels * self.steps[:, None] + self.centre) @ words.T + self.biases[:, None], np.float32)

    def box(self, row: int) -> Box:
        return Box(*self.boxes[row].tolist())

    def only(self, rows: NDArray[np.intp]) -> "Proposals":
        return replace(self, **{name: array[rows] for name, array in vars(self).items() if name != "centre"})

    def distinct(self) -> list[int]:
        """One row for each object, the clearest first."""
        kept: list[int] = []
        for row in np.argsort(-self.objectness, kind="stable").tolist():
            if self.box(row).area and not any(self.box(row).is_same_object(self.box(other)) for other in kept):
                kept.append(row)
        return kept

    def within(self, part: Box) -> "Proposals":
        """As if the photo were only that part. There may be none."""
        boxes = [self.box(row) for row in range(len(self.boxes))]
        inside = np.flatnonzero(
            [box.is_same_object(part) or box.intersection(part).area >= _INSIDE * box.area for box in boxes]
        )
        shares = np.array([boxes[row].intersection(part).area / part.area for row in inside], np.float32)
        return replace(self.only(inside), shares=shares)
