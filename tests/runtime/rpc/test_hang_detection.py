import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import pytest

from tagweave.domain.errors import Unavailable
from tagweave.runtime.rpc import calls
from tagweave.runtime.rpc.hang_detection import HangDetector
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.settings import Settings
from tests.support.processes import suspend
from tests.support.scripted_service import doing
from tests.support.stack import until

SERVER = """
import concurrent.futures, grpc, sys
server = grpc.server(concurrent.futures.ThreadPoolExecutor())
echo = grpc.unary_unary_rpc_method_handler(lambda request, context: request)
server.add_registered_method_handlers("Test", {"Do": echo})
server.add_insecure_port(sys.argv[1])
server.start()
print(flush=True)
server.wait_for_termination()
"""
LARGE = bytes(3 * 2**20)


@pytest.fixture
def settings():
    with TemporaryDirectory() as sockets:
        yield Settings(sockets=sockets)


def test_calls_to_a_stopped_service_end_even_if_a_request_fills_the_socket(settings, monkeypatch):
    monkeypatch.setattr(calls, "PING_MILLISECONDS", 500)  # gRPC keeps its own
    command = [sys.executable, "-c", SERVER, settings.private_address("features")]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as server,
        calls.private_channel(settings, "features") as channel,
        ThreadPoolExecutor() as threads,
    ):
        try:
            server.stdout.readline()
            assert channel.unary_unary("/Test/Do")(b"ready") == b"ready"
            suspend(server)
            waiting = [
                threads.submit(calls.upload, channel.stream_unary("/Test/Do"), iter([LARGE] * 4)),
                threads.submit(list, calls.exchange(channel.stream_stream("/Test/Do"), iter([LARGE] * 4))),
                threads.submit(calls.call, channel.unary_unary("/Test/Do"), b""),
            ]
            assert [type(each.exception(15)) for each in waiting] == [Unavailable] * 3
            retry = channel.unary_unary("/Test/Do").future(b"")
            assert retry.cancelled()
            server.send_signal(signal.SIGCONT)
            until(lambda: not channel.unary_unary("/Test/Do").future(b"").cancelled())
            assert threads.submit(calls.call, channel.unary_unary("/Test/Do"), b"back").result(15) == b"back"
        finally:
            server.kill()


def test_a_service_whose_calls_are_only_slow_does_not_hang(settings):
    began, over = threading.Event(), threading.Event()

    def slowly(request, _):
        began.set()
        over.wait(60)
        return request

    with listening(settings, "features", doing(slowly), []), calls.private_channel(settings, "features") as channel:
        answer = calls.start(channel.unary_unary("/Test/Do"), b"late")
        assert began.wait(60)
        hangs = HangDetector(str(settings.sockets_folder / "features"), 30).hangs()
        over.set()
        assert (hangs, answer()) == (False, b"late")
