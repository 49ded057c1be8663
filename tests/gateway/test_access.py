import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tagweave.gateway.servicer import PUBLIC_SERVICES


def methods():
    return [method for name in PUBLIC_SERVICES for method in descriptor_pool.Default().FindServiceByName(name).methods]


def status_of_empty_call(channel, method, metadata):
    call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")(
        iter([b""]), metadata=metadata, timeout=60
    )
    try:
        list(call)
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


@pytest.mark.parametrize("authorization", [None, "Bearer ", "Bearer wrong"])
def test_every_call_needs_the_key(stack, authorization):
    metadata = [("authorization", authorization)] if authorization else []
    with stack.channel() as channel:
        assert {status_of_empty_call(channel, method, metadata) for method in methods()} == {
            grpc.StatusCode.UNAUTHENTICATED
        }


def test_every_call_is_implemented_and_refuses_an_empty_request(stack):
    with stack.channel() as channel:
        codes = {method.name: status_of_empty_call(channel, method, stack.metadata) for method in methods()}
    assert {name for name, code in codes.items() if code != grpc.StatusCode.INVALID_ARGUMENT} == {
        "GetStatus",
        "ListLibraries",
    }


def test_health_needs_no_key(stack):
    with stack.channel() as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
    assert answer.status == health_pb2.HealthCheckResponse.SERVING
