"""Compares a snapshot with the state, and finds the photos whose files have changed or gone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tagweave.interchange.folders import NOT_UTF8, OTHER_FORM, is_photo, shown
from tagweave.interchange.pairs import Pairs
from tagweave.interchange.sidecars import Neighbours
from tagweave.interchange.sync.companions import Companions
from tagweave.interchange.sync.snapshots import Snapshot, composed, has_photo_suffix
from tagweave.interchange.sync.state import Stamps, State, split


@dataclass(frozen=True)
class FileSet:
    path: str  # below the synced folder, in NFC
    file: Path
    stamps: Stamps  # its own and its companions'
    neighbours: Neighbours


@dataclass
class Findings:
    changed: list[FileSet] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)  # the places that may hide known files
    is_empty: bool = False  # the whole folder holds no photos, or is not mounted
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by path
    refused: dict[str, Path] = field(default_factory=dict)  # the files and folders that those are

    def fail(self, path: str, file: Path, cause: str) -> None:
        self.failures[path], self.refused[path] = cause, file


class Survey:
    """Lasts for one pass. Only a folder whose digest has changed is gone through, and only changed files are opened."""

    def __init__(self, snapshot: Snapshot, state: State) -> None:
        self.pairs = Pairs()
        self._snapshot, self._state = snapshot, state
        self._companions: dict[str, Companions] = {}
        self._records: dict[str, dict[str, Stamps]] = {}
        self._unmounted = self._find_unmounted()

    def everything(self) -> Findings:
        findings, digests = Findings(hidden=set(self._unmounted)), self._state.digests()
        findings.is_empty = not self._snapshot.has_photos or "" in self._unmounted
        for path, folder in self._snapshot.folders.items():
            for name, cause in folder.unread.items():
                if cause:
                    findings.fail(path + name, self._snapshot.top / folder.path / name, f"cannot be read: {cause}")
            if digests.pop(path, None) != folder.digest and not path.startswith(self._unmounted):
                self._compare(path, findings)
        for path in digests:
            if not self._find_gone(self._recorded(path), findings):
                self._state.forget_folder(path)
        return findings

    def conclude(self, paths: Iterable[str]) -> None:
        """Spares the next pass those of these files' folders that are now in step."""
        for folder in {split(path)[0] for path in paths} & self._snapshot.folders.keys():
            self.refresh(folder)
            self._compare(folder, Findings())

    def refresh(self, folder: str) -> None:
        if folder in self._snapshot.folders:
            self._snapshot.refresh(folder)
        self._companions.pop(folder, None)
        self._records.pop(folder, None)

    def files_of(self, path: str) -> FileSet | None:
        folder, name = split(path)
        if folder not in self._snapshot.folders or folder.startswith(self._unmounted):
            return None
        file = self._companions_in(folder).neighbours.spelled(name)
        return self._files(folder, file.name) if file.name in self._snapshot.folders[folder].stamps else None

    def is_in_step(self, files: FileSet) -> bool:
        return self._recorded(split(files.path)[0]).get(files.path) == files.stamps

    def is_gone(self, path: str) -> bool:
        return self._hiding(path) is None and self.files_of(path) is None

    def _hiding(self, path: str) -> str | None:
        """The unmounted, empty or unreadable place that may account for the absence of a file."""
        return next((each for each in self._unmounted if path.startswith(each)), self._snapshot.hiding(path))

    def _compare(self, folder: str, findings: Findings) -> None:
        listed, known = self._snapshot.folders[folder], dict(self._recorded(folder))
        paths, in_step = set[str](), True
        for name in sorted(name for name in listed.stamps if not name.lower().endswith(".xmp")):
            files = self._files(folder, name)
            if files.path in paths:
                findings.fail(files.path, files.file, OTHER_FORM)
                in_step = False
            elif known.pop(files.path, None) != files.stamps:
                try:
                    jpegs = map(files.file.with_name, self._companions_in(folder).jpegs_of(name))
                    if any(files.file in self.pairs.raws_of(jpeg) for jpeg in jpegs) or not is_photo(files.file):
                        self._state.record_file(files.path, files.stamps)
                        self._records[folder][files.path] = files.stamps
                    elif shown(files.path) != files.path:
                        findings.fail(shown(files.path), files.file, NOT_UTF8)
                        in_step = False
                    else:
                        findings.changed.append(files)
                        in_step = False
                except OSError as error:
                    findings.fail(files.path, files.file, f"cannot be read: {error.strerror}")
                    in_step = False
            paths.add(files.path)
        is_whole = not self._find_gone(known, findings)
        self._state.set_digest(folder, listed.digest if in_step and is_whole else "")

    def _find_gone(self, absent: Iterable[str], findings: Findings) -> bool:
        """Says whether there are any, hidden or not."""
        places = {path: self._hiding(path) for path in absent}
        findings.gone += [path for path, place in places.items() if place is None]
        findings.hidden |= {place for path, place in places.items() if place and has_photo_suffix(path)}
        return bool(places)

    def _find_unmounted(self) -> tuple[str, ...]:
        """The folders that were mount points and are not now, unless their files have been copied to the same place."""
        folders = self._snapshot.folders
        mounts = {path for path, folder in folders.items() if folder.is_mount}

        def has_its_files(mount: str) -> bool:
            below = (path for path in folders if path.startswith(mount))
            return any(
                self._recorded(path).keys() & {path + composed(n) for n in folders[path].stamps} for path in below
            )

        def had_files(mount: str) -> bool:
            return any(path.startswith(mount) and self._recorded(path) for path in self._state.digests())

        former = set(self._state.fact("mounts", [])) - mounts
        unmounted = sorted(each for each in former if had_files(each) and not has_its_files(each))
        self._state.set_fact("mounts", sorted(mounts.union(unmounted)))
        return tuple(unmounted)

    def _files(self, folder: str, name: str) -> FileSet:
        companions, file = self._companions_in(folder), self._snapshot.top / self._snapshot.folders[folder].path / name
        return FileSet(folder + composed(name), file, companions.stamps_of(name), companions.neighbours)

    def _companions_in(self, folder: str) -> Companions:
        if folder not in self._companions:
            self._companions[folder] = Companions(self._snapshot.top, self._snapshot.folders[folder])
        return self._companions[folder]

    def _recorded(self, folder: str) -> dict[str, Stamps]:
        if folder not in self._records:
            self._records[folder] = self._state.files_in(folder)
        return self._records[folder]
