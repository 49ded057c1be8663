"""Turns the measures of a word in a photo into the odds that it fits. One small network serves all words.

Words differ in how readily the models answer to them: `close-up` is near most photos, and `zebra` near few. Those
traits are estimated from a word's vectors, so they are known for any word. `python -m benchmarks.words.fit` writes the
weights, one file for each encoder.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.detections import Detections
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.domain.network import Network, stored_weights


@dataclass(frozen=True)
class Traits:
    """Of a word over ordinary photos: its mean log share, the mean and deviation of its strength, and its mean lag."""

    share_weights: NDArray[np.float64]  # (d, 1), on the encoder's vector
    detection_weights: NDArray[np.float64]  # (512, 3), on the detector's
    offsets: NDArray[np.float64]  # (4,)
    bounds: NDArray[np.float64]  # (2, 4): of the built-in words, beyond which the network has seen nothing

    def of(self, words: Lexicon) -> NDArray[np.float64]:
        """(words, 4)."""
        estimates = np.hstack([words.vectors @ self.share_weights, words.detector_vectors @ self.detection_weights])
        return np.asarray(np.clip(estimates + self.offsets, *self.bounds))


@dataclass(frozen=True)
class Calibration:
    traits: Traits
    network: Network


def inputs(log_shares: NDArray[np.float64], found: Detections, traits: NDArray[np.float64]) -> NDArray[np.float64]:
    """(..., words, inputs). `traits` has one more column than `Traits.of` gives: whether the word is a thing."""
    measures = np.stack([log_shares, found.strengths, found.lags, found.log_shares], axis=-1)
    return np.concatenate([measures, np.broadcast_to(traits, (*log_shares.shape, traits.shape[1]))], axis=-1)


@cache
def calibration_for(encoder_version: str) -> Calibration:
    stored = stored_weights("tagweave.contexts.words", f"calibrations/{encoder_version.partition('-')[0]}.json")
    return Calibration(Traits(**stored["traits"]), Network(**stored["network"]))
