"""Fits each group's model, the global model and the signatures in one pass over the groups."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from tagweave.contexts.embedding.options import TrainingOptions
from tagweave.contexts.embedding.ridge import Kernel, RidgeFit
from tagweave.contexts.family import Features, Material, TaggedPhotos
from tagweave.contexts.records import Record
from tagweave.contexts.words import WordScorer

# The mean cosine between photos of different groups. It is not measured on the library, which may have one subject.
_UNRELATED_COSINES = {"siglip": 0.58, "dinov2": 0.02}


class EmbeddingTrainer:
    """A group's model depends on that group's photos alone, so its content hash outlives changes to the others."""

    def __init__(self, material: Material, options: TrainingOptions) -> None:
        self._options = options
        encoder = material.encoder_version.partition("-")[0]
        self._kernel = Kernel(_UNRELATED_COSINES[encoder], options.kernel_sharpness)
        tags = material.tags[: options.global_tags]
        self._global = RidgeFit(self._kernel, material.sample, tags, options.ridge)

        self._columns = {tag: column for column, tag in enumerate(tags)}
        self._words = WordScorer(material.words, tags)
        self._affinity_sums = np.full(len(tags), options.usual_affinity)
        self._uses = np.ones(len(tags))

        self._means: list[NDArray[np.float32]] = []
        self._scatter = np.zeros((material.sample.shape[1],) * 2)

    def add_group(self, photos: TaggedPhotos) -> Record:
        self._means.append(photos.features.mean(axis=0))
        deviations = photos.features - self._means[-1]
        self._scatter += deviations.T @ deviations

        options = self._options
        uses = Counter(tag for tags in photos.tags for tag in tags)
        group_tags = [tag for tag, _ in uses.most_common(options.group_tags)]
        landmarks = _landmarks(photos, options.group_landmarks)
        fit = RidgeFit(self._kernel, landmarks, group_tags, options.ridge)
        for embedding, tags in zip(photos.features, photos.tags, strict=True):
            if tags:
                fit.add(embedding, tags)
                self._global.add(embedding, tags)
        self._note_affinities(photos)
        return fit.solve().to_record(tightness=np.array(self._tightness(landmarks)))

    def global_model(self) -> Record:
        return self._global.solve().to_record(usual_affinities=(self._affinity_sums / self._uses).astype(np.float32))

    def signatures(self) -> Record:
        """Linear discriminants: the log likelihood of an album's mean, if groups are Gaussians of one covariance."""
        width = len(self._scatter)
        variance = max(np.trace(self._scatter) / width, 1e-12)
        precision = np.linalg.inv(self._scatter / variance + self._options.scatter_shrinkage * np.eye(width))
        means = np.stack(self._means)
        directions = means @ precision.astype(np.float32)
        return Record({"directions": directions, "offsets": -0.5 * np.einsum("gd,gd->g", directions, means)})

    def _note_affinities(self, photos: TaggedPhotos, batch: int = 256) -> None:
        for start in range(0, len(photos.tags), batch):
            affinities = self._words.affinities(photos.features[start : start + batch])
            for row, tags in zip(affinities, photos.tags[start : start + batch], strict=True):
                columns = [self._columns[tag] for tag in tags if tag in self._columns]
                self._affinity_sums[columns] += row[columns]
                self._uses[columns] += 1

    def _tightness(self, landmarks: Features) -> float:
        """The mean likeness of a photo to its nearest in the group."""
        likeness = self._kernel.likeness(landmarks, landmarks)
        np.fill_diagonal(likeness, -np.inf)
        nearest = likeness.max(axis=1) if len(landmarks) > 1 else np.empty(0)
        prior = self._options.usual_tightness_photos
        return float(nearest.sum() + prior * self._options.usual_tightness) / (len(nearest) + prior)


def _landmarks(photos: TaggedPhotos, limit: int) -> Features:
    """A random choice that takes tagged photos first."""
    shuffled = np.random.default_rng(0).permutation(len(photos.tags)).tolist()
    return photos.features[sorted(shuffled, key=lambda row: not photos.tags[row])[:limit]]
