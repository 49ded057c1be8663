"""Scores each owner's photos with a linear discriminant that is fitted to everyone else's.

In whitened coordinates a tag's discriminant is the mean of its photos, less the mean of all. Holding an owner out is
then a subtraction, so two passes over the photos do what one fit for each owner would. Memory is one vector a tag.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class OwnedPhoto:
    key: str
    owner: str  # one owner's photos resemble each other, and would make any tag of theirs look visible
    tags: Sequence[str]


@dataclass(frozen=True)
class PredictabilityOptions:
    sample_size: int = 4096  # photos that the whitening is estimated from
    min_others: int = 10  # photos without the tag; with fewer there is nothing to tell it from
    min_separation: float = 0.5  # for normal scores, an area of 0.64 under the ROC curve
    min_standard_errors: float = 2.0  # by chance, the separation over n owners varies by about sqrt(2 / n)


@dataclass(frozen=True)
class Predictability:
    separation: float  # of held-out photos with the tag from those without, in standard deviations of the score
    predictable: bool


@dataclass(frozen=True)
class _Whitening:
    mean: Vectors
    white_from_centred: Vectors
    variances: Vectors  # after whitening; under 1


@dataclass(frozen=True)
class _OwnerSums:
    photos: int
    total: Vectors
    rows: list[int]  # of the owner's tags
    counts: NDArray[np.int64]  # (rows,)
    sums: Vectors  # (rows, d)


def measure_tags(
    photos: Sequence[OwnedPhoto], read: Callable[[str], Vectors], options: PredictabilityOptions | None = None
) -> dict[str, Predictability]:
    """A tag with one owner, or on nearly every photo, cannot be measured and is left out."""
    options = options or PredictabilityOptions()
    tags = sorted({tag for photo in photos for tag in photo.tags})
    if not tags:
        return {}
    rows = {tag: row for row, tag in enumerate(tags)}
    sample = photos[:: math.ceil(len(photos) / options.sample_size)]
    whitening = _whitening(np.stack([read(photo.key) for photo in sample]))

    total = np.zeros_like(whitening.mean)
    sums, counts = np.zeros((len(tags), len(total)), np.float32), np.zeros(len(tags), np.int64)
    for own in _by_owner(photos, rows, read, whitening):
        total += own.total
        sums[own.rows] += own.sums
        counts[own.rows] += own.counts

    scores, owners = np.zeros(len(tags)), np.zeros(len(tags), np.int64)
    for own in _by_owner(photos, rows, read, whitening):
        elsewhere = counts[own.rows] - own.counts
        others = max(len(photos) - own.photos, 1)
        usable = (elsewhere > 0) & (others - elsewhere >= options.min_others)
        held, elsewhere = np.array(own.rows, np.int64)[usable], elsewhere[usable]
        mean = (total - own.total) / others
        discriminants = (sums[held] - own.sums[usable]) / elsewhere[:, None] - mean
        spreads = np.sqrt(discriminants**2 @ whitening.variances).clip(min=1e-6)
        above_all = ((own.sums[usable] / own.counts[usable, None] - mean) * discriminants).sum(axis=1) / spreads
        scores[held] += above_all / (1 - elsewhere / others)  # above those without the tag
        owners[held] += 1

    measured = {}
    for row in np.flatnonzero(owners):
        separation = float(scores[row] / owners[row])
        least = max(options.min_separation, options.min_standard_errors * math.sqrt(2 / owners[row]))
        measured[tags[row]] = Predictability(separation, separation >= least)
    return measured


def _whitening(sample: Vectors) -> _Whitening:
    """It evens out the strongest directions alone. In full, it would leave a few photos all equally far apart."""
    mean = sample.mean(axis=0)
    variances, directions = np.linalg.eigh((sample - mean).T @ (sample - mean) / len(sample))
    variances = variances.clip(min=0)
    shrunk = variances + (variances**2).sum() / (variances.sum() + 1e-9) + 1e-9
    return _Whitening(mean, directions / np.sqrt(shrunk), variances / shrunk)


def _by_owner(
    photos: Sequence[OwnedPhoto], rows: dict[str, int], read: Callable[[str], Vectors], whitening: _Whitening
) -> Iterator[_OwnerSums]:
    owned: defaultdict[str, list[OwnedPhoto]] = defaultdict(list)
    for photo in photos:
        owned[photo.owner].append(photo)
    for own in owned.values():
        counts = Counter(tag for photo in own for tag in photo.tags)
        places = {tag: place for place, tag in enumerate(counts)}
        total, sums = np.zeros_like(whitening.mean), np.zeros((len(counts), len(whitening.mean)), np.float32)
        for photo in own:
            white = (read(photo.key) - whitening.mean) @ whitening.white_from_centred
            total += white
            sums[[places[tag] for tag in photo.tags]] += white
        yield _OwnerSums(len(own), total, [rows[tag] for tag in counts], np.array([*counts.values()], np.int64), sums)
