"""Runs the built graphs. Any number of threads may share a tower; each call computes on its own thread alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tagweave.runtime.process.heap import trim_heap


@dataclass(frozen=True)
class TextFormat:
    """How a text tower was trained to read."""

    prompt: str  # with {} for the word
    tokens: int  # the most in an input
    end_token: int
    pad_token: int | None = None  # if it has one, every input is filled up with it
    start_token: int | None = None


class Tower:
    def __init__(self, graph: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # it would keep each tower's largest activations for good
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        trim_heap()  # loading has freed a second copy of the weights

    def run(self, values: NDArray[Any]) -> list[NDArray[np.float32]]:
        return list(self._session.run(None, {self._input: values}))

    def embed(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """(d,), of unit length."""
        vector: NDArray[np.float32] = self.run(values)[0][0]
        return vector / np.linalg.norm(vector)


class TextTower:
    def __init__(self, graph: Path, tokenizer: Path, text_format: TextFormat) -> None:
        self._format = text_format
        self._tower = Tower(graph)
        editable = Tokenizer.from_file(str(tokenizer))
        editable.padding = None
        self._tokenizer = editable.compile()

    def embed_word(self, word: str) -> NDArray[np.float32]:
        return self.embed_caption(self._format.prompt.format(word))

    def embed_caption(self, caption: str) -> NDArray[np.float32]:
        encoding = self._tokenizer.encode(caption, add_special_tokens=False, encode_special_tokens=True)
        start, pad = self._format.start_token, self._format.pad_token
        ids = [*([] if start is None else [start]), *encoding.ids][: self._format.tokens - 1]
        ids.append(self._format.end_token)
        if pad is not None:
            ids += [pad] * (self._format.tokens - len(ids))
        return self._tower.embed(np.array(ids, np.int64))
