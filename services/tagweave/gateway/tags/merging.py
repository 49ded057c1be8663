"""How the taggings of one tag become another's. Histories are added to, and a person's word stands."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tagweave.domain.tags.history import LIVE_STATES, Action, Event, State, backers, status_after
from tagweave.gateway.tags import blocking, tagging
from tagweave.store.catalog import aliases, examples, renamings, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import Authority, BareTagging
from tagweave.store.catalog.schema import imported_tags, object_taggings, propagation_matches


def merge_on(
    tx: Transaction, photo_ids: Sequence[str], former: str, identity: str, operation: Authority
) -> Counter[str]:
    """Counts the taggings that were "renamed", and those "merged" into one that was in their place.

    Also counts the machine's that were "rejected", because a person had rejected the other name there.
    """
    rows = taggings.of_tags_on(tx, photo_ids, [former, identity])
    there = {(row.photo_id, row.box_id): row for row in rows if row.identity == identity}
    own = [(row, there.get((row.photo_id, row.box_id))) for row in rows if row.identity == former]
    alone = [row for row, kept in own if kept is None]
    aliases.note_former_name(tx, {row.photo_id for row, _ in own if row.state != State.REMOVED}, former)
    mark = Event(Action.RENAMED, operation.user, operation_id=operation.operation_id)
    taggings.rename_all(tx, alone, identity, mark, among=rows)
    counts = Counter(renamed=sum(row.state != State.REMOVED for row in alone))
    for row, kept in own:
        if kept and tagging.is_gone(tx, row):
            _carry_deletion(tx, row, kept)
        elif kept:
            _carry_status(tx, row, kept)
            _carry_links(tx, row, kept)
            taggings.append(tx, row, replace(mark, action=Action.MERGED))
            counts["merged"] += 1
    for photo_id in sorted(renamings.move_blocks(tx, photo_ids, former, identity)):
        blocking.enforce(tx, photo_id, identity)
    left = _live_places(taggings.of_tags_on(tx, photo_ids, [identity]))
    counts["rejected"] = len(_live_places(rows) - left)
    return counts


def _live_places(rows: Sequence[BareTagging]) -> set[tuple[str, str | None]]:
    return {(row.photo_id, row.box_id) for row in rows if row.state in LIVE_STATES}


def _carry_deletion(tx: Transaction, row: BareTagging, kept: BareTagging) -> None:
    if row.by_person and kept.state == State.REMOVED and not kept.by_person:
        taggings.append(tx, kept, _latest(taggings.events(tx, row.tagging_id), Action.DELETED), is_review=False)


def _carry_status(tx: Transaction, row: BareTagging, kept: BareTagging) -> None:
    """A person's yes outweighs a person's no, which may have been to the name alone. Either outweighs the machine."""
    if row.state == State.REJECTED and _is_vouched_for(kept):
        return
    theirs, ours = taggings.events(tx, row.tagging_id), taggings.events(tx, kept.tagging_id)
    taken_off = kept.by_person and kept.state == State.REMOVED  # so the machine may only ask
    carried = [
        replace(claim, action=Action.SUGGESTED) if taken_off and not claim.by_person else claim
        for claim in status_after(theirs).claims
        if claim not in status_after(ours).claims
    ]
    if _is_vouched_for(row):
        own = {event.user: event for event in theirs if event.action == Action.ACCEPTED}  # which keep their times
        missing = sorted(backers(theirs) - backers([*ours, *carried]))
        carried += sorted((own.get(user, Event(Action.ACCEPTED, user)) for user in missing), key=lambda each: each.time)
    elif State.REJECTED in (row.state, kept.state) and status_after([*ours, *carried]).state != State.REJECTED:
        carried.append(_latest(theirs if row.state == State.REJECTED else ours, Action.REJECTED))
    for event in carried:
        taggings.append(tx, kept, event, is_review=False)


def _carry_links(tx: Transaction, row: BareTagging, kept: BareTagging) -> None:
    for link in tx.rows(tx.select(object_taggings, tagging_id=row.tagging_id)):
        named = {"object_id": link.object_id, "tagging_id": kept.tagging_id}
        stays_out = link.excluded and not tx.first(object_taggings, **named)
        examples.link(tx, link.object_id, kept.tagging_id, link.score, seed=link.seed and not link.excluded)
        if stays_out:
            tx.update(object_taggings, {"excluded": True}, **named)
    tx.delete(object_taggings, tagging_id=row.tagging_id)
    for table in (propagation_matches, imported_tags):
        tx.update(table, {"tagging_id": kept.tagging_id}, photo_id=row.photo_id, tagging_id=row.tagging_id)


def _is_vouched_for(row: BareTagging) -> bool:
    return bool(row.by_person and row.state == State.ACCEPTED)


def _latest(history: Sequence[Event], action: Action) -> Event:
    return next(event for event in reversed(history) if event.action == action)
