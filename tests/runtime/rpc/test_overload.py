import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from prometheus_client import REGISTRY

from tagweave.gateway.api.listeners import open_to_callers
from tagweave.runtime.rpc import interceptors
from tagweave.runtime.rpc.cores import Cores
from tagweave.runtime.rpc.upload_memory import UploadLimits, UploadMemory
from tagweave.runtime.settings import Settings
from tests.support.scripted_service import doing
from tests.support.stack import until


def waiting():
    return REGISTRY.get_sample_value("tagweave_queue_length", {"queue": "searches"})


@pytest.fixture
def full():
    """A gateway whose one search runs until it is let go, and whose queue is full."""
    let_go, served = threading.Event(), []

    def search(request, _):
        served.append(request)
        let_go.wait(120)
        return request

    with ExitStack() as stack:
        register = doing(search, "tagweave.v1.ObjectService", "FindObject")
        port = stack.enter_context(open_to_callers(Settings(port=0, searches=1), register, [], lambda *_: None))
        find = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{port}")).unary_unary(
            "/tagweave.v1.ObjectService/FindObject"
        )
        stack.callback(let_go.set)
        pending = []
        for number in range(9):
            pending.append(find.future(bytes([number])))
            until(lambda: served and waiting() == len(pending) - 1)
        yield find, pending, served, let_go


def test_a_full_queue_refuses_and_then_recovers(full):
    find, pending, served, let_go = full
    with pytest.raises(grpc.RpcError) as refusal:
        find(b"one too many", timeout=60)
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert rpc_status.from_call(refusal.value).details[0].Is(error_details_pb2.RetryInfo.DESCRIPTOR)
    let_go.set()
    assert [each.result(60) for each in pending] == served == [bytes([number]) for number in range(9)]
    assert find(b"later", timeout=60) == b"later"


def test_a_cancelled_call_gives_up_its_place_and_never_runs(full):
    _, pending, served, let_go = full
    pending[3].cancel()
    until(lambda: waiting() == 7)
    let_go.set()
    pending[-1].result(60)
    assert served == [bytes([number]) for number in range(9) if number != 3]


def test_pictures_that_wait_for_a_search_share_the_room_for_uploads(monkeypatch):
    class Request:
        def __init__(self, _):
            in_memory.add(self)

    def search(*_):
        let_go.wait(120)
        return b""

    picture, let_go, in_memory = bytes(2**20), threading.Event(), weakref.WeakSet()
    monkeypatch.setattr(interceptors, "upload_memory", memory := UploadMemory(UploadLimits(shared_bytes=2 * 2**20)))
    with ExitStack() as stack:
        register = doing(search, "tagweave.v1.ObjectService", "FindObject", Request)
        port = stack.enter_context(open_to_callers(Settings(port=0, searches=1), register, [], lambda *_: None))
        channel = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{port}"))
        find = channel.unary_unary("/tagweave.v1.ObjectService/FindObject")
        stack.callback(let_go.set)
        gc.disable()  # a picture must go with its call
        stack.callback(gc.enable)
        pending = [find.future(request) for request in (picture, picture)]
        until(lambda: memory.held() == 2 * len(picture))
        refusal = find.future(picture, timeout=60).exception()
        assert refusal.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert rpc_status.from_call(refusal).details[0].Is(error_details_pb2.RetryInfo.DESCRIPTOR)
        until(lambda: len(in_memory) == 2, 20)
        pending.append(find.future(b"by id"))
        until(lambda: waiting() == 2)
        let_go.set()
        assert [each.result(60) for each in pending] == [b""] * 3
        assert (memory.held(), find(picture, timeout=60)) == (0, b"")


def test_no_more_turns_run_at_once_than_there_are_cores():
    cores, inside, most = Cores(3), [], []

    def work():
        for _ in range(200):
            with cores.turn():
                inside.append(None)
                threading.Event().wait(0.0001)
                most.append(len(inside))
                inside.pop()

    threads = [threading.Thread(target=work) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(most), max(most)) == (1600, 3)


def test_a_turn_goes_to_another_owner_ahead_of_a_backlog():
    cores, order = Cores(1), []

    def work(owner):
        with cores.turn_of(owner):
            order.append(owner)

    with ThreadPoolExecutor(3) as threads, cores.turn_of("bulk"):
        for _ in range(2):
            threads.submit(work, "bulk")
        until(lambda: cores._shares["bulk"].waiting() == 2)
        threads.submit(work, "quiet")
        until(cores.waiting)
    assert order == ["quiet", "bulk", "bulk"]
