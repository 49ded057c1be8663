"""Ends the calls to a service on a Unix socket that hangs.

gRPC times a keepalive ping only once it is written, and a large request may have filled the socket ahead of it.
Over TCP the kernel then breaks the connection. A Unix socket has no such timeout.
"""

import socket
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

_abandoned: WeakSet[Any] = WeakSet()


def was_abandoned(call: Any) -> bool:
    """Whether it was cancelled because its service hangs."""
    return call in _abandoned


class HangDetector:
    """While calls are open, it connects anew every `seconds`, and gives the service as long to greet it.

    Once the service has failed to, new calls end at once until it does, or each retry would wait as long again.
    """

    def __init__(self, path: str, seconds: float) -> None:
        self._path, self._seconds = path, seconds
        self._calls: WeakSet[Any] = WeakSet()  # gRPC cancels a call that nobody holds
        self._watching = self._hanging = False
        self._lock = threading.Lock()

    def watch(self, call: Any) -> None:
        with self._lock:
            self._calls.add(call)
            if not self._watching:
                threading.Thread(target=self._run, name="hang detection", daemon=True).start()
                self._watching = True
        if self._hanging:
            self._abandon_all()

    def _run(self) -> None:
        while True:
            time.sleep(self._seconds)
            with self._lock:
                if all(call.done() for call in self._calls):
                    self._watching = False
                    return
            while self.hangs():
                self._hanging = True
                self._abandon_all()
            self._hanging = False

    def hangs(self) -> bool:
        """The greeting is HTTP/2's settings. gRPC's own threads send it, however busy the interpreter is."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:  # calls to one that has ended fail anyway
            probe.settimeout(self._seconds)
            try:
                probe.connect(self._path)
                probe.recv(1)
            except TimeoutError:
                return True
        return False

    def _abandon_all(self) -> None:
        with self._lock:
            waiting = [call for call in self._calls if not call.done()]
        for call in waiting:
            _abandoned.add(call)
            call.cancel()
