"""The long form: `python -m tests.chaos`."""

import argparse
import secrets
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from tagweave.runtime.settings import SERVICES
from tests.chaos import stalls
from tests.chaos.kills import Killer, schedule
from tests.chaos.mishaps import MISHAPS
from tests.chaos.trial import running_trial
from tests.chaos.works import WORKS


def main():
    by_name = {mishap.__name__: mishap for mishap in MISHAPS}
    parser = argparse.ArgumentParser("python -m tests.chaos", description="Kills and other faults, against a ledger.")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--kills", type=int, default=100, help="every 24 cover each service in each kind of work")
    parser.add_argument("--stops", type=int, default=10, help="SIGSTOPs; every 10 cover each service that a work needs")
    parser.add_argument("--cuts", type=int, default=10, help="links between services that are cut or go silent")
    parser.add_argument("--mishaps", nargs="*", choices=by_name, default=list(by_name), help="all by default")
    asked = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the services and mounts go too
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="tagweave-chaos-"))
    print(f"Seed {asked.seed}. If it fails, the services' log and data stay in {folder}.", flush=True)

    def say(step):
        print(f"{time.monotonic() - began:5.0f} s  {step}", file=sys.stderr, flush=True)

    with running_trial(folder, asked.seed) as trial:
        killer = Killer(trial)
        for work, victims in schedule(Random(asked.seed), asked.kills):
            say(f"{work.name}: killing {', '.join(victims)}")
            killer.kill_during(work, victims)
        staller = stalls.Staller(trial)
        for stall in stalls.schedule(Random(asked.seed), asked.stops, asked.cuts):
            say(stall)
            staller.stall(stall)
        for name in asked.mishaps:
            say(name.replace("_", " "))
            by_name[name](trial)
        say("checking everything")
        trial.check_everything()
        summarise(trial, killer.landed, staller.landed, asked.mishaps)
    shutil.rmtree(folder)
    print(f"Seed {asked.seed} passed in {time.monotonic() - began:.0f} s.")


def summarise(trial, landed, stalled, mishaps):
    print(f"\n{f'{landed.total()} kills during':18}", *(f"{service:>9}" for service in SERVICES))
    for work in WORKS:
        print(f"{work.name:18}", *(f"{landed[work.name, service]:9}" for service in SERVICES))
    print("\nStalls:", ", ".join(f"{count} {fault}" for fault, count in sorted(stalled.items())) or "none")
    print("Writes:", ", ".join(f"{count} {what}" for what, count in trial.writes().most_common()))
    print("Meanwhile:", ", ".join(f"{count} {what}" for what, count in trial.tally.most_common()) or "nothing")
    print(f"Other faults: {len(mishaps)}. Full disks:", "tmpfs" if trial.deployment.disks.mounted else "RLIMIT_FSIZE")


if __name__ == "__main__":
    main()
