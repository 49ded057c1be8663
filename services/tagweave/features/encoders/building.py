"""Turns a downloaded checkpoint into an encoder's files. It is a process of its own, whose memory ends with it."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import safe_open

from tagweave.domain.encoders import PROPOSER, encoder_named
from tagweave.domain.tags.vocabulary import built_in_vocabulary
from tagweave.features.encoders.architecture import architecture_of, text_architecture_of
from tagweave.features.encoders.encoder import text_tower
from tagweave.features.encoders.files import EncoderFiles
from tagweave.runtime.settings import usable_cores
from tagweave.store.blobs.storage import write_durably

_WORDS_BETWEEN_REPORTS = 200


def convert(files: EncoderFiles) -> None:
    def weights(name: str) -> NDArray[np.float32]:
        """The checkpoint is mapped anew for each tensor, or all that had been read would stay in memory."""
        with safe_open(files.downloads / "model.safetensors", "numpy") as checkpoint:
            return np.asarray(checkpoint.get_tensor(name), np.float32)

    _report(f"Building the {files.spec.name} encoder")
    write_durably(files.image_graph, architecture_of(files.spec).image_graph(weights))
    if files.spec.reads_text:
        text = text_architecture_of(files.spec)
        write_durably(files.text_graph, text.text_graph(weights))
        write_durably(files.tokenizer, text.tokenizer(files.downloads))


def embed_vocabulary(files: EncoderFiles) -> None:
    tower, words = text_tower(files), built_in_vocabulary()
    vectors = []
    with ThreadPoolExecutor(usable_cores()) as threads:
        for done, vector in enumerate(threads.map(tower.embed_word, words)):
            if done % _WORDS_BETWEEN_REPORTS == 0:
                _report(f"Embedding the built-in vocabulary, once: {done} of {len(words)} words")
            vectors.append(vector)
    write_durably(files.vocabulary_vectors, safetensors.numpy.save({"vectors": np.stack(vectors)}))


def _report(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _exit_with_parent() -> None:
    """Standard input is a pipe that the parent never writes to. It closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(name: str, models: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    files = EncoderFiles(PROPOSER if name == PROPOSER.name else encoder_named(name), Path(models))
    if not files.converted():
        convert(files)
    if not files.built():
        embed_vocabulary(files)


if __name__ == "__main__":
    main(*sys.argv[1:])
