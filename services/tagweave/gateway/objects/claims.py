"""The claims that a standing object makes on a photo, each in the name of one of its propagations."""

from collections.abc import Sequence

from tagweave.domain.tags.history import LIVE_STATES, Event, State, status_after
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.object_search import ExampleHit
from tagweave.gateway.objects import rivalry
from tagweave.gateway.tags import tagging
from tagweave.gateway.tags.trust import Trusts
from tagweave.store.catalog import boxes, examples, standing_objects, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import StandingObject, StandingPropagation, Tagging


class Claims:
    """Of one object, within one transaction."""

    def __init__(self, tx: Transaction, row: StandingObject, trusts: Trusts) -> None:
        self._tx, self._object, self._trusts = tx, row, trusts
        self.propagations = standing_objects.propagations(tx, row.object_id)

    def add(self, photo_id: str, hits: Sequence[ExampleHit]) -> None:
        """Tag matches, and weaken nothing."""
        for found in hits:
            self._place(photo_id, found, self._held_at(photo_id, found.hit.box), revising=False)

    def contest(self, photo_id: str, hits: Sequence[ExampleHit]) -> None:
        """Before `add`: the other objects that tagged these boxes earlier did not know of this one's matches."""
        for hit in (each.hit for each in hits if each.hit.certain):
            if not self._held_at(photo_id, hit.box):
                rivalry.contest(self._tx, photo_id, hit.box, self._object.identity)

    def revise(self, photo_id: str, hits: Sequence[ExampleHit]) -> None:
        """Make the unreviewed claims on a photo say what these matches do, and no more."""
        kept: set[str] = set()
        for found in sorted(hits, key=lambda each: each.hit.rank, reverse=True):
            held = self._held_at(photo_id, found.hit.box)
            if not (held and held.tagging_id in kept):
                kept.add(self._place(photo_id, found, held, revising=True))
        for row in self._held(photo_id):
            if row.tagging_id not in kept and not self._was_redrawn(row):
                tagging.retract(self._tx, row, self._own_claims(row))

    def _place(self, photo_id: str, found: ExampleHit, held: Tagging | None, *, revising: bool) -> str:
        tx, hit = self._tx, found.hit
        if rivalry.is_taken(tx, photo_id, self._object.identity, self._object.labels, hit):
            hit = hit.in_doubt()
        accepted = held is not None and held.state == State.ACCEPTED
        authority = self._authority(found, held)
        sure = self._trusts.allow_accepting(hit.certain, found.example) and self._trusts.of(authority.user).trusted
        if held and accepted and hit.certain and (tx.library.suggest_only or not sure):
            return held.tagging_id  # neither distrust nor that setting takes back what is tagged
        if held and accepted and revising and not hit.certain and self._was_redrawn(held):
            return held.tagging_id
        claim = tagging.machine_claim(authority, hit.score, sure=sure)
        placed = tagging.tag_by_machine(
            tx, photo_id, hit.box, self._object.tag, claim, dry_run=False, revising=revising
        )
        if placed.tagging_id and (hit.certain or placed.outcome != tagging.Outcome.ALREADY_TAGGED):
            examples.link(tx, self._object.object_id, placed.tagging_id, hit.score)
        if revising and held and placed.tagging_id == held.tagging_id:
            self._drop_stronger(taggings.get(tx, held.tagging_id), authority)
        if revising and not accepted and placed.outcome == tagging.Outcome.ACCEPTED:
            rivalry.contest(tx, photo_id, hit.box, self._object.identity)
        elif revising and placed.tagging_id and not accepted:
            scores = held.score if held else -1, taggings.get(tx, placed.tagging_id).score
            rivalry.contest(tx, photo_id, hit.box, self._object.identity, scores)
        return placed.tagging_id

    def _authority(self, found: ExampleHit, held: Tagging | None) -> StandingPropagation:
        """One is enough: a trusted user's, that has claimed this copy or led to its example, or else the oldest."""
        claimed = {each.operation_id: each.strength for each in (self._own_claims(held) if held else ())}
        seed = found.example.tagging_id if found.example else ""
        several = seed and len(self.propagations) > 1
        led_to = {event.operation_id for event in taggings.events(self._tx, seed)} if several else set()
        return max(
            self.propagations,
            key=lambda each: (
                self._trusts.of(each.user).trusted,
                claimed.get(each.operation_id, ()),
                each.tagging_id == seed,
                each.operation_id in led_to,
            ),
        )

    def _drop_stronger(self, row: Tagging, authority: StandingPropagation) -> None:
        """What the object's other propagations said earlier would outweigh its present word."""
        claims = self._own_claims(row)
        if present := next((each for each in claims if each.operation_id == authority.operation_id), None):
            tagging.retract(self._tx, row, [each for each in claims if each.strength > present.strength])

    def _held(self, photo_id: str) -> list[Tagging]:
        return [row for row in taggings.of_tag_on(self._tx, photo_id, self._object.identity) if _is_open(row)]

    def _held_at(self, photo_id: str, box: Box) -> Tagging | None:
        return tagging.repeated(self._held(photo_id), box)

    def _own_claims(self, row: Tagging) -> list[Event]:
        own = {each.operation_id for each in self.propagations}
        claims = status_after(taggings.events(self._tx, row.tagging_id)).claims
        return [each for each in claims if each.operation_id in own]

    def _was_redrawn(self, row: Tagging) -> bool:
        """Whether a person drew its box for no tag of their own, and so has begun to deal with it."""
        on_box = (each for each in taggings.on_photo(self._tx, row.photo_id) if each.box_id == row.box_id)
        drawn = boxes.get_even_if_hidden(self._tx, row.box_id or "").by_person
        return drawn and not any(each.by_person for each in on_box)


def _is_open(row: Tagging) -> bool:
    return bool(row.box_id) and not row.by_person and row.state in LIVE_STATES
