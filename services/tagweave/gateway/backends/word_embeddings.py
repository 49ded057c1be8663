"""Word vectors from the features service, remembered for each library."""

from collections.abc import Iterator, Sequence

from tagweave.contexts.words.lexicon import Lexicon
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.tags.vocabulary import built_in_vocabulary
from tagweave.gateway.backends.concurrency import batches
from tagweave.gateway.backends.describer import Describer
from tagweave.internal.v1 import annotator_pb2
from tagweave.runtime.rpc.wire import array_message
from tagweave.store.cache.memory import MemoryTier

_MEMORY_BYTES = 160 * 2**20  # about three vocabularies of the largest size
_WORDS_PER_CALL = 32  # a second or two of work, which is all that a caller who gives up loses
_WORDS_PER_MESSAGE = 500


class WordEmbeddings:
    """A library's words are never served to another, whose quick answer would show that they had been asked for."""

    def __init__(self, describer: Describer) -> None:
        self._embed = describer.embed_words
        self._memory: MemoryTier[Lexicon] = MemoryTier(_MEMORY_BYTES)
        self._built_in: dict[str, list[annotator_pb2.WordVectors]] = {}

    def built_in(self, encoder_version: str) -> list[annotator_pb2.WordVectors]:
        if encoder_version not in self._built_in:
            parts = list(batches(built_in_vocabulary(), _WORDS_PER_MESSAGE))
            self._built_in[encoder_version] = [_message(self._embed(encoder_version, words)) for words in parts]
        return self._built_in[encoder_version]

    def of(self, library: str, encoder_version: str, words: Sequence[str]) -> Iterator[annotator_pb2.WordVectors]:
        """A few words at a time, so that the caller can report progress between them."""
        for batch in batches([tag_identity(word) for word in words], _WORDS_PER_CALL):
            found = {word: self._memory.get(library, (encoder_version, word)) for word in batch}
            vectors = {word: vector for word, vector in found.items() if vector is not None}
            if missing := [word for word in found if word not in vectors]:
                embedded = self._embed(encoder_version, missing)
                for word in missing:
                    vectors[word] = one = embedded.only([word])
                    self._memory.put(
                        library, (encoder_version, word), one, one.vectors.nbytes + one.detector_vectors.nbytes
                    )
            yield _message(Lexicon.joined(vectors[word] for word in batch))

    def forget(self, library: str) -> None:
        self._memory.forget(library)

    def forget_idle(self, seconds: float) -> None:
        self._memory.forget_idle(seconds)

    def libraries(self) -> set[str]:
        return self._memory.libraries()


def _message(lexicon: Lexicon) -> annotator_pb2.WordVectors:
    vectors, detector_vectors = array_message(lexicon.vectors), array_message(lexicon.detector_vectors)
    return annotator_pb2.WordVectors(words=lexicon.words, vectors=vectors, detector_vectors=detector_vectors)
