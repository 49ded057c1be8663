"""Finds the known objects in one picture, at a cost that grows with those it shows and not with all that are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from tagweave.detector.exemplars import shortlist
from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.rivals import RivalOptions, best_of_each, contested
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.exemplars.shortlist import ShortlistOptions
from tagweave.detector.exemplars.teaching import ObjectModel, TeachingOptions, hits_on, is_taught, worth_judging
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Hit


@dataclass(frozen=True)
class RecognitionOptions:
    # Objects in a row that are not there, before the rest of the shortlist is given up. Each search that finds one adds
    # one: a picture that shows many gives each of them few features, so they rank among the absent.
    patience: int = 6
    examples: int = 3  # of one object, tried until its matches are certain
    others: int = 20  # exemplars at the top of the picture's shortlist, among which an object's rivals are sought
    shortlist: ShortlistOptions = field(default_factory=ShortlistOptions)


def recognise(
    search: ExemplarSearch,
    key: int,
    image: StoredImage,
    objects: Mapping[str, KnownObject],
    options: RecognitionOptions,
    rivals: RivalOptions,
    teaching: TeachingOptions,
) -> dict[str, list[ExampleHit]]:
    """The hits of each object that has any, by its id."""
    ranks: dict[Exemplar, int] = {}
    judged: set[str] = set()
    shown = {each for known in objects.values() for each in known.examples}
    searched: dict[tuple[int, Box], list[Hit]] = {}

    def likeliest(examples: Sequence[Exemplar], most: int) -> list[Exemplar]:
        return sorted((each for each in examples if each in ranks), key=ranks.__getitem__)[:most]

    def hits_of(example: Exemplar) -> list[Hit]:
        if (example.key, example.box) not in searched:  # a box with two tags is an example of two objects
            searched[example.key, example.box] = search.hits_among(example, [key], teaching.least_score)
        return searched[example.key, example.box]

    def verified(name: str) -> list[ExampleHit]:
        own, seen = objects[name], list[ExampleHit]()
        for example in likeliest(own.examples, options.examples):
            seen = best_of_each([*seen, *(ExampleHit(hit, example) for hit in hits_of(example))])
            if (likely := _worth_a_review(seen)) and all(each.hit.certain for each in likely):
                break
        if not (seen := worth_judging(seen, teaching) if is_taught(own) else _worth_a_review(seen)):
            return []
        ours = {(each.key, each.box) for each in own.examples}
        near = (each for each in islice(ranks, options.others) if each in shown and (each.key, each.box) not in ours)
        known = replace(own, others=list(near))
        seen = contested(search, seen, known, rivals)
        if not is_taught(own) or all(each.hit.certain for each in seen):
            return _worth_a_review(seen)
        judged.add(name)
        first, *rest = own.examples if any(any(each.hit.differences) for each in seen) else own.examples[:1]
        on_rest = [ExampleHit(hit, first) for hit in search.hits_among(first, {each.key for each in rest})]
        return ObjectModel(search, known, hits_on(rest, on_rest), teaching).judged(seen)

    found: dict[str, list[ExampleHit]] = {}
    left, patience = dict(objects), options.patience
    while left:
        sought = {each: None for known in left.values() for each in known.examples}
        ranks = {each: rank for rank, each in enumerate(shortlist.shortlist(search, image, sought, options.shortlist))}
        listed = {name: best for name, known in left.items() if (best := likeliest(known.examples, 1))}
        found_before, misses = len(found), 0
        for name in sorted(listed, key=lambda name: ranks[listed[name][0]]):
            before = len(searched)
            del left[name]
            if hits := _unexplained(verified(name), found, rivals):
                found[name], misses = hits, 0
                patience += len(searched) > before
            else:
                misses += len(searched) > before or name in judged
            if misses >= patience:
                break
        # The objects that were found may have crowded others off the shortlist.
        if len(found) == found_before or shortlist.is_whole(sought, options.shortlist):
            break
    return {name: kept for name, hits in found.items() if (kept := _unexplained(hits, found, rivals))}


def _worth_a_review(found: Sequence[ExampleHit]) -> list[ExampleHit]:
    return [each for each in found if each.hit.score >= DEFAULT_MIN_SCORE]


def _unexplained(
    hits: Sequence[ExampleHit], found: Mapping[str, Sequence[ExampleHit]], options: RivalOptions
) -> list[ExampleHit]:
    """A book that is certainly one known book is not also suggested as every other that it resembles."""
    known = [each.hit.box for others in found.values() for each in others if each.hit.certain]
    return [
        each
        for each in hits
        if each.hit.certain
        or not each.hit.by_appearance
        or all(each.hit.box.overlap(box) < options.loose_overlap for box in known)
    ]
