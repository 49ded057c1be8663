"""A backfill of region proposals, with the session's features service and a catalog that no gateway works on."""

from unittest.mock import Mock

from tagweave.domain.errors import Unavailable
from tagweave.gateway.maintenance.backfill import Backfill
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.rpc.calls import private_channel
from tagweave.store.catalog import backfills, contents, garbage, upkeep
from tests.support.scenes import scene


def stored_proposals(stack, client, count):
    """The blobs of some new photos, in the order of their folders."""
    before = stack.blobs()
    for number in range(count):
        client.photos.add(f"{number}.jpg", scene(number))
    return sorted(path for path in stack.blobs() - before if path.name.startswith("proposals-"))


def test_it_passes_over_a_lost_picture_and_resumes_after_an_outage(stack, client, catalog, monkeypatch):
    monkeypatch.setattr("tagweave.gateway.maintenance.backfill._PICTURES_A_WORKER", 2)
    lost, first, second = files = stored_proposals(stack, client, 3)
    with catalog.writing("one") as tx:
        for file in files:
            file.unlink()
            garbage.reserve(tx.db, folder := file.parent.relative_to(stack.data / "blobs").as_posix())
            contents.add(tx, contents.NewContent(folder, True, folder, 320, 240, 1, "", None, None, None))
        backfills.begin(tx.db, [tx.library.uid])
        pictures = upkeep.contents_after(tx, "", 3)
    (lost.parent / "working.jpg").unlink()

    with private_channel(stack.settings(), "features") as channel:
        derive = FeatureServiceStub(channel).Derive.future
        backends, asked = Mock(catalog=catalog), []

        def down_once(request, timeout):
            asked.append(request.image.folder)
            if len(asked) == 3:
                raise Unavailable("it is restarting")
            return derive(request, timeout=timeout)

        backends.features.Derive.future = down_once
        stopped = Backfill(backends, 1)
        assert [stopped.round() for _ in range(2)] == [True, False]
        with catalog.reading("one") as tx:
            assert backfills.pending(tx, pictures) == {pictures[2].folder}
        restarted = Backfill(backends, 1)
        assert [restarted.round() for _ in range(2)] == [True, False]
    with catalog.snapshot() as db:
        assert backfills.under_way(db) == []
    assert asked == [each.folder for each in (*pictures, pictures[2])]
    assert [file.exists() for file in (lost, first, second)] == [False, True, True]


def test_once_it_is_over_missing_proposals_are_a_fault_that_is_repaired(stack, client, library):
    [file] = stored_proposals(stack, client, 1)
    file.unlink()
    faults = [fault for part in client.backups.verify([library], repair=True) for fault in part.faults]
    assert [(fault.description, fault.repaired) for fault in faults] == [(f"{file.name} is missing", True)]
    assert file.exists()
