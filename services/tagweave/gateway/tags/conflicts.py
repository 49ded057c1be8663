"""Whether a person knows what they are about to change. One person overwrites another only knowingly."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from tagweave.domain.errors import FailedPrecondition, InvalidArgument
from tagweave.domain.tags.history import LIVE_STATES, State, status_after
from tagweave.store.catalog import boxes, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import PhotoBox, Tagging

_ETAG = re.compile(r"[0-9a-f]{16}")
_HALF = 8


class Kind(StrEnum):
    CONFLICT = "conflict"  # with a person's verdict
    CHANGED = "changed"  # its tag or its box


@dataclass(frozen=True)
class Conflict:
    kind: Kind
    reason: str


def etag(row: Tagging) -> str:
    """Half stands for the tag and its box, and half for the latest review. Scores and spelling are left out."""
    edges = [float(edge) for edge in boxes.outline_if_any(row) or ()]
    parts = (row.tagging_id, row.identity, edges), (row.tagging_id, row.review_time)
    return "".join(hashlib.sha256(repr(part).encode()).hexdigest()[:_HALF] for part in parts)


def checked_etag(text: str, field: str) -> str:
    if text and not _ETAG.fullmatch(text):
        raise InvalidArgument(field, f"{text[:40]!r} is not the etag of a tagging")
    return text


def find(tx: Transaction, row: Tagging, wanted: State, user: str, seen: str) -> Conflict | None:
    """What stands in the way of giving a tagging a state. `seen` is its etag as the user was shown it, if known.

    An etag is held against the user's own reviews too: two people may share a name, and one may have two lists open.
    """
    if seen and seen[:_HALF] != etag(row)[:_HALF]:
        return Conflict(Kind.CHANGED, "its tag or its box has changed since it was read")
    if row.state == wanted or row.review_time is None:
        return None
    if seen:
        return None if seen == etag(row) else _verdict_of(row.reviewer, row, " since it was read")
    others = [each.user for each in status_after(taggings.events(tx, row.tagging_id)).reviews if each.user != user]
    return _verdict_of(others[-1], row) if others else None


def find_for_undo(row: Tagging, user: str, seen: str) -> Conflict | None:
    """What stands in the way of taking back a tagging's latest review. It does not matter where its box is now."""
    if row.review_time is None:
        return Conflict(Kind.CONFLICT, "it has no review to undo")
    if seen and seen[_HALF:] != etag(row)[_HALF:]:
        return _verdict_of(row.reviewer, row, " since")
    return None if row.reviewer == user else _verdict_of(row.reviewer, row)


def refuse_unseen(tx: Transaction, row: Tagging, user: str, seen: str) -> None:
    """Before a tagging is deleted or renamed."""
    if row.state != State.REMOVED and (conflict := find(tx, row, State.REMOVED, user, seen)):
        raise _refusal("tagging_id", row, conflict)


def refuse_unseen_on_box(tx: Transaction, box: PhotoBox, user: str, seen: Mapping[str, str]) -> None:
    """Before a box is deleted. Its id does not show that the user has seen even a tag that another wrote on it."""
    for row in taggings.on_photo(tx, box.photo_id):
        if row.box_id == box.box_id and row.state in LIVE_STATES:
            conflict = find(tx, row, State.REMOVED, user, seen.get(row.tagging_id, ""))
            if not (conflict or seen.get(row.tagging_id)) and row.by_person and not row.review_time:
                conflict = None if row.user == user else Conflict(Kind.CONFLICT, f"{_name(row.user)} wrote it")
            if conflict:
                raise _refusal("box_id", row, conflict)


def _verdict_of(user: str, row: Tagging, when: str = "") -> Conflict:
    return Conflict(Kind.CONFLICT, f"{_name(user)} has {row.state} it{when}")


def _name(user: str) -> str:
    return repr(user) if user else "someone"


def _refusal(field: str, row: Tagging, conflict: Conflict) -> FailedPrecondition:
    return FailedPrecondition(f"{field}: {row.tag!r} stays, because {conflict.reason}; look again, or overrule")
