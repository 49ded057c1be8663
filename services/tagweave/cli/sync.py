"""The `sync` command."""

import hashlib
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagweave import client as api
from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.interruptions import Interruptions
from tagweave.cli.output import remark, show
from tagweave.cli.standing_objects import catch_up
from tagweave.domain.errors import FailedPrecondition, InvalidArgument
from tagweave.interchange.folders import is_walked
from tagweave.interchange.sync.events import Action, Event
from tagweave.interchange.sync.state import State
from tagweave.runtime.client_settings import ClientSettings

if TYPE_CHECKING:
    from tagweave.interchange.sync.passes import Sync

_WATCHED_PRUNE_SECONDS = 24 * 3600  # so that a file which is moved out and back keeps its tags
_RECONNECT_SECONDS = 5
_MORE_LOOKS = 3  # in one run
_PROBLEMS = (Action.FAILED, Action.NOTED, Action.WAITING)


def sync(
    folder: Annotated[Path, typer.Argument(file_okay=False, metavar="FOLDER")],
    watch: Annotated[bool, typer.Option("--watch", help="Go on until stopped.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the photos whose files are gone; with --watch, after a day.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    poll: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="How often --watch looks though no change was signalled.")
    ] = 300,
    settle: Annotated[
        float, typer.Option(min=0, max=3600, metavar="SECONDS", help="How long a file must stay the same to be read.")
    ] = 5,
    as_json: options.Json = False,
) -> None:
    """Keep a folder and the library in step.

    It takes in new, edited and moved photos, has them tagged, and writes the sidecars that have changed. Keywords
    that people add or remove in other programs come across. A photo whose file is gone is set aside with its tags.
    """
    from tagweave.interchange.sync.passes import Sync, SyncOptions  # other commands need not load the XML parser

    if watch and dry_run:
        raise InvalidArgument("--dry-run", "shows one pass, so it cannot be given along with --watch")
    top, log = Path(os.path.abspath(folder)), _Log(as_json=as_json)  # noqa: PTH100
    if not (watch or top.exists()):
        raise InvalidArgument(str(folder), "does not exist, or is not mounted; nothing was changed")
    prune_seconds = (_WATCHED_PRUNE_SECONDS if watch else 0) if prune else None
    with Interruptions(), state_of(top, dry_run=dry_run) as state:
        syncing = Sync(top, state, SyncOptions(settle, prune_seconds, dry_run), log.add)
        if watch:
            _watch(syncing, top, poll, log)
        with connect() as client:
            if dry_run:
                syncing.run(client)
            else:
                _run_once(client, syncing, log, pruning=prune)
    done = ", ".join(f"{count} {action}" for action, count in log.counts.items() if action is not Action.NOTED)
    remark(f"{'Nothing was changed. The plan: ' if dry_run else ''}{done}." if done else "All is in step.")
    raise typer.Exit(1 if log.counts[Action.FAILED] else 0)


class _Log:
    """Prints each event, and a problem only once until something happens to its photo."""

    def __init__(self, *, as_json: bool) -> None:
        self.counts: Counter[Action] = Counter()
        self._as_json = as_json
        self._told: dict[str, set[Event]] = {}

    def add(self, event: Event) -> None:
        if event.action not in (*_PROBLEMS, Action.WRITTEN):
            self._told.pop(event.path, None)
            self._told.pop("", None)
        elif event in self._told.get(event.path, ()):
            return
        if event.action in _PROBLEMS:
            self._told.setdefault(event.path, set()).add(event)
        self.counts[event.action] += 1
        if self._as_json:
            show([{"photo": event.path, "action": event.action, "detail": event.detail or None}], [], as_json=True)
            sys.stdout.flush()
        else:
            remark(": ".join(filter(None, [f"{event.action} {event.path}", event.detail])))

    def warn(self, text: str) -> None:
        if (event := Event("", Action.NOTED, text)) not in self._told.get("", ()):
            self._told.setdefault("", set()).add(event)
            remark(text)


@contextmanager
def state_of(top: Path, *, dry_run: bool) -> Iterator[State]:
    from filelock import FileLock, Timeout

    settings = ClientSettings()
    if is_walked(settings.data.resolve(), top.resolve()):  # each photo that is stored would be taken in again
        raise InvalidArgument(str(top), f"holds tagweave's data folder, {settings.data}; sync a folder that does not")
    name = hashlib.sha256(os.fsencode(f"{settings.library}\0{top.resolve()}")).hexdigest()[:32]
    file = settings.data / "sync" / f"{name}.sqlite"
    with ExitStack() as held:
        if not dry_run:
            settings.data.mkdir(0o700, parents=True, exist_ok=True)
            file.parent.mkdir(0o700, exist_ok=True)
            try:
                held.enter_context(FileLock(file.with_suffix(".lock"), timeout=0))
            except Timeout:
                raise FailedPrecondition(f"another `tagweave sync` is at work on {top}") from None
        yield held.enter_context(closing(State(file, in_memory=dry_run)))


def _run_once(client: api.Client, syncing: "Sync", log: _Log, *, pruning: bool) -> None:
    """A file that is still changing at the last look is left for the next run."""
    had_work = syncing.run(client, may_prune=False)
    for _ in range(_MORE_LOOKS):
        if syncing.delays.waiting or syncing.wants_look:
            time.sleep(max(syncing.delays.seconds_left(), 0))
            syncing.run(client, may_prune=False)
    if had_work:
        catch_up(client)
    if had_work or pruning:
        syncing.run(client, look=pruning)
    for path in sorted(syncing.delays.waiting):
        log.add(Event(path, Action.WAITING, "it is still changing"))


def _watch(syncing: "Sync", top: Path, poll_seconds: float, log: _Log) -> None:
    """Ends only with a signal, or when the key is refused."""
    from tagweave.interchange.sync.watching import ticks

    looks = ticks(top, poll_seconds, syncing.is_own, log.warn)
    while True:
        try:
            with connect() as client:  # anew, since a server that has restarted may have another port
                for look in looks:
                    syncing.run(client, look=look)
        except (api.Unauthenticated, api.PermissionDenied):
            raise
        except api.TagweaveError as error:  # also where someone has changed a photo in the middle of a pass
            log.warn(f"Waiting for the server: {error}")
        except OSError as error:  # a share has gone in the middle of a pass
            log.warn(f"Waiting for the files: {error}")
        time.sleep(_RECONNECT_SECONDS)
