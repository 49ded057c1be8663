"""What can be known of deploy/ with no container engine."""

import base64
import re
import stat
import subprocess
import tomllib
from types import SimpleNamespace

import kubernetes_validate
import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from tagweave.runtime.client_settings import ClientSettings
from tagweave.runtime.settings import Settings
from tagweave.store.catalog.postgres import POOL_SIZE
from tests.support import deploy_files
from tests.support.deploy_files import CALLS, ROOT, SIX

SETTINGS = {f"TAGWEAVE_{name.upper()}" for name in (*Settings.model_fields, *dict(ClientSettings.OWN_DEFAULTS))}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


@pytest.fixture(scope="module")
def deploy(tmp_path_factory):
    return deploy_files.fresh_copy(tmp_path_factory.mktemp("files"), "tags.example.com", "192.0.2.7")


@pytest.fixture(scope="module")
def compose(deploy):
    return deploy_files.compose(deploy)


@pytest.fixture(scope="module")
def resources(deploy):
    return deploy_files.kubernetes(deploy)


def of_kind(resources, *kinds):
    return {each["metadata"]["name"]: each for each in resources if each["kind"] in kinds}


@pytest.fixture(scope="module")
def pods(resources):
    """Each workload's pod, with its variables and secret files as its container would find them."""
    found = {}
    for name, workload in of_kind(resources, "Deployment", "StatefulSet").items():
        template = workload["spec"]["template"]
        spec, labels = template["spec"], template["metadata"]["labels"]
        [container] = spec["containers"]
        environment = {}
        for source in container.get("envFrom", ()):
            environment |= of_kind(resources, "ConfigMap")[source["configMapRef"]["name"]]["data"]
        environment |= {each["name"]: each["value"] for each in container.get("env", ())}
        volumes = {each["name"]: each for each in spec["volumes"]}
        volumes |= {each["metadata"]["name"]: each for each in workload["spec"].get("volumeClaimTemplates", ())}
        mounts = {each["mountPath"]: volumes[each["name"]] for each in container["volumeMounts"]}
        secret = of_kind(resources, "Secret")[mounts["/secrets"]["secret"]["secretName"]]["data"]
        found[name] = SimpleNamespace(
            app=labels["app"],
            labels=labels,
            workload=workload["spec"],
            spec=spec,
            container=container,
            mounts=mounts,
            environment=environment,
            files={f"/secrets/{file}": base64.b64decode(data).decode() for file, data in secret.items()},
            ports={each["name"]: each["containerPort"] for each in container["ports"]},
        )
    return found


def selects(selector, labels):
    assert all(each["operator"] == "In" for each in selector.get("matchExpressions", ()))
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in selector.get("matchExpressions", ())
    )


def certificate(pem):
    loaded = x509.load_pem_x509_certificate(pem.encode())
    names = loaded.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    uses = loaded.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    return SimpleNamespace(names={str(name.value) for name in names}, uses=set(uses))


@pytest.mark.parametrize("version", ["1.30", "1.36"])
def test_the_manifests_fit_kubernetes_schemas(resources, version):
    assert [kubernetes_validate.validate(each, version, strict=True) for each in resources]


def test_every_variable_is_a_setting_and_every_file_that_one_names_is_mounted(pods):
    for pod in (pods[name] for name in pods if pods[name].app in CALLS):
        names = {*deploy_files.image_environment(), *pod.environment, *(path.rpartition("/")[2] for path in pod.files)}
        assert {name for name in names if name.startswith("TAGWEAVE_")} <= SETTINGS
        named = re.findall(r"/secrets/[\w.-]+", " ".join([*pod.environment.values(), *pod.files.values()]))
        assert named and set(named) <= pod.files.keys()
        assert "/data" in pod.mounts


def test_compose_and_kubernetes_run_the_same(compose, pods, resources):
    assert all(service["names"] & pods.keys() for service in compose.values())
    autoscalers = of_kind(resources, "HorizontalPodAutoscaler")
    for name, pod in pods.items():
        replicas = [service for service in compose.values() if name in service["names"]]
        count = autoscalers[name]["spec"]["minReplicas"] if name in autoscalers else pod.workload["replicas"]
        assert sum(service.get("scale", 1) for service in replicas) == count
        assert pod.app not in SIX | {"worker"} or count >= 2
        for service in replicas:
            assert (service.get("environment", {}), service["files"]) == (pod.environment, pod.files)
            assert service["image"] == pod.container["image"]
            assert service["command"] == pod.container.get("args")
            assert service["entrypoint"] == pod.container.get("command")
            assert f"{int(service['mem_limit']) // 2**30}Gi" == pod.container["resources"]["limits"]["memory"]


def test_each_address_names_a_service_whose_pods_listen_there_with_that_name_in_their_certificate(pods, resources):
    texts = [text for name in ("gateway", "matcher") for text in (pods[name].environment | pods[name].files).values()]
    addresses = set(re.findall(r"(dns:///)?\b([a-z][\w-]*):(\d{4})\b(?![\w])", " ".join(texts)))
    services = of_kind(resources, "Service")
    assert {host for _, host, _ in addresses} == services.keys() - {"gateway-public"}
    for balanced, host, port in {*addresses, ("", "gateway-public", "7443"), ("", "gateway-public", "8443")}:
        service = services[host]["spec"]
        [pod] = [each for each in pods.values() if service["selector"].items() <= each.labels.items()]
        offered = [7443, 8443] if host == "gateway-public" else [int(port)]
        assert [each["port"] for each in service["ports"]] == offered and int(port) in pod.ports.values()
        assert pod.app not in CALLS or f"0.0.0.0:{port}" in pod.environment.values()
        assert (service.get("clusterIP") == "None") == bool(balanced)
        assert host in certificate(pod.files["/secrets/tls.pem"]).names
    for shard, target in enumerate(pods["gateway"].environment["TAGWEAVE_INDEX_TARGETS"].split()):
        assert pods[re.search(r"///(.*):", target)[1]].environment["TAGWEAVE_SHARD"] == str(shard)


def test_the_network_policy_allows_the_calls_that_are_made_and_no_others(pods, resources, compose):
    policies = [each["spec"] for each in of_kind(resources, "NetworkPolicy").values()]
    [closed] = [each for each in policies if "egress" in each]
    assert (closed["podSelector"], closed["policyTypes"], closed.get("ingress")) == ({}, ["Ingress", "Egress"], None)
    within, dns = closed["egress"]
    assert within == {"to": [{"podSelector": {}}]}
    assert dns == {"ports": [{"port": 53, "protocol": kind} for kind in ("UDP", "TCP")]}  # the resolver may be no pod

    def admits(callee, port, caller):
        return any(
            ("ports" not in rule or {"port": port} in rule["ports"])
            and (
                "from" not in rule
                or any(selects(each["podSelector"], caller) for each in rule["from"] if "podSelector" in each)
            )
            for policy in policies
            if selects(policy["podSelector"], callee.labels)
            for rule in policy.get("ingress", ())
        )

    for callee in pods.values():
        [port] = [port for name, port in callee.ports.items() if name not in ("metrics", "public", "https")] or [45678]
        for caller in pods.values():
            assert admits(callee, port, caller.labels) == (callee.app in CALLS.get(caller.app, ())), caller.app
        assert [port for port in callee.ports.values() if admits(callee, port, {})] == [7443, 8443] * (
            callee.app == "gateway"
        )
    for caller in compose.values():
        for callee in (each for each in compose.values() if each["app"] in CALLS.get(caller["app"], ())):
            assert caller["networks"].keys() & callee["networks"].keys()


def test_no_container_has_more_than_it_needs(compose, pods):
    assert deploy_files.dockerfile()["USER"] == ["10001:10001"]
    for service in compose.values():
        assert service["read_only"] and service["cap_drop"] == ["ALL"]
        assert service["app"] in CALLS or not service["user"].startswith("0")
        hosts = [port["host_ip"] for port in service.get("ports", ())]
        assert hosts == ["127.0.0.1", "127.0.0.1"] * (service["app"] == "gateway")
    for pod in pods.values():
        security = pod.spec["securityContext"] | pod.container["securityContext"]
        assert security["runAsNonRoot"] and security["runAsUser"] and security["readOnlyRootFilesystem"]
        assert security["capabilities"] == {"drop": ["ALL"]} and security["allowPrivilegeEscalation"] is False
        assert pod.spec["enableServiceLinks"] is pod.spec["automountServiceAccountToken"] is False
        for name in ("OWNER_KEY", "CATALOG_URL"):
            assert (f"/secrets/TAGWEAVE_{name}" in pod.files) == (pod.app == "gateway")
        may_use_dask = ExtendedKeyUsageOID.CLIENT_AUTH in certificate(pod.files["/secrets/tls.pem"]).uses
        assert may_use_dask == (pod.app in CALLS.keys() - {"gateway"})


def test_each_service_has_probes_a_budget_and_what_its_autoscaler_needs(pods, resources, deploy):
    budgets = [each["spec"]["selector"] for each in of_kind(resources, "PodDisruptionBudget").values()]
    for pod in (each for each in pods.values() if each.app in CALLS):
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            port = pod.ports[pod.container[probe]["httpGet"]["port"]]
            assert pod.environment["TAGWEAVE_METRICS"] == f"0.0.0.0:{port}"
        assert sum(selects(each, pod.labels) for each in budgets) == (pod.app != "scheduler")
    autoscalers = of_kind(resources, "HorizontalPodAutoscaler")
    for autoscaler in autoscalers.values():
        pod = pods[autoscaler["spec"]["scaleTargetRef"]["name"]]
        assert "replicas" not in pod.workload and pod.container["resources"]["requests"]["cpu"]
    connections = int(re.search(r"max_connections=(\d+)", (deploy / "stores/postgres.sh").read_text())[1])
    assert 2 * POOL_SIZE * autoscalers["gateway"]["spec"]["maxReplicas"] < connections  # old and new, in a rollout


def test_the_image_is_this_version_and_is_built_from_files_that_reach_the_builder(compose):
    assert compose["features"]["image"] == f"tagweave:{PROJECT['project']['version']}"
    copied = {name for line in deploy_files.dockerfile()["COPY"] if "--from" not in line for name in line.split()[:-1]}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / name).exists() for name in copied)
    packages = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {package.removesuffix("/tagweave") for package in packages} <= copied


def test_the_image_and_the_settings_start_from_the_default_models(compose):
    given = compose["features"]["environment"]
    assert deploy_files.dockerfile()["ARG"] == [f"ENCODERS={given['TAGWEAVE_ENCODER']}"]
    for name in ("encoder", "proposal_grid"):
        assert given[f"TAGWEAVE_{name.upper()}"] == str(Settings.model_fields[name].default)


def test_a_second_run_renews_the_certificates_and_keeps_all_else(tmp_path, deploy):
    secrets = (copy := deploy_files.fresh_copy(tmp_path, "first.example.com")) / "secrets"
    (secrets / "catalog-url").write_text("postgresql://elsewhere.example.com/tagweave")
    before = {file.name: file.read_text() for file in secrets.iterdir()}
    assert before["owner-key"] != (deploy / "secrets/owner-key").read_text()
    for mistake in ("tags.example.com:7443", "https://tags.example.com", "a,DNS:b", "--help", "300.1.2.3"):
        assert subprocess.run([copy / "make-secrets.sh", mistake], capture_output=True).returncode
    assert before == {file.name: file.read_text() for file in secrets.iterdir()}
    deploy_files.output(copy / "make-secrets.sh", "2001:db8::7")
    changed = {file.name for file in secrets.iterdir() if file.read_text() != before[file.name]}
    assert changed == {"gateway.pem", "services.pem", "stores.pem", "gateway-names"}
    assert {"first.example.com", "2001:db8::7"} <= certificate((secrets / "gateway.pem").read_text()).names
    assert [stat.S_IMODE(path.stat().st_mode) for path in (secrets, secrets / "ca.key")] == [0o700, 0o600]
