"""The progress bar of long commands, and its estimate of the time left."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_WINDOW_SECONDS = 120  # the pace is that of so long, since answers come in bursts
_FIRST_SECONDS = 3  # of measuring, before there is an estimate
_LONG_RUN = 1000  # of skipped steps in a row; shorter runs are part of the mix, and count towards the pace


class Pace:
    """How far a stage of work has come, and how fast.

    A skipped step, such as a file that is stored already, takes almost no time. So a run of them at the start, or a
    long one later, says only how long the rest takes at least, and is forgotten once there is real work.
    """

    def __init__(self) -> None:
        self.completed = 0
        self._samples: deque[tuple[float, int]] = deque()  # each a time, and the steps completed by then
        self._span: tuple[tuple[float, int], tuple[float, int]] | None = None  # their ends, for the thread that draws
        self._skipped = 0  # the latest steps in a row
        self._skipping = False

    def record(self, now: float, completed: int, *, skipped: bool = False) -> None:
        """The first call only starts the clock: its steps may be an earlier run's, or have waited for a start-up."""
        samples = self._samples
        if completed < self.completed:  # the work is counted afresh
            samples.clear()
        elif completed == self.completed:
            return
        self._skipped = self._skipped + completed - self.completed if skipped else 0
        skipping = skipped and (self._skipping or not samples or self._skipped >= _LONG_RUN)
        if skipping != self._skipping:
            samples.clear()
        samples.append((now, completed))
        while len(samples) > 2 and samples[1][0] < now - _WINDOW_SECONDS:
            samples.popleft()
        self.completed, self._skipping, self._span = completed, skipping, (samples[0], samples[-1])

    def time_left(self, now: float, total: int | None) -> str:
        """Empty if it cannot be told."""
        if not (self._span and total):
            return ""
        (began, first), (latest, completed) = self._span
        if completed == first or completed >= total or latest - began < _FIRST_SECONDS:
            return ""
        steps = completed - first
        seconds_a_step = max((latest - began) / steps, (now - began) / (steps + 1))  # the second, if the work stalls
        left = timedelta(seconds=math.ceil((total - completed) * seconds_a_step))
        return f"{'at least' if self._skipping else 'about'} {left} left"


class _Stage:
    """What the bar shows."""

    def __init__(self, title: str, total: int | None) -> None:
        self.title, self.total, self.pace = title, total, Pace()

    def __str__(self) -> str:
        return self.pace.time_left(time.monotonic(), self.total)


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yields `update`, below. The bar is drawn on a terminal only."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console, shown = Console(stderr=True, soft_wrap=True), _Stage(title, total)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[left]}")
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty(), disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=total, left=shown)

        def update(
            *,
            completed: int | None = None,
            advance: int = 0,
            total: int | None = None,
            skipped: bool = False,
            stage: str = "",
        ) -> None:
            """Another `stage` replaces the title, and is counted and timed from nothing."""
            if stage and stage != shown.title:
                shown.title, shown.pace = stage, Pace()
                bar.reset(task, description=stage)
            completed = shown.pace.completed + advance if completed is None else completed
            shown.total = total or shown.total
            shown.pace.record(time.monotonic(), completed, skipped=skipped)
            bar.update(task, completed=completed, total=shown.total)

        yield update
