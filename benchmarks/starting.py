"""The processor time of the commands that do least, which is what every command pays to start.

python -m benchmarks.starting
"""

import resource
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.report import goal
from benchmarks.stack import running_stack, tagweave

_GOAL_SECONDS = 0.3
_RUNS = 9
_COMMANDS = ("--help", "status", "tags", "photos list")


def cpu_seconds(command: str) -> float:
    """Of the whole process and all its threads. The server is not counted, as it has not ended."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    tagweave(*command.split())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as data, running_stack(Path(data)):
        medians = {each: statistics.median(cpu_seconds(each) for _ in range(_RUNS)) for each in _COMMANDS}
    held = [
        goal(
            f"`tagweave {command}` takes {seconds:.2f} s of processor time, under {_GOAL_SECONDS}",
            seconds < _GOAL_SECONDS,
        )
        for command, seconds in medians.items()
    ]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
