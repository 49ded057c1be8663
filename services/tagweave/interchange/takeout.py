"""The JSON files that Google Takeout puts beside photos.

The one for `a.jpg` is `a.jpg.json` or `a.jpg.supplemental-metadata.json`, with all before ".json" cut to 46 characters.
That of `a(1).jpg` ends with "(1).json", and `a-edited.jpg` shares the original's.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tagweave.domain.photos.capture import Capture, CaptureDate, Place, place_at

TAKEOUT_MARK = b'"photoTakenTime"'

_ENDING = ".supplemental-metadata"
_CUT = 46
_MAX_BYTES = 2**20
_COUNTED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_EDITED = (
    *("edited", "effects", "smile", "mix", "bearbeitet", "bewerkt", "editado", "editat", "edytowane", "ha editado"),
    *("modificato", "modifié", "muokattu", "redigerad", "redigeret", "redigert", "upraveno", "изменено", "編集済み"),
)


class Takeout:
    """The JSON files among one folder's names."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._files: defaultdict[str, dict[str, Path]] = defaultdict(dict)  # by the name before its count, and count
        for name in names:
            if name.lower().endswith(".json"):
                base, count = _without_count(_folded(name[:-5]))
                self._files[base][count] = folder / name

    def capture_of(self, photo: str) -> Capture:
        """ValueError if its JSON is damaged."""
        for candidate in self._candidates(photo):
            if notes := self._notes(*candidate):
                return Capture(_date(notes), _place(notes, "geoData") or _place(notes, "geoDataExif"))
        return Capture()

    def files_for(self, photo: str) -> list[Path]:
        """Those that may be the photo's. None is read."""
        return [file for base, *_ in self._candidates(photo) for file in self._files[base].values()]

    def _candidates(self, photo: str) -> Iterator[tuple[str, str, str, str]]:
        for stem, suffix, count in _originals(_folded(photo)) if self._files else ():
            whole = stem + suffix + _ENDING
            starts = (whole[:end] for end in range(len(whole), 0, -1))
            yield from ((base, stem, suffix, count) for base in starts if base in self._files)

    def _notes(self, base: str, stem: str, suffix: str, count: str) -> dict[str, Any] | None:
        files = self._files[base]
        if base.startswith(stem + suffix):
            return _read(files[count]) if count in files else None
        if base != stem and len(base.encode()) < _CUT:
            return None
        # What is left of the name may fit several photos, whose files are then counted, so the title decides.
        fitting = {each: notes for each, path in files.items() if (notes := _read(path)) and _fits(notes, stem, suffix)}
        alone = len(fitting) == 1 and not count and base != stem
        return next(iter(fitting.values())) if alone else fitting.get(count)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _without_count(text: str) -> tuple[str, str]:
    found = _COUNTED.fullmatch(text)
    return (found[1], found[2] or "") if found else (text, "")


def _originals(photo: str) -> Iterator[tuple[str, str, str]]:
    """The stem, suffix and count that the photo may have had in Google Photos, the likeliest first."""
    stem, suffix = Path(photo).stem, Path(photo).suffix
    for each, count in dict.fromkeys([(stem, ""), _without_count(stem)]):
        yield each, suffix, count
        original, _, mark = each.rpartition("-")
        if original and any(word == mark or (len(each) >= _CUT and word.startswith(mark)) for word in _EDITED):
            for edited, own in dict.fromkeys([(original, ""), _without_count(original)]):
                for kind in dict.fromkeys([suffix, ".heic", ".png"]):  # an edit may be saved in another format
                    yield edited, kind, count or own


def _fits(notes: dict[str, Any], stem: str, suffix: str) -> bool:
    """A photo's name on disk may be cut too, and has "_" for some marks."""
    title, name = (re.sub(r"[\W_]", "", text) for text in (_folded(str(notes.get("title", stem))), stem))
    return title in (name, name + suffix[1:]) or (len((stem + suffix).encode()) > _CUT and title.startswith(name))


def _read(path: Path) -> dict[str, Any] | None:
    """None for the JSON of another program."""
    try:
        data = path.read_bytes() if path.is_file() and path.stat().st_size <= _MAX_BYTES else b""
        notes = json.loads(data) if TAKEOUT_MARK in data.replace(b"\0", b"") else None
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not well-formed JSON"
        raise ValueError(f"{path.name} was not read: {cause}") from None
    return notes if isinstance(notes, dict) else None


def _date(notes: dict[str, Any]) -> CaptureDate | None:
    """Its `creationTime` is that of the upload."""
    with suppress(ArithmeticError, KeyError, TypeError, ValueError):
        return CaptureDate.at(int(notes["photoTakenTime"]["timestamp"]))
    return None


def _place(notes: dict[str, Any], key: str) -> Place | None:
    with suppress(ArithmeticError, KeyError, TypeError, ValueError):
        return place_at(float(notes[key]["latitude"]), float(notes[key]["longitude"]))
    return None
