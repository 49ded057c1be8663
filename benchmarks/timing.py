"""Times queries, by the clock and by the processor."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Run:
    """One entry a query."""

    rankings: list[list[str]]  # photos, best first
    seconds: list[float]
    cpu_seconds: list[float]

    @property
    def mean(self) -> float:
        return float(np.mean(self.seconds))

    @property
    def mean_cpu(self) -> float:
        return float(np.mean(self.cpu_seconds))

    def percentile(self, percent: int) -> float:
        return float(np.percentile(self.seconds, percent))


def timed(answers: Iterable[list[str]], cpu: Callable[[], float] = time.process_time) -> Run:
    """`answers` is lazy: the time that it takes to give each ranking is that query's."""
    run = Run([], [], [])
    cpu_before, before = cpu(), time.perf_counter()
    for ranking in answers:
        run.seconds.append(time.perf_counter() - before)
        run.cpu_seconds.append((cpu_after := cpu()) - cpu_before)
        run.rankings.append(ranking)
        cpu_before, before = cpu_after, time.perf_counter()
    return run
