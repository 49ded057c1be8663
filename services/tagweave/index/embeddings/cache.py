"""Each searched library's embedding matrix, and the background work that fills, mends and drops them."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tagweave.domain.errors import Cancelled, NotFound, ResourceExhausted, Unavailable
from tagweave.index.approximate.live_index import Contents
from tagweave.index.embeddings.matrix import Describe, EmbeddingMatrix
from tagweave.index.embeddings.source import EmbeddingSource
from tagweave.index.quantisation.tree import Turn
from tagweave.index.storage.generation import Generation
from tagweave.runtime.process.background import Loop

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EmbeddingCacheOptions:
    patience_seconds: float = 10  # a search reads for this long, and then goes ahead with what has been read
    round_seconds: float = 1  # between background rounds, and the most that a round spends on one task of one library
    # Above this size for all libraries together, idle ones are dropped. One in use stays, whatever its size.
    memory_bytes: int = 400 * 2**20
    idle_seconds: float = 600
    late_seconds: float = 60  # between two looks for the proposals that a library from release 0.1.0 is still gaining


class EmbeddingCache:
    def __init__(
        self,
        source: EmbeddingSource,
        newest: Callable[[str], Generation | None],
        encoder_of: Callable[[str], str],
        turn: Turn,
        folder: Path,
        options: EmbeddingCacheOptions,
    ) -> None:
        """`newest` gives None for a deleted or idle library. `encoder_of` gives "" for one that has no encoder yet."""
        self.source, self._newest, self._encoder_of = source, newest, encoder_of
        self._turn, self._folder, self._options = turn, folder, options
        self.matrices: dict[str, EmbeddingMatrix] = {}  # by library
        self._lock = threading.Lock()
        self._loop = Loop("embeddings", options.round_seconds, self._round)

    def running(self) -> AbstractContextManager[None]:
        return self._loop.running()

    def encoder_for(self, library: str) -> str:
        """In a library's first seconds, that with which its photos are being embedded."""
        return self._encoder_of(library) or self.source.current_encoder()

    def matrix(self, library: str, generation: Generation, encoder: str, describe: Describe) -> EmbeddingMatrix:
        """With as many of the generation's pictures as can be read in time. The rest follow in the background."""
        with self._lock:
            if (matrix := self.matrices.get(library)) is None or matrix.encoder != encoder:
                newest = partial(self._newest, library)
                matrix = EmbeddingMatrix(encoder, describe, self.source, newest, self._turn, self._folder)
                self.matrices[library] = matrix
        matrix.want(generation, self._options.late_seconds)
        try:
            matrix.update(self._options.patience_seconds)
        except Cancelled:
            raise
        except Exception:  # the caller is told how many pictures were searched, and the next search tries again
            logger.exception("the embeddings of library %s could not be read", library)
        if matrix.has_work(generation):
            self._loop.wake()
        return matrix

    def contents(self, library: str, columns: Sequence[int]) -> Contents | None:
        """Some arrays of the pictures that have been read, for an approximate index."""
        if (matrix := self.matrices.get(library)) is None:
            return None
        rows = matrix.rows
        return Contents(rows.keys, partial(rows.take, columns=columns), lambda _: weakref.ref(rows), rows.revised)

    def _round(self) -> float | None:
        more = False
        for library, matrix in self.matrices.copy().items():
            try:
                more |= self._maintain(library, matrix)
            except NotFound:
                self._drop(library, matrix)
            except (Unavailable, ResourceExhausted) as error:
                logger.debug("the embeddings of library %s wait: %s", library, error)
            except Exception:
                if not self._loop.stopping.is_set():
                    logger.exception("the embeddings of library %s could not be read", library)
        self._drop_idle()
        return 0 if more else None

    def _maintain(self, library: str, matrix: EmbeddingMatrix) -> bool:
        """Says whether work is left."""
        if (generation := self._newest(library)) is not None and not matrix.has_work(generation):
            return False
        # Once a library has another encoder, nothing would clear away what is derived with this one.
        if generation is None or self._encoder_of(library) not in ("", matrix.encoder):
            self._drop(library, matrix)
            return False
        matrix.update(self._options.round_seconds)
        matrix.derive_lost(self._options.round_seconds)
        matrix.add_late_proposals(self._options.round_seconds)
        return matrix.has_work(generation)

    def _drop_idle(self) -> None:
        by_last_search = sorted(self.matrices.copy().items(), key=lambda item: item[1].wanted_time)
        total = sum(matrix.rows.nbytes for _, matrix in by_last_search)
        for library, matrix in by_last_search[:-1]:
            if (
                total > self._options.memory_bytes
                and time.monotonic() - matrix.wanted_time >= self._options.idle_seconds
            ):
                total -= matrix.rows.nbytes
                self._drop(library, matrix)

    def _drop(self, library: str, matrix: EmbeddingMatrix) -> None:
        with self._lock:
            if self.matrices.get(library) is matrix:  # or a search has just brought another encoder's
                del self.matrices[library]
