"""Says when a folder may have changed."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tagweave.interchange.folders import is_hidden

_TICK_SECONDS = 1.0


def ticks(
    top: Path, poll_seconds: float, is_own: Callable[[Path], bool], warn: Callable[[str], None]
) -> Iterator[bool]:
    """About once a second, whether to look at the files. `is_own` knows the sidecars that need no look.

    A network share sends no events for other machines' changes, and a watch ends silently with its mount. So every
    `poll_seconds` the watch starts anew, and the files are looked at whatever it says.
    """
    import watchfiles  # other commands need not load it

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        hidden = path.is_relative_to(top) and any(map(is_hidden, path.relative_to(top).parts))
        return not (hidden or is_own(path))

    while True:
        end, is_first = time.monotonic() + poll_seconds, True
        try:
            for events in watchfiles.watch(
                top,
                watch_filter=None,
                rust_timeout=round(1000 * min(_TICK_SECONDS, poll_seconds)),
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                yield is_first or any(matters(*each) for each in events)
                is_first = False
                if time.monotonic() >= end:
                    break
        except (OSError, RuntimeError) as error:
            if os.path.isdir(top):  # noqa: PTH112  Path's raises for a dead share, which the next pass reports
                warn(f"Changes are noticed only every {poll_seconds:g} s, since the folder cannot be watched: {error}")
            while is_first or time.monotonic() < end:
                time.sleep(min(_TICK_SECONDS, poll_seconds))
                yield is_first
                is_first = False
