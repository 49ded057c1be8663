"""Where an encoder's built form is kept."""

import hashlib
from pathlib import Path

from tagweave.domain.encoders import EncoderSpec
from tagweave.domain.tags.vocabulary import built_in_vocabulary


class EncoderFiles:
    """Each built file appears whole or not at all, so a build that was killed carries on from those present."""

    def __init__(self, spec: EncoderSpec, models: Path) -> None:
        self.spec = spec
        self.folder = models / spec.version
        self.lock = self.folder / "lock"
        self.downloads = self.folder / "downloads"
        self.image_graph = self.folder / "image-2.onnx"  # raise it for another graph that gives the same embeddings
        self.text_graph = self.folder / "text.onnx"
        self.tokenizer = self.folder / "tokenizer.json"
        words = hashlib.sha256("\n".join(built_in_vocabulary()).encode()).hexdigest()
        self.vocabulary_vectors = self.folder / f"vocabulary-{words[:12]}.safetensors"

    def converted(self) -> bool:
        """Whether all that comes from the download is here."""
        text = [self.text_graph, self.tokenizer] if self.spec.reads_text else []
        return all(path.exists() for path in [self.image_graph, *text])

    def built(self) -> bool:
        return self.converted() and (self.vocabulary_vectors.exists() or not self.spec.reads_text)
