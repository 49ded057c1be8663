"""Gives each change the present value of its resource."""

from collections.abc import Callable, Mapping
from typing import Any

from tagweave.domain.errors import NotFound
from tagweave.gateway.api import albums, groups, messages, shares, standing_objects, tag_list, tags, trust, vocabulary
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.merged_feed import Entry
from tagweave.store.catalog.shares import serving_model
from tagweave.v1.libraries_pb2 import Change
from tagweave.v1.resources_pb2 import Model


def _present_model(tx: Transaction, kind: str) -> Model | None:
    if (serving := serving_model(tx, kind)) is None:
        return None
    message = messages.model(kind, vars(serving.facts))
    message.shared_by = serving.shared_by
    return message


# By the resource, which is also the name of its field. For one that is gone, each gives None or raises NotFound.
READERS: Mapping[str, Callable[[Transaction, str], Any]] = {
    "album": albums.present_album,
    "box": tags.present_box,
    "group": groups.present_group,
    "library": lambda tx, _: messages.library(tx),
    "model": _present_model,
    "photo": messages.photo,
    "share": shares.present_share,
    "standing_object": standing_objects.present_object,
    "tag": tag_list.present_tag,
    "tag_alias": tag_list.present_alias,
    "tagging": tags.present_tagging,
    "trust": trust.present_trust,
    "vocabulary_tag": vocabulary.present_vocabulary_tag,
}


def with_value(entry: Entry) -> Change | None:
    """None for a write to something that has since gone, or moved to another photo. A later change tells of that."""
    change = entry.change
    message = messages.change(change)
    message.library_id, message.reset = entry.library_id, entry.reset
    if entry.tx is None or change.deleted:
        return message
    try:
        value = READERS[change.resource](entry.tx, change.resource_id)
    except NotFound:
        return None
    if value is None or (change.photo_id and value.photo_id != change.photo_id):
        return None
    getattr(message, change.resource).CopyFrom(value)
    return message
