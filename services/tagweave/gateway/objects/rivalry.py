"""Where two tags' objects fit one thing, the worse fit is a suggestion, even if the better is only one too.

The detector settles this for copies of the very same design. What reviews have taught of two objects meets only here.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tagweave.domain.tags.history import LIVE_STATES, State
from tagweave.domain.vision.box import LOOSE_OVERLAP, Box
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
    every = [(identities[name], each.hit) for name, hits in found.items() for each in hits]

    def weighed(name: str, hit: Hit) -> Hit:
        there = ((rival, other) for rival, other in every if hit.taught and _lies_on(hit, other.box))
        better = (rival for rival, other in there if (other.certain and not other.taught) or other.score >= hit.score)
        return hit.in_doubt() if _any_rules_out(tx, better, identities[name], lessons.labels[name]) else hit

    return {name: [replace(each, hit=weighed(name, each.hit)) for each in hits] for name, hits in found.items()}


def is_taken(tx: Transaction, photo_id: str, identity: str, labels: Mapping[str, str], hit: Hit) -> bool:
    """Whether a match must give way to the tag that another object has on its box."""
    if not hit.taught:
        return False
    there = [row for row in _boxed(tx, photo_id) if _lies_on(hit, boxes.outline(row))]
    accepted = [row for row in there if row.state == State.ACCEPTED]
    # A tag keeps the score that it was accepted with. Comparing those, two objects cannot each think itself the better.
    score = next((row.score for row in accepted if row.identity == identity), hit.score)
    better = (
        row for row in there if row.by_person or row.score >= (score if row in accepted else max(score, hit.score))
    )
    held = (row.identity for row in better if object_searches.holders(tx, row.tagging_id))
    return _any_rules_out(tx, held, identity, labels)


def contest(tx: Transaction, photo_id: str, box: Box, identity: str, scores: tuple[float, float] = (-1, 1)) -> None:
    """Have the objects of other tags that hold a matched box searched for again, so that the better fit takes it.

    A suggestion contests only the tags that it has just overtaken, so `scores` are its former and its present one.
    """
    for row in _boxed(tx, photo_id):
        is_rival = row.identity != identity and row.state == State.ACCEPTED and not row.by_person
        if is_rival and scores[0] < row.score <= scores[1] and boxes.outline(row).overlap(box) > LOOSE_OVERLAP:
            for holder in object_searches.holders(tx, row.tagging_id):
                object_searches.repeat(tx, holder)


def _boxed(tx: Transaction, photo_id: str) -> list[Tagging]:
    return [row for row in taggings.on_photo(tx, photo_id) if row.box_id and row.state in LIVE_STATES]


def _lies_on(hit: Hit, box: Box) -> bool:
    return hit.box.overlap(box) > LOOSE_OVERLAP if hit.by_appearance else hit.box.is_same_object(box)


def _any_rules_out(tx: Transaction, identities: Iterable[str], identity: str, labels: Mapping[str, str]) -> bool:
    others = set(identities) - {identity}
    return bool(others and others - examples.allied_tags(tx, identity, labels))
