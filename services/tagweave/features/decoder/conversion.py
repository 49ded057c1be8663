"""A file's bytes to an upright sRGB working copy."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial

import pillow_heif
from PIL import AvifImagePlugin, Image, UnidentifiedImageError
from PIL.ExifTags import Base

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.photos.capture import Capture
from tagweave.domain.photos.exif import Metadata
from tagweave.domain.photos.images import JPEG_XL_START
from tagweave.domain.photos.orientation import turned_upright
from tagweave.domain.photos.raw_files import is_raw
from tagweave.domain.photos.raw_metadata import raw_metadata
from tagweave.domain.photos.working_copies import WORKING_SIDE, fitted, sealed
from tagweave.features.decoder import colour, heif, jpeg, png, raw
from tagweave.features.decoder.digests import pixel_digest
from tagweave.features.decoder.protocol import Limits, WorkingCopy
from tagweave.features.decoder.shrinking import shrunk

_LARGE = 2_000_000  # pixels. Search never enlarges such a working copy, so it can be compressed more.
_AMPLE_SIDE = 1920  # a JPEG is decoded at a half, a quarter or an eighth if that leaves this, which spares resizing it
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF")

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
AvifImagePlugin.DEFAULT_MAX_THREADS = 1
Image.MAX_IMAGE_PIXELS = None  # Limits takes its place, with a message of our own
warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # about broken metadata, which is passed over


def convert(data: bytes, limits: Limits, admit: Callable[[int], None] = lambda pixels: None) -> WorkingCopy:
    """`admit` is told the number of pixels before any is decoded, and may wait."""
    if not data:
        raise InvalidArgument("image", "the file is empty")
    cause, admit_size = "", partial(_admit, limits, admit)
    for repair in (None, jpeg.without_extras, png.without_extras, heif.without_exif):
        attempt = repair(data) if repair else data
        if repair and attempt == data:
            continue
        try:
            return (_convert_raw if is_raw(io.BytesIO(data)) else _convert)(attempt, admit_size)
        except (InvalidArgument, MemoryError):
            raise
        except UnidentifiedImageError:
            cause = cause or _unidentified(data)
        except Exception as error:  # decoders raise all kinds
            cause = cause or f"the file is damaged or cut short ({str(error).strip()})"
    raise InvalidArgument("image", cause)


def _unidentified(data: bytes) -> str:
    if data.startswith((jpeg.SIGNATURE, png.SIGNATURE)) or heif.is_heif(data):
        return "the file is damaged or cut short, or uses a variant of its format that cannot be read"
    if re.match(JPEG_XL_START, data):
        return "JPEG XL is not supported; convert it to another format"
    return "the file is not a readable image (JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF, HEIC or RAW)"


def _convert(data: bytes, admit: Callable[[int, int], None]) -> WorkingCopy:
    picture: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
    kind, (width, height) = picture.format, picture.size
    admit(width, height)
    if kind in ("JPEG", "MPO"):
        picture = Image.open(io.BytesIO(jpeg.completed(data, width * height)), formats=["JPEG"])
        picture.draft(None, fitted(width, height, _AMPLE_SIDE))
        picture.load()
        metadata = Metadata.of(picture)
    else:
        # Pillow turns a TIFF as it loads it and then forgets the orientation. A PNG's EXIF may follow its pixels.
        early = Metadata.of(picture) if kind == "TIFF" else None
        if early:
            picture.getexif()[Base.Orientation] = early.orientation  # Pillow misses some ways to write it in XMP
        picture.load()
        metadata, (width, height) = early or Metadata.of(picture), picture.size
    orientation, nclx = metadata.orientation, None
    if kind in ("HEIF", "AVIF"):  # their own properties say how to turn them; EXIF only repeats it, or is stale
        properties = heif.properties(data)
        orientation, nclx = properties.orientation, properties.nclx
    if kind == "PNG":
        png.scale_colour_key(picture, data)
    turned = kind in ("TIFF", "HEIF")
    return _working_copy(picture, (width, height), orientation, metadata.capture, nclx, turned=turned)


def _convert_raw(data: bytes, admit: Callable[[int, int], None]) -> WorkingCopy:
    picture, size, orientation = raw.read(data, admit)
    return _working_copy(picture, size, orientation, raw_metadata(io.BytesIO(data)).capture)


def _working_copy(
    picture: Image.Image,
    size: tuple[int, int],
    orientation: int,
    capture: Capture,
    nclx: colour.Nclx | None = None,
    *,
    turned: bool = False,
) -> WorkingCopy:
    """`size` is the photo's full one. With `turned`, it and the picture are upright already."""
    profile, (width, height) = picture.info.get("icc_profile"), size
    side = max(picture.size) if _AMPLE_SIDE <= max(picture.size) <= WORKING_SIDE else WORKING_SIDE
    picture = colour.srgb(shrunk(picture, fitted(width, height, side)), profile, nclx)
    if not turned:
        picture = turned_upright(picture, orientation)
        if orientation > 4:
            width, height = height, width
    digest = pixel_digest(picture, f"{width}x{height}")
    file = io.BytesIO()
    picture.info = {}  # or the original's comment would be written too
    is_large = picture.width * picture.height > _LARGE
    picture.save(file, "JPEG", quality=82 if is_large else 95, subsampling="4:2:0" if is_large else "4:4:4")
    return WorkingCopy(sealed(file.getvalue()), width, height, digest, orientation, capture)


def _admit(limits: Limits, admit: Callable[[int], None], width: int, height: int) -> None:
    past = f"{width} x {height} pixels is past the limit of"
    if width * height > limits.pixels:
        raise InvalidArgument("image", f"{past} {limits.pixels // 10**6} megapixels")
    if max(width, height) > limits.side:
        raise InvalidArgument("image", f"{past} {limits.side} pixels a side")
    admit(width * height)
