"""Made-up embeddings with known groups and tags: a photo is its scene plus its subject plus noise."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tagweave.annotator.tagging import AlbumScorer, LearnedModels, Words
from tagweave.annotator.training import Example, TrainingSet, train
from tagweave.contexts.embedding.family import EmbeddingFamily
from tagweave.contexts.family import WeightedGroup
from tagweave.contexts.manifest import GroupTable, Manifest
from tagweave.contexts.records import Record
from tagweave.contexts.signatures import Signatures
from tagweave.contexts.words.calibration import calibration_for
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.contexts.words.scoring import WordModel
from tagweave.domain.tags.evidence import Evidence
from tagweave.domain.tags.vocabulary import built_in_vocabulary
from tagweave.domain.vision.proposals import PROPOSAL_WIDTH, Proposals
from tagweave.domain.vision.visual_words import TOPICS, word_row
from tagweave.matcher.matching import GroupChooser
from tagweave.store.cache.shared import content_hash

SCENES = {"Rome": ["ruins", "pasta"], "safari": ["lion", "zebra"], "wedding": ["bride", "cake"]}


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


class World:
    def __init__(self, seed=0, width=768):
        self._random = np.random.default_rng(seed)
        self._width = width
        self._directions = {}

    def direction(self, name):
        if name not in self._directions:
            self._directions[name] = unit(self._random.normal(size=self._width))
        return self._directions[name]

    def photos(self, scene, subject, count=1):
        noise = unit(self._random.normal(size=(count, self._width)))
        return unit(self.direction(scene) + self.direction(subject) + 0.8 * noise)

    def groups(self, scenes=SCENES, each=8):
        """Lists of (embedding, tags) by group name."""
        return {
            scene: [(photo, (subject,)) for subject in subjects for photo in self.photos(scene, subject, each)]
            for scene, subjects in scenes.items()
        }

    def words(self, *others):
        """As short of a photo's direction as a text encoder's vectors are."""
        names = [*built_in_vocabulary(), *others]
        return {name: unit(0.17 * self.direction(name) + self._aside()) for name in names}

    def _aside(self):
        return self.direction("the direction of all text")


class WordWorld(World):
    """Photos of visual words: each scene and subject has four topics of its own, and each topic three words."""

    def direction(self, name):
        first = self._directions.setdefault(name, 4 * len(self._directions))
        return np.isin(np.arange(TOPICS), range(first, first + 4))

    def photos(self, scene, subject, count=1):
        mixtures = self._random.dirichlet(0.02 + 5 * (self.direction(scene) | self.direction(subject)), count)
        counts = self._random.poisson(300 * np.repeat(mixtures, 3, axis=1))
        return word_row(counts, mixtures).astype(np.float32)


def words_alone(vectors):
    """For photos with no proposals, where the embedding speaks alone."""
    built_in = built_in_vocabulary()
    every = Lexicon(
        list(vectors), np.array(list(vectors.values())), np.zeros((len(vectors), PROPOSAL_WIDTH), np.float32)
    )
    return Words(WordModel(every.only(built_in), calibration_for("siglip")), every.only(every.words[len(built_in) :]))


class Trained:
    """A model version in memory. With `after`, it is trained into that one's storage, as its successor."""

    def __init__(self, groups, words=None, family=None, after=None, **material):
        self.family = family or EmbeddingFamily()
        self.words = words or {}
        self.parts = after.parts if after else {}
        features = {content_hash(photo.tobytes()): photo for group in groups.values() for photo, _ in group}
        examples = {
            name: [Example(content_hash(photo.tobytes()), tuple(tags)) for photo, tags in group]
            for name, group in groups.items()
        }
        earlier = dict(zip(after.table.sources, after.table.digests, strict=True)) if after else {}
        material = TrainingSet("planted", "dinov2-planted", examples, self.words, earlier=earlier, **material)
        with ThreadPoolExecutor(2) as threads:
            *_, last = train(material, self.family, features.__getitem__, self, threads)
        self.version, self.fitted = last.version, last.groups_fitted
        self.manifest = Manifest.from_bytes(self.parts[self.version])
        self.table = GroupTable.from_bytes(self.parts[self.manifest.group_table])
        signatures = Signatures.from_bytes(self.parts[self.manifest.signatures])
        self.chooser = GroupChooser(self.family, self.table, signatures, self.record)

    def write(self, part):
        self.parts[content_hash(part)] = part
        return content_hash(part)

    def holds(self, digest):
        return digest in self.parts

    def record(self, digest):
        return Record.from_bytes(self.parts[digest])

    def group_model(self, row):
        return self.record(self.table.digests[row])

    def matches(self, album, forbidden=()):
        return self.chooser.match(album, forbidden)

    def group(self, album):
        return next((match.name for match in self.matches(album)), None)

    def scores(self, album, vocabulary=(), use_context=True, matches=None, evidence=Evidence.ALL):
        """A {tag: score} for each photo."""
        groups = [
            WeightedGroup(
                self.record(match.digest),
                match.score,
                match.weight,
                self.record(match.hypergroup_digest) if match.hypergroup_digest else None,
                match.borrowed,
            )
            for match in (matches or self.matches(album) if use_context else [])
        ]
        learned = LearnedModels(self.family, self.record(self.manifest.global_model), groups, evidence, self.words)
        scorer = AlbumScorer(learned, words_alone(self.words) if self.words else None, vocabulary)
        scores = scorer.scores(album, [Proposals.none()] * len(album))
        return [dict(zip(scorer.candidates, row.chances, strict=True)) for row in scores]


def likely(scores):
    return {tag for tag, score in scores.items() if score >= 0.5}
