"""A real `tagweave up`, with its six services, on a folder of its own."""

import io
import json
import os
import subprocess
import sys
import sysconfig
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import grpc
import psutil
import pytest

from tagweave.cli.main import main
from tagweave.client import Client
from tagweave.runtime.settings import Settings
from tests.support import needs, remembered_outputs

TAGWEAVE = Path(sysconfig.get_path("scripts"), "tagweave")


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return value


class Stack:
    def __init__(self, data, **settings):
        self.data = data
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TAGWEAVE_") or name in ("TAGWEAVE_MODELS", "TAGWEAVE_PROPOSAL_GRID")
        }
        own = {"data": data, "encoder": "dinov2", "user": "tester", "detectors": 1, **settings}
        self.environment = kept | {f"TAGWEAVE_{name.upper()}": str(value) for name, value in own.items()}
        self.process = None

    def __enter__(self):
        needs.models(self.environment["TAGWEAVE_ENCODER"])
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        environment = self.environment | remembered_outputs.environment() | {"HF_HUB_OFFLINE": "1"}
        self.process = subprocess.Popen([TAGWEAVE, "up", "--port", "0"], env=environment)
        try:
            self.call("status", "--wait", "--timeout", 300)
        except BaseException:
            self.stop()
            raise
        self.address = (self.data / "address").read_text().strip()
        self.key = (self.data / "owner.key").read_text().strip()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def service(self, name):
        return next(
            child for child in self.children() if child.status() != "zombie" and child.cmdline()[-2:] == ["serve", name]
        )

    def settings(self):
        """What a service of this stack has, and so a way to call the others."""
        given = self.service("gateway").environ()
        return Settings(
            data=self.data, sockets=given["TAGWEAVE_SOCKETS"], service_token=given["TAGWEAVE_SERVICE_TOKEN"]
        )

    def client(self, library="default", **options):
        return Client(self.address, self.key, library=library, **{"user": "tester", "retry_for": 120} | options)

    def channel(self):
        return grpc.insecure_channel(self.address)

    @property
    def metadata(self):
        return [("authorization", f"Bearer {self.key}")]

    def run(self, *words, library="default", check=True, **settings):
        environment = self.environment | {"TAGWEAVE_LIBRARY": library} | settings
        done = subprocess.run([TAGWEAVE, *map(str, words)], env=environment, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        assert not (check and done.returncode), done.stderr
        return done

    def call(self, *words, library="default", check=True, **settings):
        """As `run`, but in this process, since starting one costs more than most commands do."""
        words, printed, said = ["tagweave", *map(str, words)], io.StringIO(), io.StringIO()
        with (
            # A stand-in, since changing the real environment is unsafe beside gRPC's threads, which read it.
            patch.object(os, "environ", self.environment | {"TAGWEAVE_LIBRARY": library} | settings),
            patch.object(sys, "argv", words),
            patch.object(sys, "excepthook"),  # Typer sets its own
            redirect_stdout(printed),
            redirect_stderr(said),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        assert not (check and ended.value.code), said.getvalue()
        return subprocess.CompletedProcess(words, ended.value.code, printed.getvalue(), said.getvalue())

    def json(self, *words, **options):
        return [json.loads(line) for line in self.call(*words, "--json", **options).stdout.splitlines()]

    def blobs(self):
        return {Path(folder, name) for folder, _, names in os.walk(self.data / "blobs") for name in names}
