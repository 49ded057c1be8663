"""Takes certainty from a match that a rejection fits as well, or that another tag's object fits better."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.scoring import LIKELY
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Hit, distinct


@dataclass(frozen=True)
class RivalOptions:
    # Each rival costs a search of the matched pictures, so only those most like the object are tried.
    rejections: int = 6
    others: int = 3
    least_likeness: float = 0.5  # of a rival's crop to an example's
    repeating: float = 0.97  # a rival this like one that is tried already adds nothing


def best_of_each(found: Sequence[ExampleHit]) -> list[ExampleHit]:
    """Of several examples' hits on one copy."""
    # A hit that is kept may gain another's differences.
    examples = {replace(each.hit, differences=(0, 0)): each.example for each in reversed(found)}
    best = distinct(each.hit for each in found)
    return [ExampleHit(hit, examples[replace(hit, differences=(0, 0))]) for hit in best]


def contested(
    search: ExemplarSearch, found: Sequence[ExampleHit], known: KnownObject, options: RivalOptions
) -> list[ExampleHit]:
    if not (aligned := {each.hit.key for each in found if not each.hit.by_appearance and each.hit.score >= LIKELY}):
        return list(found)
    rejections = _most_alike(search, known.examples, known.rejections, options.rejections, options)
    rivals = [hit for each in rejections for hit in search.hits_among(each, aligned)]
    keys = {each.hit.key for each in found if each.hit.certain}
    return weigh(found, rivals + _copies_of_others(search, known, keys, options))


def yielding(
    search: ExemplarSearch, judged: Sequence[ExampleHit], known: KnownObject, options: RivalOptions
) -> list[ExampleHit]:
    """A match that only reviews made certain gives way where another tag's object is the very same design."""
    rivals = _copies_of_others(search, known, {each.hit.key for each in judged if each.hit.taught}, options)

    def is_taken(hit: Hit) -> bool:
        return hit.taught and any(each.key == hit.key and each.box.is_same_object(hit.box) for each in rivals)

    return [replace(each, hit=each.hit.in_doubt()) if is_taken(each.hit) else each for each in judged]


def _copies_of_others(search: ExemplarSearch, known: KnownObject, keys: set[int], options: RivalOptions) -> list[Hit]:
    """The certain ones, in some pictures."""
    copies = []
    for other in _most_alike(search, known.examples, known.others if keys else (), options.others, options):
        # One that is certainly this object too is the same thing under a second tag.
        hits = [hit for hit in search.hits_among(other, keys | {known.examples[0].key}) if hit.certain]
        if not any(map(known.examples[0].is_under, hits)):
            copies += hits
    return copies


def weigh(found: Iterable[ExampleHit], rivals: Iterable[Hit]) -> list[ExampleHit]:
    """A rival must be certain and on the same box: a rejected part of the object, or a scene round it, is none."""
    against: defaultdict[int, list[Hit]] = defaultdict(list)
    for hit in rivals:
        against[hit.key] += [hit] if hit.certain else []

    def weighed(hit: Hit) -> Hit:
        rival = max((each.score for each in against[hit.key] if each.box.is_same_object(hit.box)), default=0)
        if rival < hit.score:
            return hit
        # A person may refuse the tag on one true copy. The others then wait for review, and are not lost.
        score = max(_rather_than(hit.score, rival), DEFAULT_MIN_SCORE if hit.certain else 0)
        return replace(hit, score=score, certain=False, outdone=True)

    return [replace(each, hit=weighed(each.hit)) for each in found]


def _rather_than(chance: float, rival: float) -> float:
    """The chance of the first of two things, given that just one of them holds. Near 1, only odds tell them apart."""
    ours, theirs = chance * (1 - rival), rival * (1 - chance)
    return ours / (ours + theirs) if ours + theirs else 0.5


def _most_alike(
    search: ExemplarSearch, examples: Sequence[Exemplar], rivals: Sequence[Exemplar], most: int, options: RivalOptions
) -> list[Exemplar]:
    if not rivals or not (
        ours := [crop for each in examples if (crop := search.crop(each.image, each.box)) is not None]
    ):
        return []
    crops = {each: crop for each in rivals if (crop := search.crop(each.image, each.box)) is not None}
    plain, chosen = search.space().plain, list[Exemplar]()
    likeness = {each: plain(np.array(ours), crop).max() for each, crop in crops.items()}
    for each in sorted(crops, key=lambda each: -likeness[each]):
        is_new = all(plain(crops[each], crops[other]) < options.repeating for other in chosen)
        if is_new and len(chosen) < most and likeness[each] >= options.least_likeness:
            chosen.append(each)
    return chosen
