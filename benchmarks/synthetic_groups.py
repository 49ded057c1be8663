"""Made-up groups, for speed and memory alone: a photo mixes its group's theme, its group, its tags and chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tagweave.annotator.fitting import Fitter, KnownExample, tag_uses
from tagweave.annotator.step_storage import StoredParts
from tagweave.contexts.families import family_named
from tagweave.contexts.family import Features, Material, TaggedPhotos
from tagweave.contexts.hypergroups import GroupTraits, HypergroupOptions, cluster, tag_profile
from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.contexts.mixture import softmax
from tagweave.contexts.signatures import Signatures
from tagweave.contexts.words.affinity import word_vectors_to_bytes
from tagweave.domain.vision.visual_words import TOPICS, word_row

KINDS = ("embedding", "texton", "plsa")
ENCODER = "siglip-synthetic"
GROUP_PHOTOS = 90  # as in Corel-5K
MODELS = 2000

_WIDTH, _WORDS, _PATCHES = 768, 2000, 5000
_TAGS, _GROUP_TAGS, _PHOTO_TAGS = 300, 20, 3
_THEME_GROUPS = 8
_GLOBAL_GROUPS = 50


def peak_bytes(process: int | str = "self") -> int:
    """The most that has been resident, on Linux. Unlike `getrusage`, it does not count the parent's."""
    return 1024 * int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0])


@dataclass(frozen=True)
class World:
    kind: str

    def photos(self, group: int, count: int, draw: int = 0) -> TaggedPhotos:
        """Draw 0 is the group's own photos, and any other is an album like them."""
        random = np.random.default_rng([0, group, draw])
        offered = np.random.default_rng([1, group // _THEME_GROUPS]).permutation(_TAGS)[:_GROUP_TAGS]
        tags = offered[random.random((count, _GROUP_TAGS)).argsort(axis=1)[:, :_PHOTO_TAGS]]
        appearance = self._noise(2, group // _THEME_GROUPS)[0] + 0.6 * self._noise(3, group)[0]
        looks = (
            appearance
            + 0.5 * self._tag_looks[tags].sum(axis=1)
            + random.standard_normal((count, len(appearance)), np.float32)
        )
        return TaggedPhotos(self._features(looks, random), [[f"tag {tag}" for tag in sorted(own)] for own in tags])

    def _features(self, looks: Features, random: np.random.Generator) -> Features:
        if self.kind == "embedding":
            looks = looks + 2 * self._noise(4, 0)  # SigLIP's embeddings all lean one way
            return np.asarray(looks / np.linalg.norm(looks, axis=1, keepdims=True))
        mixtures = softmax(1.5 * looks).astype(np.float32)
        counts = random.poisson(_PATCHES * mixtures @ self._topics) if self.kind == "plsa" else mixtures[:, :0]
        return word_row(counts.astype(np.float32), mixtures)

    def _noise(self, purpose: int, number: int, rows: int = 1) -> NDArray[np.float32]:
        width = _WIDTH if self.kind == "embedding" else TOPICS
        return np.random.default_rng([purpose, number]).standard_normal((rows, width), np.float32)

    @cached_property
    def _tag_looks(self) -> NDArray[np.float32]:
        return self._noise(5, 0, _TAGS)

    @cached_property
    def _topics(self) -> NDArray[np.float32]:
        return np.random.default_rng(6).dirichlet(np.full(_WORDS, 0.05), TOPICS).astype(np.float32)


class SyntheticModels:
    """Fits 2,000 distinct group models, and writes versions with any number of distinct signatures over them."""

    def __init__(self, world: World, parts: StoredParts) -> None:
        self._world, self._parts, family = world, parts, family_named(world.kind)
        spellings = {f"tag {tag}": f"tag {tag}" for tag in range(_TAGS)}
        fitter = Fitter(family, ENCODER, spellings, lambda key: np.empty(0, np.float32), parts, {})
        some = [world.photos(group, GROUP_PHOTOS) for group in range(0, MODELS, MODELS // _GLOBAL_GROUPS)]
        tags = [own for photos in some for own in photos.tags]
        sample = TaggedPhotos(
            np.concatenate([p.features for p in some])[: family.sample_size], tags[: family.sample_size]
        )
        self._trainer = family.trainer(Material(ENCODER, sample, list(tag_uses(_examples(tags))), {}))
        for photos in some:
            self._trainer.add_group(photos)
        self._global_model = fitter.store(self._trainer.global_model(), _examples(tags))
        self.digests, means, profiles = [], [], []
        for group in range(MODELS):
            photos = world.photos(group, GROUP_PHOTOS)
            self.digests.append(fitter.store(family.fit_group(photos, ENCODER), _examples(photos.tags)))
            means.append(family.profiles(photos.features).mean(axis=0))
            profiles.append(tag_profile(tag_uses(_examples(photos.tags))))
        self._means, self._profiles = np.stack(means), np.stack(profiles)

    def version(self, groups: int) -> str:
        """Group `n` has the model `n % 2000`. Past 2,000, its signature is that model's, disturbed."""
        models, random = np.arange(groups) % MODELS, np.random.default_rng(7)
        means = self._means[models]
        for start in range(MODELS, groups, MODELS):
            copies = means[start : start + MODELS]
            copies *= np.exp(0.1 * random.standard_normal(copies.shape, np.float32))
        hypergroups = cluster(GroupTraits(means, self._profiles[models], {}), HypergroupOptions())
        digests = [self.digests[model] for model in models] + [""] * (hypergroups.max() + 1)
        names, sources = [f"group {row:06}" for row in range(groups)], [f"{row:032}" for row in range(len(digests))]
        write = self._parts.write
        manifest = Manifest(
            family=self._world.kind,
            encoder_version=ENCODER,
            codebook="",
            global_model=self._global_model,
            word_vectors=write(word_vectors_to_bytes({}, [])),
            signatures=write(Signatures.of(means, hypergroups, self._trainer.signatures).to_bytes()),
            group_table=write(
                GroupTable(names, digests, sources, hypergroups, np.zeros(groups, np.float32)).to_bytes()
            ),
            groups=groups,
            tags=_TAGS,
            photos=groups * GROUP_PHOTOS,
            codebook_photos=0,
        )
        return write(manifest.to_bytes())


def _examples(tags: Sequence[Sequence[str]]) -> list[KnownExample]:
    return [KnownExample(b"", tuple(own), "") for own in tags]
