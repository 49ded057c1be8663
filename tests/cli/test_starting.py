"""What a command imports, which is most of the time that it takes."""

import subprocess
import sys

import pytest

HEAVY = {"PIL", "botocore", "cv2", "faiss", "lxml", "numba", "numpy", "onnxruntime", "rich", "sklearn"}
HEAVY |= {
    "pydantic_settings",
    "sqlalchemy",
    "starlette",
    "yaml",
    "tagweave.evaluation",
    "tagweave.interchange",
    "tagweave.v1.backups_pb2",
}
SCRIPT = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from tagweave.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("command", "code", "spared"),
    [
        ("--help", 0, {"grpc", "pydantic"}),
        ("status --json", 0, set()),
        ("photos list --json", 0, set()),
        ("tags", 0, set()),
        ("find gone --box 1,2,3,4", 1, set()),
    ],
)
def test_a_client_command_imports_no_heavy_package(stack, library, command, code, spared):
    environment = stack.environment | {"TAGWEAVE_LIBRARY": library}
    words = [sys.executable, "-c", SCRIPT, *command.split()]
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    imported = set(done.stderr.splitlines()[-1].split())
    assert (done.returncode, "typer" in imported, imported & (HEAVY | spared)) == (code, True, set())
