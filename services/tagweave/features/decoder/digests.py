"""Tells whether two pictures have the same pixels."""

import hashlib

from PIL import Image

_BAND_ROWS = 16  # few enough to stay in the processor's cache


def pixel_digest(picture: Image.Image, prefix: str = "") -> str:
    """SHA-256 of the prefix and then the pixels, with no second copy of the picture. Photos are stored with it."""
    digest = hashlib.sha256(prefix.encode())
    for top in range(0, picture.height, _BAND_ROWS):
        digest.update(picture.crop((0, top, picture.width, min(top + _BAND_ROWS, picture.height))).tobytes())
    return digest.hexdigest()
