"""Options for single calls, threads, forks and asyncio."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tagweave.client import DeadlineExceeded, InvalidArgument, PhotoFile
from tests.docs.pages import ROOT, blocks
from tests.support.scenes import HERE, THERE, add_copies, scene


def test_threads_write_in_their_own_names_over_one_connection(client):
    client.photos.add("a", scene(1, (1, HERE)))
    users = [f"user {number}" for number in range(8)]
    with ThreadPoolExecutor(len(users)) as threads:
        list(threads.map(lambda user: client.with_options(user=user).tags.create("a", user), users))
    assert sorted((each.tag, each.user) for each in client.tags.list()) == [(user, user) for user in users]
    assert client.tags.create("a", "own").user == "tester"


def test_a_write_that_is_repeated_with_its_request_id_happens_once(client):
    once = client.albums.with_options(request_id="job 1")
    created = once.create("trip")
    client.albums.delete("trip")
    assert once.create("trip") == created
    assert list(client.albums.list()) == []
    with pytest.raises(InvalidArgument, match="used for a different request"):
        once.create("another")


def test_one_request_id_covers_an_upload_of_many_files(client):
    files = [PhotoFile("a", scene(1, (1, HERE))), PhotoFile("b", scene(2, (1, THERE)))]
    once = client.photos.with_options(request_id="batch 1")
    outcomes = [[each.outcome for each in photos.add_all(files)] for photos in (once, once, client.photos)]
    assert outcomes == [["added"] * 2, ["added"] * 2, ["unchanged"] * 2]


def test_a_timeout_holds_for_its_own_calls_alone(client):
    with pytest.raises(DeadlineExceeded):
        client.with_options(timeout=1e-9).with_options(user="other").status()
    assert client.status().serving


def run(script, stack, library):
    environment = stack.environment | {"TAGWEAVE_KEY": stack.key}
    script = script.replace("127.0.0.1:7411", stack.address).replace('"default"', repr(library))
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


FORKING = """
import os
from tagweave.client import Client

client = Client("127.0.0.1:7411", os.environ["TAGWEAVE_KEY"])

def call():
    try:
        print(client.libraries.get("default").library_id, flush=True)
    except RuntimeError as error:
        print(error, flush=True)

for _ in range(2):
    if not os.fork():
        call()
        client.close()
        os._exit(0)
    os.wait()
    call()
"""


def test_a_client_survives_a_fork_before_its_first_call_and_says_so_after_it(stack, library):
    early_child, parent, late_child, parent_again = run(FORKING, stack, library)
    assert early_child == parent == parent_again == library
    assert "used before the process forked" in late_child


def test_the_guides_asyncio_example(stack, client, library):
    add_copies(client)
    [script] = [block for block in blocks(ROOT / "docs/guides/calling.md", "python") if "grpc.aio" in block]
    assert run(script, stack, library) == ["one", "other", "seed", "two"]
    [refusal] = run(script, stack, "absent")
    assert refusal.startswith("NotFound(")
