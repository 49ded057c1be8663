"""EXIF's eight orientations."""

from PIL import Image

_UPRIGHT_FROM_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def turned_upright(picture: Image.Image, orientation: int) -> Image.Image:
    return picture.transpose(_UPRIGHT_FROM_STORED[orientation]) if orientation in _UPRIGHT_FROM_STORED else picture
