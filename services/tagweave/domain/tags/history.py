"""A tagging's history, and the state that follows from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tagweave.domain.vision.box import Box

AUTOMATIC = "auto-"  # begins the id of an operation that holds the predictions that nobody asked for


def is_automatic(operation_id: str) -> bool:
    return operation_id.startswith(AUTOMATIC)


class Source(StrEnum):
    PERSON = "person"
    IMPORTED = "imported"
    PROPAGATED = "propagated"
    PREDICTED = "predicted"


class Action(StrEnum):
    TAGGED = "tagged"  # a person's claim, or the machine's when it is certain
    SUGGESTED = "suggested"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    DELETED = "deleted"
    WITHDRAWN = "withdrawn"
    RENAMED = "renamed"  # with its whole tag, which says nothing for or against it
    MERGED = "merged"  # another tagging has taken over its claims and its verdict
    BLOCKED = "blocked"  # the machine set it aside, since a person refused the tag there on another tagging
    UNBLOCKED = "unblocked"
    CROPPED = "cropped"  # an edit of the photo cut its box away
    REOPENED = "reopened"  # the verdict before it was no person's own, so its claims wait for a review again
    UNDONE = "undone"  # a person took back the latest review that still stood


class State(StrEnum):
    SUGGESTED = "suggested"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    REMOVED = "removed"


LIVE_STATES = (State.SUGGESTED, State.ACCEPTED)
_VERDICTS = {
    Action.TAGGED: State.ACCEPTED,
    Action.ACCEPTED: State.ACCEPTED,
    Action.REJECTED: State.REJECTED,
    Action.DELETED: State.REMOVED,
}


@dataclass(frozen=True)
class Event:
    action: Action
    user: str
    source: Source = Source.PERSON
    score: float = 1.0
    operation_id: str = ""
    model_version: str = ""
    box: Box | None = None  # as the machine's match outlined it
    time: int = field(default=0, compare=False)  # 0 until it is stored

    @property
    def by_person(self) -> bool:
        return self.source in (Source.PERSON, Source.IMPORTED) and not self.by_model

    @property
    def by_model(self) -> bool:
        """Whether it is a prediction, made here or by another program."""
        return self.source == Source.PREDICTED or (self.source, self.action) == (Source.IMPORTED, Action.SUGGESTED)

    @property
    def automatic(self) -> bool:
        return is_automatic(self.operation_id)

    @property
    def verdict(self) -> State | None:
        """The state that a person gave with it."""
        return _VERDICTS.get(self.action) if self.by_person else None

    @property
    def strength(self) -> tuple[bool, bool, float]:
        """Orders claims."""
        return self.by_person, self.action == Action.TAGGED, self.score

    def replaces(self, claim: "Event") -> bool:
        """An automatic prediction, or a propagation's match, is the machine's present word in place of its last."""
        if self.source == claim.source == Source.PROPAGATED:
            return self.operation_id == claim.operation_id
        return self.automatic and claim.automatic


@dataclass(frozen=True)
class Status:
    state: State
    by_person: bool  # whether a person gave it that state
    claim: Event  # the strongest that stands, or else the last that did
    claims: tuple[Event, ...]  # all that stand
    reviews: tuple[Event, ...] = ()  # that agree on the state, oldest first. Writing a new tagging is no review.
    blocked: bool = False  # its claims stand, and a block keeps it removed

    @property
    def automatic(self) -> bool:
        """Whether nobody has asked for it or decided on it."""
        return not self.by_person and bool(self.claims) and all(claim.automatic for claim in self.claims)


def in_force(history: Iterable[Event]) -> list[Event]:
    """The history as if the reviews that were undone had never been made."""
    kept: list[Event] = []
    for event in history:
        if event.action == Action.UNDONE:
            del kept[max(position for position, each in enumerate(kept) if each.verdict)]
        else:
            kept.append(event)
    return kept


def status_after(history: Iterable[Event]) -> Status:
    """A person's latest word decides. Without one, the machine's strongest claim that was not undone does."""
    claims: list[Event] = []
    strongest: list[Event] = []
    reviews: list[Event] = []
    verdict: State | None = None
    blocked = False
    for position, event in enumerate(in_force(history)):
        if event.verdict:
            reviews = [*(reviews if event.verdict == verdict else ()), event] if position else []
            verdict = event.verdict
        match event.action:
            case Action.TAGGED | Action.SUGGESTED:
                claims = [*(claim for claim in claims if not event.replaces(claim)), event]
                blocked = False
                if verdict == State.REMOVED:
                    verdict = None
            case Action.DELETED:
                claims = []
            case Action.MERGED | Action.CROPPED:
                claims, verdict = [], None
            case Action.WITHDRAWN:
                claims = [claim for claim in claims if claim.operation_id != event.operation_id]
            case Action.BLOCKED | Action.UNBLOCKED:
                blocked = event.action == Action.BLOCKED
            case Action.REOPENED:
                claims, verdict = [replace(claim, action=Action.SUGGESTED) for claim in claims], None
        strongest = claims or strongest
    claim = max(strongest, key=lambda each: each.strength)
    if verdict:
        return Status(verdict, True, claim, tuple(claims), tuple(reviews))
    if not claims or blocked:
        return Status(State.REMOVED, False, claim, tuple(claims), blocked=bool(claims))
    return Status(State.ACCEPTED if claim.action == Action.TAGGED else State.SUGGESTED, False, claim, tuple(claims))


def backers(history: Iterable[Event]) -> set[str]:
    """The users who have written or accepted a tag since a person last refused it."""
    users: set[str] = set()
    for event in history:
        if event.action in (Action.REJECTED, Action.DELETED, Action.MERGED, Action.CROPPED, Action.REOPENED):
            users.clear()
        elif event.by_person and event.action in (Action.TAGGED, Action.ACCEPTED):
            users.add(event.user)
    return users
