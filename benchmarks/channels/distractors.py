"""Generated photos whose vectors have the spread of real ones, and gather in clusters as real ones do.

Half of a distractor's variance comes from a real parent, and half from a Gaussian with the covariance of all the real
photos. No parent is of the queried set, so no distractor shows a queried object, and the lists are not trained on one.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.channels.real import RealPhotos
from tagweave.domain.vision.appearance import CODED_REGIONS, TOKEN_WIDTH, unit
from tagweave.index.retrieval.text_similarity import Pictures, TextScorer

_HALF = np.float32(np.sqrt(0.5))
_DRAWS = 16_384  # from a Gaussian. Two are added for each use, so hardly any is met twice
_REGIONS = 2**19
_FLIPS = 4  # one bit in two to this power is flipped at each use of a region
_SCENES = 4000
_OWN_SHARE = 0.5  # of the real deviation, by which a photo differs from its scene
_LOGIT_SPREAD = 0.3


class _Gaussian:
    def __init__(self, real: NDArray[np.float32], random: np.random.Generator) -> None:
        self.mean, self._random = real.mean(axis=0), random
        variances, axes = np.linalg.eigh(np.cov(real, rowvar=False))
        scales = (axes * np.sqrt(variances.clip(0) / 2)).T.astype(np.float32)
        self._draws = random.standard_normal((_DRAWS, len(axes)), np.float32) @ scales

    def noise(self, count: int) -> NDArray[np.float32]:
        these, those = self._random.integers(_DRAWS, size=(2, count))
        return np.asarray(self._draws[these] + self._draws[those])

    def children(self, parents: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(self.mean + _HALF * (parents - self.mean + self.noise(len(parents))))


class Codes:
    def __init__(self, real: RealPhotos) -> None:
        self._random = random = np.random.default_rng(0)
        signs = np.unpackbits(real.binary_codes.view(np.uint8)).reshape(-1, TOKEN_WIDTH) - np.float32(0.5)
        gaussian, parents = (
            _Gaussian(signs, random),
            random.integers(real.queried * CODED_REGIONS, len(signs), _REGIONS),
        )
        regions = [np.packbits(gaussian.children(signs[some]) > 0, axis=1) for some in np.split(parents, 64)]
        self._regions = np.concatenate(regions).view(np.uint64)
        self._flips = np.bitwise_and.reduce(random.integers(2**64, size=(_FLIPS, _DRAWS, 6), dtype=np.uint64))

    def __call__(self, count: int) -> NDArray[np.uint64]:
        regions, flips = (
            each.take(self._random.integers(len(each), size=(count, CODED_REGIONS)), axis=0)
            for each in (self._regions, self._flips)
        )
        return np.asarray(regions ^ flips)


class Embeddings:
    def __init__(self, real: RealPhotos) -> None:
        self._real, self._random = real, np.random.default_rng(1)
        self._gaussian = _Gaussian(real.embeddings, self._random)

    def __call__(self, count: int) -> NDArray[np.float32]:
        parents = self._random.integers(self._real.queried, len(self._real), count)
        return unit(self._gaussian.children(self._real.embeddings[parents]))


class TextEvidence:
    """Describing a photo takes 3 ms, so a few thousand scenes are described, and each photo varies one of them.

    Text has no labelled object to keep out, so any real photo may be a parent. A scene has its parent's boxes.
    """

    def __init__(self, real: RealPhotos, scorer: TextScorer) -> None:
        self._random = random = np.random.default_rng(2)
        self._gaussian, parents = _Gaussian(real.embeddings, random), random.integers(len(real), size=_SCENES)
        centres = np.array([each.centre for each in real.proposals])
        centres = centres[parents] + np.float32(_OWN_SHARE) * _Gaussian(centres, random).noise(_SCENES)
        embeddings = unit(self._gaussian.children(real.embeddings[parents]))
        scenes = zip(embeddings, parents.tolist(), centres, strict=True)
        rows = [scorer.picture(vector, replace(real.proposals[row], centre=centre)) for vector, row, centre in scenes]
        self._scenes = Pictures._make(map(np.concatenate, zip(*rows, strict=True)))

    def __call__(self, count: int) -> Pictures:
        scenes = self._random.integers(_SCENES, size=count)
        made = Pictures._make(array[scenes] for array in self._scenes)
        made.embeddings[:] = unit(made.embeddings + np.float32(_OWN_SHARE) * self._gaussian.noise(count))
        made.biases[:] += self._random.normal(0, _LOGIT_SPREAD, made.biases.shape)
        likely = made.built_in_chances.view(np.uint16) > np.float16(0.1).view(np.uint16)
        chances = made.built_in_chances[likely].astype(np.float64)
        odds = np.exp(self._random.normal(0, _LOGIT_SPREAD, len(chances)))
        made.built_in_chances[likely] = chances * odds / (1 - chances + chances * odds)
        return made
