"""Searches a library for an object with all that is known of it: examples, rejections and other tags' objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.rivals import RivalOptions, best_of_each, contested
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.exemplars.teaching import ObjectModel, TeachingOptions, hits_on, is_taught, worth_judging
from tagweave.detector.scoring import LIKELY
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
    [first] = search.for_region(region, own.key, search.shortlists)
    if not is_taught(whole):
        for hits in first.find_all():
            yield contested(search, [ExampleHit(hit, None) for hit in hits], whole, options.rivals)
        return

    found: list[ExampleHit] = []
    for number, example in enumerate(whole.examples):
        if number > options.searched_examples and is_explained(example, found):
            continue
        # The examples' own pictures are searched each time, since how they differ shows how wide the object is.
        settled = {each.hit.key for each in found if each.hit.certain} - {each.key for each in whole.examples}
        sweep = first if example is own else search.for_exemplar(example, search.shortlists.without(settled))
        for hits in sweep.find_all(options.teaching.least_score) if sweep else ():
            found += [ExampleHit(hit, example) for hit in hits]
            yield []
    model, matches = model_and_matches(search, whole, found, options)
    for some in _rounds(matches):
        yield [replace(each, example=None) if each.example is own else each for each in model.judged(some)]


def is_explained(example: Exemplar, found: Sequence[ExampleHit]) -> bool:
    return any(each.hit.score >= LIKELY and example.is_under(each.hit) for each in found)


def model_and_matches(
    search: ExemplarSearch, known: KnownObject, found: Sequence[ExampleHit], options: PropagationOptions
) -> tuple[ObjectModel, list[ExampleHit]]:
    """From the hits of the object's examples."""
    certain = [each.hit for each in found if each.hit.certain]  # one that is this object too is no counter-example
    known = replace(known, others=[each for each in known.others if not any(map(each.is_under, certain))])
    matches = worth_judging(contested(search, best_of_each(found), known, options.rivals), options.teaching)
    return ObjectModel(search, known, hits_on(known.examples, found), options.teaching), matches


def _rounds(matches: Sequence[ExampleHit]) -> Iterator[list[ExampleHit]]:
    some: list[ExampleHit] = []
    for _, of_picture in groupby(sorted(matches, key=lambda each: each.hit.key), lambda each: each.hit.key):
        some += of_picture
        if len(some) >= _HITS_A_ROUND:
            yield some
            some = []
    yield some
