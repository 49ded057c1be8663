"""To sRGB, from an ICC profile or from the code points of ITU-T H.273 ("nclx")."""

import io
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms


class Nclx(NamedTuple):
    primaries: int
    transfer: int


_D65 = (0.3127, 0.3290)
_SRGB = ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060))
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_WIDE_PRIMARIES = {9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}  # x, y of red, green, blue
_GAMMAS = {5: 2.8, 8: 1.0, 17: 2.6}  # the curves of ordinary video are shown as sRGB's, so they are not listed
_PQ, _HLG = 16, 18
_WHITE_NITS = 203  # of paper in an HDR picture
_KNEE = 0.75  # above this, HDR highlights are pressed into what is left
_STEPS = 2**14


def srgb(picture: Image.Image, profile: bytes | None, nclx: Nclx | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError):  # a broken or mismatched profile is ignored, as viewers do
            target = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(picture, io.BytesIO(profile), target, outputMode="RGB") or picture
    if picture.mode != "RGB":
        picture = picture.convert("RGB")
    if nclx is None or (nclx.primaries not in _WIDE_PRIMARIES and nclx.transfer not in (*_GAMMAS, _PQ, _HLG)):
        return picture
    srgb_from_source = np.linalg.solve(_xyz_from(_SRGB), _xyz_from(_WIDE_PRIMARIES.get(nclx.primaries, _SRGB)))
    light = _light(nclx.transfer).astype(np.float32)[np.asarray(picture)] @ srgb_from_source.T.astype(np.float32)
    if nclx.transfer in (_PQ, _HLG):
        peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)  # all channels alike, which keeps the hue
        light *= (_KNEE + (1 - _KNEE) * (peak - _KNEE) / (peak + 1 - 2 * _KNEE)) / peak
    steps = np.linspace(0, 1, _STEPS + 1)
    codes = np.where(steps <= 0.0031308, 12.92 * steps, 1.055 * steps ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * codes).round().astype(np.uint8)[(light.clip(0, 1) * _STEPS + 0.5).astype(np.uint16)])


def _xyz_from(primaries: tuple[tuple[float, float], ...]) -> NDArray[np.float64]:
    corners = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65)]).T
    return np.asarray(corners[:, :3] * np.linalg.solve(corners[:, :3], corners[:, 3]))


def _light(transfer: int) -> NDArray[np.float64]:
    """For each of the 256 codes, with white paper at 1."""
    code = np.linspace(0, 1, 256)
    if transfer == _PQ:
        power = code ** (32 / 2523)
        nits = 10_000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
        return np.asarray(nits / _WHITE_NITS)
    if transfer == _HLG:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return np.asarray(1000 * scene**1.2 / _WHITE_NITS)
    if transfer in _GAMMAS:
        return np.asarray(code ** _GAMMAS[transfer])
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
