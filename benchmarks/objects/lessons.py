"""Teaches each object of a labelled set from its truth, as a person would, and notes what its model measures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from benchmarks.objects.libraries import Library
from benchmarks.objects.search_fit import Example, fit_kind
from benchmarks.objects.trials import Truth
from tagweave.detector.exemplars.propagation import PropagationOptions, is_explained, model_and_matches
from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.rivals import best_of_each
from tagweave.detector.scoring import Scorer, TaughtMeasures
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Hit
from tagweave.gateway.tags.match_questions import ranks_to_ask

ROUNDS = 1, 1, 3, 5  # of questions
_ACCEPTABLE = 0.3  # the overlap with a true box at which a person accepts a suggestion
_FORM = [
    [
        "+found +aligned +nearest -spread +nearest_photo +by_crop +by_photo +examples",
        "-rejected",
        "-other",
    ]
]
_OPTIONS = PropagationOptions()
_MOST_OBJECTS = 20  # of a set


@dataclass(frozen=True)
class Match:
    photo: str
    is_wrong: bool
    is_outlined: bool  # well enough to be accepted
    measures: TaughtMeasures | None  # None if it is certain already


@dataclass(frozen=True)
class Lesson:
    """One object after some answers."""

    answers: int
    wanted: int  # photos that show it, less that of its first example
    accepted: set[str]  # the photos on which the person accepted it
    matches: Sequence[Match]  # that nobody has answered for
    alone: Sequence[Match]  # the same, had the library no other object


def lessons(library: Library, scorer: Scorer) -> Iterator[Lesson]:
    """Questions are chosen by the scores of the search, so that no lesson depends on the weights that it fits."""
    search, truth, photos = library.scored_by(scorer), Truth(library.labels.truth), list(library.images)
    seeds = {query.object: library.exemplar(query.photo, query.box) for query in reversed(library.labels.queries)}

    @cache
    def hits_of(example: Exemplar) -> list[ExampleHit]:
        sweep = search.for_exemplar(example, search.shortlists)
        rounds = sweep.find_all(_OPTIONS.teaching.least_score) if sweep else ()
        return [ExampleHit(hit, example) for hits in rounds for hit in hits]

    def found_by(known: KnownObject) -> list[ExampleHit]:
        found: list[ExampleHit] = []
        for number, example in enumerate(known.examples):
            if number <= _OPTIONS.searched_examples or not is_explained(example, found):
                found += hits_of(example)
        return found

    def is_open(known: KnownObject, hit: Hit) -> bool:
        decided = (*known.examples, *known.rejections)
        return not any(hit.is_same_copy(replace(hit, key=each.key, box=each.box)) for each in decided)

    def is_outlined(name: str, photo: str, box: Box) -> bool:
        overlap = truth.overlap(name, photo, box)
        return not truth.is_wrong(name, photo, box) and (overlap is None or overlap > _ACCEPTABLE)

    def matches(name: str, known: KnownObject) -> list[Match]:
        model, found = model_and_matches(search, known, found_by(known), _OPTIONS)
        hits = [
            (photos[each.hit.key - 1], each.hit) for each in found if is_open(known, each.hit) and not each.hit.outdone
        ]
        return [
            Match(photo, truth.is_wrong(name, photo, hit.box), is_outlined(name, photo, hit.box), measures)
            for photo, hit in hits
            for measures in [None if hit.certain else model.measures(hit)]
        ]

    for name, seed in list(seeds.items())[:: -(-len(seeds) // _MOST_OBJECTS)]:
        examples, rejections = [seed], list[Exemplar]()
        known = KnownObject(examples, rejections, [other for other in seeds.values() if other is not seed])
        wanted = {label.photo for label in library.labels.truth if label.object == name} - {photos[seed.key - 1]}
        for number, count in enumerate(ROUNDS, 1):
            hits = (each.hit for each in best_of_each(found_by(known)) if is_open(known, each.hit))
            doubtful = sorted(
                (hit for hit in hits if not hit.certain and hit.score >= DEFAULT_MIN_SCORE), key=lambda hit: hit.score
            )
            queue = sorted({hit.key: hit for hit in doubtful}.values(), key=lambda hit: -hit.score)
            for rank in ranks_to_ask([hit.score for hit in queue], min(count, len(queue))) if queue else ():
                photo, box = photos[queue[rank].key - 1], queue[rank].box
                (examples if is_outlined(name, photo, box) else rejections).append(library.exemplar(photo, box))
            accepted = {photos[each.key - 1] for each in examples[1:]} & wanted
            beside_others, alone = matches(name, known), matches(name, replace(known, others=[]))
            if len(examples) + len(rejections) == 1:  # nothing was asked, so the search's verdict stands
                beside_others = alone = [match for match in alone if not match.measures]
            yield Lesson(sum(ROUNDS[:number]), len(wanted), accepted, beside_others, alone)


def examples_in(taught: Sequence[Lesson]) -> list[Example]:
    """A poor outline in a right photo is neither right nor wrong."""
    matches = (match for lesson in taught for match in (*lesson.matches, *lesson.alone))
    return [
        Example(match.measures, match.is_outlined)
        for match in matches
        if match.measures and (match.is_outlined or match.is_wrong)
    ]


def figures(taught: Sequence[Lesson], answers: int, scorer: Scorer) -> Mapping[str, str]:
    """Recall counts photos, reviewed or not. Precision counts the boxes that the machine accepts by itself."""
    found = wanted = 0
    sure, waiting = list[Match](), list[Match]()
    for lesson in (each for each in taught if each.answers == answers):
        weighed = (scorer.weigh_taught(each.measures) if each.measures else (1, True) for each in lesson.matches)
        judged = [(match, chance, is_sure) for match, (chance, is_sure) in zip(lesson.matches, weighed, strict=True)]
        own = [match for match, _, certain in judged if certain]
        found += len(lesson.accepted | {match.photo for match in own if not match.is_wrong})
        wanted += lesson.wanted
        sure += own
        waiting += [match for match, chance, certain in judged if chance >= DEFAULT_MIN_SCORE and not certain]

    def right(matches: Sequence[Match]) -> str:
        return f"{1 - sum(match.is_wrong for match in matches) / len(matches):.3f}" if matches else ""

    names = (f"{name}, {answers} answers" for name in ("recall", "precision", "right in the queue"))
    return dict(zip(names, (f"{min(found / wanted, 1):.3f}", right(sure), right(waiting)), strict=True))


def fit_taught(sets: Sequence[Sequence[Example]], before: Scorer) -> Scorer:
    return replace(before, parts={**before.parts, "taught": fit_kind(TaughtMeasures, _FORM, sets)})
