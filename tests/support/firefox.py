"""Debian's Firefox, driven through WebDriver BiDi. Playwright's own commands need a later or a patched build."""

import itertools
import json
import subprocess
from contextlib import closing, contextmanager

import websocket

from tests.support import needs
from tests.support.stack import until

CONTROL, ENTER = "\ue009", "\ue007"
_PREFERENCES = {"network.dns.disabled": True, "fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False}


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send("browsingContext.getTree")["contexts"][0]["context"]
        self._send("browsingContext.setViewport", context=self._tab, viewport={"width": 1280, "height": 800})

    def _send(self, method, **parameters):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv()))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url):
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def run(self, function, *arguments):
        """Arguments and the result are anything that JSON holds."""
        expression = f"JSON.stringify(({function})(...{json.dumps(arguments)}) ?? null)"
        answer = self._send("script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def find(self, selector, text=""):
        """Waits for an element that holds the text, and gives its rectangle."""
        rectangle = """(selector, text) => [...document.querySelectorAll(selector)]
          .find((each) => each.textContent.includes(text))?.getBoundingClientRect()"""
        return until(lambda: self.run(rectangle, selector, text))

    def drag(self, *points):
        first, *others = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [first, down, *others, up])

    def click(self, selector, text=""):
        shown = self.find(f":is({selector}):not(:disabled)", text)
        self.drag((shown["x"] + shown["width"] / 2, shown["y"] + shown["height"] / 2))

    def type(self, keys, held=""):
        presses = [*(("keyDown", key) for key in held)]
        presses += [(kind, key) for key in keys for kind in ("keyDown", "keyUp")] + [("keyUp", key) for key in held]
        self._perform("key", [{"type": kind, "value": key} for kind, key in presses])

    def _perform(self, kind, actions):
        self._send("input.performActions", context=self._tab, actions=[{"type": kind, "id": kind, "actions": actions}])


@contextmanager
def running_firefox(profile):
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in _PREFERENCES.items())
    )
    command = [needs.program("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            announced = profile / "WebDriverBiDiServer.json"
            address = json.loads(until(lambda: announced.exists() and announced.read_text()))
            url = f"ws://{address['ws_host']}:{address['ws_port']}/session"
            with closing(websocket.create_connection(url, timeout=120, suppress_origin=True)) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
