"""What sync reports."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class Action(StrEnum):
    ADDED = "added"
    EDITED = "edited"
    MOVED = "moved"
    UPDATED = "updated"
    SET_ASIDE = "set aside"
    RETURNED = "returned"
    PRUNED = "pruned"
    TAGGED = "tagged"
    REJECTED = "rejected"
    REDRAWN = "redrawn"
    WRITTEN = "written"
    WAITING = "waiting"
    NOTED = "noted"
    FAILED = "failed"


@dataclass(frozen=True)
class Event:
    path: str  # a photo's id, or a folder's path
    action: Action
    detail: str = ""


Report = Callable[[Event], None]
