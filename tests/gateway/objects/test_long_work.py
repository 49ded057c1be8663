"""Propagation to 1,000 planted copies, undisturbed and otherwise."""

import threading
from contextlib import closing

import numpy as np
import pytest

from tagweave.client import Cancelled, PhotoFile
from tagweave.domain.vision.box import Box
from tagweave.gateway.objects import propagation
from tagweave.gateway.operations.runner import Job, LeaseLost
from tagweave.gateway.wiring import Wiring
from tagweave.store.catalog import operations, photos
from tagweave.store.catalog.database import Catalog
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.v1 import tags_pb2
from tests.support.scenes import HERE, commented, outline, scene
from tests.support.stack import until

LIBRARY, COPIES = "crowded", 1000
# More than one shortlist holds. Describing a thousand would take minutes; test_object_search.py plants that many.
PICTURES = 125
SCENES = 25  # files that differ only in a comment are separate pictures, which the models need not describe again


def planted_box(number):
    random = np.random.default_rng(number % SCENES)
    side = int(random.integers(90, 130))
    x, y = (int(random.integers(0, room - side)) for room in (200, 150))
    return Box(x, y, x + side, y + side)


@pytest.fixture(scope="module")
def crowded(stack):
    with stack.client(LIBRARY) as client:
        client.libraries.create(LIBRARY, auto_predict=False)
        scenes = [scene(n, (1, planted_box(n)), size=(200, 150)) for n in range(SCENES)]
        pictures = [commented(scenes[n % SCENES], str(n)) for n in range(PICTURES)]
        others = [scene(n, (n, planted_box(n)), size=(200, 150)) for n in range(COPIES, COPIES + 10)]
        files = [PhotoFile(str(n), data) for n, data in enumerate(pictures * (COPIES // PICTURES) + others)]
        assert {result.outcome for result in client.photos.add_all(files)} == {"added"}
        client.photos.add("seed", scene(5000, (1, HERE)))
        yield stack
        client.libraries.delete(LIBRARY, force=True)


def test_all_copies_are_tagged_once_though_the_gateway_and_index_are_killed_on_the_way(crowded):
    with crowded.client(LIBRARY) as client, closing(Catalog(crowded.data / "catalog.sqlite")) as catalog:

        def stored():
            """Not through the gateway: a call finds the new one only after a pause, in which it may finish."""
            with catalog.reading(LIBRARY) as tx:
                return operations.get(tx, operation.operation_id)

        gateway, index = crowded.service("gateway"), crowded.service("index")
        operation = client.objects.propagate("seed", "badge", HERE)
        until(lambda: stored().steps_done)
        gateway.kill()
        index.kill()
        assert stored().steps_done < COPIES
        done = client.operations.wait(operation, timeout=300)
        tagged = list(client.tags.list(operation_id=operation.operation_id, states=[tags_pb2.TAG_STATE_ACCEPTED]))
        assert sorted(int(each.photo_id) for each in tagged) == list(range(COPIES))
        assert min(outline(each.box).overlap(planted_box(int(each.photo_id))) for each in tagged) > 0.7
        assert done.propagation.accepted_count == COPIES

        client.tags.create("999", "a person's word", planted_box(999))
        assert "a person's word" in [each.tag for each in client.objects.recommend("0", planted_box(0)).recommendations]

        client.operations.wait(client.operations.undo(operation.operation_id))
        assert [each.photo_id for each in client.tags.list(tag="badge")] == ["seed"]


def test_a_cancelled_propagation_writes_nothing_more(crowded, monkeypatch):
    """It runs here, to be cancelled between two batches. In the gateway, a cancel can queue behind all of them."""
    monkeypatch.setattr(propagation, "_HITS_A_BATCH", 2)
    with crowded.client(LIBRARY) as client, closing(Wiring(crowded.settings())) as backends:
        with backends.catalog.writing(LIBRARY) as tx:
            terms = propagation.Terms({}, "tester", dry_run=False, once=False)
            row = operations.claim(tx, propagation.start(tx, photos.get(tx, "seed"), HERE, "stopped", terms))
            operations.end_lease_in(tx.db, row, 3600)
        job = Job(backends.catalog, tx.library, row, threading.Event())
        batch, cancelled = job.batch, []

        def batch_after_a_cancel(**options):
            if job.steps_done:
                cancelled.append(client.operations.cancel(row.operation_id))
            return batch(**options)

        monkeypatch.setattr(job, "batch", batch_after_a_cancel)
        with pytest.raises(LeaseLost):
            propagation.propagate(backends.objects, job)
        with pytest.raises(Cancelled):
            client.operations.wait(cancelled[0])
        assert 0 < len(list(client.tags.list(operation_id=row.operation_id))) == cancelled[0].steps_done < COPIES
        with backends.catalog.recording() as db:
            operations.end_lease_in(db, row, -1)
            assert operations.next_unclaimed(db, PropagationParameters) is None  # so no gateway resumes it
