"""What `sync --watch` must outlast, and what would keep it busy for ever."""

import errno
import os
from contextlib import nullcontext
from itertools import islice
from types import SimpleNamespace

import pytest

from tagweave import client as api
from tagweave.cli import sync as command
from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.sync.watching import ticks


def test_it_connects_again_after_any_error_but_a_refused_key(tmp_path, monkeypatch):
    errors = [api.Unavailable("down"), api.TagweaveError("cut off"), api.NotFound("deleted"), OSError("unmounted")]
    left, clients, warnings = [*errors, api.Unauthenticated("revoked")], [], []

    def run(client, look):
        clients.append(client)
        raise left.pop(0)

    monkeypatch.setattr(command, "connect", lambda: nullcontext(object()))
    monkeypatch.setattr(command, "_RECONNECT_SECONDS", 0)
    with pytest.raises(api.Unauthenticated):
        command._watch(SimpleNamespace(run=run, is_own=bool), tmp_path, 0.01, SimpleNamespace(warn=warnings.append))
    assert len(set(clients)) == 5 and [text.partition(": ")[2] for text in warnings] == [*map(str, errors)]


def test_it_goes_on_looking_at_a_share_whose_connection_is_dead(folder, monkeypatch):
    def dead(path, *, real=os.stat, **options):
        if path == folder:
            raise OSError(errno.ENOTCONN, "Transport endpoint is not connected")
        return real(path, **options)

    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")  # which does not start on a folder that is away
    monkeypatch.setattr(os, "stat", dead)
    assert list(islice(filter(None, ticks(folder, 0.01, bool, pytest.fail)), 3)) == [True] * 3


def test_a_folder_that_holds_the_data_folder_is_refused_unless_that_is_hidden(folder, monkeypatch):
    monkeypatch.setenv("TAGWEAVE_DATA", str(folder / "tagweave"))
    with pytest.raises(InvalidArgument, match="data folder"), command.state_of(folder, dry_run=True):
        pass
    monkeypatch.setenv("TAGWEAVE_DATA", str(folder / ".local/tagweave"))
    with command.state_of(folder, dry_run=True) as state:
        assert state.pending() == []
