"""The cluster of deploy/compose.yaml at work. The tests share one start, and the last ones take it apart."""

import http.client
import json
import re
import socket
import ssl
import uuid
from collections import defaultdict
from pathlib import Path

import grpc
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from tagweave.client import Cancelled, NotFound, Unauthenticated, Unavailable
from tagweave.internal.v1.features_pb2 import GetEncoderRequest
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.v1.tags_pb2 import CreateTaggingRequest
from tagweave.v1.tags_pb2_grpc import TagServiceStub
from tests.support.backed_up import answers, back_up
from tests.support.deploy_files import CALLS, SIX, output
from tests.support.scenes import HERE, THERE, add_copies, scene, view
from tests.support.stack import until
from tests.support.teaching import teach
from tests.support.topology import running_topology


@pytest.fixture(scope="module")
def cluster(stack):
    """After the stack, which has fetched the encoder and compiled the kernels."""
    with running_topology() as topology:
        yield topology


def found(client):
    return sorted(match.photo_id for match in client.objects.find("seed", HERE).matches if match.certain)


def do_everything(cluster, gateways):
    """Each step goes to the other gateway than the step whose effect it needs."""
    library = uuid.uuid4().hex
    with cluster.client(gateways[0], library) as first, cluster.client(gateways[1], library) as second:
        first.libraries.create(library, auto_predict=False)
        add_copies(second)
        assert found(first) == found(second) == ["one", "two", "two"]

        propagation = second.operations.wait(first.objects.propagate("seed", "badge", HERE), timeout=120)
        assert sorted(each.photo_id for each in first.tags.list()) == ["one", "seed", "two", "two"]
        later = scene(5, (1, THERE))
        assert second.objects.recommend(later, THERE).recommendations[0].tag == "badge"

        first.photos.add("later", later)
        second.standing_objects.wait(timeout=120)
        first.standing_objects.wait(timeout=120)
        [tagging] = second.tags.list("later")
        assert tagging.tag == "badge"
        assert [each.operation_id for each in first.tags.get(tagging.tagging_id).history] == [propagation.operation_id]

        teach(first)
        for client in (second, first):
            [annotation] = client.albums.annotate({"new": view("chelsea.png", 7)}, top=1)
            assert (annotation.group_id, annotation.tags[0].tag) == ("pets", "cat")

        second.photos.delete("two")
        assert found(first) == found(second) == ["later", "one"]
    return library


def metrics_of(cluster, container):
    trusting = ssl.create_default_context(cadata=cluster.secret("ca.pem"))
    connection = http.client.HTTPSConnection(container.address(9411), timeout=60, context=trusting)
    connection.request("GET", "/metrics")
    families = text_string_to_metric_families(connection.getresponse().read().decode())
    return [sample for family in families for sample in family.samples]


@pytest.fixture(scope="module")
def library(cluster):
    return do_everything(cluster, (0, 1))


def test_gateways_that_start_together_make_one_server(cluster):
    with cluster.client(0) as first, cluster.client(1) as second:
        until(lambda: all(first.status().serving.values()) and all(second.status().serving.values()))
        assert [each.library_id for each in second.libraries.list()].count("default") == 1
    assert cluster.is_healthy(cluster.named("gateway")[0]) and cluster.is_healthy(cluster.named("worker")[0])


def test_each_gateway_answers_over_https(cluster):
    trusting = ssl.create_default_context(cadata=cluster.secret("ca.pem"))
    key = {"authorization": f"Bearer {cluster.secret('owner-key')}"}
    for gateway in cluster.named("gateway"):
        caller = http.client.HTTPSConnection(gateway.address(8443), timeout=60, context=trusting)
        caller.request("GET", "/tagweave.v1.LibraryService/GetLibrary?library_id=default", headers=key)
        assert json.load(caller.getresponse())["library_id"] == "default"
        caller.close()


def test_a_probe_is_answered_beside_a_caller_that_is_silent_or_speaks_no_tls(cluster):
    container = cluster.named("matcher")[1]
    listener = "127.0.0.1", container.port(9411)
    with socket.create_connection(listener), socket.create_connection(listener) as plain:
        plain.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert metrics_of(cluster, container)


def test_the_work_is_spread_over_every_replica_and_the_cache(cluster, library):
    def has_worked(container):
        counts = (each.labels for each in metrics_of(cluster, container) if each.name == "tagweave_calls_total")
        return any(labels["code"] == "OK" and "tagweave" in labels["method"] for labels in counts)

    with cluster.client(0, library) as client:
        for container in (each for each in cluster.services if each.app in SIX):
            for _ in range(10):  # a first call goes to whichever replica connects first
                if has_worked(container):
                    break
                client.albums.annotate(["seed"])
                found(client)  # an album reaches neither the index nor a detector
            assert has_worked(container), container.name
    assert all(metrics_of(cluster, each) for each in cluster.named("scheduler") + cluster.named("worker"))
    url = (cluster.named("matcher")[0].root / "secrets/TAGWEAVE_REDIS_URL").read_text().strip()
    with redis.Redis.from_url(url) as cache:
        assert cache.dbsize()


def test_the_services_make_only_the_connections_that_the_network_policy_allows(cluster, library):
    made = cluster.connections()
    assert made <= {(caller, callee) for caller in CALLS for callee in CALLS[caller]}
    assert made >= {("gateway", "postgres"), ("index", "index"), ("annotator", "scheduler"), ("worker", "scheduler")}


def test_every_file_of_the_blob_store_is_written_straight_to_disk(cluster, library):
    [s3] = cluster.named("s3")
    if "no synchronous writes" in s3.log.read_text():
        pytest.skip("the temporary folder's file system has no synchronous writes")
    flags = {
        line.split()[1]: line.split()[0] for line in output("lsattr", "-R", s3.root / "data").split("\n") if " " in line
    }
    assert {".dat", ".idx", ".log"} <= {Path(name).suffix for name in flags}  # objects, their places and their names
    assert not [name for name in flags if "S" not in flags[name]]


def test_a_request_that_is_replayed_at_the_other_gateway_happens_once(cluster, library):
    request = CreateTaggingRequest(library_id=library, photo_id="other", tag="once", user="me", request_id="replayed")
    with cluster.client(0, library) as first, cluster.client(1, library) as second:

        def send(client):
            return client.connection.call(TagServiceStub(client.connection.channel).CreateTagging, request)

        answer = send(first)
        first.tags.delete(answer.tagging_id)  # so a second write would show
        assert send(second) == answer and not list(second.tags.list("other"))


def test_a_key_and_its_end_reach_the_other_gateway(cluster, library):
    with cluster.client(0) as owner:
        made = owner.keys.create("reader", "read", [library])
        with cluster.client(1, library, made.secret) as reader:

            def refused():
                try:
                    reader.photos.get("seed")
                except (Unauthenticated, Cancelled):  # the second, if the call was open
                    return True

            assert not refused()
            owner.keys.revoke(made.key.key_id)
            until(refused)


def test_a_private_door_needs_the_token(cluster):
    credentials = grpc.ssl_channel_credentials(cluster.secret("ca.pem").encode())
    address = cluster.named("features")[0].address(7400)
    with grpc.secure_channel(address, credentials, [("grpc.enable_http_proxy", 0)]) as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            FeatureServiceStub(channel).GetEncoder(GetEncoderRequest(), timeout=60)
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


@pytest.mark.parametrize("caller", ["plain", "no certificate", "services", "stores"])
def test_the_grpc_port_of_the_blob_store_lets_nobody_in(cluster, caller):
    [s3], options = cluster.named("s3"), [("grpc.enable_http_proxy", 0)]
    assert s3.listens(18333)
    if caller == "plain":
        channel = grpc.insecure_channel(s3.address(18333), options)
    else:
        files = ["ca.pem"] if caller == "no certificate" else ["ca.pem", f"{caller}.key", f"{caller}.pem"]
        credentials = grpc.ssl_channel_credentials(*(cluster.secret(name).encode() for name in files))
        channel = grpc.secure_channel(s3.address(18333), credentials, options)
    with channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary("/no.Such/Method")(b"", timeout=60)
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE  # UNIMPLEMENTED, for a caller that is let in


def test_a_backup_from_one_machine_restores_into_the_cluster_and_all_goes_on_there(cluster, stack, tmp_path):
    with stack.client("moved") as source:
        saved = back_up(source, "moved", tmp_path / "all.tar")
    remote = {"TAGWEAVE_ADDRESS": cluster.public_address(0), "TAGWEAVE_KEY": cluster.secret("owner-key")}
    remote["TAGWEAVE_TLS_CA"] = str(cluster.deploy / "secrets/ca.pem")
    restored = stack.call("restore", saved.file, "--keys", **remote)
    assert "13 pictures in moved" in restored.stderr
    with cluster.client(1, "moved") as client, cluster.client(1, "moved", saved.key) as reader:
        assert answers(client, "moved") == saved.before | {"scores": pytest.approx(saved.before["scores"])}
        assert len(saved.before["matches"]) >= 3
        assert not [fault for response in client.backups.verify(["moved"]) for fault in response.faults]
        assert reader.photos.get("other").width == 320
        client.photos.add("new", scene(5, (1, THERE)))
        client.standing_objects.wait(timeout=120)
        assert [tagging.tag for tagging in client.tags.list("new")] == ["badge"]
        client.operations.wait(client.operations.undo(saved.propagation.operation_id))
        assert [tagging.photo_id for tagging in client.tags.list()] == ["seed"]
        client.photos.delete("one")
        assert client.backups.save(tmp_path / "again.tar", ["moved"]).picture_count == 13
    for container in cluster.services:
        assert not {"catalog.sqlite", "blobs", "owner.key"} & {path.name for path in container.root.glob("data/*")}


def test_all_still_works_with_one_replica_of_each_service_killed(cluster, library):
    for name in (*(SIX - {"index"}), "index-0", "index-1", "worker"):
        cluster.named(name)[0].kill()
    with cluster.client(1, library) as client:
        assert found(client) == ["later", "one"]
        client.libraries.delete(do_everything(cluster, (1, 1)), force=True)
        until(lambda: all(client.status().serving.values()))


def test_a_whole_shard_down_is_unavailable_and_not_half_an_answer(cluster, library):
    for replica in cluster.named("index-1"):
        replica.kill()
    with cluster.client(1, library, retry_for=0) as client:
        for _ in range(2):  # the shards take turns to lead
            with pytest.raises(Unavailable):
                found(client)
        # A busy machine can miss another service's probe.
        until(lambda: [name for name, serving in client.status().serving.items() if not serving] == ["index"])
        assert client.photos.get("seed").width == 320
        with pytest.raises(NotFound):
            client.photos.get("two")


def test_each_stops_cleanly_and_has_logged_json_with_no_secret(cluster, library):
    def entries():
        return [json.loads(line) for each in cluster.services for line in each.log.read_text().split("\n")[:-1]]

    assert not [entry for entry in entries() if entry["level"] in ("ERROR", "CRITICAL")]
    running = [each for each in cluster.services if each.process]
    for container in running:
        container.process.terminate()
    assert {each.name: each.process.wait(120) for each in running} == {each.name: 0 for each in running}
    services = defaultdict(set)
    for entry in entries():
        services[entry["request_id"]].add(entry["service"])
    assert any(request and reached >= {"gateway", "index", "detector"} for request, reached in services.items())
    names = ("owner-key", "service-token", "postgres-password", "redis-password", "s3-password")
    secrets = [*map(cluster.secret, names), "tw_", "PRIVATE KEY"]
    for container in (each for each in cluster.containers if each.log.exists()):
        log = re.sub(r"/tmp\w{8}\b", "", container.log.read_text())  # a temporary folder's random name may hold "tw_"
        assert not [secret for secret in secrets if secret in log], container.name
