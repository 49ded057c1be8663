"""How each vector channel's processor time grows from 100,000 photos to 1,000,000, and what its index loses.

    python -m benchmarks.channels.growth [SET SET...] [--only appearance meaning text]

The libraries are a few real sets among GENERATED distractors. The first set is queried, and there must be another.
With no set, two generated ones stand in. It needs 10 GB of memory, and for text 18 GB of disk under --work.

For an object, a true match is a photo that is labelled with it and that the exact scan shortlists. Text has no labels,
so every photo on the exact scan's first page counts, real or generated.
"""

import argparse
import gc
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.channels.distractors import Codes, Embeddings, TextEvidence
from benchmarks.channels.library import Library
from benchmarks.channels.real import ObjectQuery, RealPhotos, real_photos
from benchmarks.objects.decoys import SAMPLES, write_decoy_set
from benchmarks.objects.variants import write_variant_set
from benchmarks.report import goal, milliseconds
from benchmarks.words.samples import Sampler
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.detector.search import SearchOptions
from tagweave.domain.encoders import DEFAULT_ENCODER
from tagweave.domain.vision.appearance import unit
from tagweave.domain.vision.meaning import BACKGROUND_CHANNEL, MEANING_CHANNEL, BackgroundQuery, MeaningQuery
from tagweave.domain.vision.text_query import LEAST_TEXT_SCORE, TEXT_CHANNEL, TextQuery
from tagweave.index.channels.appearance import AppearanceQuery
from tagweave.index.retrieval.binary_codes import most_alike
from tagweave.index.retrieval.text_similarity import Pictures
from tests.support.scenes import sample

MOST_RATIO, LEAST_KEPT = 2, 0.95
_ROUNDS = 3
_PAGE = 100
_BACKGROUND_SAMPLE = 100
_WORDS = "car", "dog", "building", "bottle", "person", "tree", "toy", "sign"
_PHRASES = "red car", "brick building", "cereal on a shelf", "a sleeping dog", "soda can", "people in the street"


@dataclass(frozen=True)
class Trial:
    """One query in one library."""

    search: Callable[[], Any]  # gives keys
    exact: set[int]  # the exact scan's shortlist
    true: set[int]


Trials = dict[str, list[Trial]]  # by the name that is printed
Words = Callable[[Sequence[str]], Lexicon]


def _object_trial(library: Library, query: ObjectQuery, search: Callable[[list[int]], Any], exact: set[int]) -> Trial:
    own = [int(library.real_keys[query.own])]
    return Trial(partial(search, own), exact, exact & set(library.real_keys[query.wanted].tolist()))


def appearance(library: Library, real: RealPhotos, _: Words) -> Trials:
    distractors, limit = Codes(real), SearchOptions.appearance_shortlist + SearchOptions.shortlist
    for keys, (codes,) in library.parts((real.binary_codes,), lambda count: (distractors(count),)):
        library.add_codes(keys, codes)

    def trial(query: ObjectQuery) -> Trial:
        others = library.generation.keys != library.real_keys[query.own]
        exact = most_alike(library.generation, others, query.direction, limit, lambda _: None, nullcontext)
        search = partial(library.search, "appearance", AppearanceQuery(query.direction, limit))
        return _object_trial(library, query, lambda own: [p.key for p in search(own)], {p.key for p in exact})

    return {"appearance": list(map(trial, real.queries))}


def meaning(library: Library, real: RealPhotos, _: Words) -> Trials:
    distractors, limit = Embeddings(real), SearchOptions.meaning_shortlist
    parts = list(library.parts((real.embeddings,), lambda count: (distractors(count),)))
    for keys, rows in parts:
        library.add_rows(keys, rows)
    known = library.search(BACKGROUND_CHANNEL, BackgroundQuery(0))
    directions = unit(np.array([query.embedding for query in real.queries]) - known.mean)
    cosines = np.hstack([directions @ unit(embeddings - known.mean).T for _, (embeddings,) in parts])

    def trial(query: ObjectQuery, direction: NDArray[np.float32], cosines: NDArray[np.float32]) -> Trial:
        def search(own: list[int]) -> Any:
            library.search(BACKGROUND_CHANNEL, BackgroundQuery(_BACKGROUND_SAMPLE), own)
            return library.search(MEANING_CHANNEL, MeaningQuery(known.encoder, known.mean, direction, limit), own).keys

        cosines[library.real_keys[query.own] - 1] = -1
        return _object_trial(library, query, search, set((np.argpartition(-cosines, limit)[:limit] + 1).tolist()))

    return {"meaning, with the library's mean": list(map(trial, real.queries, directions, cosines))}


def text(library: Library, real: RealPhotos, words: Words) -> Trials:
    channel: Any = library.channels[TEXT_CHANNEL]
    scorer = channel.scorer(encoder := library.encoder)
    own = tuple(map(np.concatenate, zip(*map(scorer.picture, real.embeddings, real.proposals), strict=True)))
    of_phrases = [scorer.chances(scorer.parts(phrase), words([phrase])) for phrase in _PHRASES]
    columns, scanned = [column for word in _WORDS for column in scorer.parts(word)], []
    for keys, rows in library.parts(own, TextEvidence(real, scorer)):
        library.add_rows(keys, rows)
        pictures = Pictures(*rows)
        scanned.append(np.vstack([pictures.built_in_chances[:, columns].T, *(of(pictures) for of in of_phrases)]))

    def trial(text: str, scores: NDArray[np.float64]) -> Trial:
        page = np.argsort(-scores.round(5), kind="stable")[:_PAGE]
        exact = set((page[scores[page] >= LEAST_TEXT_SCORE] + 1).tolist())
        query = TextQuery(text, encoder, 2 * (_PAGE + 1))  # as the gateway asks
        return Trial(lambda: library.search(TEXT_CHANNEL, query).keys[:_PAGE], exact, exact)

    trials = list(map(trial, (*_WORDS, *_PHRASES), np.hstack(scanned)))
    return {"text, built-in words": trials[: len(_WORDS)], "text, other phrases": trials[len(_WORDS) :]}


def judged(name: str, sizes: Sequence[int], trials: Sequence[list[Trial]]) -> Iterator[bool]:
    """The libraries take turns at each query. The first round is not timed."""
    found = [[{int(key) for key in trial.search()} for trial in each] for each in trials]
    seconds = np.zeros(len(sizes))
    for same_query in [*zip(*trials, strict=True)] * _ROUNDS:
        for place, trial in enumerate(same_query):
            before = time.process_time()
            trial.search()
            seconds[place] += (time.process_time() - before) / (_ROUNDS * len(found[0]))
    times = " and ".join(f"{milliseconds(each)} at {size:,}" for each, size in zip(seconds, sizes, strict=True))
    ratio = seconds[1] / seconds[0]
    yield goal(f"{name} takes {times} photos: {ratio:.2f} times, against at most {MOST_RATIO}", ratio <= MOST_RATIO)
    for size, own, keys in zip(sizes, trials, found, strict=True):
        counts = [
            (len(t.true & k), len(t.true), len(t.exact & k), len(t.exact)) for t, k in zip(own, keys, strict=True)
        ]
        kept, true, shared, exact = np.sum(counts, axis=0).tolist()
        yield goal(
            f"{name} at {size:,} keeps {kept} of the exact scan's {true} true matches: {kept / max(true, 1):.1%}, "
            f"against at least {LEAST_KEPT:.0%} ({shared / max(exact, 1):.1%} of its whole shortlists)",
            kept >= LEAST_KEPT * true > 0,
        )


def main() -> None:
    channels = {each.__name__: each for each in (appearance, meaning, text)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="*", help="folders with photos/, queries.csv and truth.csv")
    parser.add_argument("--work", type=Path, default=Path("build/scores"), help="keeps the sets' features")
    parser.add_argument("--only", nargs="+", choices=channels, default=list(channels))
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    asked = parser.parse_args()
    if len(asked.sets) == 1:
        parser.error("give a second set, for the distractors")
    work = asked.work.resolve()
    if not (sets := list(map(Path.resolve, asked.sets))):
        sets = [work / "decoys", work / "variants"]
        write_decoy_set(sets[0])
        write_variant_set(sets[1], [sample(name) for name in SAMPLES])
    sampler = Sampler(DEFAULT_ENCODER, work / "words")
    real, embedded = real_photos(sets, work, sampler.encoder), cache(sampler.words)
    print(f"{len(real)} photos of {', '.join(folder.name for folder in sets)}, among generated distractors")

    def words(some: Sequence[str]) -> Lexicon:
        return embedded(tuple(some))

    def measured(channel: str) -> list[bool]:
        libraries = [Library(size, len(real), sampler.encoder.version, words, work) for size in asked.sizes]
        small, large = (channels[channel](library, real, words) for library in libraries)
        for library, trials in zip(libraries, (small, large), strict=True):
            next(iter(trials.values()))[0].search()
            before = time.process_time()
            library.build_indexes()
            print(f"the index for {channel} at {library.size:,} is built in {time.process_time() - before:.0f} s")
        return [holds for name in small for holds in judged(name, asked.sizes, (small[name], large[name]))]

    results = []
    with threadpool_limits(1):
        for channel in asked.only:
            results += measured(channel)
            gc.collect()
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
