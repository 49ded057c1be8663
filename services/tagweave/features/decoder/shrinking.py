"""A picture of any mode to a small, opaque one of eight bits."""

import numpy as np
from PIL import Image, ImageFilter
from PIL.ExifTags import Base

_PLAIN_MODES = ("L", "RGB", "CMYK")
_BAND_PIXELS = 2**22
# For choosing a background.
_SAMPLE_SIDE = 512
_CLEAR_ALPHA = 32
_CUT_OUT_SHARE = 0.1  # of the pixels are clear in a cut-out; a screenshot's rounded corners are fewer
_NEAR_BLACK, _NEAR_WHITE = 48, 208
_LOST_SHARE = 0.25  # of an outline


def shrunk(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    """In mode L, RGB or CMYK, laid on white, or on black if white would hide its outline."""
    if picture.mode in _PLAIN_MODES and not picture.has_transparency_data:
        return picture if picture.size == size else picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    # Band by band, so that there is never a second copy at full size.
    rows = max(1, _BAND_PIXELS // picture.width)
    bands = [(0, top, picture.width, min(top + rows, picture.height)) for top in range(0, picture.height, rows)]
    levels = _levels(picture, bands) if picture.mode.startswith(("I", "F")) else None
    narrow = Image.new("L" if Image.getmodebase(picture.mode) == "L" else "RGB", (size[0], picture.height))
    background = "black" if not levels and _needs_black(picture) else "white"
    for box in bands:
        band = _scaled(picture.crop(box), *levels) if levels else _flattened(picture.crop(box), narrow.mode, background)
        narrow.paste(band.resize((size[0], band.height), Image.Resampling.LANCZOS), box[:2])
    return narrow.resize(size, Image.Resampling.LANCZOS)


def _levels(picture: Image.Image, bands: list[tuple[int, int, int, int]]) -> tuple[float, float]:
    """The values of black and white in deep grey."""
    tiff = getattr(picture, "tag_v2", {})
    if picture.mode.startswith("I;16"):
        white = 4095.0 if tiff.get(Base.BitsPerSample) == (12,) else 65535.0
    else:
        brightest = (np.nan_to_num(np.asarray(picture.crop(box)), posinf=0).max() for box in bands)
        white = max(1.0 if picture.mode == "F" else 65535.0, *map(float, brightest))
    # Pillow heeds "white is zero" only up to eight bits.
    return (white, 0.0) if tiff.get(Base.PhotometricInterpretation) == 0 else (0.0, white)


def _scaled(band: Image.Image, black: float, white: float) -> Image.Image:
    """Pillow's own conversion would clip deep grey, not scale it."""
    deep = np.nan_to_num(np.asarray(band, np.float32))
    grey = (((deep - black) / (white - black)).clip(0, 1) * 255).round().astype(np.uint8)
    if "transparency" in band.info:
        grey[deep == band.info["transparency"]] = 255
    return Image.fromarray(grey)


def _needs_black(picture: Image.Image) -> bool:
    """Goes by the visible pixels that border on clear ones, since only those can merge with the background."""
    if not picture.has_transparency_data:
        return False
    size = min(picture.width, _SAMPLE_SIDE), min(picture.height, _SAMPLE_SIDE)
    sample = picture.resize(size, Image.Resampling.NEAREST).convert("RGBA")
    alpha = sample.getchannel("A")
    clear = np.asarray(alpha) < _CLEAR_ALPHA
    beside_clear = np.asarray(alpha.filter(ImageFilter.MinFilter(3))) < _CLEAR_ALPHA
    outline = np.asarray(sample.convert("L"))[beside_clear & ~clear]
    lost_on_white, lost_on_black = (outline > _NEAR_WHITE).sum(), (outline < _NEAR_BLACK).sum()
    return bool(clear.mean() >= _CUT_OUT_SHARE and lost_on_white > max(lost_on_black, _LOST_SHARE * len(outline)))


def _flattened(band: Image.Image, mode: str, background: str) -> Image.Image:
    if not band.has_transparency_data:
        return band.convert(mode)
    layer = band.convert("RGBA")
    canvas = Image.new("RGB", band.size, background)
    canvas.paste(layer, mask=layer)
    return canvas.convert(mode)
