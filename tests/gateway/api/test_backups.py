"""Backing up and verifying the real stack. deploy/test_topology.py restores into PostgreSQL and S3."""

import json
import stat
from contextlib import closing

import pytest

from tagweave.client import AlreadyExists, NotFound
from tagweave.domain.photos.images import library_folder
from tagweave.gateway.wiring import Wiring
from tagweave.store.catalog import photos, schema
from tagweave.store.catalog.database import Catalog
from tests.support.backed_up import back_up
from tests.support.scenes import HERE, THERE, scene
from tests.support.stack import until

LIBRARY = "backed-up"


def faults(client, **options):
    found = (fault for response in client.backups.verify([LIBRARY], **options) for fault in response.faults)
    return {(fault.subject, fault.description.partition(";")[0], fault.repaired) for fault in found}


@pytest.fixture(scope="module")
def saved(stack, tmp_path_factory):
    with stack.client(LIBRARY) as client:
        yield back_up(client, LIBRARY, tmp_path_factory.mktemp("backups") / "all.tar")


def test_the_file_is_private_and_whole_or_absent(saved, stack):
    assert stat.S_IMODE(saved.file.stat().st_mode) == 0o600
    with pytest.raises(NotFound):
        saved.client.backups.save(saved.file, ["no-such-library"])
    with pytest.raises(ZeroDivisionError):
        saved.client.backups.save(saved.file, [LIBRARY], progress=lambda done: 1 / 0)
    assert list(saved.file.parent.iterdir()) == [saved.file]
    assert "as it was written" in stack.call("verify", saved.file).stderr
    assert "--force" in stack.call("backup", saved.file, check=False).stderr
    with pytest.raises(AlreadyExists):
        saved.client.backups.restore(saved.file)
    with pytest.raises(FileNotFoundError):
        saved.client.backups.restore(saved.file.with_name("absent"))
    with closing(Catalog(stack.data / "catalog.sqlite")) as catalog:

        def holds():
            with catalog.snapshot() as db:
                return db.execute(schema.sweep_holds.select()).all()

        until(lambda: not holds())


def test_verify_names_each_fault_and_repairs_what_is_derived(saved, stack):
    client, blobs = saved.client, stack.data / "blobs"
    client.standing_objects.wait(timeout=120)  # their look at the last photo would make the lost features again
    with closing(Catalog(stack.data / "catalog.sqlite")) as catalog, catalog.writing(LIBRARY) as tx:
        folders = {name: blobs / photos.get(tx, name).folder for name in ("seed", "one", "two")}
        tx.update(schema.taggings, {"state": "rejected"}, photo_id="one")
        tx.update(schema.tags, {"photo_count": 99}, identity="badge")
        tagging_id = tx.first(schema.taggings, photo_id="one").tagging_id
    (folders["seed"] / "features-1.safetensors").unlink()
    tokens = folders["one"] / "tokens-1.safetensors"
    tokens.write_bytes(tokens.read_bytes()[:-200] + bytes(200))
    copy = (folders["two"] / "working.jpg").read_bytes()
    (folders["two"] / "working.jpg").write_bytes(copy[:-200] + bytes(200))
    min((blobs / library_folder(tx.library.uid) / "models").iterdir(), key=lambda file: file.stat().st_mtime).unlink()
    derived = {
        ("photo 'seed'", "features-1.safetensors is missing"),
        ("photo 'one'", "tokens-1.safetensors is damaged"),
        ("photo 'one'", f"tagging {tagging_id} is stored as rejected, and by its history is accepted"),
        ("tag 'badge'", "its counts are wrong"),
        ("embedding model", "a part of it is missing or damaged"),
    }
    lost = ("photo 'two'", "its working copy is damaged", False)
    failed = stack.call("verify", "--only", LIBRARY, "--json", check=False)
    assert failed.returncode == 1 and len([json.loads(line) for line in failed.stdout.splitlines()]) == 6
    assert faults(client, repair=True) == {lost, *((*fault, True) for fault in derived)}
    for operation in client.operations.list():
        client.operations.wait(operation)
    assert faults(client) == {lost}
    client.photos.add("two", scene(3, (1, HERE), (1, THERE)))
    assert faults(client) == set()


def test_verify_finds_an_index_that_lacks_a_picture_and_rebuilds_it(saved, stack):
    saved.client.photos.add("newest", scene(7, (3, HERE)))
    with closing(Wiring(stack.settings())) as backends:
        with backends.catalog.writing(LIBRARY) as tx:
            key, entry = photos.get(tx, "newest").key, {"resource": "photo", "resource_id": "newest"}
            tx.update(schema.changes, {"index_key": None}, **entry)
        backends.photos.search.forget(tx.library.uid)
        unlogged = ("photo 'newest'", "is not in the change log, so no search finds it", False)
        assert {unlogged, ("index", "it does not find photo 'newest'", False)} <= faults(saved.client)
        with backends.catalog.writing(LIBRARY) as tx:
            tx.update(schema.changes, {"index_key": key}, **entry)
    assert faults(saved.client, repair=True) == {("index", "it does not find photo 'newest'", True)}
