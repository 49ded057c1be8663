"""Sends a folder's photos so that each one that was moved, renamed or edited stays the photo that it was.

Every step leaves the library in a state from which the next import goes on.
"""

import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from tagweave import client as api
from tagweave.client.uploads import checksum_of
from tagweave.interchange import moves
from tagweave.interchange.captures import Captures
from tagweave.interchange.folders import album_of, beside
from tagweave.interchange.kinds import IMAGE_SUFFIXES, RAW_SUFFIXES
from tagweave.interchange.pairs import Pairs
from tagweave.interchange.s3.paths import known_checksum
from tagweave.interchange.shots import time_in
from tagweave.interchange.source_folders import UNKNOWN, Disk, folder_named, stored_files
from tagweave.v1.photos_pb2 import StoredFile
from tagweave.v1.tags_pb2 import TAG_STATE_ACCEPTED

Result = api.UploadResult[api.PhotoFile]

_IDS_A_CALL = 1000
_FIRST_ASIDE = ".moving-00000000"
_ASIDE = re.compile(r"\.moving-[0-9a-f]{8}$")


class FolderUpload:
    def __init__(
        self, client: api.Client, root: Path | None, files: Iterable[api.PhotoFile], pairs: Pairs, captures: Captures
    ) -> None:
        """Each file's id is its path below `root`. With none, as for a table, photos move only among the given ids."""
        self._client, self._root, self._disk = client, root, Disk()
        self._captures = captures
        self._files = {file.photo_id: file for file in files}
        self._labels = next((file.labels for file in self._files.values()), {}) if root else {}
        self._source = root.as_uri() if root else ""
        self._stored: dict[str, StoredFile] = {}  # the photos under the files' ids, and those from this folder
        self._folders: dict[str, Path] = {}  # where the sources that count as this folder now are
        self._lost: dict[str, StoredFile] = {}  # this folder's photos whose files are not at their ids
        self._former_ids: dict[str, str] = {}  # of the photos that have been renamed
        self._raws: dict[str, tuple[str, Path]] = {  # by the id that each would have alone: its JPEG's id, and its path
            raw_id: (photo_id, raw)
            for photo_id, file in self._files.items()
            if root and isinstance(file.source, Path)
            for raw in pairs.raws_of(file.source)
            if (raw_id := normalize("NFC", beside(photo_id, raw))) not in self._files
        }

    def send(self, checked: Callable[[], None]) -> Iterator[Result]:
        """`checked` is called for each file that is read before any is sent."""
        photo_ids = [*self._files, *self._raws, *self._left_aside()]
        self._stored = {each.photo_id: each for each in stored_files(self._client, photo_ids)}
        sources = list(self._client.photos.source_folders()) if self._root else []
        self._folders = {name: folder for name in sources if (folder := self._inside(name))}
        if not (self._stored or self._folders or UNKNOWN in sources):
            yield from self._upload(self._files)
            return
        for photo_id, file in self._files.items():
            with suppress(OSError):  # its upload reports it
                self._files[photo_id] = replace(file, checksum=file.checksum or checksum_of(file.source))
            checked()
        if self._root:
            self._follow_folder(self._root)
        yield from self._reconcile()
        yield from self._unpaired()

    def _follow_folder(self, root: Path) -> None:
        """Learns what else came from this folder, which may have moved, or been imported in parts."""
        self._folders |= dict.fromkeys(self._relocated_sources(), root)
        files = self._files.items()
        if self._raws or any(self._stored.get(name, StoredFile()).checksum != file.checksum for name, file in files):
            for name in (*self._folders, UNKNOWN):
                self._stored |= {each.photo_id: each for each in self._client.photos.files(source_folder=name)}
        self._move(self._imported_from_subfolders(root))

    def _reconcile(self) -> Iterator[Result]:
        files, stored = self._files, self._stored
        gone = self._gone(self._root) if self._root else self._stored.keys() & self._left_aside()
        changed = {name for name in files.keys() & stored.keys() if self._has_changed(stored[name])}
        wandering = {stored[name].checksum for name in gone | changed}
        displaced = {name for name in changed if files[name].checksum in wandering}
        # Edits come first: the photo stays with an edited file, even if its old bytes were saved under another name.
        refused: dict[str, Result] = {}
        for result in self._upload([name for name in files if name in stored and name not in displaced], changed):
            if isinstance(result.error, api.AlreadyExists) and result.file.photo_id in changed:
                refused[result.file.photo_id] = result
            else:
                yield result
        fresh = [name for name in files if name not in stored]
        had = {name: self._client.photos.get(name) for name in sorted(displaced.union(refused))}
        self._lost = {name: stored[name] for name in gone.union(had)}
        self._find_lost([*fresh, *had])
        self._offer_raws()
        yield from self._upload(fresh)
        self._find_lost(list(had))
        for result in self._displace(list(had), refused):
            if result.outcome == "added":  # a new picture gets the labels and albums, though the old one has left
                photo = had[result.file.photo_id]
                labels, albums = (
                    {**photo.labels, **result.file.labels},
                    sorted({*photo.album_ids, *result.file.album_ids}),
                )
                self._client.photos.update(photo.photo_id, labels=labels, album_ids=albums)
            yield replace(result, outcome="replaced") if result.dropped_tagging_count else result

    def _offer_raws(self) -> None:
        """A JPEG that is new takes over the photo that its RAW file has been until now."""
        for raw_id, (photo_id, _) in self._raws.items():
            if photo_id not in self._stored and self._is_own(raw_id):
                file = self._files[photo_id]
                former_ids = [raw_id, *file.former_ids][: moves.MAX_FORMER_IDS]
                self._files[photo_id] = replace(file, former_ids=former_ids)

    def _unpaired(self) -> Iterator[Result]:
        """A RAW file that is still a photo of its own stays one, since people may have tagged the two differently."""
        lost = {
            name: each.checksum
            for name, each in self._lost.items()
            if PurePosixPath(name).suffix.lower() in RAW_SUFFIXES
        }
        files: dict[str, api.PhotoFile] = {}
        for raw_id, (photo_id, path) in self._raws.items():
            if self._is_own(raw_id) or (lost and raw_id not in self._stored):
                with suppress(OSError):  # reading its keywords reports it
                    file = replace(self._files[photo_id], photo_id=raw_id, source=path, former_ids=())
                    files[raw_id] = replace(file, checksum=known_checksum(path) or checksum_of(path))
        self._move(
            moves.paired(lost, {name: file.checksum for name, file in files.items() if name not in self._stored})
        )
        self._files |= files
        yield from self._upload(name for name in files if name in self._stored)

    def _is_own(self, photo_id: str) -> bool:
        photo = self._stored.get(photo_id)
        return photo is not None and self._folders.get(photo.source_folder) == self._root and self._may_move(photo)

    def _find_lost(self, photo_ids: Sequence[str]) -> None:
        """Moves the lost photos whose bytes are in these files, and notes for the other files what they may show."""
        found = {name: self._files[name].checksum for name in photo_ids if name not in self._former_ids}
        pairs = moves.paired({name: photo.checksum for name, photo in self._lost.items()}, found)
        self._move(pairs)
        unpaired = [photo for name, photo in sorted(self._lost.items()) if name not in pairs]
        originals = moves.likely_originals(unpaired, found.keys() - pairs.values(), self._time_of)
        originals |= {new: [old] if old in self._lost else [] for old, new in pairs.items()}
        for name, former_ids in originals.items():
            self._files[name] = replace(self._files[name], former_ids=former_ids)

    def _displace(self, photo_ids: Sequence[str], refused: Mapping[str, Result]) -> Iterator[Result]:
        """Sends the files whose ids had other pictures. Those go last, after every chance to turn up elsewhere."""
        earlier = {name: result for name, result in refused.items() if name in self._lost}
        others, contested = [name for name in photo_ids if name not in earlier], []
        for result in chain(earlier.values(), self._upload(others, spared=others)):
            if isinstance(result.error, api.AlreadyExists) and self._files[result.file.photo_id].replace:
                contested.append(result.file.photo_id)
            else:
                yield result
        # One picture may yet turn up under another's id, so none is dropped until all files are in.
        aside = {name: self._step_aside(name) for name in contested if contested[1:] and name in self._lost}
        self._find_lost(contested)
        for result in list(self._upload(contested)):
            if (name := aside.get(result.file.photo_id, "")) in self._lost and not result.error:
                dropped = sum(1 for _ in self._client.tags.list(name, states=[TAG_STATE_ACCEPTED]))
                self._client.photos.delete(name)
                result = replace(result, dropped_tagging_count=dropped)
            yield result

    def _upload(self, photo_ids: Iterable[str], spared: Collection[str] = ()) -> Iterator[Result]:
        """The pictures under the `spared` ids may be edited, and not replaced."""
        uploads, spared = [], set(spared)
        for photo_id in photo_ids:
            file = replace(self._files[photo_id], replace=self._files[photo_id].replace and photo_id not in spared)
            theirs = self._stored.get(photo_id)
            if theirs and self._is_elsewhere(theirs) and (not file.replace or theirs.checksum == file.checksum):
                uploads.append(replace(file, accept_edit=False))
            else:
                uploads.append(replace(file, source_folder=self._source))
        for result in self._client.photos.add_all(map(self._captures.added_to, uploads)):
            photo_id = result.file.photo_id
            if not result.error:
                self._lost.pop(photo_id, None)
                self._lost.pop(result.former_id, None)
                self._stored.pop(result.former_id, None)
            if self._root and result.former_id and album_of(result.former_id) != album_of(photo_id):
                self._take_out(album_of(result.former_id), [photo_id])
            former_id = result.former_id or self._former_ids.get(photo_id, "")
            yield replace(result, former_id=_ASIDE.sub("", former_id))

    def _inside(self, source_folder: str) -> Path | None:
        folder = folder_named(source_folder, self._root)
        return folder if folder and self._root and folder.is_relative_to(self._root) else None

    def _relocated_sources(self) -> set[str]:
        """Those that are gone from their place, and whose files are here under the same ids: this folder, moved."""
        equal = {
            each.source_folder
            for name, each in self._stored.items()
            if name in self._files and each.checksum == self._files[name].checksum
        }
        return {name for name in equal if (folder := folder_named(name, self._root)) and self._disk.is_empty(folder)}

    def _is_elsewhere(self, photo: StoredFile) -> bool:
        """Whether it is another folder's photo, whose file is still there."""
        folder = self._folders.get(photo.source_folder) or folder_named(photo.source_folder, self._root)
        return bool(self._root and folder and folder != self._root and not self._disk.is_gone(folder, photo.photo_id))

    def _may_move(self, photo: StoredFile) -> bool:
        """A photo with another value for a private label is someone else's."""
        labels = self._files[photo.photo_id].labels if photo.photo_id in self._files else self._labels
        return all(
            photo.labels.get(name, value) == value or name not in self._private for name, value in labels.items()
        )

    @cached_property
    def _private(self) -> set[str]:
        return {each.key for each in self._client.groups.label_keys() if each.private}

    def _has_changed(self, photo: StoredFile) -> bool:
        here = not self._root or photo.source_folder == UNKNOWN or self._folders.get(photo.source_folder) == self._root
        return here and self._may_move(photo) and self._files[photo.photo_id].checksum not in ("", photo.checksum)

    def _imported_from_subfolders(self, root: Path) -> dict[str, str]:
        """The ids that photos have now that a folder above their own is imported."""
        longer = {
            name: normalize("NFC", (folder.relative_to(root) / name).as_posix())
            for name, photo in self._stored.items()
            if (folder := self._folders.get(photo.source_folder, root)) != root and self._may_move(photo)
        }
        return {old: new for old, new in longer.items() if new in self._files}

    def _gone(self, root: Path) -> set[str]:
        """This folder's photos whose files are no longer where they were."""
        absent = [each for name, each in self._stored.items() if name not in self._files and self._may_move(each)]
        gone = {
            each.photo_id
            for each in absent
            if each.source_folder in self._folders
            and self._disk.is_gone(self._folders[each.source_folder], each.photo_id)
        }
        # A photo of unknown source is taken for this folder's if most of the photos that were beside it are here.
        checksums, beside = {file.checksum for file in self._files.values()}, Counter[str]()
        for name, each in self._stored.items():
            if each.source_folder == UNKNOWN or self._folders.get(each.source_folder) == self._root:
                here = each.checksum in checksums or not self._disk.is_gone(root, name)
                beside[album_of(name)] += 1 if here else -1
        unknown = (each.photo_id for each in absent if each.source_folder == UNKNOWN)
        paths = (name for name in unknown if PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES)
        return gone | {name for name in paths if beside[album_of(name)] > 0 and self._disk.is_gone(root, name)}

    def _move(self, pairs: Mapping[str, str]) -> None:
        """Leaves out the moves that wait for an id whose photo has nowhere to go."""
        chains = [ids for ids in moves.chains(pairs) if ids[0] == ids[-1] or ids[0] not in self._stored]
        if self._root:
            self._move_albums(self._root, {old: new for ids in chains for new, old in pairwise(ids)})
        for ids in chains:
            if ids[0] == ids[-1]:
                ids[-1] = self._step_aside(ids[0])
            for new, old in pairwise(ids):
                with suppress(api.InvalidArgument):  # the new name can be no id, which its upload reports
                    self._rename(old, new)
                    self._lost.pop(old, None)
                    self._former_ids[new] = old

    def _step_aside(self, photo_id: str) -> str:
        """Frees an id. No file has the photo's new one, so an import that is cut short leaves it lost, and whole."""
        aside = photo_id + _FIRST_ASIDE
        if aside in self._stored:
            aside = f"{photo_id}.moving-{uuid.uuid4().hex[:8]}"
        self._rename(photo_id, aside)
        self._lost[aside] = self._lost.pop(photo_id)
        return aside

    def _left_aside(self) -> list[str]:
        """The ids that an import which was cut short may have left. A folder's are found by their source."""
        return [] if self._root else [photo_id + _FIRST_ASIDE for photo_id in self._files]

    def _rename(self, old: str, new: str) -> None:
        self._client.photos.rename(old, new, source_folder=self._source)
        photo = self._stored[new] = self._stored.pop(old)
        photo.photo_id = new
        if self._root:
            photo.source_folder, self._folders[self._source] = self._source, self._root

    def _move_albums(self, root: Path, pairs: Mapping[str, str]) -> None:
        """A renamed subfolder's album is renamed with it. Any other photo that leaves a subfolder leaves its album."""
        leaving: defaultdict[str, list[str]] = defaultdict(list)
        for old in pairs:
            leaving[album_of(old)].append(old)
        for album, photo_ids in leaving.items():
            [(target, _)] = Counter(album_of(pairs[name]) for name in photo_ids).most_common(1)
            if album and target and self._disk.is_gone(root, album):
                with suppress(api.NotFound, api.AlreadyExists, api.InvalidArgument):
                    members = (each.photo_id for each in self._client.photos.list(album_id=album))
                    if all(name in self._stored for name in members if album_of(name) == album):  # of no other source
                        album = self._client.albums.rename(album, target).album_id
            self._take_out(album, [name for name in photo_ids if album_of(pairs[name]) != album])

    def _take_out(self, album: str, photo_ids: list[str]) -> None:
        for start in range(0, len(photo_ids) if album else 0, _IDS_A_CALL):
            with suppress(api.NotFound):
                self._client.albums.update_photos(album, remove=photo_ids[start : start + _IDS_A_CALL])

    def _time_of(self, photo_id: str) -> int | None:
        source = self._files[photo_id].source
        return time_in(source) if isinstance(source, Path) else None
