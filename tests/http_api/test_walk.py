"""Every call gets the same status over HTTP as over gRPC. The calls come from the descriptors."""

import json
from contextlib import closing

import grpc
import pytest
from google.protobuf.json_format import MessageToJson

from tagweave.gateway.auth.request_limits import MAX_CHARACTERS
from tagweave.v1 import access_pb2
from tests.support.http_calls import HttpCaller, envelope
from tests.support.lone_gateway import OWNER_KEY, lone_gateway, methods, request_for

FORMS = ("json", "proto", "plain")  # Connect's two, and bare JSON for every call
OK = ("OK", "")


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with lone_gateway(tmp_path_factory.mktemp("walk")) as running:
        yield running


def over_grpc(gateway, key, method, request):
    """The code and message as of the first response, since some streams never end."""
    call = gateway.start(method, key, iter([request]))
    try:
        next(call, None)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    call.cancel()
    return OK


def over_http(caller, form, method, request):
    data = request.SerializeToString() if form == "proto" else MessageToJson(request).encode()
    if form != "plain" and (method.client_streaming or method.server_streaming):
        with closing(caller.begin(method, envelope(data), f"application/connect+{form}")) as connection:
            response = connection.getresponse()
            assert response.status == 200
            error = json.loads(response.read()).get("error") if response.read(5)[0] == 2 else None
    else:
        with closing(caller.begin(method, data, f"application/{'proto' if form == 'proto' else 'json'}")) as connection:
            response = connection.getresponse()
            error = None if response.status == 200 else json.load(response)
    return (error["code"].upper(), error["message"]) if error else OK


def codes_of_both(gateway, key, requests, forms=FORMS):
    caller, codes = HttpCaller(gateway.settings.data, key), {}
    for method, request in requests.items():
        expected = over_grpc(gateway, key, method, request)
        assert [over_http(caller, form, method, request) for form in forms] == [expected] * len(forms), method.name
        codes[method] = expected[0]
    return codes


def naming(field):
    return [method for method in methods() if field in method.input_type.fields_by_name]


def test_no_key_and_a_revoked_key_are_refused(gateway):
    revoked = gateway.owner.keys.create("gone", "admin", ["default"])
    gateway.owner.keys.revoke(revoked.key.key_id)
    requests = {method: request_for(method, "default") for method in methods()}
    for key, form in ((None, "plain"), (revoked.secret, "proto")):
        assert set(codes_of_both(gateway, key, requests, [form]).values()) == {"UNAUTHENTICATED"}


def test_a_role_reaches_its_own_calls_alone(gateway):
    library = gateway.library()
    requests = {method: request_for(method, library) for method in methods()}
    codes = codes_of_both(gateway, gateway.key("tag", library), requests)
    refused = {method for method, code in codes.items() if code == "PERMISSION_DENIED"}
    assert refused == {m for m in methods() if m.GetOptions().Extensions[access_pb2.role] > access_pb2.ROLE_TAG}
    assert {"OK", "INVALID_ARGUMENT"} <= set(codes.values())


def test_another_librarys_key_is_refused(gateway):
    key, other = gateway.key("admin", gateway.library()), gateway.library()
    requests = {method: request_for(method, other) for method in naming("library_id")}
    assert set(codes_of_both(gateway, key, requests, ["json"]).values()) == {"PERMISSION_DENIED"}


def test_the_limit_on_text_holds(gateway):
    requests = {method: request_for(method, "x" * (MAX_CHARACTERS + 1)) for method in naming("library_id")}
    assert set(codes_of_both(gateway, OWNER_KEY, requests, ["json"]).values()) == {"INVALID_ARGUMENT"}


def test_a_prefix_key_reaches_nothing_outside_its_prefix(gateway):
    key = gateway.owner.keys.create("a site", "admin", prefix="site-").secret
    requests = {method: request_for(method, "default") for method in naming("library_id")}
    assert set(codes_of_both(gateway, key, requests, ["plain"]).values()) == {"PERMISSION_DENIED"}
