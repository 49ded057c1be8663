"""Faults other than a kill. Each ends with nothing lost, and with no step that a person would have to take."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from tagweave.client import FailedPrecondition, ResourceExhausted, Unavailable
from tagweave.runtime.settings import SERVICES
from tagweave.v1.objects_pb2 import FindObjectRequest, ObjectQuery
from tagweave.v1.objects_pb2_grpc import ObjectServiceStub
from tests.chaos.library import CORNER, SEED, SEED_BOX
from tests.chaos.works import IndexOnDisk, Retraining
from tests.support.stack import until

_WAITING_FOR_EVER = 180  # seconds


def redis_hung_and_killed(trial):
    """A new model is in no service's memory, so each of these goes to Redis."""
    deployment, library, redis = trial.deployment, trial.main, trial.deployment.redis
    for fault in (redis.hang, redis.stop):
        _until_cached(trial)
        since = len(deployment.log)
        fault()
        _new_model(library)
        until(partial(deployment.logged, "Redis failed", since))
        redis.stop()
        redis.start()
    _until_cached(trial)


def redis_holding_garbage(trial):
    library, redis = trial.main, trial.deployment.redis.client
    keys = _until_cached(trial)
    right, answer = redis.mget(keys), library.annotate()
    for number, key in enumerate(keys):
        redis.delete(key)
        if number % 3 == 2:
            redis.lpush(key, "of another type")
        else:
            redis.set(key, right[number - 1] if number % 3 else library.random.randbytes(len(right[number])))
    trial.deployment.kill("matcher", "annotator")  # which empties their memory
    trial.deployment.revive()
    assert library.annotate() == answer
    assert redis.mget(keys) == right


def catalog_disk_full(trial):
    deployment, library = trial.deployment, trial.main
    with deployment.frozen("detector"):
        operation = library.propagate()
        until(lambda: _is_claimed(deployment, operation))
        with deployment.disks.full("catalog"):
            # SQLite calls a limit on the size of files an I/O error.
            refusal = (
                (ResourceExhausted, "disk is full") if deployment.disks.mounted else (Unavailable, "catalog's file")
            )
            with pytest.raises(refusal[0], match=refusal[1]):
                for _ in range(5000):  # its write-ahead log may have room left
                    library.note(library.impatient, SEED, CORNER)
            since = len(deployment.log)
            deployment.service("detector").resume()
            _until_it_waits(trial, operation, since)
            library.search()
    library.finish(operation)
    library.note(library.impatient, SEED)
    trial.check(library)


def blobs_disk_full(trial):
    deployment, library = trial.deployment, trial.main
    library.teach()
    with deployment.disks.full("blobs"):
        with pytest.raises(ResourceExhausted, match="disk is full"):
            library.add([library.copy()])
        since, operation = len(deployment.log), library.train()
        _until_it_waits(trial, operation, since)
        library.note(library.impatient, SEED)
        library.search()
        library.annotate()
    assert library.finish(operation).training.model.version == library.annotate().model_version
    library.add([library.copy()])
    trial.check(library)


def index_disk_full(trial):
    deployment, library = trial.deployment, _indexed_library(trial)
    with deployment.disks.full("index"):
        since = len(deployment.log)
        library.add([library.copy()])
        until(lambda: deployment.logged("could not flush", since))
        library.search()
    _until_saved(trial, library)
    trial.check(library)


def index_damaged(trial):
    """First its files alone, then the published vocabulary alone, then both, so that no good copy is left."""
    deployment, library = trial.deployment, _indexed_library(trial)
    index = IndexOnDisk(deployment, library)
    for own, published in (("segment-*", None), (None, "*.safetensors"), ("vocabulary-*", "*.safetensors")):
        _until_saved(trial, library)
        deployment.kill("index")
        doomed = [*(index.folder.glob(own) if own else ()), *(index.published.glob(published) if published else ())]
        damaged = {path: _damage(path) for path in doomed}
        assert damaged
        deployment.revive()
        library.search()
        until(lambda damaged=damaged: all(_contents(path) != bad for path, bad in damaged.items()))
        _until_saved(trial, library)
        until((index.published / f"{index.vocabulary()}.safetensors").exists)
        trial.check(library)


def features_damaged(trial):
    """A search mends those that it reads, and `verify` the rest."""
    deployment, library = trial.deployment, trial.main
    library.catch_up()
    deployment.kill("features", "detector")  # which empties their memory
    damaged = _damage_blobs(trial, "contents/*/*.safetensors")
    deployment.revive()
    library.search()
    assert any(_contents(path) not in (bad, None) for path, bad in damaged.items())
    repairs = library.client.backups.verify([library.name], repair=True)
    assert {fault.repaired for response in repairs for fault in response.faults} == {True}
    # An upload that a kill broke off leaves blobs that belong to no photo. Nothing reads them, and they are collected.
    unowned = deployment.garbage()
    left = [path for path, bad in damaged.items() if _contents(path) == bad]
    trial.tally["damaged blobs of broken uploads"] += len(left)
    assert [path for path in left if path.parent not in unowned] == []
    trial.check(library)


def model_damaged(trial):
    deployment, library = trial.deployment, trial.main
    deployment.kill("matcher", "annotator")
    deployment.redis.client.flushall()
    _damage_blobs(trial, "models/*.safetensors")
    deployment.revive()
    with pytest.raises(FailedPrecondition, match="damaged; it is being trained again"):
        library.annotate()

    def answers():
        with suppress(FailedPrecondition):
            return library.annotate()

    until(answers)
    trial.check(library)


def each_service_stopped(trial):
    deployment, library = trial.deployment, trial.main
    for name in SERVICES:
        assert deployment.terminate(name) == 0
        with pytest.raises(Unavailable):
            library.call_through(name, library.impatient)
        if name != "gateway":
            assert [service for service, serving in library.client.status().serving.items() if not serving] == [name]
            library.note(library.impatient, SEED)
        deployment.revive()
        library.call_through(name)
    trial.check(library)


def services_hung_for_good(trial):
    """With no `up` to replace them. Callers must be told, even one whose file is too large for the sockets to hold."""
    deployment, library = trial.deployment, trial.main
    library.catch_up()
    file = library.copy()
    large = replace(file, source=file.source + bytes(2**25))
    with deployment.frozen("features"), deployment.frozen("detector"):
        _all_unavailable(
            partial(library.add, [large], library.impatient),
            partial(library.search, library.impatient),
            partial(library.annotate, library.impatient),
        )
    _until_whole(trial)
    with deployment.frozen("gateway"):
        _all_unavailable(
            partial(library.add, [library.copy()], library.impatient),
            lambda: list(library.impatient.backups.verify()),
        )
    _until_whole(trial)


def links_silent_for_good(trial):
    deployment, library = trial.deployment, trial.main
    library.catch_up()
    for fault in (deployment.links.cut, deployment.links.silent):
        with fault(("gateway", "detector"), ("gateway", "annotator")):
            _all_unavailable(partial(library.search, library.impatient), partial(library.annotate, library.impatient))
            library.note(library.impatient, SEED)
        _until_whole(trial)


def import_cancelled(trial):
    deployment, library = trial.deployment, trial.main
    ingested = partial(deployment.metric, "features", "calls_total", "/Ingest")
    before, photos_before = ingested(), len(library.ledger.sure("photo"))
    files = [library.grain() for _ in range(40)]

    def hang_up():
        deployment.service("features").suspend()  # so that a slow caller is not a late one
        raise InterruptedError

    with suppress(InterruptedError):
        library.add(files, after_each=hang_up)
    try:
        until(lambda: deployment.metric("gateway", "calls_in_flight") == 0)
    finally:
        deployment.service("features").resume()
    until(lambda: deployment.metric("features", "calls_in_flight") == 0)
    trial.check(library)
    assert 0 < len(library.ledger.sure("photo")) - photos_before <= ingested() - before < len(files) / 2


def search_cancelled(trial):
    """The detector is held up at the index, and must drop the search without waiting for it."""
    deployment, library = trial.deployment, trial.main
    library.catch_up()
    working = partial(deployment.metric, "detector", "calls_in_flight")
    cancelled = partial(deployment.metric, "detector", "calls_total", "/Find", code="CANCELLED")
    until(lambda: not working())
    before = cancelled()
    request = FindObjectRequest(library_id=library.name, query=ObjectQuery(photo_id=SEED, box=SEED_BOX._asdict()))
    with deployment.channel() as channel, deployment.frozen("index"):
        pending = ObjectServiceStub(channel).FindObject.future(request, metadata=deployment.metadata)
        until(working)
        pending.cancel()
        until(lambda: cancelled() > before)
    until(lambda: not any(deployment.metric(name, "calls_in_flight") for name in ("index", "detector", "gateway")))


def _all_unavailable(*calls):
    threads = ThreadPoolExecutor()
    try:
        for pending in [threads.submit(call) for call in calls]:
            assert isinstance(error := pending.exception(_WAITING_FOR_EVER), Unavailable), error
    finally:
        threads.shutdown(wait=False)


def _until_whole(trial):
    trial.deployment.until_all_serve(trial.main.client)
    trial.main.annotate()
    trial.check(trial.main)


def _new_model(library):
    library.teach()
    library.finish(library.train())
    return library.annotate().model_version


def _until_cached(trial):
    """The keys of a new model, once the services use Redis again."""
    return until(lambda: trial.deployment.redis.client.keys(f"*:{_new_model(trial.main)}:*"))


def _is_claimed(deployment, operation):
    return deployment.peek("SELECT lease FROM operations WHERE operation_id = ?", operation.operation_id)


def _until_it_waits(trial, operation, since):
    until(lambda: trial.deployment.logged(f"operation {operation.operation_id} waits", since))
    assert not trial.main.client.operations.get(operation.operation_id).done


def _indexed_library(trial):
    indexed = (each for each in reversed(trial.audits) if IndexOnDisk(trial.deployment, each).vocabulary())
    return next(indexed, None) or Retraining(trial).library


def _until_saved(trial, library):
    library.search()
    latest = trial.deployment.peek("SELECT index_number FROM libraries WHERE uid = ?", library.uid)
    until(lambda: IndexOnDisk(trial.deployment, library).generation()["change_number"] >= latest)


def _damage(path):
    """One byte among the numbers, which only a checksum can show."""
    data = bytearray(path.read_bytes())
    data[-len(data) // 4] ^= 0x55
    path.write_bytes(data)
    return data


def _damage_blobs(trial, pattern):
    damaged = {}
    for path in list((trial.deployment.data / "blobs" / "libraries" / trial.main.uid).glob(pattern)):
        with suppress(FileNotFoundError):  # a deleted photo's or an earlier model's, just cleared away
            damaged[path] = _damage(path)
    return damaged


def _contents(path):
    with suppress(FileNotFoundError):
        return path.read_bytes()


MISHAPS = [
    redis_hung_and_killed,
    redis_holding_garbage,
    catalog_disk_full,
    blobs_disk_full,
    index_disk_full,
    index_damaged,
    features_damaged,
    model_damaged,
    each_service_stopped,
    services_hung_for_good,
    links_silent_for_good,
    import_cancelled,
    search_cancelled,
]
