"""Photos and words as the product's models see them. What is slow to compute is kept in a folder."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.words.lexicon import Lexicon
from tagweave.domain.encoders import PROPOSER
from tagweave.domain.vision.proposals import Proposals
from tagweave.features import proposals
from tagweave.features.decoding import pixels_of, working_copy_of
from tagweave.features.encoders.loading import load_encoder, load_proposer
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.arrays import packed, unpacked
from tagweave.store.blobs.storage import write_durably

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Sample:
    embedding: NDArray[np.float32]
    proposals: Proposals


def digest_of(photo: Path) -> str:
    return hashlib.sha256(photo.read_bytes()).hexdigest()[:12]


class Sampler:
    def __init__(self, encoder: str, keep: Path) -> None:
        settings = Settings()
        self.encoder = load_encoder(encoder, settings.models)
        self._proposer = load_proposer(settings.models, settings.proposal_grid)
        self._keep = keep
        keep.mkdir(parents=True, exist_ok=True)

    def photo(self, path: Path) -> Sample:
        def embedded() -> Arrays:
            return {"embedding": self.encoder.embed_image(pixels_of(working_copy_of(path.read_bytes()).jpeg))}

        def proposed() -> Arrays:
            copy = working_copy_of(path.read_bytes())
            return vars(proposals.extract(pixels_of(copy.jpeg), copy.width, copy.height, self._proposer))

        name = digest_of(path)
        boxes = self._kept(f"{name}-{PROPOSER.version}-{self._proposer.grid}", proposed)
        return Sample(self._kept(f"{name}-{self.encoder.version}", embedded)["embedding"], Proposals(**boxes))

    def words(self, words: Sequence[str]) -> Lexicon:
        def embedded() -> Arrays:
            return {"vectors": self.encoder.embed_words(words), "detector_vectors": self._proposer.words.embed(words)}

        name = hashlib.sha256("\n".join(words).encode()).hexdigest()[:12]
        return Lexicon(words, **self._kept(f"words-{name}-{self.encoder.version}", embedded))

    def _kept(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        if not (path := self._keep / name).exists():
            write_durably(path, packed(compute()))
        return unpacked(path.read_bytes())
