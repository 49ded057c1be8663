"""One library's blobs and change log, served to the index as the gateway and the features service would."""

import tempfile
import time
import zlib
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from tagweave.domain.errors import NotFound
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.proposals import PROPOSAL_WIDTH
from tagweave.internal.v1 import change_log_pb2, change_log_pb2_grpc, features_pb2, features_pb2_grpc
from tagweave.runtime.rpc.serving import listening
from tagweave.runtime.rpc.wire import array_message, stored_image_message
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.arrays import packed
from tagweave.store.blobs.storage import write_durably
from tests.support.planted_features import HEIGHT, WIDTH, clutter, grid_of, indexed


class Library(change_log_pb2_grpc.ChangeLogServiceServicer, features_pb2_grpc.FeatureServiceServicer):
    uid = "a1b2"

    def __init__(self, settings, with_grids):
        self.settings, self._with_grids = settings, with_grids
        self.changes = []
        self.features = {}
        self.removed = set()
        self.deleted = False
        self.derived = 0
        self.encoder = "siglip-first"
        self.embeddings = {}  # by key, for the pictures whose embeddings can be derived

    @property
    def number(self):
        return len(self.changes)

    @property
    def index_folder(self):
        return self.settings.index_folder / self.uid

    def image(self, key):
        return StoredImage(f"pictures/{key}", WIDTH, HEIGHT)

    def blob(self, key):
        return self.settings.blobs_folder / self.image(key).local_features_key

    def add(self, features):
        self.features[self.number + 1] = features
        self._write(self.number + 1)
        return self.add_without_blobs(features)

    def add_without_blobs(self, features):
        key = self.number + 1
        self.features[key] = features
        self.changes.append({"number": key, "key": key, "added": stored_image_message(self.image(key))})
        return key

    def remove(self, key):
        del self.features[key]
        self.removed.add(key)
        self.changes.append({"number": self.number + 1, "key": key})
        self.blob(key).unlink()

    def embedding_blob(self, key, encoder="siglip-first"):
        return self.settings.blobs_folder / self.image(key).embedding_key(encoder)

    def embed(self, key, vector, encoder="siglip-first"):
        self.embeddings[key] = vector
        write_durably(self.embedding_blob(key, encoder), packed({"embedding": vector}))

    def _write(self, key):
        self.blob(key).parent.mkdir(parents=True, exist_ok=True)
        if not self._with_grids:  # any bits that follow the picture will do as its binary codes
            codes = np.packbits(self.features[key].descriptors[:192] & 1).view(np.uint64).reshape(64, 6)
            self.blob(key).write_bytes(packed(vars(self.features[key]) | {"sketch": codes}))
            return
        grid = grid_of(self.features[key])
        self.blob(key).write_bytes(packed(vars(indexed(self.features[key], grid))))
        (self.settings.blobs_folder / self.image(key).token_grid_key).write_bytes(packed(vars(grid)))

    def ReadIndexChanges(self, request, context):
        if self.deleted or request.library != self.uid:
            raise NotFound("no such library")
        page = self.changes[request.after_number :][:1000]
        through = request.after_number + len(page)
        changes = [change | {"added": None} if change["key"] in self.removed else change for change in page]
        return change_log_pb2.ReadIndexChangesResponse(
            changes=changes, through_number=through, more=through < self.number, encoder=self.encoder
        )

    def ListLogs(self, request, context):
        return change_log_pb2.ListLogsResponse(change_numbers={} if self.deleted else {self.uid: self.number})

    def Derive(self, request, context):
        key = int(request.image.folder.rpartition("/")[2])
        if key not in (self.embeddings if request.embedding else self.features):
            raise NotFound("no such picture")
        self.derived += 1
        if request.embedding:
            self.embed(key, self.embeddings[key], request.encoder_version)
        else:
            self._write(key)
        return features_pb2.DeriveResponse()

    def EmbedWords(self, request, context):
        return features_pb2.EmbedWordsResponse(
            embeddings=array_message(np.stack([word_vector(word) for word in request.words])),
            detector_embeddings=array_message(np.stack([word_vector(word, PROPOSAL_WIDTH) for word in request.words])),
        )

    def serving_log(self):
        register = partial(change_log_pb2_grpc.add_ChangeLogServiceServicer_to_server, self)
        return listening(self.settings, "gateway", register, [])

    def serving_features(self):
        register = partial(features_pb2_grpc.add_FeatureServiceServicer_to_server, self)
        return listening(self.settings, "features", register, [])


@contextmanager
def new_library(with_grids=True):
    """Only the detector needs token grids, which are slow to make."""
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are too deep for a socket's name
        library = Library(Settings(data=Path(folder, "data"), sockets=Path(folder), workers=2), with_grids)
        with library.serving_features():
            yield library


def word_vector(word, width=768):
    """Of unit length, and nearly at right angles to any other word's."""
    vector = np.random.default_rng(zlib.crc32(word.encode())).normal(size=width).astype(np.float32)
    return vector / np.linalg.norm(vector)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-1])


DAMAGES = [flip_a_bit, cut_short, Path.unlink]


def fill(library, count, seed=0):
    random = np.random.default_rng(seed)
    return [library.add(clutter(random, 500)) for _ in range(count)]


def wait_until(condition):
    deadline = time.monotonic() + 180  # the longest wait is for Dask's workers to import, train and encode
    while not condition():
        assert time.monotonic() < deadline, "the background work never happened"
        time.sleep(0.02)
