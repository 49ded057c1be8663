"""One object's search, in rounds. Near copies crowd one another out, so each round leaves out the pictures found."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tagweave.detector.appearance.look_alikes import Place
from tagweave.detector.fusion import Copy, Fusion, FusionOptions
from tagweave.detector.geometry.detection import DetectionOptions, detect
from tagweave.detector.geometry.expansion import ExpansionOptions, expand
from tagweave.detector.geometry.query import Query, QueryOptions, prepare_query
from tagweave.detector.meaning import Meaning
from tagweave.detector.resources import Resources
from tagweave.domain.photos.images import StoredImage
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Candidate, Hit, distinct
from tagweave.domain.vision.meaning import MeaningQuery
from tagweave.domain.vision.region import Region

_Pictures = dict[int, StoredImage]


@dataclass(frozen=True)
class SearchOptions:
    shortlist: int = 100  # pictures verified in one geometric round
    # Pictures compared in one round, by their tokens' codes and by their embeddings. Each costs a read of its tokens.
    appearance_shortlist: int = 15
    meaning_shortlist: int = 45
    crowded: int = 60  # a round that verifies this many pictures has probably left others out
    settled: float = 0.75  # a picture with a copy of this score is not searched again by the expansion
    barren_rounds: int = 3  # in a row, before `find_all` gives up on pictures that fill the shortlist and do not verify
    copies_a_picture: int = 100  # that a search of one picture first asks for, which is cheaper than asking for all
    query: QueryOptions = field(default_factory=QueryOptions)
    detection: DetectionOptions = field(default_factory=DetectionOptions)
    expansion: ExpansionOptions = field(default_factory=ExpansionOptions)
    fusion: FusionOptions = field(default_factory=FusionOptions)


class Shortlists(Protocol):
    """The best pictures of the search's scope, less the keys in `without`.

    A method may give a function that waits for them, so that the search can work meanwhile.
    """

    def by_features(
        self, descriptors: NDArray[np.uint8], limit: int, without: Set[int]
    ) -> Callable[[], list[Candidate]]: ...

    def by_appearance(
        self, direction: NDArray[np.float32], limit: int, without: Set[int]
    ) -> Callable[[], _Pictures]: ...

    def by_meaning(self, query: MeaningQuery, without: Set[int]) -> _Pictures: ...


class Search:
    """Geometry goes first. It can make a picture certain, and it teaches the search by appearance."""

    def __init__(
        self,
        region: Region,
        meaning: Meaning,
        own_key: int,
        shortlists: Shortlists,
        resources: Resources,
        options: SearchOptions,
        pictures: _Pictures | None = None,
    ) -> None:
        """The region's own picture is searched like any other, but teaches nothing. Hits' `pictures` are noted."""
        self._region, self._meaning, self._own_key, self._shortlists = region, meaning, own_key, shortlists
        self._resources, self._options = resources, options
        self._fusion = Fusion(region, meaning, resources, options.fusion)
        self._evidence = 0.0  # the best geometric support so far
        self._has_company = False
        self._pictures = {} if pictures is None else pictures
        self._done: set[int] = set()
        self._most_alike: _Pictures | None = None  # from before geometry had finished
        self._ready: dict[int, list[Place]] = {}  # outlined ahead of need, by key

    def best(self, limit: int, min_score: float) -> list[Hit]:
        """Best first."""
        return self.at_least(limit, min_score)[:limit]

    def at_least(self, limit: int, min_score: float) -> list[Hit]:
        """All hits of the rounds that it takes to verify that many. Best first."""
        if self._region.is_blank:
            return []
        hits: list[Hit] = []
        options = self._options
        for rounds in (self._by_geometry(options.crowded), self._by_appearance(options.meaning_shortlist // 3)):
            for found in rounds:
                hits += found
                if len(_verified(hits)) >= limit:
                    break
        return [hit for hit in distinct(hits) if hit.score >= min_score]

    def find_all(self, min_score: float = DEFAULT_MIN_SCORE) -> Iterator[list[Hit]]:
        """While there are hits worth a review. All hits of one picture come in the same round."""
        if self._region.is_blank:
            return iter(())
        rounds = chain(self._by_geometry(0), self._by_appearance(1))
        return filter(None, ([hit for hit in hits if hit.score >= min_score] for hits in rounds))

    def _by_geometry(self, least: int) -> Iterator[list[Hit]]:
        """Until a round verifies fewer than `least` pictures. A verified picture comes with its look-alikes too."""
        if not self._region.has_texture:
            return
        options = self._options
        query = prepare_query(self._region.features, self._region.box, options.query)
        passed: set[int] = set()
        expansion, barren = None, 0
        while barren < options.barren_rounds:
            shortlist = self._shortlists.by_features(query.descriptors, options.shortlist, passed)()
            copies, sources = self._fusion.compared(self._copies(query, None, shortlist)), list[int]()
            self._most_alike = None
            has_enough = sum(copy.hit.certain for copy in copies) >= options.fusion.enough_certain
            if has_enough:
                self._fusion.learn(self._others(copies))
            elif expansion is None:
                expansion, sources = self._learn(query, copies)
            if expansion is not None and len(verified := _verified_pictures(copies)) < options.crowded:
                # Query expansion (Chum et al. 2007). Its sources would only match themselves.
                settled = passed.union(
                    sources, (copy.hit.key for copy in copies if copy.hit.rank >= (False, options.settled))
                )
                more = self._shortlists.by_features(expansion.descriptors, options.shortlist, settled)
                if len(verified) < least:
                    self._start_by_appearance(verified)
                copies = self._fusion.compared([*copies, *self._copies(query, expansion, more())])
            verified = _verified_pictures(copies)
            self._done.update(verified)
            if verified:
                self._seek_company(verified)
            yield distinct([*(copy.hit for copy in copies), *self._look_alikes(verified)])
            if len(verified) < least or (not verified and len(shortlist) < options.shortlist):
                return
            barren = 0 if verified else barren + 1
            passed.update(verified or (candidate.key for candidate in shortlist))

    def _start_by_appearance(self, verified: _Pictures) -> None:
        """Starts the search by appearance while the index works on the expansion, which would leave this core idle.

        None of it is wasted: a picture's look-alikes are outlined whether or not the expansion verifies it.
        """
        without = self._done.union(verified)
        limit = self._options.appearance_shortlist + self._options.shortlist
        most_alike = self._shortlists.by_appearance(self._fusion.appearance.direction, limit, without)
        self._ready |= self._places(verified)
        self._most_alike = most_alike()
        self._ready |= self._places(self._next_most_alike())

    def _by_appearance(self, least: int) -> Iterator[list[Hit]]:
        """Of the pictures that geometry has not verified, the most alike first, while a round finds `least` of them."""
        while True:
            shortlist, self._most_alike = self._next_most_alike(), None
            is_last = len(shortlist) < self._options.appearance_shortlist
            self._done.update(shortlist)
            if not is_last:
                self._seek_company({})
                shortlist |= self._by_meaning(self._options.meaning_shortlist, self._done)
                self._done.update(shortlist)
            hits = self._look_alikes(shortlist)
            yield hits
            if is_last or len({hit.key for hit in _verified(hits)}) < least:
                return

    def _next_most_alike(self) -> _Pictures:
        limit = self._options.appearance_shortlist
        if self._most_alike is None:
            return self._shortlists.by_appearance(self._fusion.appearance.direction, limit, self._done)()
        return dict(islice((each for each in self._most_alike.items() if each[0] not in self._done), limit))

    def _by_meaning(self, limit: int, without: Set[int]) -> _Pictures:
        return self._shortlists.by_meaning(self._meaning.space.query(self._meaning.vector(), limit), without)

    def _seek_company(self, verified: _Pictures) -> None:
        """Query expansion by meaning, once: from some verified pictures, and from those nearest to the crop."""
        if not self._has_company:
            self._has_company, most = True, self._options.fusion.company
            company = dict(islice((each for each in verified.items() if each[0] != self._own_key), most * 2 // 3))
            self._fusion.keep_company(company | self._by_meaning(most - len(company), {self._own_key, *company}))

    def _copies(self, query: Query, expansion: Query | None, shortlist: Sequence[Candidate]) -> list[Copy]:
        resources, options = self._resources, self._options
        found = detect(query, expansion, shortlist, resources.read_features, resources.turn, options.detection)
        copies = self._fusion.copies(query, found)
        self._pictures |= {copy.hit.key: copy.detection.image for copy in copies}
        self._evidence = max([self._evidence, *(copy.detection.support.evidence for copy in self._others(copies))])
        return copies

    def _learn(self, query: Query, copies: Sequence[Copy]) -> tuple[Query | None, list[int]]:
        """Widens the appearance. Gives further features of the object, if any, and the pictures that they come from."""
        others, options = self._others(copies), self._options
        self._fusion.learn(others)
        detections = [copy.detection for copy in others if copy.hit.score >= options.fusion.expanding_score]
        features, sources = expand(query, detections, self._resources.read_features, options.expansion)
        return prepare_query(features, query.box, options.query, second_hand=True) if sources else None, sources

    def _others(self, copies: Iterable[Copy]) -> list[Copy]:
        return [copy for copy in copies if copy.hit.key != self._own_key]

    def _look_alikes(self, pictures: _Pictures) -> list[Hit]:
        self._pictures |= pictures
        if pictures:
            self._seek_company({})
        return distinct(hit for hit, _ in self._fusion.look_alikes(pictures, self._places(pictures), self._evidence))

    def _places(self, pictures: _Pictures) -> dict[int, list[Place]]:
        fresh = {key: image for key, image in pictures.items() if key not in self._ready}
        return {key: self._ready.pop(key) for key in pictures if key not in fresh} | self._fusion.places(fresh)


def _verified(hits: Iterable[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.score >= DEFAULT_MIN_SCORE]


def _verified_pictures(copies: Iterable[Copy]) -> _Pictures:
    """The best first."""
    ranked = sorted(copies, key=lambda copy: -copy.hit.score)
    return {copy.hit.key: copy.detection.image for copy in ranked if copy.hit.score >= DEFAULT_MIN_SCORE}
