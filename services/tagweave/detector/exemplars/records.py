"""What a caller knows of an object, and what is found with that."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit


@dataclass(frozen=True)
class Exemplar:
    """A box in a stored picture that a person has decided on, for or against."""

    number: int  # by which the caller knows it; a box with two tags is two exemplars
    key: int
    image: StoredImage
    box: Box

    def is_under(self, hit: Hit) -> bool:
        return hit.key == self.key and hit.box.is_same_object(self.box)


@dataclass(frozen=True)
class KnownObject:
    examples: Sequence[Exemplar]  # the most useful first
    rejections: Sequence[Exemplar]
    others: Sequence[Exemplar] = ()  # examples of other tags' objects
    tagged: frozenset[int] = frozenset()  # the keys of pictures that would lose a tag if they had no match


@dataclass(frozen=True)
class ExampleHit:
    hit: Hit
    example: Exemplar | None  # that found it; None for the region that a propagation starts from
