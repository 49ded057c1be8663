"""The embedding model as a `Family`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tagweave.contexts.embedding.matching import match_album
from tagweave.contexts.embedding.options import MatchingOptions, ScoringOptions, TrainingOptions
from tagweave.contexts.embedding.scoring import EmbeddingScorer
from tagweave.contexts.embedding.training import EmbeddingTrainer, fit_group
from tagweave.contexts.family import (
    Features,
    GroupModels,
    Match,
    Material,
    Scorer,
    Shortlist,
    TaggedPhotos,
    Trainer,
    WeightedGroup,
)
from tagweave.contexts.records import Record


@dataclass(frozen=True)
class EmbeddingFamily:
    training: TrainingOptions = field(default_factory=TrainingOptions)
    matching: MatchingOptions = field(default_factory=MatchingOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)

    @property
    def sample_size(self) -> int:
        return self.training.global_landmarks

    @property
    def shortlist_size(self) -> int:
        return self.matching.shortlist_size

    def profiles(self, photos: Features) -> Features:
        return photos

    def fit_group(self, photos: TaggedPhotos, encoder_version: str) -> Record:
        return fit_group(photos, encoder_version, self.training)

    def trainer(self, material: Material) -> Trainer:
        return EmbeddingTrainer(material, self.training)

    def match(self, album: Features, shortlist: Shortlist, group_model: GroupModels) -> list[Match]:
        return match_album(album, shortlist, group_model, self.matching)

    def scorer(
        self, global_model: Record, groups: Sequence[WeightedGroup], candidates: Sequence[str], global_prior: bool
    ) -> Scorer:
        return EmbeddingScorer(global_model, groups, candidates, global_prior, self.scoring)
