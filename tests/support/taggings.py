"""Matches of any strength, made to order on the photo "p" unless another is named."""

from tagweave.domain.tags.history import Action, Event, Source
from tagweave.domain.vision.box import Box
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import boxes, taggings

BOX, NEAR, WIDE, BESIDE = Box(10, 10, 50, 50), Box(12, 12, 53, 53), Box(0, 0, 90, 90), Box(48, 10, 90, 50)


def machine(tx, box=BOX, tag="cup", *, certain=True, operation="first", user="", dry_run=False, score=None, photo="p"):
    action, score = (Action.TAGGED, score or 0.99) if certain else (Action.SUGGESTED, score or 0.5)
    return tagging.tag_by_machine(
        tx, photo, box, tag, Event(action, user, Source.PROPAGATED, score, operation), dry_run=dry_run
    )


def person(tx, box=BOX, tag="cup", photo="p"):
    return tagging.tag_by_person(tx, photo, tagging.box_for_person(tx, photo, box), tag, "tester")


def state(tx, placed):
    row = taggings.get(tx, placed.tagging_id)
    return row.state, "person" if row.by_person else "machine"


def outlines(tx):
    return [boxes.outline(row) for row in boxes.on_photo(tx, "p")]
