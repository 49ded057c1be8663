"""The embedding model as a `Family`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tagweave.contexts.embedding.matching import match_album
from tagweave.contexts.embedding.options import MatchingOptions, ScoringOptions, TrainingOptions
from tagweave.contexts.embedding.scoring import EmbeddingScorer
from tagweave.contexts.embedding.training import EmbeddingTrainer
from tagweave.contexts.family import Features, Match, Material, Scorer, Trainer, WeightedGroup
from tagweave.contexts.records import Record


@dataclass(frozen=True)
class EmbeddingFamily:
    training: TrainingOptions = field(default_factory=TrainingOptions)
    matching: MatchingOptions = field(default_factory=MatchingOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)

    @property
    def sample_size(self) -> int:
        return self.training.global_landmarks

    def trainer(self, material: Material) -> Trainer:
        return EmbeddingTrainer(material, self.training)

    def match(self, signatures: Record, album: Features, group_model: Callable[[int], Record]) -> list[Match]:
        return match_album(signatures, album, group_model, self.matching)

    def scorer(self, global_model: Record, groups: Sequence[WeightedGroup], candidates: Sequence[str]) -> Scorer:
        return EmbeddingScorer(global_model, groups, candidates, self.scoring)
