"""Where two tags' objects would accept one box, the better fit takes it and the other is a suggestion.

The detector settles this for copies of the very same design. What reviews have taught of two objects meets only here.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tagweave.domain.tags.history import State
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit
from tagweave.gateway.backends.object_search import ExampleHit
from tagweave.gateway.objects.knowledge import Lessons
from tagweave.store.catalog import boxes, examples, object_searches, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Tagging


def settled(
    tx: Transaction, found: Mapping[str, Sequence[ExampleHit]], lessons: Lessons
) -> dict[str, list[ExampleHit]]:
    """Among several objects' hits in one picture, by the object's id."""
    identities = lessons.identities
    certain = [(identities[name], each.hit) for name, hits in found.items() for each in hits if each.hit.certain]

    def weighed(name: str, hit: Hit) -> Hit:
        there = ((rival, other) for rival, other in certain if hit.taught and other.box.is_same_object(hit.box))
        better = (rival for rival, other in there if not other.taught or other.score >= hit.score)
        return hit.in_doubt() if _any_rules_out(tx, better, identities[name], lessons.labels[name]) else hit

    return {name: [replace(each, hit=weighed(name, each.hit)) for each in hits] for name, hits in found.items()}


def is_taken(tx: Transaction, photo_id: str, identity: str, labels: Mapping[str, str], hit: Hit) -> bool:
    """Whether a match must give way to the tag that another object has on its box."""
    if not hit.taught:
        return False
    there = _accepted_at(tx, photo_id, hit.box)
    # A tag keeps the score that it was accepted with. Comparing those, two objects cannot each think itself the better.
    score = next((row.score for row in there if row.identity == identity), hit.score)
    better = (row for row in there if row.by_person or row.score >= score)
    held = (row.identity for row in better if object_searches.holders(tx, row.tagging_id))
    return _any_rules_out(tx, held, identity, labels)


def contest(tx: Transaction, photo_id: str, box: Box, identity: str) -> None:
    """Have the objects of other tags that hold a matched box searched for again, so that the better fit takes it."""
    for row in _accepted_at(tx, photo_id, box):
        if row.identity != identity and not row.by_person:
            for holder in object_searches.holders(tx, row.tagging_id):
                object_searches.repeat(tx, holder)


def _accepted_at(tx: Transaction, photo_id: str, box: Box) -> list[Tagging]:
    accepted = (row for row in taggings.on_photo(tx, photo_id) if row.box_id and row.state == State.ACCEPTED)
    return [row for row in accepted if boxes.outline(row).is_same_object(box)]


def _any_rules_out(tx: Transaction, identities: Iterable[str], identity: str, labels: Mapping[str, str]) -> bool:
    others = set(identities) - {identity}
    return bool(others and others - examples.allied_tags(tx, identity, labels))
