"""Which XMP sidecars belong to a photo: `a.jpg.xmp` and `a.xmp`, in any case and either Unicode form."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from tagweave.interchange.kinds import IMAGE_SUFFIXES, RAW_SUFFIXES
from tagweave.interchange.pairs import paired_names


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


class Neighbours:
    """The names in one folder, read once. `expected` are photos that count as there though they may not be."""

    def __init__(self, folder: Path, expected: Iterable[str] = ()) -> None:
        self._folder = folder
        names: list[str] = []
        with suppress(OSError):  # a folder that an export is yet to make, or will fail to
            names = sorted(path.name for path in folder.iterdir())
        self._on_disk = {_composed(name): name for name in names}
        self._sidecars: defaultdict[str, list[str]] = defaultdict(list)  # by the folded name before ".xmp"
        self._pictures: defaultdict[str, set[str]] = defaultdict(set)  # by stem
        self._others = {*map(_composed, expected)}
        for name in names:
            if name.lower().endswith(".xmp"):
                self._sidecars[_composed(name[:-4]).casefold()].append(name)
            elif PurePath(name).suffix.lower() in IMAGE_SUFFIXES | RAW_SUFFIXES or (folder / name).is_file():
                self._others.add(_composed(name))
        self._beside_raw = paired_names(self._others)  # `a.xmp` is then the RAW file's, as it is in Lightroom
        for name in self._others.difference(self._beside_raw):
            if PurePath(name).suffix.lower() in IMAGE_SUFFIXES | RAW_SUFFIXES:
                self._pictures[PurePath(name).stem].add(name)

    def spelled(self, name: str) -> Path:
        """In the Unicode form that it has on disk."""
        return self._folder / self._on_disk.get(_composed(name), name)

    def sidecars_of(self, photo: str) -> list[Path]:
        """The photo's own comes last."""
        found = dict.fromkeys([self._short(photo), self._named(_composed(photo))])
        return [each for each in found if each]

    def sidecars_to_write(self, photo: str) -> list[Path]:
        """`a.xmp` only if it is there, and no other picture shares it. Lightroom reads no other for a RAW file."""
        own = self._named(_composed(photo))
        shared = self._pictures.get(PurePath(_composed(photo)).stem, set()) - {_composed(photo)}
        short = None if shared or (own and PurePath(photo).suffix.lower() not in RAW_SUFFIXES) else self._short(photo)
        found = [each for each in dict.fromkeys([own, short]) if each]
        return found or [self._folder / f"{self.spelled(photo).name}.xmp"]

    def is_short(self, sidecar: Path, photo: str) -> bool:
        """Whether it is `a.xmp`, and not `a.jpg.xmp`."""
        return _composed(sidecar.stem).casefold() != _composed(photo).casefold()

    def _short(self, photo: str) -> Path | None:
        if _composed(photo) in self._beside_raw:
            return None
        stem = PurePath(_composed(photo)).stem
        return None if stem in self._others else self._named(stem)  # a.jpg.xmp is not also a.jpg.png's

    def _named(self, base: str) -> Path | None:
        """One in another case counts, unless it matches another file exactly."""
        exact, loose = [], []
        for name in self._sidecars.get(base.casefold(), ()):
            written = _composed(name[:-4])
            if written == base:
                exact.append(name)
            elif written not in self._others and written not in self._pictures:
                loose.append(name)
        return next((self._folder / name for name in exact + loose), None)
