"""Searches a library for an object with all that is known of it: examples, rejections and other tags' objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby

from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.rivals import RivalOptions, best_of_each, contested, yielding
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.exemplars.teaching import ObjectModel, TeachingOptions, hits_on, is_taught, worth_judging
from tagweave.detector.scoring import LIKELY
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Hit
from tagweave.domain.vision.region import Region

_HITS_A_ROUND = 20  # a few seconds of judging


@dataclass(frozen=True)
class PropagationOptions:
    searched_examples: int = 6  # each costs a search of the whole scope, so later ones must show something new
    rivals: RivalOptions = field(default_factory=RivalOptions)
    teaching: TeachingOptions = field(default_factory=TeachingOptions)


def find_all(
    search: ExemplarSearch, region: Region, own: Exemplar, known: KnownObject, options: PropagationOptions
) -> Iterator[list[ExampleHit]]:
    """Every copy worth a review, in rounds, some of them empty. All copies in one picture come in the same round.

    `own` is where the region lies, and is not among the known examples.
    """
    whole = replace(known, examples=[own, *known.examples])
    first, found = search.for_region(region, own.key, search.shortlists), list[ExampleHit]()
    if not is_taught(whole):
        passed_over = _in_tagged_pictures(search, whole, found, DEFAULT_MIN_SCORE)
        for hits in chain(first.find_all(), (hits for _, hits in passed_over)):
            found += (new := [ExampleHit(hit, None) for hit in hits])
            yield contested(search, new, whole, options.rivals)
        return

    for example in worth_searching(whole.examples, found, options):
        # The examples' own pictures are searched each time, since how they differ shows how wide the object is.
        settled = {each.hit.key for each in found if each.hit.certain} - {each.key for each in whole.examples}
        sweep = first if example is own else search.for_exemplar(example, search.shortlists.without(settled))
        for hits in sweep.find_all(options.teaching.least_score) if sweep else ():
            found += [ExampleHit(hit, example) for hit in hits]
            yield []
    for example, hits in _in_tagged_pictures(search, whole, found, options.teaching.least_score):
        found += [ExampleHit(hit, example) for hit in hits]
        yield []
    model, matches = model_and_matches(search, whole, found, options)
    for some in _rounds(matches):
        judged = yielding(search, model.judged(some), model.known, options.rivals)
        yield [replace(each, example=None) if each.example is own else each for each in judged]


def worth_searching(
    examples: Sequence[Exemplar], found: Sequence[ExampleHit], options: PropagationOptions
) -> Iterator[Exemplar]:
    """The caller adds each one's hits to `found` before it takes the next."""
    for number, example in enumerate(examples):
        if number <= options.searched_examples or not is_explained(example, found):
            yield example


def _in_tagged_pictures(
    search: ExemplarSearch, known: KnownObject, found: Sequence[ExampleHit], least_score: float
) -> Iterator[tuple[Exemplar, list[Hit]]]:
    """Each example's hits in the tagged pictures that no shortlist has led to, such as those tagged as they arrived."""
    keys, size = sorted(known.tagged - {each.hit.key for each in found}), search.options.meaning_shortlist
    for start in range(0, len(keys), size):
        for example in known.examples:
            yield example, search.hits_among(example, keys[start : start + size], least_score)


def is_explained(example: Exemplar, found: Sequence[ExampleHit]) -> bool:
    return any(each.hit.score >= LIKELY and example.is_under(each.hit) for each in found)


def model_and_matches(
    search: ExemplarSearch, known: KnownObject, found: Sequence[ExampleHit], options: PropagationOptions
) -> tuple[ObjectModel, list[ExampleHit]]:
    """From the hits of the object's examples."""
    certain = [each.hit for each in found if each.hit.certain]  # one that is this object too is no counter-example
    known = replace(known, others=[each for each in known.others if not any(map(each.is_under, certain))])
    best = contested(search, best_of_each(found), known, options.rivals)
    matches = worth_judging(best, options.teaching, known.tagged)
    return ObjectModel(search, known, hits_on(known.examples, found), options.teaching), matches


def _rounds(matches: Sequence[ExampleHit]) -> Iterator[list[ExampleHit]]:
    some: list[ExampleHit] = []
    for _, of_picture in groupby(sorted(matches, key=lambda each: each.hit.key), lambda each: each.hit.key):
        some += of_picture
        if len(some) >= _HITS_A_ROUND:
            yield some
            some = []
    yield some
