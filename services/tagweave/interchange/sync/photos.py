"""Sends changed files, and sets aside or deletes the photos whose files are gone."""

import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tagweave import client as api
from tagweave.client.uploads import checksum_of
from tagweave.interchange import moves
from tagweave.interchange.folders import album_of
from tagweave.interchange.importer import TAKEN, Importer
from tagweave.interchange.records import Entry, Sent
from tagweave.interchange.source_folders import Disk, stored_files
from tagweave.interchange.sync.events import Action, Event, Report
from tagweave.interchange.sync.keywords import forget_files_of
from tagweave.interchange.sync.state import State
from tagweave.v1.photos_pb2 import StoredFile

_DISPLACED = re.compile(r"\.replaced-[0-9a-f]{8}$")
_FOREIGN = "the library has another picture under this id, which did not come from this folder; rename one of them"


class PhotoSync:
    """`root` is the folder that the ids are paths in. With `dry_run`, it only reports."""

    def __init__(self, client: api.Client, root: Path, state: State, report: Report, *, dry_run: bool) -> None:
        self._client, self._root, self._state, self._report, self._dry_run = client, root, state, report, dry_run
        self._source = root.as_uri()
        # What a dry run would have done.
        self._found: set[str] = set()
        self._lost: set[str] = set()

    def send(self, files: Mapping[str, Path]) -> set[str]:
        """Returns the ids of those that are now in the library."""
        stored = {each.photo_id: each for each in stored_files(self._client, list(files))}
        if self._dry_run:
            return self._plan(files, stored)
        sent, taken = set[str](), list[str]()
        for each in self._upload(files):
            if each.error == TAKEN and self._is_ours(stored.get(each.name)):
                taken.append(each.name)
            else:
                sent |= self._tell(each, stored.get(each.name))
        for photo_id in taken:
            aside = f"{photo_id}.replaced-{uuid.uuid4().hex[:8]}"
            self._client.photos.rename(photo_id, aside)
            self._set_aside(aside)
            self._report(Event(photo_id, Action.SET_ASIDE, f"another picture took its place, so it is now {aside}"))
        for each in self._upload({photo_id: files[photo_id] for photo_id in taken}):
            sent |= self._tell(each, None)
        return sent

    def expected(self, photo_ids: Sequence[str]) -> set[str]:
        """Those that came from this folder and have not been set aside."""
        files = (each for each in stored_files(self._client, photo_ids) if self._is_ours(each))
        return {each.photo_id for each in files if not each.HasField("missing_time")} - self._found

    def set_aside(self, photo_id: str) -> None:
        if self._dry_run:
            self._lost.add(photo_id)
        if self._dry_run or self._set_aside(photo_id):
            self._report(Event(photo_id, Action.SET_ASIDE))

    def prune(self, is_gone: Callable[[str], bool], seconds: float, unsent: Sequence[Path]) -> None:
        """Deletes the photos that have been missing for so long, unless they may have moved to what is `unsent`."""
        photo_ids = sorted({each.photo_id for each in self._client.photos.list(missing=True)} | self._lost)
        # The picture that displaced a photo may be an edit of it which the server could not recognise.
        photo_ids = [each for each in photo_ids if each not in self._found and not _DISPLACED.search(each)]
        due = [
            each
            for each in stored_files(self._client, photo_ids)
            if self._is_ours(each)
            and (not seconds or each.missing_time.ToSeconds() < time.time() - seconds)
            and is_gone(each.photo_id)
        ]
        try:
            still_here = {checksum_of(file) for file in unsent} if due else set()
        except OSError as error:
            self._report(Event(str(self._root), Action.NOTED, f"nothing is pruned until {error.filename} can be read"))
            return
        for each in due:
            if each.checksum not in still_here and (self._dry_run or self._delete(each.photo_id)):
                self._report(Event(each.photo_id, Action.PRUNED))

    def _is_ours(self, photo: StoredFile | None) -> bool:
        return photo is not None and photo.source_folder == self._source

    def _set_aside(self, photo_id: str) -> bool:
        """False if the photo has just been deleted or renamed."""
        with suppress(api.NotFound):
            photo = self._client.photos.update(photo_id, missing=True)
            forget_files_of(self._state, photo.create_time.ToMicroseconds())
            return True
        return False

    def _delete(self, photo_id: str) -> bool:
        with suppress(api.NotFound):
            photo = self._client.photos.get(photo_id)
            self._client.photos.delete(photo_id)
            self._state.forget_base(photo.create_time.ToMicroseconds())
            return True
        return False

    def _upload(self, files: Mapping[str, Path]) -> Iterator[Sent]:
        entries = [Entry(name, file, albums=list(filter(None, [album_of(name)]))) for name, file in files.items()]
        remarks: list[str] = []
        importer = Importer(self._client, entries, remarks.append)
        yield from importer.send_photos(replacing=False, root=self._root) if entries else ()
        faults = tuple({each.fault for each in importer.failures})  # which the results tell of
        for text in remarks:
            if not text.endswith(faults):
                self._report(Event(str(self._root), Action.NOTED, text))

    def _tell(self, sent: Sent, before: StoredFile | None) -> set[str]:
        if sent.error:
            self._report(Event(sent.name, Action.FAILED, _FOREIGN if sent.error == TAKEN else sent.error))
            return set()
        if sent.former_id:
            self._report(Event(sent.name, Action.MOVED, sent.former_id))
        elif before and before.HasField("missing_time"):
            self._report(Event(sent.name, Action.RETURNED))
        elif sent.outcome != "unchanged":
            action = Action.EDITED if sent.edited else Action.UPDATED if sent.outcome == "updated" else Action.ADDED
            self._report(Event(sent.name, action))
        return {sent.name}

    def _plan(self, files: Mapping[str, Path], stored: Mapping[str, StoredFile]) -> set[str]:
        """By checksums alone: only the server can tell an edit from another picture."""
        checksums = dict(self._checksums(files))
        new = {name: checksum for name, checksum in checksums.items() if name not in stored}
        disk, theirs = Disk(), self._client.photos.files(source_folder=self._source) if new else ()
        lost = {each.photo_id: each.checksum for each in theirs if disk.is_gone(self._root, each.photo_id)}
        former_ids = {name: old for old, name in moves.paired(lost, new).items()}
        self._found |= {*former_ids.values(), *checksums}
        for name, checksum in checksums.items():
            before = stored.get(name)
            edited = before is not None and before.checksum != checksum
            outcome = "unchanged" if before and not edited else "added"
            self._tell(Sent(name, outcome, edited=edited, former_id=former_ids.get(name, "")), before)
        return checksums.keys() & stored.keys()

    def _checksums(self, files: Mapping[str, Path]) -> Iterable[tuple[str, str]]:
        for name, file in files.items():
            try:
                yield name, checksum_of(file)
            except OSError as error:
                self._report(Event(name, Action.FAILED, f"cannot be read: {error.strerror}"))
