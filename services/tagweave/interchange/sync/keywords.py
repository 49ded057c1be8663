"""Brings photos' keywords into step both ways: people's changes go to the library, and its tags to the sidecars."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from tagweave import client as api
from tagweave.interchange.metadata.keyword_writing import name_of
from tagweave.interchange.pair_keywords import read_pair
from tagweave.interchange.pairs import Pairs
from tagweave.interchange.records import Exported, Keyword
from tagweave.interchange.sidecar_export import write_pair
from tagweave.interchange.sync import contents
from tagweave.interchange.sync.events import Action, Event, Report
from tagweave.interchange.sync.snapshots import composed, stamp_at
from tagweave.interchange.sync.state import State
from tagweave.interchange.sync.survey import FileSet
from tagweave.interchange.sync.three_way import (
    Base,
    Changes,
    Contents,
    changes_in,
    item_for,
    next_base,
    rebased,
    tagging_id,
)
from tagweave.v1 import interchange_pb2 as pb
from tagweave.v1.tags_pb2 import ReviewResult


@dataclass(frozen=True)
class _Memory:
    """A photo when it was last in step."""

    base: Base
    photo_id: str
    checksum: str
    frame: tuple[int, int, int]
    digest: str  # of its tags


_MEMORY = TypeAdapter(_Memory)


@dataclass(frozen=True)
class _Work:
    files: FileSet
    exported: Exported
    sidecars: Sequence[Path]
    found: Mapping[str, Contents]
    base: Base
    changes: Changes


class KeywordSync:
    def __init__(self, client: api.Client, top: Path, state: State, pairs: Pairs, report: Report) -> None:
        self.own_stamps: dict[Path, str] = {}  # of the sidecars that it has written
        self.wants_look = False  # some files are to be sent again
        self.failed: list[FileSet] = []
        self._client, self._top, self._state, self._pairs, self._report = client, top, state, pairs, report

    def run(self, photos: Mapping[str, FileSet], sent: set[str], *, dry_run: bool) -> None:
        """`photos` are by id. Those that were not just `sent` have not changed on disk."""
        batch, stored = [], self._exported(list(photos))
        for photo_id in photos.keys() - {each.photo.photo_id for each in stored}:
            self._state.remove_pending(photos[photo_id].path)  # deleted here, and left out until its file changes
        for exported in stored:
            files = photos[exported.photo.photo_id]
            if exported.photo.photo_id in sent or self._has_news(files, exported):
                try:
                    batch.append(self._compare(files, exported))
                except OSError as error:
                    self._fail(files, exported, f"its keywords cannot be read: {error.strerror}")
        if dry_run:
            for work in batch:
                self._plan(work)
            return
        changed = self._send(batch)
        now = {each.photo.photo_id: each for each in self._exported(changed)}
        for work in batch:
            photo_id = work.exported.photo.photo_id
            if present := now.get(photo_id) if photo_id in changed else work.exported:
                self._write(work, present)

    def _exported(self, photo_ids: Sequence[str]) -> list[Exported]:
        return [*map(Exported.of, self._client.interchange.export_tags(photo_ids=photo_ids))] if photo_ids else []

    def _memory(self, exported: Exported) -> _Memory | None:
        stored = self._state.base(exported.photo.create_time.ToMicroseconds())
        return _MEMORY.validate_json(stored) if stored else None

    def _has_news(self, files: FileSet, exported: Exported) -> bool:
        memory, photo = self._memory(exported), exported.photo
        if photo.missing or not memory or memory.checksum != photo.checksum:
            self._send_again(files)  # the library no longer has this file
            return False
        if memory.digest == _digest(exported):
            self._state.remove_pending(files.path)
        return memory.digest != _digest(exported)

    def _compare(self, files: FileSet, exported: Exported) -> _Work:
        photo, raws, neighbours = exported.photo, self._pairs.raws_of(files.file), files.neighbours
        reading = read_pair(files.file, raws, neighbours, photo)
        for text in reading.remarks:
            self._report(Event(photo.photo_id, Action.NOTED, text))
        sidecars = [
            sidecar
            for each in (files.file, *raws)
            for sidecar in dict.fromkeys([*neighbours.sidecars_of(each.name), *neighbours.sidecars_to_write(each.name)])
        ]
        found = contents.in_sidecars(sidecars, exported)
        for picture in (files.file, *raws):
            found |= contents.in_picture(picture, exported)
        base = self._base(exported, found)
        return _Work(
            files, exported, sidecars, found, base, changes_in(found, reading.keywords, base, exported.keywords)
        )

    def _base(self, exported: Exported, found: Mapping[str, Contents]) -> Base:
        memory, photo = self._memory(exported), exported.photo
        if memory is None:
            # An export may have written the machine's tags before, and another program may have dropped the notes.
            is_older = photo.create_time.ToMicroseconds() / 1e6 < self._state.fact("began")
            items = [item_for(each) for each in exported.keywords if each.by_machine and is_older]
            ours = frozenset(each._replace(box=box) for each in items for box in (each.box, None))
            return rebased(Base(ours=ours), found)
        if memory.photo_id != photo.photo_id:  # it may have left its sidecar behind, and met another
            return rebased(memory.base, found)
        return memory.base if memory.frame == _frame(exported) else rebased(memory.base, found, only_regions=True)

    def _plan(self, work: _Work) -> None:
        exported, changes = work.exported, work.changes
        known = {name_of(each.tag) for each in exported.keywords}.union(exported.obsolete_tags)
        new = [each for each in changes.added if name_of(each.tag) not in known] + changes.restored
        self._tell(work, Action.TAGGED, new)
        self._tell(work, Action.REJECTED, changes.rejected)
        self._tell(work, Action.REDRAWN, [each for each, _ in changes.redrawn])
        sidecars = [work.found[each.name] for each in work.sidecars if each.name in work.found]
        kept = [each for each in exported.keywords if each not in changes.rejected]
        there = [item for each in sidecars for item in each.items]
        lacks = any(not any(map(item_for(each).is_like, there)) for each in (*kept, *new))
        noted = {note.tagging_id for each in sidecars for note in each.written}
        if lacks or noted - {tagging_id(each.receipt) for each in kept}:
            self._report(Event(exported.photo.photo_id, Action.WRITTEN))

    def _send(self, batch: Sequence[_Work]) -> list[str]:
        """Returns the ids of the photos whose tags may have changed."""
        added = list[tuple[_Work, Keyword]]()
        for work in batch:
            changes, photo_id = work.changes, work.exported.photo.photo_id
            self._reject(work)
            self._redraw_and_restore(work)
            for keyword in changes.echoes:
                text = f"{keyword.tag!r} was taken back here and is in its files again; to keep it, tag the photo here"
                self._report(Event(photo_id, Action.NOTED, text))
            added += [(work, each) for each in changes.added]
        messages = (
            pb.ImportedTag(photo_id=photo.photo_id, checksum=photo.checksum, keyword=keyword.message())
            for photo, keyword in ((work.exported.photo, keyword) for work, keyword in added)
        )
        for (work, keyword), result in zip(added, self._client.interchange.import_tags(messages), strict=True):
            if result.outcome == pb.IMPORT_OUTCOME_ADDED:
                self._tell(work, Action.TAGGED, [keyword])
            elif result.HasField("error"):
                self._tell_refusal(work, "keyword", keyword, result.error.message)
        return [work.exported.photo.photo_id for work in batch if work.changes != Changes()]

    def _reject(self, work: _Work) -> None:
        if not (rejected := work.changes.rejected):
            return
        # The person saw the tag, and the comparison has left out those that changed here since.
        results = self._client.tags.review_each(reject=[tagging_id(each.receipt) for each in rejected], overrule=True)
        recorded = []
        for keyword, result in zip(rejected, results, strict=True):
            if result.outcome == ReviewResult.OUTCOME_RECORDED:
                recorded.append(keyword)
            else:
                self._tell_refusal(work, "removal of", keyword, result.reason)
        self._tell(work, Action.REJECTED, recorded)

    def _redraw_and_restore(self, work: _Work) -> None:
        tags, photo, redrawn, restored = self._client.tags, work.exported.photo, [], []
        for keyword, box in work.changes.redrawn:
            with self._telling_refusal(work, "new outline of", keyword):
                tags.redraw_box(tags.get(tagging_id(keyword.receipt)).box_id, box)
                redrawn.append(keyword)
        for keyword in work.changes.restored:
            with self._telling_refusal(work, "keyword", keyword):
                tags.create(photo.photo_id, keyword.tag, keyword.box, imported=True, checksum=photo.checksum)
                restored.append(keyword)
        self._tell(work, Action.REDRAWN, redrawn)
        self._tell(work, Action.TAGGED, restored)

    def _write(self, work: _Work, exported: Exported) -> None:
        files, photo = work.files, exported.photo
        strays = list(self._strays(work))
        stamps = {name: stamp_at(files.file.with_name(name)) for name in files.stamps}
        if stamps != files.stamps:  # another program is at work, and the next pass sees what it did
            return
        wanted = replace(exported, left_out=[*exported.left_out, *strays])
        written = write_pair(self._top, files.neighbours, files.file.name, wanted, self._pairs, checked=False)
        after = dict(work.found)
        if written.outcome in ("written", "failed"):
            own = {each: stamp_at(each) for each in work.sidecars}
            stamps |= {each.name: stamp for each, stamp in own.items()}
            after |= contents.in_sidecars(work.sidecars, exported)
            self.own_stamps |= own
        base = next_base(work.base, work.changes, work.found, after, exported.keywords)
        base = replace(base, files={name: each for name, each in base.files.items() if stamps.get(name)})
        memory = _Memory(base, photo.photo_id, photo.checksum, _frame(exported), _digest(exported))
        self._state.set_base(photo.create_time.ToMicroseconds(), _MEMORY.dump_json(memory).decode())
        if written.outcome == "failed":
            self._fail(files, exported, "; ".join(written.remarks))
            return
        for text in written.remarks:
            self._report(Event(photo.photo_id, Action.NOTED, text))
        if written.outcome == "written":
            self._report(Event(photo.photo_id, Action.WRITTEN))
        if strays and written.outcome == "written":  # they may have hidden a person's keyword of the same name
            self._send_again(files)
        else:
            self._state.remove_pending(files.path)
            self._state.record_file(files.path, stamps)

    def _strays(self, work: _Work) -> Iterator[Keyword]:
        """What was written for another photo of the library, which still has it. The sidecar was copied, or left."""
        beside = {composed(name) for name in work.files.stamps}
        folder = work.exported.photo.photo_id.rpartition("/")[0]
        for keyword in {
            each for name in work.sidecars if name.name in work.found for each in work.found[name.name].others
        }:
            with suppress(api.NotFound, api.InvalidArgument):
                its_folder, _, name = self._client.tags.get(tagging_id(keyword.receipt)).photo_id.rpartition("/")
                if its_folder != folder or name not in beside:
                    yield keyword

    def _send_again(self, files: FileSet) -> None:
        self._state.forget_file(files.path)
        self._state.remove_pending(files.path)
        self.wants_look = True

    def _tell(self, work: _Work, action: Action, keywords: Sequence[Keyword]) -> None:
        for tag in dict.fromkeys(each.tag for each in keywords):
            self._report(Event(work.exported.photo.photo_id, action, tag))

    @contextmanager
    def _telling_refusal(self, work: _Work, what: str, keyword: Keyword) -> Iterator[None]:
        """The photo or its tag may have changed in the library since they were compared."""
        try:
            yield
        except (api.NotFound, api.FailedPrecondition, api.InvalidArgument) as error:
            self._tell_refusal(work, what, keyword, str(error))

    def _tell_refusal(self, work: _Work, what: str, keyword: Keyword, reason: str) -> None:
        text = f"the {what} {keyword.tag!r} was left out: {reason}"
        self._report(Event(work.exported.photo.photo_id, Action.NOTED, text))

    def _fail(self, files: FileSet, exported: Exported, cause: str) -> None:
        self._state.forget_file(files.path)
        self.failed.append(files)
        self._report(Event(exported.photo.photo_id, Action.FAILED, cause))


def forget_files_of(state: State, photo: int) -> None:
    """For a photo that is set aside. Its sidecar may be another's by the time that it returns."""
    if stored := state.base(photo):
        state.set_base(photo, _MEMORY.dump_json(replace(_MEMORY.validate_json(stored), photo_id="")).decode())


def _frame(exported: Exported) -> tuple[int, int, int]:
    return exported.photo.width, exported.photo.height, exported.photo.orientation


def _digest(exported: Exported) -> str:
    return hashlib.sha256(repr((exported.keywords, exported.obsolete_tags)).encode()).hexdigest()[:32]
