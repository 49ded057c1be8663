"""The standing objects that one photo shows."""

from collections import defaultdict
from dataclasses import dataclass, replace

from tagweave.domain.vision.matches import Hit, distinct
from tagweave.gateway.backends.connections import ObjectBackends
from tagweave.gateway.backends.scope import Scope
from tagweave.gateway.objects import rivalry
from tagweave.gateway.objects.knowledge import Knowledge
from tagweave.gateway.recognition.subject import Refusals, Subject
from tagweave.gateway.tags.trust import Trusts
from tagweave.store.catalog import standing_objects, tags


@dataclass(frozen=True)
class Recognised:
    tag: str
    hit: Hit


def recognise(backends: ObjectBackends, knowledge: Knowledge, subject: Subject) -> list[Recognised]:
    """What the photo's arrival would tag, whether or not that has happened. Best first."""
    with backends.catalog.reading(subject.library) as tx:
        scope, lessons = Scope(tx.library.uid, tx.library.index_number), knowledge.of(tx)
    if not (known := lessons.covering(subject.labels)):
        return []
    matched = backends.search.recognise(scope, subject.key, subject.image, known)
    by_tag: defaultdict[str, list[Hit]] = defaultdict(list)  # a tag has an object for each set of labels
    with backends.catalog.reading(subject.library) as tx:
        trusts, found = Trusts(tx), rivalry.settled(tx, matched, lessons)
        for row in standing_objects.active(tx):
            if row.object_id in found and not tags.is_blocked(tx, row.identity):
                trusted = any(trusts.of(each.user).trusted for each in standing_objects.propagations(tx, row.object_id))
                by_tag[row.tag] += [
                    replace(each.hit, certain=trusted and trusts.allow_accepting(each.hit.certain, each.example))
                    for each in found[row.object_id]
                ]
    refused = Refusals(backends, subject, by_tag)
    kept = [
        Recognised(tag, hit)
        for tag, hits in by_tag.items()
        for hit in distinct(hits)
        if not refused.on_box(tag, hit.box)
    ]
    return sorted(kept, key=lambda each: (-each.hit.score, each.tag))
