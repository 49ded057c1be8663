"""The bar tells the time left. The clock is the test's."""

from itertools import count
from types import SimpleNamespace

import pytest
from rich.progress import Progress

from tagweave.cli import progress
from tagweave.cli.progress import Pace
from tests.support.folders import save
from tests.support.scenes import scene

SENT = 0.5, False


def told(total, *steps, pause=0):
    """After steps that are each their seconds, and whether they were skipped."""
    pace, now = Pace(), 0
    for completed, (seconds, skipped) in enumerate(steps, 1):
        pace.record(now := now + seconds, completed, skipped=skipped)
    return pace.time_left(now + pause, total)


def test_steady_work_is_timed_without_its_start_up():
    assert told(7300, (40, False), *[SENT] * 99) == "about 1:00:00 left"
    assert told(7300, SENT, SENT) == told(None, *[SENT] * 99) == told(99, *[SENT] * 99) == ""


@pytest.mark.parametrize("before", [[], [SENT]])
def test_files_that_are_skipped_at_the_start_do_not_shorten_the_estimate(before):
    start = [*before, *[(2**-8, True)] * 5120]
    assert told(len(start) + 7680, *start) == "at least 0:00:30 left"
    assert told(len(start) + 7210, *start, *[SENT] * 10) == "about 1:00:00 left"


def test_skipped_files_among_the_others_count_towards_the_pace():
    assert told(201 + 1200, SENT, *[(0, True), SENT] * 100) == "about 0:05:00 left"


def test_it_follows_a_change_of_pace_steps_that_take_minutes_and_a_stall():
    assert told(1700, *[SENT] * 1000, *[(2, False)] * 100) == "about 0:20:00 left"
    assert told(10, *[(600, False)] * 4) == "about 1:00:00 left"
    assert told(71, *[SENT] * 11, pause=105) == "about 0:10:00 left"


def test_work_that_was_under_way_or_is_counted_afresh_is_timed_from_there():
    pace = Pace()
    for now, completed in [(0, 5000), (10, 5010)]:
        pace.record(now, completed)
    assert pace.time_left(10, 5070) == "about 0:01:00 left"
    for now, completed in [(11, 0), (31, 10)]:
        pace.record(now, completed)
    assert pace.time_left(31, 70) == "about 0:02:00 left"


def test_a_resumed_import_a_backup_and_a_check_tell_the_time_left(run, library, tmp_path, monkeypatch):
    folder = save(tmp_path / "photos", {f"{name}.jpg": scene(1) for name in "abc"})
    run("import", folder)
    save(folder, {f"{name}.jpg": scene(seed) for name, seed in zip("def", (2, 3, 4), strict=True)})
    clock, seconds, lines = SimpleNamespace(now=0), count(0, 10), []

    def record(self, now, *arguments, real=Pace.record, **options):
        clock.now = next(seconds)
        real(self, clock.now, *arguments, **options)

    def update(self, task, real=Progress.update, **values):
        real(self, task, **values)
        title, _, done, _, left = (str(next(column.cells)) for column in self.make_tasks_table(self.tasks).columns)
        lines.append(f"{title} {done} {left}")

    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(Pace, "record", record)
    monkeypatch.setattr(Progress, "update", update)
    run("import", folder)
    run("backup", tmp_path / "all.tar", "--only", library)
    run("verify", "--only", library)
    assert {
        "Comparing 2/6 about 0:00:40 left",
        "Sending 3/6 at least 0:00:30 left",
        "Sending 5/6 about 0:00:10 left",
        "Reading tags 4/6 about 0:00:20 left",
        "Backing up pictures 3/4 about 0:00:10 left",
        "Checking pictures 0/4 ",
    } <= set(lines)
