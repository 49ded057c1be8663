"""The SHA-256 of objects that were read before, so that an import need not download one again to know it."""

import hashlib
from contextlib import suppress
from pathlib import Path


class Checksums:
    """Kept in a file that names no object. It is only ever added to, and losing it costs only downloads."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._known: dict[str, str] = {}
        with suppress(OSError):
            lines = file.read_text("ascii", errors="replace").split()
            self._known = {line[:64]: line[64:] for line in lines if len(line) == 128}  # a crash may have cut one short

    def get(self, version: str) -> str:
        return self._known.get(_hashed(version), "")

    def add(self, version: str, checksum: str) -> None:
        if self.get(version) != checksum:
            self._known[_hashed(version)] = checksum
            with suppress(OSError):
                for folder in (self._file.parent.parent, self._file.parent):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                with self._file.open("a", encoding="ascii") as file:
                    file.write(f"\n{_hashed(version)}{checksum}")


def _hashed(version: str) -> str:
    return hashlib.sha256(version.encode()).hexdigest()
