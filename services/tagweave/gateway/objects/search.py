"""Finding an object among a library's photos, and recommending its tags."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from tagweave.domain.photos.images import Image
from tagweave.domain.tags.history import State
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import DEFAULT_MIN_SCORE, Hit
from tagweave.domain.vision.region import Region
from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.backends.scope import Scope
from tagweave.gateway.objects.tagged_pictures import TaggedPictures
from tagweave.gateway.tags import near_duplicates, tagging
from tagweave.gateway.tags.trust import Trusts
from tagweave.store.catalog import boxes, contents, example_files, missing, photos, taggings, tags
from tagweave.store.catalog.database import Library, Transaction
from tagweave.store.catalog.records import Tagging

_TAGGED_COPIES = 100  # enough votes to rank tags by
_DOUBT = 0.2  # of a tag that no person stands behind; one person halves it, two leave a third


@dataclass(frozen=True)
class Query:
    library: Library
    region: Region
    key: int | None  # of its picture, if the library has it
    photo_id: str | None  # if it was asked for by id
    labels: Mapping[str, str]

    def scope(self, allowed_keys: frozenset[int] | None) -> Scope:
        return Scope(self.library.uid, self.library.index_number, allowed_keys)


@dataclass(frozen=True)
class Match:
    photo_id: str
    hit: Hit


@dataclass(frozen=True)
class Evidence:
    tagging: Tagging
    score: float
    weight: float  # of the word of the user behind it, where a new user's is 1


@dataclass(frozen=True)
class Recommendation:
    tag: str
    score: float
    evidence: list[Evidence]  # strongest first


def query_for(
    backends: ObjectBackends, library: str | Library, photo: str | bytes, box: Box | None, labels: Mapping[str, str]
) -> Query:
    """`photo` is an id or a file. With no box, the object is the whole picture."""
    image: Image
    key: int | None
    with backends.catalog.reading(library) as tx:
        if isinstance(photo, str):
            row = photos.get(tx, photo)
            image, key, photo_id = row.image, row.key, photo
        else:
            known = contents.by_checksum(tx, hashlib.sha256(photo).hexdigest(), searchable=True)
            image, key, photo_id = photo, known.key if known else None, None
    return Query(tx.library, backends.search.describe(image, box), key, photo_id, labels)


def matches_of(tx: Transaction, query: Query, hits: Iterable[Hit]) -> list[Match]:
    """Each hit on every photo that has its picture now, less the query's own box."""
    hits = list(hits)
    photo_ids = photos.ids_by_key(tx, {hit.key for hit in hits}, query.labels)
    return [
        Match(photo_id, hit)
        for hit in hits
        for photo_id in sorted(photo_ids[hit.key])
        if not (photo_id == query.photo_id and _is_own_box(hit, query.region.box))
    ]


def _is_own_box(hit: Hit, box: Box) -> bool:
    """An outline by appearance may be a part of the box, or reach well beyond it."""
    return hit.box.is_same_object(box) or (hit.by_appearance and hit.is_same_copy(replace(hit, box=box)))


def find(
    backends: ObjectBackends, query: Query, limit: int, min_score: float, *, as_paper: bool = False
) -> list[Match]:
    with backends.catalog.reading(query.library) as tx:
        scope = query.scope(photos.labelled_keys(tx, query.labels))
        scope = replace(scope, excluded_keys=example_files.keys_of_no_photo(tx) | missing.keys(tx))
    wanted = limit + 1  # one may be the box itself
    if as_paper:
        hits = backends.search.find_as_paper(query.region, scope, wanted, min_score)
    else:
        hits = backends.search.find(query.region, scope, wanted, min_score, query.key)
    with backends.catalog.reading(query.library) as tx:
        return matches_of(tx, query, hits)[:limit]


def recommend(backends: ObjectBackends, tagged: TaggedPictures, query: Query) -> list[Recommendation]:
    """The tags of tagged boxes that overlap a detection (Ivanov et al. 2010, section 3.2.4), best first."""
    # Apart, so that a thousand propagated copies cannot crowd out the one that a person tagged.
    if not (parts := tagged.parts(query.library, query.labels)):
        return []
    hits = backends.search.find(query.region, query.scope(None), _TAGGED_COPIES, DEFAULT_MIN_SCORE, query.key, parts)
    found: defaultdict[str, dict[str, Evidence]] = defaultdict(dict)
    with backends.catalog.reading(query.library) as tx:
        trusts, matches = Trusts(tx), matches_of(tx, query, hits)
        on_photo = taggings.on_boxes_of(tx, {match.photo_id for match in matches})
        for match in matches:
            for row in on_photo[match.photo_id]:
                if row.box_id and row.state == State.ACCEPTED and boxes.outline(row).is_same_object(match.hit.box):
                    weight = (trusts.behind(row.tagging_id) if row.by_person else trusts.of(row.user)).weight
                    found[row.tag].setdefault(row.box_id, Evidence(row, match.hit.score, weight))
        ranked = [
            _weighed(tag, evidence.values())
            for tag, evidence in found.items()
            if not tags.is_blocked(tx, tag_identity(tag))
            and not (query.photo_id and tagging.is_blocked(tx, query.photo_id, tag_identity(tag), query.region.box))
        ]
    if query.photo_id and ranked:
        identities = {query.photo_id: [tag_identity(each.tag) for each in ranked]}
        copies = near_duplicates.survey(backends.catalog, backends.comparer, query.library, identities)
        with backends.catalog.reading(query.library) as tx:
            refused = near_duplicates.refused_on_copies(tx, copies, query.region.box)
        ranked = [each for each in ranked if tag_identity(each.tag) not in refused]
    return sorted(ranked, key=lambda each: (-each.score, each.tag))


def _weighed(tag: str, evidence: Iterable[Evidence]) -> Recommendation:
    """The best match bounds the score, so many weak matches never outrank a strong one.

    Only people's tags add support: the machine's are echoes of theirs. Low trust weakens a match; high trust
    only adds support.
    """

    def strength(each: Evidence) -> float:
        return each.score * min(each.weight, 1) * (1.0 if each.tagging.by_person else float(each.tagging.score))

    ranked = sorted(evidence, key=strength, reverse=True)
    support = sum(each.score * each.weight for each in ranked if each.tagging.by_person)
    return Recommendation(tag, strength(ranked[0]) * (1 - _DOUBT / (1 + support)), ranked)
