"""Finds the metadata in a photo's file. No pixel is decoded, and in most formats none is read."""

import hashlib
import io
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from tagweave.domain.photos.tiff import TIFF_START, exif_fields

_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_EXIF, _PHOTOSHOP = b"Exif\0\0", b"Photoshop 3.0\0"
_APP1, _APP13, _START_OF_SCAN, _END = 0xE1, 0xED, 0xDA, 0xD9
_TIFF_XMP, _TIFF_IPTC, _TIFF_PHOTOSHOP = 700, 33723, 34377
_IPTC_RESOURCE, _IPTC_DIGEST_RESOURCE = 0x0404, 0x0425
_MAX_BLOCK = 32 * 2**20


@dataclass
class Blocks:
    xmp: list[bytes] = field(default_factory=list)
    iptc: bytes = b""
    iptc_digest: bytes = b""  # MD5 of the IPTC block as the writer of the XMP last saw it
    exif: dict[int, bytes] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @property
    def xmp_is_newer(self) -> bool:
        """A digest that matches shows that the XMP was written after the IPTC block, and replaces it."""
        return self.iptc_digest == hashlib.md5(self.iptc, usedforsecurity=False).digest()

    def windows_text(self, tag: int) -> str:
        return self.exif.get(tag, b"").decode("utf-16-le", errors="ignore").rstrip("\0")


def blocks_in(path: Path) -> Blocks:
    """What comes before any damage is kept."""
    blocks = Blocks()
    with path.open("rb") as file:
        start = file.read(12)
        try:
            if start.startswith(b"\xff\xd8"):
                _jpeg(file, blocks)
            elif start.startswith(b"\x89PNG"):
                _png(file, blocks)
            elif start[8:] == b"WEBP":
                _webp(file, blocks)
            elif start.startswith(TIFF_START):
                _tiff(file, blocks)
            elif start[4:8] == b"ftyp" and start[8:] != b"crx ":  # which is Canon's RAW
                _heif(file, blocks)
        except (ValueError, SyntaxError, RuntimeError, EOFError, IndexError, struct.error, zlib.error) as error:
            blocks.faults.append(f"its metadata is damaged ({str(error).strip()})")
    return blocks


def _jpeg(file: BinaryIO, blocks: Blocks) -> None:
    extended: defaultdict[bytes, dict[int, bytes]] = defaultdict(dict)  # pieces by packet and offset
    resources = b""
    for marker, body in _jpeg_segments(file):
        if marker == _APP13 and body.startswith(_PHOTOSHOP):
            resources += body.removeprefix(_PHOTOSHOP)
        elif body.startswith(_EXIF):
            _exif(body, blocks)
        elif body.startswith(_XMP):
            blocks.xmp.append(body.removeprefix(_XMP))
        elif body.startswith(_EXTENDED_XMP):
            piece = body.removeprefix(_EXTENDED_XMP)
            extended[piece[:32]][int.from_bytes(piece[36:40])] = piece[40:]
    main = b"".join(blocks.xmp)
    for guid, pieces in extended.items():
        if guid in main:  # any other was left by an earlier edit
            blocks.xmp.append(b"".join(piece for _, piece in sorted(pieces.items())))
    _photoshop(resources, blocks)


def _jpeg_segments(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    file.seek(2)
    while byte := file.read(1):
        if byte != b"\xff":
            continue  # decoders pass over stray bytes too
        while (byte := file.read(1)) == b"\xff":
            pass
        if not byte or byte[0] in (_START_OF_SCAN, _END):
            return
        if byte[0] >= 0xC0 and not 0xD0 <= byte[0] <= 0xD8:  # the others have no length
            size = max(int.from_bytes(file.read(2)) - 2, 0)
            if byte[0] in (_APP1, _APP13):
                yield byte[0], file.read(size)
            else:
                file.seek(size, io.SEEK_CUR)


def _png(file: BinaryIO, blocks: Blocks) -> None:
    file.seek(8)
    while len(header := file.read(8)) == 8 and header[4:] != b"IEND":
        size, kind = struct.unpack(">I4s", header)
        following = file.tell() + size + 4
        if kind == b"eXIf":
            _exif(_block(file, size), blocks)
        elif kind in (b"iTXt", b"zTXt", b"tEXt"):
            _png_text(kind, _block(file, size), blocks)
        file.seek(following)


def _png_text(kind: bytes, body: bytes, blocks: Blocks) -> None:
    name, _, text = body.partition(b"\0")
    profile = name.removeprefix(b"Raw profile type ").lower()
    if name != b"XML:com.adobe.xmp" and profile not in (b"xmp", b"iptc", b"8bim"):
        return
    if kind == b"zTXt":
        text = _inflated(text[1:])
    elif kind == b"iTXt":
        compressed, text = text[0], text[2:].split(b"\0", 2)[2]
        text = _inflated(text) if compressed else text
    if name.startswith(b"Raw"):  # a blank line, its name and its length, then hex
        text = bytes.fromhex(text.split(b"\n", 3)[3].decode())
    if profile not in (b"iptc", b"8bim"):
        blocks.xmp.append(text)
    elif text.startswith(b"8BIM"):
        _photoshop(text, blocks)
    else:
        blocks.iptc = text


def _webp(file: BinaryIO, blocks: Blocks) -> None:
    while len(header := file.read(8)) == 8:
        kind, size = struct.unpack("<4sI", header)
        following = file.tell() + size + size % 2
        if kind == b"XMP ":
            blocks.xmp.append(_block(file, size))
        elif kind == b"EXIF":
            _exif(_block(file, size), blocks)
        file.seek(following)


def _tiff(file: BinaryIO, blocks: Blocks) -> None:
    stored = blocks.exif = exif_fields(file)
    blocks.xmp += [stored[_TIFF_XMP]] if _TIFF_XMP in stored else []
    _photoshop(stored.get(_TIFF_PHOTOSHOP, b""), blocks)
    blocks.iptc = stored.get(_TIFF_IPTC, blocks.iptc)


def _heif(file: BinaryIO, blocks: Blocks) -> None:
    """Both readers parse the container as they open it, and decode only on demand."""
    import pillow_heif
    from PIL.AvifImagePlugin import AvifImageFile

    file.seek(0)
    is_avif = b"avi" in file.read(int.from_bytes(file.read(4)) % 256)
    file.seek(0)
    info = dict(AvifImageFile(file).info if is_avif else pillow_heif.open_heif(file).info)
    blocks.xmp += [info["xmp"]] if info.get("xmp") else []
    if info.get("exif"):
        _exif(info["exif"], blocks)


def _exif(block: bytes, blocks: Blocks) -> None:
    try:
        blocks.exif = exif_fields(io.BytesIO(block.removeprefix(_EXIF)))
    except ValueError:
        blocks.faults.append("its EXIF is damaged")


def _photoshop(resources: bytes, blocks: Blocks) -> None:
    at = 0
    while resources.startswith(b"8BIM", at):
        kind, name_size = struct.unpack_from(">HB", resources, at + 4)
        at += 6 + (name_size + 2) // 2 * 2  # names and bodies are padded to an even size
        (size,) = struct.unpack_from(">I", resources, at)
        body, at = resources[at + 4 : at + 4 + size], at + 4 + size + size % 2
        if kind == _IPTC_RESOURCE:
            blocks.iptc = body
        elif kind == _IPTC_DIGEST_RESOURCE:
            blocks.iptc_digest = body


def _block(file: BinaryIO, size: int) -> bytes:
    if size > _MAX_BLOCK:
        raise ValueError(f"a block is larger than {_MAX_BLOCK // 2**20} MB")
    return file.read(size)


def _inflated(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _MAX_BLOCK)
