"""What the models make of some labelled sets, and of the first set's queries."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.object_sets import read_questions
from benchmarks.objects.libraries import ingested
from benchmarks.pictures import describe_region, read_features
from tagweave.domain.vision.proposals import Proposals
from tagweave.evaluation.folder_set import read_folder_set
from tagweave.features.encoders.loading import Encoder
from tagweave.features.servicer import serving
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.rpc.calls import private_channel
from tagweave.runtime.settings import Settings
from tagweave.store.blobs.storage import Blobs


@dataclass(frozen=True)
class ObjectQuery:
    direction: NDArray[np.float32]
    embedding: NDArray[np.float32]  # of its crop
    own: int  # the row of its photo
    wanted: list[int]  # those of the others that show it


@dataclass(frozen=True)
class RealPhotos:
    """One row each. The first `queried` are of the first set."""

    binary_codes: NDArray[np.uint64]
    embeddings: NDArray[np.float32]
    proposals: list[Proposals]
    queried: int
    queries: list[ObjectQuery]

    def __len__(self) -> int:
        return len(self.embeddings)


def real_photos(folders: Sequence[Path], work: Path, encoder: Encoder) -> RealPhotos:
    """`work` keeps their blobs."""
    with tempfile.TemporaryDirectory() as sockets:
        settings = Settings(data=work, sockets=Path(sockets))
        blobs = Blobs(settings.blobs_location)
        with serving(settings), private_channel(settings, "features") as channel:
            sets = [ingested(read_folder_set(folder), blobs, FeatureServiceStub(channel)) for folder in folders]
    images, rows = [image for each in sets for image in each.values()], {p: row for row, p in enumerate(sets[0])}
    queries = []
    for question in read_questions(folders[0]):
        region = describe_region(blobs, sets[0][question.photo], question.box)
        crop, wanted = encoder.embed_image(region.patch, rough=True), [rows[photo] for photo in question.wanted]
        queries.append(ObjectQuery(region.appearance.direction, crop, rows[question.photo], wanted))
    return RealPhotos(
        np.array([read_features(blobs, image).sketch for image in images]),
        np.array([blobs.read_arrays(image.embedding_key(encoder.version))["embedding"] for image in images]),
        [Proposals(**blobs.read_arrays(image.proposals_key)) for image in images],
        len(sets[0]),
        queries,
    )
