"""How a tag from a file joins a photo. It is taken once, and what people have decided here stands."""

import hashlib
import json
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from enum import StrEnum

from tagweave.domain.tags.history import LIVE_STATES, Action, Event, Source, State
from tagweave.domain.tags.identity import tag_identity
from tagweave.domain.vision.box import Box
from tagweave.gateway.tags import predictions, tagging
from tagweave.store.catalog import blocks, boxes, imports, taggings, tags
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import ImportedTag, Photo, Tagging

_SAME_EDGE = 0.05  # pixels: other programs write a region's fractions with six digits


class Outcome(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    REFUSED = "refused"


@dataclass(frozen=True)
class Incoming:
    tag: str
    box: Box | None
    parents: list[list[str]]
    box_kind: str
    receipt: str
    predicted: bool = False  # and accepted by the machine alone
    score: float | None = None  # of another program's prediction
    copy_of: str = ""  # a receipt

    @property
    def digest(self) -> str:
        edges = [round(float(edge), 2) for edge in self.box or ()]
        return _hashed(json.dumps([tag_identity(self.tag), edges]))


def receipt_prefix(tx: Transaction, photo: Photo) -> str:
    return f"{_hashed(f'{tx.library.uid}/{photo.photo_id}')[:16]}."


def receipt(tx: Transaction, photo: Photo, tagging_id: str) -> str:
    return f"{receipt_prefix(tx, photo)}{photo.pixel_digest[:8]}.{tagging_id}"


def take(tx: Transaction, photo: Photo, incoming: Incoming, user: str, vacated: Callable[[], Set[str]]) -> Outcome:
    """`vacated` gives `photos.former_prefixes`, which is seldom needed and reads every photo."""
    rows = taggings.on_photo(tx, photo.photo_id)
    if incoming.copy_of and (
        any(incoming.copy_of.endswith(f".{row.tagging_id}") for row in rows)
        or not _is_of_another_picture(tx, photo, incoming.copy_of, vacated)
    ):
        return Outcome.UNCHANGED
    if own := next((row for row in rows if incoming.receipt.endswith(f".{row.tagging_id}")), None):
        return Outcome.UNCHANGED if own.state in LIVE_STATES else Outcome.REFUSED
    identity = tags.identity_of(tx, incoming.tag)
    same_tag = [row for row in rows if row.identity == identity]
    if incoming.predicted and (own := next((row for row in same_tag if row.source == Source.PREDICTED), None)):
        return Outcome.UNCHANGED if own.state in LIVE_STATES else Outcome.REFUSED
    earlier = imports.find(tx, photo.photo_id, incoming.digest)
    if not earlier and incoming.score is None:
        earlier = _before_an_edit(tx, photo, incoming, same_tag)
    if not earlier and _is_of_another_picture(tx, photo, incoming.receipt, vacated):
        return Outcome.REFUSED
    became = next((row for row in rows if earlier and row.tagging_id == earlier.tagging_id), None)
    if became and (became.state == State.ACCEPTED or (became.state == State.SUGGESTED and incoming.score is not None)):
        outcome, tagging_id = Outcome.UNCHANGED, became.tagging_id
    else:
        there = [row for row in same_tag if _same_outline(boxes.outline_if_any(row), incoming.box)]
        if accepted := next((row for row in there if row.state == State.ACCEPTED and not row.is_open_prediction), None):
            outcome, tagging_id = Outcome.UNCHANGED, accepted.tagging_id
        elif any(map(_refused, [*there, *_near(same_tag, incoming.box), *([became] if became else [])])):
            return Outcome.REFUSED
        elif incoming.score is not None:
            placed = _suggest(tx, photo, rows, incoming, Event(Action.SUGGESTED, user, Source.IMPORTED, incoming.score))
            if not placed.tagging_id:
                return Outcome.REFUSED if placed.outcome == tagging.Outcome.BLOCKED else Outcome.UNCHANGED
            was_there = any(row.tagging_id == placed.tagging_id and row.state in LIVE_STATES for row in same_tag)
            outcome, tagging_id = Outcome.UNCHANGED if was_there else Outcome.ADDED, placed.tagging_id
        else:
            box_id = _box_for(tx, photo.photo_id, incoming.box, same_tag) if incoming.box else None
            added = tagging.tag_by_person(tx, photo.photo_id, box_id, incoming.tag, user, Source.IMPORTED)
            outcome, tagging_id = Outcome.ADDED, added.tagging_id
    imports.record(tx, photo.photo_id, incoming.digest, tagging_id, incoming.parents, incoming.box_kind)
    return outcome


def obsolete(rows: list[Tagging], former_names: Iterable[str]) -> list[str]:
    """The identities that people have taken off a photo, given its taggings."""
    given_up = {*former_names, *(row.identity for row in rows if _refused(row))}
    return sorted(given_up - {row.identity for row in rows if row.state == State.ACCEPTED})


def _suggest(tx: Transaction, photo: Photo, rows: list[Tagging], incoming: Incoming, claim: Event) -> tagging.Placement:
    """Another program's prediction is held to the rules for the machine's own."""
    if incoming.box:
        return tagging.tag_by_machine(tx, photo.photo_id, incoming.box, incoming.tag, claim, dry_run=False)
    identity = tags.identity_of(tx, incoming.tag)
    if obstacle := predictions.obstacle(tx, rows, blocks.on_whole_photo(tx, photo.photo_id), identity):
        return tagging.Placement(obstacle)
    if known := next((row for row in rows if row.identity == identity and row.box_id is None), None):
        taggings.append(tx, known, claim)
        return tagging.Placement(tagging.Outcome.SUGGESTED, known.tagging_id)
    started = taggings.start(tx, photo.photo_id, None, tags.intern(tx, incoming.tag), claim)
    return tagging.Placement(tagging.Outcome.SUGGESTED, started)


def _is_of_another_picture(tx: Transaction, photo: Photo, given: str, vacated: Callable[[], Set[str]]) -> bool:
    """Whether a tag was exported for another picture that was in this file's place, which it does not inherit."""
    parts = given.split(".")
    if len(parts) != 3 or parts[1] == photo.pixel_digest[:8]:
        return False
    # Under this photo's name, or under one that some photo has left, and with it the sidecar.
    return given.startswith(receipt_prefix(tx, photo)) or f"{parts[0]}." in vacated()


def _before_an_edit(tx: Transaction, photo: Photo, incoming: Incoming, same_tag: list[Tagging]) -> ImportedTag | None:
    """The region that this one was when the picture had other pixels. Each is recognised once, by its name.

    Few editors move a file's regions along with a crop, so its place says little, and it may now fit nowhere.
    """
    places = {row.tagging_id: boxes.outline(row) for row in same_tag if row.box_id}
    regions = [row for row in imports.outdated(tx, photo.photo_id) if row.tagging_id in places] if places else []
    if not regions:
        return None
    nearest = max(regions, key=lambda row: places[row.tagging_id].overlap(incoming.box) if incoming.box else 0)
    imports.renew(tx, nearest, incoming.digest)
    return nearest


def _box_for(tx: Transaction, photo_id: str, box: Box, same_tag: list[Tagging]) -> str:
    """Overlap alone does not make two boxes one: people stand close. Only the machine's guess at this tag gives way."""
    shown = boxes.on_photo(tx, photo_id)
    guessed = {row.box_id for row in _near(same_tag, box) if row.state in LIVE_STATES and not row.by_person}
    candidates = [row for row in shown if _same_outline(boxes.outline(row), box)]
    candidates += [row for row in shown if row.box_id in guessed and not row.by_person]
    if not candidates:
        return boxes.add(tx, photo_id, box, by_person=True)
    if not candidates[0].by_person:
        boxes.redraw(tx, candidates[0], box)
    return candidates[0].box_id


def _refused(row: Tagging) -> bool:
    return row.by_person and row.state not in LIVE_STATES


def _near(rows: list[Tagging], box: Box | None) -> list[Tagging]:
    return [row for row in rows if box and row.box_id and boxes.outline(row).is_same_object(box)]


def _same_outline(one: Box | None, other: Box | None) -> bool:
    if one is None or other is None:
        return one is other
    return all(abs(a - b) <= _SAME_EDGE for a, b in zip(one, other, strict=True))


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
