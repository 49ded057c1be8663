"""A RAW file and the JPEG or HEIC of the same shot beside it are one photo, whose id is the JPEG's path."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tagweave.interchange.kinds import RAW_SUFFIXES, Kind, kind_of
from tagweave.v1.resources_pb2 import Photo

JPEG_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif", ".hif")  # of several beside one RAW file, the first takes it
_PIXEL_PART = re.compile(r"\.raw-0\d\.(mp\.)?(cover|original)$")  # Google's phones name the two files apart


def paired_names(names: Iterable[str]) -> dict[str, list[str]]:
    """Among one folder's names, the RAW files that may belong to each JPEG. No file is read."""
    raws: defaultdict[str, list[str]] = defaultdict(list)
    jpegs: list[tuple[int, str]] = []
    for name in names:
        suffix = name[name.rfind(".") :].lower()
        if suffix in RAW_SUFFIXES:
            raws[_stem(name)].append(name)
        elif suffix in JPEG_SUFFIXES:
            jpegs.append((JPEG_SUFFIXES.index(suffix), name))
    return {name: sorted(own) for _, name in (sorted(jpegs) if raws else ()) if (own := raws.pop(_stem(name), None))}


def _stem(name: str) -> str:
    return _PIXEL_PART.sub("", unicodedata.normalize("NFC", name.rpartition(".")[0]).casefold())


class Pairs:
    """Finds pairs on disk. Each folder is listed once, and each pair is compared once."""

    def __init__(self) -> None:
        self._named: dict[Path, dict[str, list[str]]] = {}
        self._raws: dict[Path, list[Path]] = {}

    def raws_of(self, file: Path) -> list[Path]:
        """The RAW files that are one photo with this file. A name is not enough, since cameras use it again."""
        if file.parent not in self._named:
            self._named[file.parent] = {}
            with suppress(OSError):  # whatever reads the file reports it
                self._named[file.parent] = paired_names(path.name for path in file.parent.iterdir())
        if (names := self._named[file.parent].get(file.name)) and file not in self._raws:
            from tagweave.interchange.pair_checks import is_same_shot  # few commands need LibRaw

            raws = (file.with_name(name) for name in names)
            self._raws[file] = [raw for raw in raws if _is_raw(raw) and is_same_shot(raw, file)]
        return self._raws.get(file, [])


def _is_raw(path: Path) -> bool:
    with suppress(OSError):  # the folder's listing reports it
        return kind_of(path) is Kind.RAW
    return False


def as_in_raw(photo: Photo, file: Path, raw: Path) -> Photo | None:
    """The photo of a JPEG `file` with the orientation of its RAW file, by which to read and write that one's regions.

    None if the JPEG shows another frame, such as a crop, so that no box fits both. This decodes both, coarsely.
    """
    from tagweave.interchange.pair_checks import orientation_in

    if orientation := orientation_in(raw, file):
        turned = Photo()
        turned.CopyFrom(photo)
        turned.orientation = orientation
        return turned
    return None
