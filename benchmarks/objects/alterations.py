"""Makes a hard negative of any object's pixels: the same design with a part in other colours, or other lettering."""

import string

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.detector.scoring import SameMeasures

Pixels = NDArray[np.uint8]

# A right copy that differs by this much is a variant, which the sets' truth does not tell apart.
OTHER_COLOURS, OTHER_LETTERING = 0.16, 0.6

_GOOD_VIEW, _LITTLE_CONFLICT = 0.65, 0.3
_VISIBLE_CHANGE = 12  # the mean change of the pixels' chroma, in Lab, at which anyone calls a design recoloured


def altered(patch: Pixels, seen: SameMeasures, random: np.random.Generator) -> list[Pixels]:
    """Those that could be told from a copy that is seen so well."""
    if seen.colour >= OTHER_COLOURS:
        return []
    is_legible = seen.agreement > _GOOD_VIEW and seen.worst_conflict < _LITTLE_CONFLICT
    made = recoloured(patch, random), relettered(patch, random) if is_legible else None
    return [each for each in made if each is not None]


def recoloured(patch: Pixels, random: np.random.Generator) -> Pixels | None:
    """None if it has too little colour to change."""
    hsv, rows = cv2.cvtColor(patch, cv2.COLOR_RGB2HSV_FULL), len(patch)
    height = round(rows * random.uniform(0.3, 1))
    top = random.integers(rows - height + 1)
    hsv[top : top + height, :, 0] += np.uint8(random.integers(20, 236))
    changed = np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), np.uint8)
    before, after = (cv2.cvtColor(each, cv2.COLOR_RGB2Lab)[..., 1:].astype(float) for each in (patch, changed))
    return changed if np.linalg.norm(after - before, axis=2).mean() >= _VISIBLE_CHANGE else None


def relettered(patch: Pixels, random: np.random.Generator) -> Pixels:
    """A word is written on a band across its middle, in the two shades that were there."""
    (rows, columns), changed = patch.shape[:2], patch.copy()
    height, width = round(rows * random.uniform(0.12, 0.2)), round(columns * random.uniform(0.35, 0.6))
    top, left = round(rows * random.uniform(0.25, 0.6)), (columns - width) // 2
    if not (band := changed[top : top + height, left : left + width]).size:
        return changed
    word = np.zeros((40, 130), np.uint8)
    cv2.putText(word, "".join(random.choice(list(string.ascii_uppercase), 5)), (2, 34), 0, 1.3, (255,), 4)
    ink = cv2.resize(word, (width, height), interpolation=cv2.INTER_AREA)[..., None] / 255
    dark, light = np.quantile(band.reshape(-1, 3), (0.1, 0.9), axis=0)
    band[:] = dark + ink * (light - dark)
    return changed
