"""Finds a library's photos below a folder, which may be the one that was imported, a part of it or one around it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from tagweave.client.uploads import checksum_of
from tagweave.interchange.folders import list_photos
from tagweave.interchange.records import is_path_below
from tagweave.interchange.shots import time_in
from tagweave.interchange.source_folders import Disk, enclosing
from tagweave.v1.resources_pb2 import Photo


class PhotoFiles:
    """`paths` has the path below the folder, in NFC, of each photo whose file is there."""

    def __init__(self, root: Path, photos: Sequence[Photo]) -> None:
        self._root, self._disk = root, Disk()
        # Such as "2024/": the folder may be that part of an imported one, or the page may have put its name first.
        starts = sorted({"", *(start for _, start in enclosing(root))}, key=len, reverse=True)
        named = {start: dict(self._named(start, photos)) for start in starts}
        self.start = max(starts, key=lambda start: len(named[start])) if any(named.values()) else ""
        claims = [claim for start in dict.fromkeys([self.start, *starts]) for claim in named[start].items()]
        by_path, by_photo = Counter(path for path, _ in claims), Counter(photo.photo_id for _, photo in claims)
        self.paths: dict[str, str] = {}
        self._owners: dict[str, Photo] = {}
        # Under the usual start a name is enough, unless the content shows that it is another photo's.
        for path, photo in claims:
            in_doubt = path not in named[self.start] or by_path[path] > 1 or by_photo[photo.photo_id] > 1
            if in_doubt and self._is_free(path, photo) and self._shows(path, photo):
                self._take(path, photo)
        for path, photo in named[self.start].items():
            if self._is_free(path, photo):
                self._take(path, photo)

    def search(self, photos: Sequence[Photo]) -> bool:
        """Looks for these by their names and content. Returns whether the folder holds any photo at all."""
        by_name: defaultdict[str, list[str]] = defaultdict(list)
        for name in list_photos(self._root).photos if self._root.is_dir() else ():
            path = unicodedata.normalize("NFC", name)
            by_name[path.rpartition("/")[2]].append(path)
        for photo in photos:
            for path in by_name.get(photo.photo_id.rpartition("/")[2], ()):
                if photo.photo_id not in self.paths and self._shows(path, photo):
                    if (owner := self._owners.get(path)) and self._shows(path, owner):
                        continue
                    if owner:  # which had only the name
                        del self.paths[owner.photo_id]
                    self._take(path, photo)
        return bool(by_name)

    def _is_free(self, path: str, photo: Photo) -> bool:
        return path not in self._owners and photo.photo_id not in self.paths

    def _take(self, path: str, photo: Photo) -> None:
        self.paths[photo.photo_id] = path
        self._owners[path] = photo

    def _shows(self, path: str, photo: Photo) -> bool:
        try:
            return shows(self._disk.spelled(self._root, path), photo)
        except OSError:
            return False

    def _named(self, start: str, photos: Sequence[Photo]) -> Iterator[tuple[str, Photo]]:
        for photo in photos:
            path = photo.photo_id.removeprefix(start)
            if photo.photo_id.startswith(start) and is_path_below(path) and not self._disk.is_gone(self._root, path):
                yield path, photo


def shows(file: Path, photo: Photo) -> bool:
    """Cameras use a name again. A photo keeps its capture time when a program edits it or its metadata."""
    if not file.is_file():
        return False
    if photo.HasField("file_capture_time") and time_in(file) == photo.file_capture_time.seconds:
        return True
    return checksum_of(file) == photo.checksum
