"""Fits a group's model, and in one pass over the groups the global model and the signatures."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.embedding.examples import Examples
from tagweave.contexts.embedding.options import TrainingOptions
from tagweave.contexts.embedding.ridge import Kernel, RidgeFit
from tagweave.contexts.family import Discriminants, Features, Material, TaggedPhotos
from tagweave.contexts.records import Record
from tagweave.contexts.words.affinity import Affinities
from tagweave.domain.encoders import ENCODERS


def fit_group(photos: TaggedPhotos, encoder_version: str, options: TrainingOptions) -> Record:
    kernel, landmarks = _kernel(encoder_version, options), _landmarks(photos, options.group_landmarks)
    tags = photos.most_used(options.group_tags)
    fit = RidgeFit(kernel, landmarks.features, tags, options.ridge)
    _add_tagged(fit, photos)
    similarity = kernel.similarity(landmarks.features, landmarks.features)
    examples = Examples.among(similarity, landmarks.tags, tags, options)
    return fit.solve().to_record(tightness=np.array(_tightness(similarity, options)), **vars(examples))


class EmbeddingTrainer:
    def __init__(self, material: Material, options: TrainingOptions) -> None:
        self._options = options
        tags, landmarks = material.tags[: options.global_tags], material.sample.features
        kernel = _kernel(material.encoder_version, options)
        self._examples = Examples.among(kernel.similarity(landmarks, landmarks), material.sample.tags, tags, options)
        self._global = RidgeFit(kernel, landmarks, tags, options.ridge)

        self._columns = {tag: column for column, tag in enumerate(tags)}
        self._words = Affinities(material.words, tags)
        self._affinity_sums = np.full(len(tags), options.usual_affinity)
        self._uses = np.ones(len(tags))

        self._scatter = np.zeros((landmarks.shape[1],) * 2)

    def add_group(self, photos: TaggedPhotos) -> None:
        deviations = photos.features - photos.features.mean(axis=0)
        self._scatter += deviations.T @ deviations
        _add_tagged(self._global, photos)
        self._note_affinities(photos)

    def global_model(self) -> Record:
        usual = (self._affinity_sums / self._uses).astype(np.float32)
        return self._global.solve().to_record(usual_affinities=usual, **vars(self._examples))

    def signatures(self, means: Features) -> Discriminants:
        """Linear discriminants: a photo's log likelihood, up to a scale, if groups are Gaussians of one covariance."""
        directions = means @ self._precision
        return Discriminants(directions, -0.5 * np.einsum("gd,gd->g", directions, means))

    @cached_property
    def _precision(self) -> NDArray[np.float32]:
        width = len(self._scatter)
        variance = max(np.trace(self._scatter) / width, 1e-12)
        shrunk = self._scatter / variance + self._options.scatter_shrinkage * np.eye(width)
        return np.linalg.inv(shrunk).astype(np.float32)

    def _note_affinities(self, photos: TaggedPhotos, batch: int = 256) -> None:
        for start in range(0, len(photos.tags), batch):
            affinities = self._words.of(photos.features[start : start + batch])
            for row, tags in zip(affinities, photos.tags[start : start + batch], strict=True):
                columns = [self._columns[tag] for tag in tags if tag in self._columns]
                self._affinity_sums[columns] += row[columns]
                self._uses[columns] += 1


def _kernel(encoder_version: str, options: TrainingOptions) -> Kernel:
    return Kernel(ENCODERS[encoder_version.partition("-")[0]].unrelated_cosine, options.kernel_sharpness)


def _add_tagged(fit: RidgeFit, photos: TaggedPhotos) -> None:
    for embedding, tags in zip(photos.features, photos.tags, strict=True):
        if tags:
            fit.add(embedding, tags)


def _tightness(similarity: NDArray[np.float32], options: TrainingOptions) -> float:
    """The mean similarity of a photo to its nearest in the group."""
    np.fill_diagonal(similarity, -np.inf)
    nearest = similarity.max(axis=1) if len(similarity) > 1 else np.empty(0)
    prior = options.usual_tightness_photos
    return float(nearest.sum() + prior * options.usual_tightness) / (len(nearest) + prior)


def _landmarks(photos: TaggedPhotos, limit: int) -> TaggedPhotos:
    """A random choice that takes tagged photos first."""
    shuffled = np.random.default_rng(0).permutation(len(photos.tags)).tolist()
    rows = sorted(shuffled, key=lambda row: not photos.tags[row])[:limit]
    return TaggedPhotos(photos.features[rows], [photos.tags[row] for row in rows])
