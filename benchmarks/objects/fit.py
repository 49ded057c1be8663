"""Fits the detector's scorer on labelled and generated sets, and gives each set's figures with that set left out."""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.objects import lessons, search_fit
from benchmarks.objects.decoys import SAMPLES, write_decoy_set
from benchmarks.objects.libraries import Library, libraries_of
from benchmarks.objects.trials import Trial, trial
from benchmarks.objects.variants import write_variant_set
from benchmarks.report import print_table
from tagweave import detector
from tagweave.detector.scoring import Scorer, fitted_scorer
from tests.support.scenes import sample

_ANSWERS = 2, 10


def fit_searches(trials: Mapping[str, Trial]) -> tuple[Scorer, dict[str, Scorer]]:
    """From all sets, and for each set from the others."""
    examples, before = {name: search_fit.examples_in(done) for name, done in trials.items()}, fitted_scorer()
    without = {name: search_fit.fit_search(_without(examples, name), before) for name in trials}
    print("Each set, with weights fitted on the others:")
    print_table({name: search_fit.figures(done, without[name]) for name, done in trials.items()})
    return search_fit.fit_search(examples, before), without


def fit_teaching(taught: Mapping[str, list[lessons.Lesson]], before: Scorer) -> Scorer:
    examples, table = {name: lessons.examples_in(own) for name, own in taught.items()}, {}
    for name, own in taught.items():
        scorer = lessons.fit_taught(list(_without(examples, name).values()), before)
        table[name] = {row: text for count in _ANSWERS for row, text in lessons.figures(own, count, scorer).items()}
    print("\nEach set after teaching, with weights fitted on the others:")
    print_table(table)
    return lessons.fit_taught(list(examples.values()), before)


def write(scorer: Scorer, libraries: Mapping[str, Library], taught: Sequence[str]) -> None:
    provenance = {
        "command": "python -m benchmarks.objects.fit",
        "encoder": next(iter(libraries.values())).search.space().background.encoder,
        "photos": {name: len(library.images) for name, library in libraries.items()},
        "taught": taught,
    }
    text = json.dumps({"provenance": provenance, "parts": scorer.parts}, indent=1)
    Path(detector.__file__).with_name("scorer.json").write_text(f"{text}\n")


def _without(examples: Mapping[str, list[search_fit.Example]], name: str) -> dict[str, list[search_fit.Example]]:
    return {other: own for other, own in examples.items() if other != name}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with photos/, queries.csv and truth.csv")
    parser.add_argument("--work", type=Path, default=Path("build/scores"), help="keeps features and indexes")
    parser.add_argument(
        "--untaught", nargs="*", default=[], help="names of sets to leave out of teaching, which is slow"
    )
    asked = parser.parse_args()
    work = asked.work.resolve()
    write_decoy_set(work / "decoys")
    write_variant_set(work / search_fit.VARIANTS, [sample(name) for name in SAMPLES])
    with libraries_of([*map(Path.resolve, asked.sets), work / "decoys", work / search_fit.VARIANTS], work) as libraries:
        scorer, without = fit_searches({name: trial(each, fitted_scorer()) for name, each in libraries.items()})
        names = [folder.name for folder in asked.sets if folder.name not in asked.untaught]
        taught = {name: list(lessons.lessons(libraries[name], without[name])) for name in names}
        write(fit_teaching(taught, scorer), libraries, names)


if __name__ == "__main__":
    main()
