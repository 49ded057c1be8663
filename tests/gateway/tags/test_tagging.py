"""The rules between people and the machine, on a real catalog, with matches of any strength made to order."""

import numpy as np
import pytest

from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.photos.edits import Edit
from tagweave.domain.tags.history import Action, Event, Source
from tagweave.domain.vision.box import Box
from tagweave.gateway.tags import tagging
from tagweave.gateway.tags.edited_taggings import follow_edit
from tagweave.store.catalog import blocks, boxes, photos, reviews, taggings
from tests.support.taggings import BESIDE, BOX, NEAR, WIDE, machine, outlines, person, state

SMALL = Box(20, 20, 35, 35)


def undo(tx, placed, operation="first"):
    return tagging.withdraw(tx, taggings.get(tx, placed.tagging_id), operation, "tester")


def test_certain_matches_are_accepted_and_others_wait(tx):
    assert state(tx, machine(tx)) == ("accepted", "machine")
    assert state(tx, machine(tx, BESIDE, certain=False)) == ("suggested", "machine")


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [
        ({"score": 0.7}, {"score": 0.99}, 1),
        ({"score": 0.7}, {"score": 0.99, "box": WIDE}, 2),
        ({"certain": False, "score": 0.6}, {"certain": False, "score": 0.61}, 1),
        ({"certain": False, "score": 0.6}, {"certain": False, "score": 0.7}, 2),
        ({"certain": False, "score": 0.7}, {"score": 0.7}, 2),
    ],
)
def test_a_second_look_adds_history_only_if_it_has_news(tx, first, second, rows):
    placed = machine(tx, **first)
    machine(tx, **second)
    assert len(taggings.history(tx, placed.tagging_id)) == rows


def test_a_match_on_a_persons_box_merges_tags_and_keeps_the_outline(tx):
    own = person(tx, tag="mug")
    assert taggings.get(tx, machine(tx, NEAR).tagging_id).box_id == own.box_id
    assert outlines(tx) == [BOX]


def test_a_persons_outline_replaces_the_machines_but_not_another_persons(tx):
    machine(tx, NEAR)
    person(tx, BOX, "mug")
    person(tx, NEAR, "beaker")
    assert outlines(tx) == [BOX]
    assert len(taggings.on_photo(tx, "p")) == 3


@pytest.mark.parametrize("drawn", [NEAR, WIDE])
def test_the_machine_does_not_repeat_a_persons_tag(tx, drawn):
    own = person(tx, tag="Cup")
    assert machine(tx, drawn) == tagging.Placement("already_tagged", own.tagging_id)
    assert len(taggings.history(tx, own.tagging_id)) == 1


@pytest.mark.parametrize("refusal", ["reject", "delete", "rename", "delete box"])
def test_a_refused_tag_is_blocked_on_overlapping_boxes_for_good(tx, refusal):
    placed = machine(tx)
    match refusal:
        case "reject":
            tagging.review(tx, placed.tagging_id, "tester", accept=False)
        case "delete":
            tagging.delete(tx, placed.tagging_id, "tester")
        case "rename":
            tagging.rename(tx, placed.tagging_id, "vase", "tester")
        case "delete box":
            tagging.delete_box(tx, taggings.get(tx, placed.tagging_id).box_id, "tester")
    undo(tx, placed)
    assert [machine(tx, box, "CUP", operation="second").outcome for box in (BOX, NEAR, WIDE)] == ["blocked"] * 3
    assert machine(tx, BESIDE, operation="second").outcome == "accepted"
    assert machine(tx, BOX, "mug", operation="second").outcome == "accepted"
    assert state(tx, person(tx)) == ("accepted", "person")


@pytest.mark.parametrize("left_edge", [39.6, 30, 24])  # it shares 26%, 50% and 65% with the loose box
def test_rejecting_a_loose_box_leaves_its_neighbour_alone(tx, left_edge):
    beside = Box(left_edge, 10, left_edge + 40, 50)
    loose, neighbour = machine(tx, certain=False), machine(tx, beside)
    tagging.review(tx, loose.tagging_id, "tester", accept=False)
    assert state(tx, neighbour) == ("accepted", "machine")
    assert len(taggings.history(tx, neighbour.tagging_id)) == 1
    assert machine(tx, beside, operation="second") == tagging.Placement("accepted", neighbour.tagging_id)
    assert machine(tx, WIDE, operation="third", score=1).outcome == "blocked"
    assert outlines(tx) == [beside]


def test_a_block_spares_a_neighbour_that_is_found_later(tx):
    tagging.review(tx, machine(tx).tagging_id, "tester", accept=False)
    assert machine(tx, Box(20, 20, 35, 35), operation="second").outcome == "blocked"
    assert machine(tx, Box(39.6, 10, 79.6, 50), operation="second").outcome == "accepted"


def test_a_match_that_lies_mostly_in_a_rejected_box_is_only_suggested(tx):
    tagging.review(tx, machine(tx, Box(0, 0, 80, 60), certain=False).tagging_id, "tester", accept=False)
    assert machine(tx, Box(50, 10, 90, 50), operation="second").outcome == "suggested"


@pytest.mark.parametrize("right_edge", [80, 95])
def test_a_box_that_follows_a_looser_match_does_not_take_its_neighbour_down(tx, right_edge):
    beside = Box(50, 10, 90, 50)
    loose, neighbour = machine(tx, Box(0, 0, 56, 60), certain=False), machine(tx, beside)
    machine(tx, Box(0, 0, right_edge, 60), certain=False, operation="second", score=0.7)
    tagging.review(tx, loose.tagging_id, "tester", accept=False)
    assert (state(tx, neighbour), outlines(tx)) == (("accepted", "machine"), [beside])


def twins(tx):
    """Two taggings of one tag on one object, as a merge of two tags leaves them."""
    first = machine(tx)
    claim = Event(Action.TAGGED, "", Source.PROPAGATED, 0.9, "other")
    twin = taggings.start(tx, "p", boxes.add(tx, "p", NEAR, by_person=False), "cup", claim)
    return first, tagging.Placement(tagging.Outcome.ACCEPTED, twin)


def test_a_twin_of_a_rejected_box_is_set_aside_in_no_ones_name_until_that_is_accepted(tx):
    first, twin = twins(tx)
    tagging.review(tx, first.tagging_id, "tester", accept=False)
    assert (state(tx, twin), outlines(tx)) == (("removed", "machine"), [])
    assert [(row.action, row.user) for row in taggings.history(tx, twin.tagging_id)] == [
        ("tagged", ""),
        ("blocked", ""),
    ]
    tagging.review(tx, first.tagging_id, "tester", accept=True)
    assert (blocks.places(tx, "p", "cup"), outlines(tx)) == ([], [BOX])


@pytest.mark.parametrize(("accept", "verdict"), [(True, "accepted"), (False, "rejected")])
def test_what_a_block_set_aside_can_still_be_reviewed(tx, accept, verdict):
    first, twin = twins(tx)
    tagging.review(tx, first.tagging_id, "tester", accept=False)
    tagging.review(tx, twin.tagging_id, "tester", accept=accept)
    assert (state(tx, first), state(tx, twin)) == (("rejected", "person"), (verdict, "person"))


@pytest.mark.parametrize("better", [NEAR, WIDE, SMALL])
@pytest.mark.parametrize("operation", ["first", "second"])
def test_an_unreviewed_box_follows_the_best_match(tx, better, operation):
    weak = machine(tx, certain=False)
    assert machine(tx, better, certain=False, operation=operation, score=0.8).tagging_id == weak.tagging_id
    machine(tx, BOX, certain=False, operation="third", score=0.6)
    assert (outlines(tx), taggings.get(tx, weak.tagging_id).score) == ([better], 0.8)
    assert not boxes.on_photo(tx, "p")[0].by_person


def test_undoing_the_better_match_puts_the_box_back(tx):
    placed = machine(tx, certain=False)
    machine(tx, WIDE, operation="second")
    undo(tx, placed, "second")
    assert (outlines(tx), taggings.get(tx, placed.tagging_id).score) == ([BOX], 0.5)


@pytest.mark.parametrize("act", ["accept", "reject another tag", "accept another tag", "redraw"])
def test_a_box_that_a_person_drew_or_reviewed_never_moves(tx, act):
    placed, other = machine(tx, certain=False), machine(tx, tag="mug", certain=False, operation="mugs")
    if act == "redraw":
        boxes.redraw(tx, boxes.on_photo(tx, "p")[0], BOX)
    else:
        tagging.review(tx, (other if "another" in act else placed).tagging_id, "tester", accept="accept" in act)
    machine(tx, NEAR, operation="second")
    assert outlines(tx) == [BOX]


def test_a_box_with_several_tags_follows_the_best_match_of_any(tx):
    machine(tx, certain=False)
    mug = machine(tx, NEAR, "mug", operation="mugs")
    assert outlines(tx) == [NEAR]
    undo(tx, mug, "mugs")
    assert outlines(tx) == [BOX]


@pytest.mark.parametrize("others_by", ["person", "machine"])
def test_a_tag_leaves_a_shared_box_for_a_better_match_on_a_part_of_it(tx, others_by):
    can = person(tx, tag="can") if others_by == "person" else machine(tx, tag="can", certain=False, operation="cans")
    logo = machine(tx, tag="logo", certain=False)
    machine(tx, SMALL, "logo", operation="second")
    assert [boxes.outline(taggings.get(tx, each.tagging_id)) for each in (can, logo)] == [BOX, SMALL]
    undo(tx, logo, "second")
    assert [boxes.outline(taggings.get(tx, each.tagging_id)) for each in (can, logo)] == [BOX, BOX]
    assert outlines(tx) == [BOX]


@pytest.mark.parametrize("with_its_box", [False, True])
def test_a_tag_that_a_person_took_off_comes_back_only_as_a_suggestion(tx, with_its_box):
    own = person(tx)
    tagging.delete(tx, own.tagging_id, "tester")
    if with_its_box:
        tagging.delete_box(tx, own.box_id, "tester")
    assert state(tx, machine(tx, NEAR)) == ("suggested", "machine")


def test_deleting_a_machines_tag_blocks_it_even_after_a_person_repeated_it(tx):
    machine(tx)
    tagging.delete(tx, person(tx).tagging_id, "tester")
    assert machine(tx, operation="second").outcome == "blocked"


def test_rejecting_a_tag_on_the_whole_photo_leaves_its_boxes_alone(tx):
    placed = machine(tx)
    tagging.review(tx, tagging.tag_by_person(tx, "p", None, "cup", "tester").tagging_id, "tester", accept=False)
    assert state(tx, placed) == ("accepted", "machine")


def test_undo_keeps_what_a_person_confirmed(tx):
    confirmed, untouched = machine(tx, certain=False), machine(tx, BESIDE)
    tagging.review(tx, confirmed.tagging_id, "tester", accept=True)
    assert (undo(tx, confirmed), undo(tx, untouched)) == (False, True)
    assert (state(tx, confirmed), state(tx, untouched)) == (("accepted", "person"), ("removed", "machine"))
    assert outlines(tx) == [BOX]
    with pytest.raises(FailedPrecondition, match="undone"):
        tagging.review(tx, untouched.tagging_id, "tester", accept=True)


def test_undo_falls_back_to_what_another_operation_found(tx):
    placed = machine(tx, certain=False)
    assert machine(tx, NEAR, operation="second") == tagging.Placement("accepted", placed.tagging_id)
    assert not undo(tx, placed, "second")
    assert state(tx, placed) == ("suggested", "machine")


def test_undo_blocks_nothing(tx):
    undo(tx, machine(tx))
    assert state(tx, machine(tx, operation="second")) == ("accepted", "machine")


def test_a_dry_run_writes_nothing(tx):
    before = tx.library.change_number
    assert machine(tx, dry_run=True).outcome == "accepted"
    assert (tx.library.change_number, outlines(tx)) == (before, [])


def shifted(across):
    return Edit(np.array([[1.0, 0, across], [0, 1, 0]]), 100, 100)


def test_an_edit_carries_boxes_blocks_and_the_matches_that_an_undo_falls_back_to(tx):
    placed = machine(tx, certain=False)
    machine(tx, NEAR, operation="second")
    tagging.review(tx, machine(tx, BESIDE, "mug").tagging_id, "tester", accept=False)
    follow_edit(tx, "p", shifted(5))
    assert outlines(tx) == [Box(17, 12, 58, 53)]
    assert blocks.places(tx, "p", "mug") == [Box(53, 10, 95, 50)]
    undo(tx, placed, "second")
    assert outlines(tx) == [Box(15, 10, 55, 50)]


def test_a_crop_leaves_peoples_tags_on_the_whole_photo_and_an_undone_crop_keeps_the_blocks(tx):
    person(tx)
    for tag, accept in {"accepted": True, "rejected": False}.items():
        tagging.review(tx, machine(tx, tag=tag).tagging_id, "ann", accept=accept)
    machine(tx, tag="unreviewed")
    reviewed = taggings.of_tag_on(tx, "p", "accepted")[0].review_time
    follow_edit(tx, "p", shifted(-60))
    left = [row for row in taggings.on_photo(tx, "p") if row.state != "removed" or row.by_person]
    assert [(row.tag, row.box_id, row.state, row.user, row.reviewer, row.review_time) for row in left] == [
        ("cup", None, "accepted", "tester", "", None),
        ("accepted", None, "accepted", "", "ann", reviewed),
    ]
    assert outlines(tx) == []
    follow_edit(tx, "p", shifted(60))
    boxed = [row for row in taggings.on_photo(tx, "p") if row.box_id and row.state == "accepted"]
    assert ([(row.tag, row.by_person) for row in boxed], outlines(tx)) == ([("cup", True), ("accepted", True)], [BOX])
    assert machine(tx, tag="rejected", operation="second").outcome == "blocked"


def counts(tx, user="tester"):
    trust = reviews.trust_of(tx, user)
    return trust.accepted_count, trust.rejected_count


@pytest.mark.parametrize("reviewer", ["tester", ""])
def test_own_and_nameless_reviews_leave_trust_alone(tx, reviewer):
    tagging.review(tx, person(tx).tagging_id, reviewer, accept=False)
    assert counts(tx) == (0, 0)


def test_only_a_reviewers_latest_word_counts(tx):
    own = person(tx)
    for accept in (False, True, False):
        tagging.review(tx, own.tagging_id, "one", accept=accept)
    tagging.review(tx, own.tagging_id, "two", accept=True)
    assert counts(tx) == (1, 1)
    tagging.rename(tx, own.tagging_id, "mug", "two")
    assert counts(tx) == (0, 2)
    tagging.tag_by_person(tx, "p", own.box_id, "cup", "two")
    photos.delete(tx, photos.get(tx, "p"))
    assert counts(tx) == (1, 1)


def test_a_review_counts_once_for_each_user_whose_claim_stands(tx):
    placed = machine(tx, user="tester")
    machine(tx, operation="second", user="tester")
    machine(tx, operation="third", user="other")
    undo(tx, machine(tx, operation="fourth", user="repentant"), "fourth")
    tagging.review(tx, placed.tagging_id, "reviewer", accept=False)
    assert [counts(tx, user) for user in ("tester", "other", "repentant")] == [(0, 1), (0, 1), (0, 0)]


def test_a_propagation_is_one_decision_and_its_weak_matches_count_for_less(tx):
    def trust_after(user, count, certain):
        for number in range(count):
            placed = machine(tx, tag=f"{user} {number}", certain=certain, operation=user, user=user)
            tagging.review(tx, placed.tagging_id, "reviewer", accept=False)
        return reviews.trust_of(tx, user).score

    assert trust_after("guessing", 1, False) > trust_after("sure", 1, True) > trust_after("wide", 12, True) == 0.5
