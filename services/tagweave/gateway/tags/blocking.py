"""Where a person has refused a tag, so that no machine puts it there. A block is never a verdict on another tagging."""

from collections.abc import Sequence

from tagweave.domain.tags.forms import ruled_out_by
from tagweave.domain.tags.history import LIVE_STATES, Action, Event, Source, State, status_after
from tagweave.domain.vision.box import Box
from tagweave.gateway.tags.outlines import share
from tagweave.store.catalog import blocks, boxes, taggings, tags
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.records import BareTagging, Block, Tagging

# Shares of the smaller box. Another search draws a rejected object at another size, but inside or around the first
# outline. A loose outline also reaches into a neighbour, and may take in more than half of it.
_BLOCKED_SHARE = 0.8
_DOUBTFUL_SHARE = 0.5


def covers(block: Box | None, box: Box | None) -> bool:
    """Whether two outlines are surely of one object. None is the photo as a whole, which says nothing of any box."""
    return block.is_same_object(box) or share(block, box) > _BLOCKED_SHARE if block and box else block == box


def is_near(refused: Box | None, box: Box) -> bool:
    """Whether a match may be the refused object, so that the machine only asks."""
    return refused is not None and share(refused, box) > _DOUBTFUL_SHARE


def blocks_over(tx: Transaction, photo_id: str, identity: str, *outlines: Box | None) -> list[Block]:
    rows = blocks.of_tag_on(tx, photo_id, identity)
    return [row for row in rows if any(covers(boxes.outline_if_any(row), box) for box in outlines)]


def block(tx: Transaction, row: Tagging) -> None:
    """Keep the machine from a tagging that a person has refused."""
    place = boxes.outline_if_any(row)
    if earlier := [each.block_id for each in _own_blocks(tx, row) if boxes.outline_if_any(each) == place]:
        blocks.spread_again(tx, earlier)
    else:
        blocks.add(tx, row.photo_id, row.identity, place)
    enforce(tx, row.photo_id, row.identity)


def lift(tx: Transaction, row: Tagging) -> None:
    """A person vouches for a tagging, so what was refused in its place is refused on no copy of the picture.

    On its own photo a block goes only with the verdict that made it: another outline may still be wrong.
    """
    place, photo_ids = boxes.outline_if_any(row), set[str]()
    for each in _own_blocks(tx, row):
        blocked = boxes.outline_if_any(each)
        if covers(blocked, place):
            reversed_here = row.by_person and row.state not in LIVE_STATES
            photo_ids |= blocks.lift(tx, each, only_inherited=not reversed_here)
    for photo_id in sorted(photo_ids):
        enforce(tx, photo_id, row.identity)


def take_back(tx: Transaction, row: Tagging) -> None:
    """The review that left a tagging as `row` has been undone. Its place is blocked only by the refusals that stand."""
    same_tag = taggings.of_tag_on(tx, row.photo_id, row.identity)
    others = (each for each in same_tag if each.tagging_id != row.tagging_id and is_refused(tx, each))
    refused, photo_ids = [boxes.outline_if_any(each) for each in others], {row.photo_id}
    for each in _own_blocks(tx, row):
        blocked = boxes.outline_if_any(each)
        if not covers(blocked, boxes.outline_if_any(row)):
            continue
        if blocked not in refused and is_refused(tx, row):
            photo_ids |= blocks.lift(tx, each, only_inherited=False)
        else:
            blocks.spread_again(tx, [each.block_id])  # an acceptance had kept it from the copies
    if is_refused(tx, now := taggings.get(tx, row.tagging_id)):
        block(tx, now)
    for photo_id in sorted(photo_ids):
        enforce(tx, photo_id, row.identity)


def is_refused(tx: Transaction, row: Tagging) -> bool:
    """Whether a person has rejected it, or has deleted what the machine had a part in."""
    if row.state == State.REMOVED and row.by_person:
        return not all(event.by_person for event in taggings.events(tx, row.tagging_id))
    return bool(row.state == State.REJECTED)


def spreading(own: Sequence[Block], on_photo: Sequence[Tagging]) -> list[Block]:
    """Those of a photo's blocks that hold for its copies too. `on_photo` is its taggings."""
    vouched = [row for row in on_photo if row.by_person and row.state == State.ACCEPTED]

    def is_outweighed(block: Block) -> bool:
        same_tag = (row for row in vouched if row.identity == block.identity)
        return any(covers(boxes.outline_if_any(block), boxes.outline_if_any(row)) for row in same_tag)

    return [each for each in own if not is_outweighed(each)]


def enforce(tx: Transaction, photo_id: str, identity: str) -> None:
    """Set aside the machine's unreviewed taggings that a block covers, and bring back those under none.

    A block on the whole photo also covers the predictions of the tag's other forms and of its kinds.
    """
    places, refused = blocks.places(tx, photo_id, identity), blocks.on_whole_photo(tx, photo_id)
    for row in taggings.on_photo(tx, photo_id):
        if row.source == Source.PREDICTED and identity in (wider := ruled_out_by(row.identity)):
            covered = not wider.isdisjoint(refused)
        elif row.identity == identity:
            covered = any(covers(each, boxes.outline_if_any(row)) for each in places)
        else:
            continue
        if row.state in LIVE_STATES:
            if covered and not row.by_person:
                set_aside(tx, row)
        elif is_set_aside(tx, row) and not covered and _is_free(tx, row):
            taggings.append(tx, row, Event(Action.UNBLOCKED, "", Source(row.source)))


def set_aside(tx: Transaction, row: Tagging) -> None:
    taggings.append(tx, row, Event(Action.BLOCKED, "", Source(row.source)))


def is_set_aside(tx: Transaction, row: BareTagging) -> bool:
    """Whether only a block keeps it removed. A person may still decide on it."""
    return row.state == State.REMOVED and status_after(taggings.events(tx, row.tagging_id)).blocked


def _own_blocks(tx: Transaction, row: Tagging) -> list[Block]:
    return [each for each in blocks.of_tag_on(tx, row.photo_id, row.identity) if not each.inherited]


def _is_free(tx: Transaction, row: Tagging) -> bool:
    """Whether the machine could put the tag there now."""
    live = (each for each in taggings.of_tag_on(tx, row.photo_id, row.identity) if each.state in LIVE_STATES)
    taken = any(covers(boxes.outline_if_any(each), boxes.outline_if_any(row)) for each in live)
    return not taken and not tags.is_blocked(tx, row.identity)
