"""Adds examples to an object, and takes them out. `relearning` then searches the library."""

from dataclasses import replace

from tagweave.domain.errors import NotFound
from tagweave.domain.vision.box import Box
from tagweave.gateway.objects import propagation
from tagweave.gateway.objects.propagation import Propagation, Terms
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import boxes, example_files, examples, object_searches, operations, standing_objects, tags
from tagweave.store.catalog.database import Page, Transaction
from tagweave.store.catalog.parameters import PropagationParameters
from tagweave.store.catalog.records import BareObject, Content, Photo


def add_box(tx: Transaction, photo: Photo, box: Box, tag: str, terms: Terms) -> tuple[str, str]:
    """Tags the box. Returns the ids of the object and the example."""
    seed = tagging.tag_by_person(tx, photo.photo_id, tagging.box_for_person(tx, photo.photo_id, box), tag, terms.user)
    known = examples.object_shown_by(tx, seed.tagging_id, terms.labels)
    row = propagation.object_for(tx, seed.tag, terms.labels, continues=known is not None)
    examples.link(tx, row.object_id, seed.tagging_id, 1.0, seed=True)
    tx.log("standing_object", row.object_id)
    if not _stands_on(tx, row, seed.tagging_id):
        _stand(tx, row, propagation.start(tx, photo, boxes.outline(seed), seed.tag, terms))
    return row.object_id, seed.tagging_id


def add_file(tx: Transaction, content: Content, box: Box, tag: str, terms: Terms) -> tuple[str, str]:
    """Returns the ids of the object and the example."""
    row = propagation.object_for(tx, tag, terms.labels, continues=False)
    example_id = example_files.put(tx, row.object_id, content, box, terms.user)
    if not _stands_on(tx, row, example_id):
        asked = PropagationParameters(box=box, tagging_id=example_id, tag=tags.present(tx, tag), labels=terms.labels)
        _stand(tx, row, operations.create(tx, terms.user, replace(asked, since=tx.library.change_number)))
    return row.object_id, example_id


def remove(tx: Transaction, row: BareObject, example_id: str) -> None:
    """A tag on a photo stays."""
    if not examples.listed(tx, Page(1), row.object_id, {}, example_id):
        raise NotFound(f"example_id: object {row.object_id!r} has no example {example_id!r}")
    if file := example_files.find(tx, example_id):
        example_files.delete(tx, file)
    else:
        examples.exclude(tx, row.object_id, example_id)
        tx.log("standing_object", row.object_id)


def _stands_on(tx: Transaction, row: BareObject, example_id: str) -> bool:
    return any(each.tagging_id == example_id for each in standing_objects.propagations(tx, row.object_id))


def _stand(tx: Transaction, row: BareObject, operation: Propagation) -> None:
    """The example gets a propagation that has ended, in whose name its copies are tagged and can be undone."""
    operations.change(tx, operation.operation_id, state=operations.SUCCEEDED, progress={"object_id": row.object_id})
    standing_objects.keep(tx, row, operation, operation.parameters.since)
    object_searches.repeat(tx, row)
