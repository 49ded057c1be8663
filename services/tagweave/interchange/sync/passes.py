"""One pass of sync: read the feed, look at the files, send what has changed, merge keywords, set aside what is gone.

Nothing is recorded as in step before it is, and every step is safe to repeat, so a pass may be killed at any point.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from tagweave import client as api
from tagweave.interchange.records import is_path_below
from tagweave.interchange.source_folders import root_of
from tagweave.interchange.sync.delays import Delays
from tagweave.interchange.sync.events import Action, Event, Report
from tagweave.interchange.sync.feed import read_news
from tagweave.interchange.sync.keywords import KeywordSync
from tagweave.interchange.sync.photos import PhotoSync
from tagweave.interchange.sync.snapshots import Snapshot, stamp_at
from tagweave.interchange.sync.state import State, split
from tagweave.interchange.sync.survey import Findings, Survey

_PHOTOS_A_BATCH = 100


@dataclass(frozen=True)
class SyncOptions:
    settle_seconds: float = 5  # that a file must stay the same: longer than most pauses in a copy
    prune_seconds: float | None = None  # that a photo must have been missing to be deleted; None keeps all
    dry_run: bool = False


class Sync:
    def __init__(self, top: Path, state: State, options: SyncOptions, report: Report) -> None:
        self.delays = Delays(0 if options.dry_run else options.settle_seconds)
        self.wants_look = True  # the last pass has left work that takes a look at the files
        self._top, self._state, self._options, self._report = top, state, options, report
        self._snapshot: Snapshot | None = None
        self._own_stamps: dict[Path, str] = {}
        state.set_fact("began", state.fact("began", time.time()))

    def is_own(self, file: Path) -> bool:
        """Whether a file is a sidecar as sync has written it."""
        return file in self._own_stamps and self._own_stamps[file] == stamp_at(file)

    def run(self, client: api.Client, *, look: bool = True, may_prune: bool = True) -> bool:
        """Says whether there was work. Without `look`, it only follows the library, unless a look is due."""
        state = self._state
        look, self.wants_look = look or self.wants_look or self.delays.is_any_due(), True  # should this pass fail
        news = read_news(client, state)
        for path in _paths_of(news.renamed, state.fact("start", "")):
            state.forget_file(path)  # if the file is still there, its photo gets that id again
        look, has_work = look or news.restored or bool(news.renamed), bool(news.changed)
        if look:
            self.delays.begin_look()
            self._snapshot, self._own_stamps = Snapshot(self._top), {}
        wants_look = False
        if self._snapshot and (look or has_work):
            survey = Survey(self._snapshot, state)
            findings = survey.everything() if look else None
            if findings:
                self._report_places(findings)
                has_work = has_work or bool(findings.changed or findings.gone or state.pending())
            if has_work or (may_prune and self._options.prune_seconds is not None):
                wants_look = self._work(client, survey, findings, news.changed, may_prune=may_prune)
        news.save_token(state)
        state.commit()
        self.wants_look = wants_look
        return has_work

    def _work(
        self, client: api.Client, survey: Survey, findings: Findings | None, photo_ids: set[str], *, may_prune: bool
    ) -> bool:
        """`photo_ids` have changed in the library. Says whether something is left for another look."""
        state, options, changed = self._state, self._options, findings.changed if findings else []
        root, start = root_of(client, self._top, {each.path: each.file for each in changed})
        photos = PhotoSync(client, root, state, self._report, dry_run=options.dry_run)
        keywords = KeywordSync(client, self._top, state, survey.pairs, self._report)
        paths = _paths_of(photo_ids, start)
        state.set_fact("start", start)
        state.add_pending([*paths, *(findings.gone if findings else ())])
        state.commit()
        ready = {start + each.path: each for each in changed if self.delays.is_ready(each.path, each.stamps)}
        sent = photos.send({photo_id: each.file for photo_id, each in ready.items()})
        if findings:
            paths = sorted({*_paths_of(sent, start), *state.pending()})
        else:
            for folder in {split(path)[0] for path in paths}:
                survey.refresh(folder)

        located = {path: survey.files_of(path) for path in paths}
        present = [each for each in located.values() if each and (start + each.path in sent or survey.is_in_step(each))]
        for first in range(0, len(present), _PHOTOS_A_BATCH):
            batch = {start + each.path: each for each in present[first : first + _PHOTOS_A_BATCH]}
            keywords.run(batch, sent, dry_run=options.dry_run)
            state.commit()
        self._own_stamps |= keywords.own_stamps
        for files in (*keywords.failed, *(ready[photo_id] for photo_id in ready.keys() - sent)):
            self.delays.fail(files.path, files.stamps)

        gone = [path for path in paths if survey.is_gone(path)]
        is_unsure = self._set_aside(photos, start, gone, look=bool(findings))
        # A file that is arriving may be a missing photo's.
        if findings and may_prune and options.prune_seconds is not None and not self.delays.waiting:
            unsent = [file for path, file in findings.refused.items() if path not in findings.hidden]
            unsent += [each.file for each in changed if start + each.path not in sent and not options.dry_run]
            photos.prune(
                lambda photo_id: any(map(survey.is_gone, _paths_of([photo_id], start))), options.prune_seconds, unsent
            )
        survey.conclude([*(each.path for each in present), *gone])
        return is_unsure or keywords.wants_look

    def _set_aside(self, photos: PhotoSync, start: str, gone: Collection[str], *, look: bool) -> bool:
        """Says whether some are left that only a look at the whole folder can show to be gone."""
        expected = photos.expected([start + path for path in gone])
        for path in gone:
            if start + path in expected:
                if not (look and self.delays.is_ready(path, {})):
                    continue
                photos.set_aside(start + path)
            self._state.forget_file(path)
            self._state.remove_pending(path)
        return bool(expected) and not look

    def _report_places(self, findings: Findings) -> None:
        for path, cause in findings.failures.items():
            self._report(Event(path or str(self._top), Action.FAILED, cause))
        if findings.is_empty and "" not in findings.failures:
            self._report(
                Event(str(self._top), Action.FAILED, "holds no photos, or is not mounted; nothing is set aside")
            )
        for place in () if findings.is_empty else sorted(findings.hidden - findings.failures.keys()):
            self._report(Event(place, Action.NOTED, "is empty, or is not mounted; its photos stay as they are"))


def _paths_of(photo_ids: Iterable[str], start: str) -> list[str]:
    """Below the synced folder, of those ids that name a file there."""
    return sorted(each.removeprefix(start) for each in photo_ids if each.startswith(start) and is_path_below(each))
