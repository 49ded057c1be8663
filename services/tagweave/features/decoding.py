"""A file's bytes to an upright sRGB working copy."""

import hashlib
import io
import threading
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageCms, UnidentifiedImageError

from tagweave.domain.box import Box
from tagweave.domain.errors import InvalidArgument, NotFound
from tagweave.domain.exif import CaptureFacts, capture_facts

WORKING_SIDE = 2048
MAX_PIXELS = 260_000_000  # above the 200 megapixels of the largest phone sensors
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF")
_HUGE_PIXELS = 50_000_000  # such a photo can take a gigabyte to decode, so they take turns
_huge_turn = threading.Lock()

_UPRIGHT_FROM_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place, with a message of our own
warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # about broken metadata, which is passed over


@dataclass(frozen=True)
class WorkingCopy:
    jpeg: bytes
    width: int  # of the upright, full-size photo
    height: int
    pixel_digest: str
    facts: CaptureFacts


def working_copy_of(data: bytes) -> WorkingCopy:
    if not data:
        raise InvalidArgument("image", "the file is empty")
    try:
        return _decode(data)
    except UnidentifiedImageError:
        kinds = "JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF or HEIC"
        raise InvalidArgument("image", f"the file is not a readable image ({kinds})") from None
    except (InvalidArgument, MemoryError):
        raise
    except Exception as error:  # decoders raise all kinds
        raise InvalidArgument("image", f"the file is damaged or cut short ({error})") from None


def pixels_of(jpeg: bytes) -> NDArray[np.uint8]:
    """A working copy as (h, w, 3) RGB."""
    try:
        return np.asarray(Image.open(io.BytesIO(jpeg)))
    except OSError:
        raise NotFound("the photo's stored copy is damaged; delete the photo and add it again") from None


def thumbnail_of(jpeg: bytes, part: Box, size: int) -> tuple[bytes, tuple[int, int]]:
    """A JPEG and its size. `part` is in fractions of the picture's sides."""
    picture = Image.open(io.BytesIO(jpeg))
    source = Box(part.x0 * picture.width, part.y0 * picture.height, part.x1 * picture.width, part.y1 * picture.height)
    small = picture.resize(_fitted(source.width, source.height, size), Image.Resampling.LANCZOS, source, 3)
    return _jpeg(small, quality=85), small.size


def _decode(data: bytes) -> WorkingCopy:
    picture: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
    if picture.width * picture.height > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise InvalidArgument("image", f"{picture.width} x {picture.height} pixels is past the limit of {limit}")
    width, height = picture.size
    # Pillow turns a TIFF as it loads it and then forgets the orientation; libheif has turned a HEIC already.
    turned = picture.format in ("TIFF", "HEIF")
    facts = capture_facts(picture) if turned else None
    picture.draft(None, _fitted(width, height, WORKING_SIDE))
    with _huge_turn if picture.width * picture.height > _HUGE_PIXELS else nullcontext():
        picture.load()
        facts = facts or capture_facts(picture)
        profile = picture.info.get("icc_profile")
        picture = _eight_bit_opaque(picture).resize(_fitted(width, height, WORKING_SIDE), Image.Resampling.LANCZOS)
    picture = _srgb(picture, profile)
    if not turned and facts.orientation in _UPRIGHT_FROM_STORED:
        picture = picture.transpose(_UPRIGHT_FROM_STORED[facts.orientation])
        if facts.orientation > 4:
            width, height = height, width
    digest = hashlib.sha256(f"{width}x{height}".encode() + picture.tobytes()).hexdigest()
    return WorkingCopy(_jpeg(picture, quality=95, subsampling=0), width, height, digest, facts)


def _fitted(width: float, height: float, side: int) -> tuple[int, int]:
    scale = min(1, side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _eight_bit_opaque(picture: Image.Image) -> Image.Image:
    """In mode L, RGB or CMYK, laid on white. Pillow's own conversion would clip deep grey, not scale it."""
    if picture.mode.startswith(("I", "F")):
        deep = np.nan_to_num(np.asarray(picture, np.float32))
        white = max(1.0 if picture.mode == "F" else 65535.0, float(deep.max()))
        grey = (deep.clip(0) * (255 / white)).round().astype(np.uint8)
        if "transparency" in picture.info:
            grey[deep == picture.info["transparency"]] = 255
        return Image.fromarray(grey)
    if picture.has_transparency_data:
        layer = picture.convert("RGBA")
        canvas = Image.new("RGB", picture.size, "white")
        canvas.paste(layer, mask=layer)
        return canvas
    return picture if picture.mode in ("L", "RGB", "CMYK") else picture.convert("RGB")


def _srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError):  # a broken or mismatched profile is ignored, as viewers do
            srgb = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB") or picture
    return picture.convert("RGB")


def _jpeg(picture: Image.Image, **options: int) -> bytes:
    file = io.BytesIO()
    picture.info = {}  # or the original's comment would be written too
    picture.save(file, "JPEG", **options)
    return file.getvalue()
