"""Finds the known objects in one picture, at a cost that grows with those it shows and not with all that are known."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from operator import or_

from tagweave.detector.exemplars import shortlist
from tagweave.detector.exemplars.propagation import PropagationOptions, model_and_matches, worth_searching
from tagweave.detector.exemplars.records import ExampleHit, Exemplar, KnownObject
from tagweave.detector.exemplars.rivals import best_of_each, contested, yielding
from tagweave.detector.exemplars.search import ExemplarSearch
from tagweave.detector.exemplars.shortlist import ShortlistOptions
from tagweave.detector.exemplars.teaching import ObjectModel, hits_on, is_taught, worth_judging
from tagweave.detector.interleaved_shortlists import interleaved
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.box import LOOSE_OVERLAP, Box
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, EXAMPLES_A_RIVAL, RIVAL_EXAMPLES, Hit


@dataclass(frozen=True)
class RecognitionOptions:
    # Objects in a row that are not there, before the rest of the shortlist is given up. Each search that finds one adds
    # one: a picture that shows many gives each of them few features, so they rank among the absent.
    patience: int = 9  # three from each of the shortlist's rankings
    examples: int = 3  # of one object, tried until its matches are certain
    others: int = 20  # of other objects' examples, from the top of the picture's shortlist, that may be rivals
    shortlist: ShortlistOptions = field(default_factory=ShortlistOptions)


def recognise(
    search: ExemplarSearch,
    key: int,
    image: StoredImage,
    objects: Mapping[str, KnownObject],
    options: RecognitionOptions,
    propagation: PropagationOptions,
) -> dict[str, list[ExampleHit]]:
    """The hits of each object that has any, by its id."""
    verifier = _Verifier(search, key, objects, options, propagation)
    found: dict[str, list[ExampleHit]] = {}
    left, patience, certain = dict(objects), options.patience, set[Box]()
    while left:
        sought = [each for known in left.values() for each in known.examples]
        ranked = shortlist.shortlist(search, image, sought, options.shortlist)
        ranks = {each: rank for rank, each in enumerate(ranked)}
        verifier.listed |= ranks
        owners = [(ranks[each], name) for name, known in left.items() for each in known.examples if each in ranks]
        crowding, misses = list[Exemplar](), 0
        for name in dict.fromkeys(name for _, name in sorted(owners)):
            before, own = len(verifier.searched), left.pop(name)
            if hits := _unexplained(verifier.verified(name, ranks), certain):
                found[name], misses = hits, 0
                patience += len(verifier.searched) > before
                certain.update(each.hit.box for each in hits if each.hit.certain)
                crowding += own.examples
            else:
                misses += len(verifier.searched) > before or name in verifier.judged
            if misses >= patience:
                break
        if not shortlist.may_crowd_out(crowding, sought, options.shortlist):
            break
    return {name: kept for name, hits in found.items() if (kept := _unexplained(hits, certain))}


class _Verifier:
    """Searches one picture for one object at a time."""

    def __init__(
        self,
        search: ExemplarSearch,
        key: int,
        objects: Mapping[str, KnownObject],
        options: RecognitionOptions,
        propagation: PropagationOptions,
    ) -> None:
        self._search, self._key, self._objects = search, key, objects
        self._options, self._propagation = options, propagation
        self.searched: dict[tuple[int, Box], list[Hit]] = {}  # a box with two tags is an example of two objects
        self.judged: set[str] = set()
        self.listed: dict[Exemplar, int] = {}  # by any round, since an object that has been found is a rival still
        self._owners = defaultdict[tuple[int, Box], set[str]](set)
        for name, known in objects.items():
            for each in known.examples:
                self._owners[each.key, each.box].add(name)

    def verified(self, name: str, ranks: Mapping[Exemplar, int]) -> list[ExampleHit]:
        """`ranks` is the picture's shortlist, in order."""
        search, teaching, own, seen = self._search, self._propagation.teaching, self._objects[name], list[ExampleHit]()
        likeliest = sorted((each for each in own.examples if each in ranks), key=ranks.__getitem__)
        for example in likeliest[: self._options.examples]:
            seen = best_of_each(seen + self._hits_of(example))
            if (likely := _worth_a_review(seen)) and all(each.hit.certain for each in likely):
                break
        if not (matches := worth_judging(seen, teaching) if is_taught(own) else _worth_a_review(seen)):
            return []
        allied = self._allied(own)
        near = (each for each in self.listed if allied.isdisjoint(self._owners[each.key, each.box]))
        known = replace(own, others=list(islice(near, self._options.others)))
        matches = contested(search, matches, known, self._propagation.rivals)
        if not is_taught(own) or all(each.hit.certain for each in matches):
            return _worth_a_review(matches)
        self.judged.add(name)
        first, *rest = own.examples if any(any(each.hit.differences) for each in matches) else own.examples[:1]
        on_rest = [ExampleHit(hit, first) for hit in search.hits_among(first, {each.key for each in rest})]
        judged = ObjectModel(search, known, hits_on(rest, on_rest), teaching).judged(matches)
        if not any(each.hit.taught for each in judged):
            return judged
        rivals = (each.examples[:EXAMPLES_A_RIVAL] for other, each in self._objects.items() if other not in allied)
        others = interleaved(rivals)[:RIVAL_EXAMPLES]
        return self._confirmed(replace(known, others=list(dict.fromkeys([*known.others, *others]))), seen)

    def _confirmed(self, known: KnownObject, seen: list[ExampleHit]) -> list[ExampleHit]:
        """On the terms of a search of the library, which would else withdraw tomorrow what is accepted today.

        Those are too dear for every match: more examples may show another flavour, and more rivals may fit better.
        """
        search, options = self._search, self._propagation

        def verdict(found: list[ExampleHit]) -> list[ExampleHit]:
            model, matches = model_and_matches(search, known, found, options)
            judged = model.judged([each for each in matches if each.hit.key == self._key])
            return yielding(search, judged, model.known, options.rivals)

        found = seen + [hit for each in known.examples[: options.searched_examples + 1] for hit in self._hits_of(each)]
        strict = verdict(found)
        is_accepted = bool(strict) and all(each.hit.certain for each in strict)
        if is_accepted or not any(any(each.hit.differences) for each in found):
            return strict
        keys = {each.key for each in known.examples}  # how they differ among themselves may excuse that
        for example in worth_searching(known.examples, found, options):
            found += [
                ExampleHit(hit, example) for hit in search.hits_among(example, keys, options.teaching.least_score)
            ]
        return verdict(found)

    def _allied(self, own: KnownObject) -> set[str]:
        """An object and those that share a box with it. People gave that both tags, so neither rules the other out."""
        return reduce(or_, (self._owners[each.key, each.box] for each in own.examples))

    def _hits_of(self, example: Exemplar) -> list[ExampleHit]:
        if (place := (example.key, example.box)) not in self.searched:
            self.searched[place] = self._search.hits_among(example, [self._key], self._propagation.teaching.least_score)
        return [ExampleHit(hit, example) for hit in self.searched[place]]


def _worth_a_review(found: Sequence[ExampleHit]) -> list[ExampleHit]:
    return [each for each in found if each.hit.score >= DEFAULT_MIN_SCORE]


def _unexplained(hits: Sequence[ExampleHit], certain: Set[Box]) -> list[ExampleHit]:
    """A book that is certainly one known book is not also suggested as every other that it resembles."""
    return [
        each
        for each in hits
        if each.hit.certain
        or not each.hit.by_appearance
        or all(each.hit.box.overlap(box) < LOOSE_OVERLAP for box in certain)
    ]
