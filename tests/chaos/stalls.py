"""SIGSTOP, and links that are cut or go silent, at a seeded moment of the work."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tagweave.store.catalog.operations import LEASE_SECONDS
from tests.chaos.links import LINKS
from tests.chaos.traffic import traffic
from tests.chaos.works import WORKS

STOPS, CUTS = ("stopped and continued", "stopped and replaced"), ("cut", "silent")
_POLL_SECONDS = 0.01
_MOST_TRIES = 10


class Stall(NamedTuple):
    work: type
    fault: str
    victim: str | tuple[str, str]  # a service, or a link
    seconds: float

    def __str__(self):
        return f"{self.work.name}: {self.victim if self.fault in STOPS else ' to '.join(self.victim)} {self.fault}"


def schedule(random, stops, cuts):
    """Each falls on a service that the work needs, or on a link to one. Some outlast an operation's lease."""
    services = [(work, service) for work in WORKS for service in sorted(work.needs)]
    links = [(work, link) for work in WORKS for link in LINKS if link[1] in work.needs]
    stalls = []
    for count, faults, pairs in ((stops, STOPS, services), (cuts, CUTS, links)):
        random.shuffle(pairs)
        for number in range(count):
            work, victim = pairs[number % len(pairs)]
            stalls.append(Stall(work, faults[number % 2], victim, random.choice([1, 3, LEASE_SECONDS + 2])))
    random.shuffle(stalls)
    return stalls


class Staller:
    def __init__(self, trial):
        self._trial = trial
        self.landed = Counter()  # by fault

    def stall(self, stall):
        """The work is done again if it was too quick."""
        assert any(self._round(stall, first=not tries) for tries in range(_MOST_TRIES)), f"{stall} never landed"
        self.landed[stall.fault] += 1

    def _round(self, stall, first):
        trial, work = self._trial, stall.work(self._trial)
        delay = work.library.random.uniform(0, 0.2) if first else 0
        with traffic(work.library, trial.tally), ThreadPoolExecutor(1) as threads:
            running = threads.submit(work.run)
            while not (running.done() or work.is_under_way()):
                time.sleep(_POLL_SECONDS)
            time.sleep(delay)
            if landed := work.is_under_way() and not running.done():
                self._inflict(stall)
            running.result()
        trial.deployment.until_all_serve(work.library.client)
        trial.check(work.library)
        return landed

    def _inflict(self, stall):
        deployment = self._trial.deployment
        if stall.fault == "stopped and replaced":
            return deployment.stop_until_replaced(stall.victim)
        faults = {"cut": deployment.links.cut, "silent": deployment.links.silent}
        with faults.get(stall.fault, deployment.frozen)(stall.victim):
            return time.sleep(stall.seconds)
