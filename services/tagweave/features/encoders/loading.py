"""Downloads and builds an encoder once, and loads it."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path
from typing import IO

from tagweave.domain.encoders import PROPOSER, TOKEN_ENCODER, encoder_named
from tagweave.domain.errors import FailedPrecondition
from tagweave.features.encoders.encoder import Encoder, Proposer, TokenEncoder
from tagweave.features.encoders.files import EncoderFiles

__all__ = [
    "Encoder",
    "Proposer",
    "TokenEncoder",
    "fetch_encoder",
    "fetch_proposer",
    "load_encoder",
    "load_proposer",
    "load_token_encoder",
]


def load_encoder(name: str, models: Path) -> Encoder:
    fetch_encoder(name, models)
    return Encoder(EncoderFiles(encoder_named(name), models))


def load_token_encoder(models: Path) -> TokenEncoder:
    fetch_encoder(TOKEN_ENCODER, models)
    return TokenEncoder(EncoderFiles(encoder_named(TOKEN_ENCODER), models))


def load_proposer(models: Path, grid: int) -> Proposer:
    fetch_proposer(models)
    return Proposer(EncoderFiles(PROPOSER, models), grid)


def fetch_encoder(name: str, models: Path) -> None:
    """Make the encoder ready under `models`. Once it is, this neither writes nor uses the network."""
    _fetch(EncoderFiles(encoder_named(name), models), models)


def fetch_proposer(models: Path) -> None:
    _fetch(EncoderFiles(PROPOSER, models), models)


def _fetch(files: EncoderFiles, models: Path) -> None:
    if files.built():
        return
    try:
        files.folder.mkdir(parents=True, exist_ok=True)
        lock = files.lock.open("w")
    except OSError as error:
        raise FailedPrecondition(f"cannot write to {models} ({error.strerror}); set TAGWEAVE_MODELS") from error
    with lock:
        _wait_for(lock, files.spec.name)
        for draft in files.folder.glob(".*.draft"):  # of a build that was killed
            draft.unlink()
        if not files.converted():
            _download(files)
        try:
            if not files.built():
                _build(files, models, lock)
        finally:
            # Also after a failure, whose cause may be a damaged download.
            shutil.rmtree(files.downloads, ignore_errors=True)


def _wait_for(lock: IO[str], name: str) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Waiting for another process to build the {name} encoder", file=sys.stderr, flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)


def _download(files: EncoderFiles) -> None:
    from huggingface_hub import hf_hub_download  # slow to import, and most starts have no use for it

    spec = files.spec
    print(f"Downloading {spec.repository} ({spec.megabytes} MB), once", file=sys.stderr, flush=True)
    for name in (*(spec.tokenizer_files if spec.reads_text else ()), "model.safetensors"):
        try:
            hf_hub_download(spec.repository, name, revision=spec.revision, local_dir=files.downloads)
        except Exception as error:  # the hub's client lets those of its HTTP and transfer libraries through
            cause = error.__cause__ or error
            summary = str(cause).strip().partition("\n")[0]
            raise FailedPrecondition(
                f"cannot download {spec.repository} from Hugging Face ({type(cause).__name__}: {summary}); "
                "run `tagweave models fetch` once the network is there"
            ) from error


def _build(files: EncoderFiles, models: Path, lock: IO[str]) -> None:
    name = files.spec.name
    command = [sys.executable, "-P", "-m", "tagweave.features.encoders.building", name, str(models)]
    # The builder shares the lock, so that no second one starts while it is still dying.
    with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[lock.fileno()]) as builder:
        if status := builder.wait():
            raise FailedPrecondition(
                f"building the {name} encoder ended with status {status}; "
                f"see that memory and {models} have 2 GB free, then run `tagweave models fetch`"
            )
