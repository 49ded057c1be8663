"""Fits the three regressions of a search to trials, and gives a trial's figures under any scorer."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.objects.alterations import OTHER_COLOURS, OTHER_LETTERING
from benchmarks.objects.regression_fit import Form, fit_regression
from benchmarks.objects.trials import Place, Trial, Truth, hits_of
from tagweave.detector.regression import Routes
from tagweave.detector.scoring import PARTS, CopyMeasures, LookAlikeMeasures, Measures, SameMeasures, Scorer
from tagweave.domain.vision.box import SAME_OBJECT_OVERLAP
from tagweave.evaluation.metrics import Answer, evaluate

VARIANTS = "variants"

_COLOURS = "-colour -hue"
_FORMS: Mapping[type[Measures], Form] = {
    CopyMeasures: [
        [
            "+evidence +evenness +balance -second_hand +aligned +centre -unordered +detail"
            " -size -sameness -patterning +plain +centred"
        ]
    ],
    SameMeasures: [
        ["+agreement +extent +evidence +centre", "-conflict -worst_conflict", _COLOURS],  # a flat thing
        ["+centre +evidence +evenness +scene", "-graphic -sameness", "-wide_misprint", _COLOURS],  # a solid one
    ],
    LookAlikeMeasures: [
        # The picture is about the object, and this is the place.
        [
            "+top -floor +centred +company -rigidity -patterning",
            "+similarity_map -surround +peak +steadiness -size -misshape",
        ],
        # It is one of many things there, and looks the same.
        ["+similarity_map -floor -surround +summary +colour +steadiness +peak -size -misshape -rigidity -patterning"],
    ],
}
_SET_WEIGHT = 20  # a set's examples count by this over the root of their number, so that no set rules
_FEW_RIGHT, _FEW_WRONG = 100, 25  # fewer count no more each
_VERIFIED, _AMPLE = 2.1, 2.5  # logarithms of geometric support that chance seldom and never gives
_CONFINED = 10  # one search in this many is taken to have no other picture in scope to learn from
_PLAINLY_WRONG = 10  # one in this many of the unlikely places stands for the rest
_FIGURES = ("photo_map", "box_f", "certain_precision", "certain_recall", "certain_box_precision")


@dataclass(frozen=True)
class Example:
    measures: Measures
    right: bool
    worth: float = 1
    is_altered: bool = False


def examples_in(done: Trial) -> list[Example]:
    truth, found = Truth(done.labels.truth), list[Example]()
    for query, places in zip(done.labels.queries, done.places, strict=True):
        by_photo = defaultdict(list)
        for place in places:
            by_photo[place.photo].append(place)
        for some in by_photo.values():
            found += _examples(truth, query.object, some, len(found))
    return found


def _examples(truth: Truth, name: str, places: Sequence[Place], number: int) -> Iterator[Example]:
    """Of one photo. Where the truth has no box, the likeliest place is taken as right and the others are left out."""
    copies = [(place, place.measures) for place in places if isinstance(place.measures, CopyMeasures)]
    strongest = max(copies, key=lambda each: each[1].evidence, default=None)
    for place, measures in copies:
        overlap = truth.overlap(name, place.photo, place.box)
        if overlap is None and strongest and place is not strongest[0]:
            continue
        right = overlap is None or overlap > SAME_OBJECT_OVERLAP
        is_wrong = truth.is_wrong(name, place.photo, place.box)
        if not (is_wrong and measures.evidence > _AMPLE and truth.names_under(place.photo, place.box)):
            yield Example(measures, right)  # or else it is a variant of the object, which is for `same` to tell
        if same := place.same:
            if (is_wrong and same.visible > 0.9) or (
                right and same.colour < OTHER_COLOURS and same.misprint < OTHER_LETTERING
            ):
                yield Example(same, right)
            yield from (Example(each, False, is_altered=True) for each in place.altered if right)

    # What local features have verified needs no look-alike, and teaches nothing of them.
    verified = [place.box for place, measures in copies if place.same and measures.evidence > _VERIFIED]
    unboxed = truth.overlap(name, places[0].photo, places[0].box) is None
    alike = [
        (place, place.measures)
        for place in places
        if isinstance(place.measures, LookAlikeMeasures)
        and not any(unboxed or box.overlap(place.box) > 0.1 for box in verified)
    ]
    fullest = max((each.size + each.similarity_map * 4 for _, each in alike), default=0)
    for count, (place, look) in enumerate(alike):
        overlap = truth.overlap(name, place.photo, place.box)
        if overlap is None and look.size + look.similarity_map * 4 < fullest - 0.3:
            continue
        right, worth = overlap is None or overlap > SAME_OBJECT_OVERLAP, 1
        if not right and look.centred + look.company < 0.2 and look.similarity_map < 0.6:
            worth = 0 if (number + count) % _PLAINLY_WRONG else _PLAINLY_WRONG
        if worth:
            is_confined = (number + count) % _CONFINED == 3
            yield Example(look._replace(rigidity=0, company=0) if is_confined else look, right, worth)


def fit_kind(kind: type[Measures], form: Form, sets: Sequence[Sequence[Example]]) -> Routes:
    rows = []
    for examples in sets:
        own = [each for each in examples if type(each.measures) is kind]
        evening = _SET_WEIGHT / max(sum(each.right * each.worth for each in own), _FEW_RIGHT) ** 0.5
        rows += [(each.measures, each.right, each.worth * evening) for each in own]
    return fit_regression(kind._fields, form, *map(np.array, zip(*rows, strict=True)))


def fit_same(sets: Sequence[Sequence[Example]]) -> Routes:
    """Right, wrong and altered copies are evened out apart. A real wrong one counts double, and an altered one half."""
    rows = []
    for examples in sets:
        own = [each for each in examples if isinstance(each.measures, SameMeasures)]
        for kind, few, worth in (
            ((True, False), _FEW_RIGHT, 1),
            ((False, False), _FEW_WRONG, 2),
            ((False, True), _FEW_RIGHT, 0.5),
        ):
            some = [each for each in own if (each.right, each.is_altered) == kind]
            rows += [(each.measures, each.right, worth * _SET_WEIGHT / max(len(some), few) ** 0.5) for each in some]
    return fit_regression(SameMeasures._fields, _FORMS[SameMeasures], *map(np.array, zip(*rows, strict=True)))


def fit_search(sets: Mapping[str, Sequence[Example]], before: Scorer) -> Scorer:
    """Generated variants teach only `same`."""
    others = [examples for name, examples in sets.items() if name != VARIANTS]
    fitted = {PARTS[kind]: fit_kind(kind, _FORMS[kind], others) for kind in (CopyMeasures, LookAlikeMeasures)}
    return replace(before, parts={**before.parts, **fitted, "same": fit_same(list(sets.values()))})


def figures(done: Trial, scorer: Scorer) -> Mapping[str, str]:
    photos = list(done.labels.photos)
    keys = {photo: key for key, photo in enumerate(photos)}
    answers = [
        [Answer(photos[each.key], each.box, each.score, each.certain) for each in hits_of(places, keys, scorer)[:300]]
        for places in done.places
    ]
    evaluation = evaluate(done.labels.truth, done.labels.queries, answers)
    found = {name: evaluation.figures()[name] for name in _FIGURES}
    found["certain_box_recall"] = evaluation.boxes.certain_recall() if evaluation.boxes else None
    return {name: "" if value is None else f"{value:.3f}" for name, value in found.items()}
