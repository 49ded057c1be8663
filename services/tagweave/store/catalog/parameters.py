"""What each kind of operation was asked to do. `kind` and the fields' names are stored, so they must not change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import TypeAdapter

from tagweave.domain.vision.box import Box


@dataclass(frozen=True)
class Parameters:
    KIND: ClassVar[str]

    @property
    def tags_named(self) -> Sequence[str]:
        return ()


@dataclass(frozen=True)
class PropagationParameters(Parameters):
    KIND = "propagation"
    # The box that it starts from. These are blanked if the photo is deleted.
    photo_id: str = ""
    pixel_digest: str = ""
    box: Box = field(default=Box(0, 0, 0, 0))
    tagging_id: str = ""
    tag: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    dry_run: bool = False
    once: bool = False  # leaves no standing object
    paused: bool = False  # how it leaves an object that does not stand yet
    since: int = 0  # the change after which its standing object takes over

    @property
    def tags_named(self) -> Sequence[str]:
        return [self.tag] if self.tag else []


@dataclass(frozen=True)
class SuggestionParameters(Parameters):
    KIND = "suggesting"
    album_id: str  # empty for the whole library
    kind: str  # of model
    use_context: bool
    split_albums: bool
    vocabulary: Sequence[str]
    top: int | None
    labels: Mapping[str, str] = field(default_factory=dict)
    photo_ids: Sequence[str] = ()  # emptied when it ends
    automatic: bool = False


@dataclass(frozen=True)
class LearningParameters(Parameters):
    """Of the work that ends in a new model."""

    kind: str  # of model
    cause: str = "request"


@dataclass(frozen=True)
class TrainingParameters(LearningParameters):
    KIND = "training"


@dataclass(frozen=True)
class ReembeddingParameters(LearningParameters):
    KIND = "rebuilding"
    encoder: str = ""  # the version to move to


@dataclass(frozen=True)
class MergeParameters(Parameters):
    KIND = "merging"
    tags: Sequence[str]
    into: str

    @property
    def tags_named(self) -> Sequence[str]:
        return [self.into, *self.tags]


@dataclass(frozen=True)
class BlockParameters(Parameters):
    KIND = "blocking"
    tag: str

    @property
    def tags_named(self) -> Sequence[str]:
        return [self.tag]


@dataclass(frozen=True)
class UndoParameters(Parameters):
    KIND = "undo"
    undone_operation_id: str


@dataclass(frozen=True)
class ErasureParameters(Parameters):
    KIND = "erasing"
    labels: Mapping[str, str]  # emptied once nothing is left under them


_ADAPTERS: dict[str, TypeAdapter[Any]] = {
    kind.KIND: TypeAdapter(kind)
    for kind in (
        PropagationParameters,
        SuggestionParameters,
        TrainingParameters,
        ReembeddingParameters,
        MergeParameters,
        BlockParameters,
        UndoParameters,
        ErasureParameters,
    )
}


def from_json(kind: str, stored: Mapping[str, Any]) -> Parameters:
    parameters: Parameters = _ADAPTERS[kind].validate_python(stored)
    return parameters
