"""An undone review leaves nothing behind but its entries in the history."""

import random

import pytest

from tagweave.domain.vision.box import Box
from tagweave.gateway.tags import blocking, tagging, undo
from tagweave.gateway.tags.review_undo import undo_review
from tagweave.store.catalog import blocks, boxes, examples, integrity, reviews, taggings, tags
from tests.support import photo_rows
from tests.support.taggings import BESIDE, BOX, NEAR, WIDE, machine, outlines, person, state


def take_back(tx, tagging_id, user="ann"):
    undo_review(tx, taggings.get(tx, tagging_id), user)


def act(tx, action, tagging_id, user):
    if action == "delete":
        tagging.delete(tx, tagging_id, user)
    else:
        tagging.review(tx, tagging_id, user, accept=action == "accept")


def all_that_follows(tx, tag):
    rows = [row for row in taggings.on_photo(tx, "p") if row.identity == tag]
    counts = tags.get(tx, tag)
    return (
        [(row.state, row.by_person, row.reviewer, row.review_time, boxes.outline(row)) for row in rows],
        sorted(blocks.places(tx, "p", tag)),
        outlines(tx),
        (counts.accepted_count, counts.suggested_count, counts.photo_count),
        reviews.trust_of(tx, "cy"),
        examples.rejections_by_tag(tx, tag),
    )


def test_any_run_of_reviews_is_undone_step_by_step(tx):
    for seed in range(8):
        chance, tag = random.Random(seed), f"tag {seed}"
        ids = [machine(tx, box, tag, certain=chance.random() < 0.5, user="cy").tagging_id for box in (BOX, BESIDE)]
        steps = []
        for _ in range(5):
            tagging_id, user = chance.choice(ids), chance.choice(["ann", "bob"])
            before, length = all_that_follows(tx, tag), len(taggings.history(tx, tagging_id))
            if not tagging.is_gone(tx, taggings.get(tx, tagging_id)):
                act(tx, chance.choice(["accept", "reject", "delete"]), tagging_id, user)
            if len(taggings.history(tx, tagging_id)) > length:
                steps.append((tagging_id, user, before))
        for tagging_id, user, before in reversed(steps):
            history = taggings.history(tx, tagging_id)
            take_back(tx, tagging_id, user)
            assert all_that_follows(tx, tag) == before, seed
            *kept, last = taggings.history(tx, tagging_id)
            assert (kept, last.action, last.user) == (history, "undone", user)
    assert not list(integrity.wrong_states(tx))


@pytest.mark.parametrize("action", ["reject", "delete"])
def test_the_machine_may_be_certain_again_where_a_refusal_is_undone(tx, action):
    placed = machine(tx, certain=False)
    act(tx, action, placed.tagging_id, "ann")
    take_back(tx, placed.tagging_id)
    assert machine(tx, NEAR, operation="second") == tagging.Placement("accepted", placed.tagging_id)


def test_a_block_leaves_the_copies_and_what_it_set_aside_returns(tx):
    photo_rows.add_photo(tx, "copy")
    photo_rows.add_photo(tx, "seed")
    photo_rows.propagate(tx, "seed", "cup", found=["p", "copy"])
    [own], [copied] = (taggings.on_photo(tx, name) for name in ("p", "copy"))
    tagging.review(tx, own.tagging_id, "ann", accept=False)
    blocks.inherit(tx, blocks.on_photo(tx, "p")[0], "copy", BOX)
    blocking.enforce(tx, "copy", "cup")
    assert state(tx, copied) == ("removed", "machine")
    take_back(tx, own.tagging_id)
    assert state(tx, own) == state(tx, copied) == ("suggested", "machine")
    assert not blocks.on_photo(tx, "copy")


def test_an_undone_acceptance_is_no_example_and_does_not_outlive_its_undone_propagation(tx):
    photo_rows.add_photo(tx, "seed")
    operation = photo_rows.propagate(tx, "seed", "cup", found=["p"])
    [match], object_id = taggings.on_photo(tx, "p"), operation.progress["object_id"]
    tagging.review(tx, match.tagging_id, "ann", accept=True)
    assert examples.count(tx, object_id) == 2
    take_back(tx, match.tagging_id)
    assert examples.count(tx, object_id) == 1

    tagging.review(tx, match.tagging_id, "ann", accept=True)
    undo.start(tx, operation.operation_id, "me")
    take_back(tx, match.tagging_id)
    assert state(tx, match) == ("removed", "machine")


def test_no_suggestion_returns_for_a_tag_that_has_been_blocked(tx):
    placed = machine(tx, certain=False)
    tagging.review(tx, placed.tagging_id, "ann", accept=True)
    tags.set_blocked(tx, tags.get(tx, "cup"), blocked=True)
    take_back(tx, placed.tagging_id)
    assert state(tx, placed) == ("removed", "machine")


def test_a_deleted_box_returns_with_its_tag(tx):
    own = person(tx)
    tagging.delete_box(tx, own.box_id, "ann")
    take_back(tx, own.tagging_id)
    assert (outlines(tx), state(tx, own)) == ([BOX], ("accepted", "person"))


@pytest.mark.parametrize(
    ("there", "tag", "drawn", "left"),
    [
        (WIDE, "cup", BOX, [BOX]),
        (NEAR, "cup", BOX, [BOX]),
        (NEAR, "mug", BOX, [NEAR, BOX]),
        (BOX, "mug", BOX, [BOX]),
        (Box(20, 20, 30, 30), "cup", WIDE, [Box(20, 20, 30, 30), WIDE]),
    ],
)
def test_a_box_as_drawn_replaces_only_the_machines_box_for_the_same_thing(tx, there, tag, drawn, left):
    machine(tx, there, tag)
    own = tagging.tag_by_person(tx, "p", tagging.box_as_drawn(tx, "p", drawn, "cup"), "cup", "ann")
    assert (boxes.outline(own), outlines(tx)) == (drawn, left)
    assert len(taggings.on_photo(tx, "p")) == (len(left) if tag == "cup" else 2)
