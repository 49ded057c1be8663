"""Stored predictions and training material, on a real catalog."""

import pytest
import sqlalchemy as sql

from tagweave.domain.tags.history import Action, Event, Source, State
from tagweave.domain.vision.box import Box
from tagweave.gateway.albums import learning
from tagweave.gateway.backends.alignment import Comparisons
from tagweave.gateway.photos import photo_writes
from tagweave.gateway.tags import predictions, tagging
from tagweave.gateway.tags.bars import raised_bars
from tagweave.store.catalog import (
    album_order,
    albums,
    boxes,
    contents,
    group_members,
    groups,
    inbox,
    integrity,
    libraries,
    material,
    model_states,
    photos,
    prediction_states,
    reviews,
    schema,
    taggings,
)
from tagweave.store.catalog.audiences import Audience
from tagweave.store.catalog.database import Page
from tests.support.photo_rows import content

BOX = Box(10, 10, 50, 50)


@pytest.fixture
def tx(catalog):
    with catalog.writing("one") as tx:
        photo_writes.store(tx, photo_writes.NewPhoto("p", {}, ["trip"], False), content(tx, "p"), Comparisons(None))
        yield tx


def predict(tx, operation, *tags, score=0.9, candidates=()):
    claim = Event(Action.SUGGESTED, "runner", Source.PREDICTED, 0, operation, f"model of {operation}")
    return +predictions.store(tx, "p", dict.fromkeys(tags, score), claim, candidates)


def rows(tx):
    return {row.tag: row for row in taggings.on_photo(tx, "p")}


def states(tx):
    return {tag: row.state for tag, row in rows(tx).items()}


def review(tx, tag, *, accept):
    tagging.review(tx, rows(tx)[tag].tagging_id, "reviewer", accept=accept)


def test_a_new_run_replaces_unreviewed_suggestions_and_leaves_a_persons_word(tx):
    assert predict(tx, "first", "yes", "no", "deleted", "stale", "again") == {"suggested": 5}
    review(tx, "yes", accept=True)
    review(tx, "no", accept=False)
    tagging.delete(tx, rows(tx)["deleted"].tagging_id, "reviewer")
    outcomes = predict(tx, "second", "NO", "deleted", "again", "new", score=0.6)
    assert outcomes == {"suggested": 2, "blocked": 2, "withdrawn": 1}
    gone, waiting = dict.fromkeys(["deleted", "stale"], "removed"), dict.fromkeys(["again", "new"], "suggested")
    assert states(tx) == {"yes": "accepted", "no": "rejected", **gone, **waiting}
    again = rows(tx)["again"]
    assert (again.source, again.score, again.model_version) == ("predicted", 0.6, "model of second")
    assert predict(tx, "third", "stale", "yes") == {"suggested": 1, "already_tagged": 1, "withdrawn": 2}


def test_a_photo_seen_twice_by_one_run_gets_both_albums_tags_once(tx):
    predict(tx, "first", "sky", "sea")
    predict(tx, "first", "sky", "sand")
    assert states(tx) == dict.fromkeys(["sky", "sea", "sand"], "suggested")
    assert len(taggings.events(tx, rows(tx)["sky"].tagging_id)) == 1


def test_a_run_with_a_vocabulary_withdraws_those_words_alone(tx):
    predict(tx, "first", "sky", "sea")
    predict(tx, "second", candidates={"sea"})
    assert states(tx) == {"sky": "suggested", "sea": "removed"}


def test_what_a_person_boxed_or_took_off_is_not_suggested(tx):
    tagging.tag_by_person(tx, "p", tagging.box_for_person(tx, "p", BOX), "cup", "me")
    tagging.delete(tx, tagging.tag_by_person(tx, "p", None, "sky", "me").tagging_id, "me")
    assert predict(tx, "first", "Cup", "sky") == {"already_tagged": 1, "blocked": 1}


def unasked(tx, scores, operation="auto-1", **options):
    claim = Event(Action.SUGGESTED, "", Source.PREDICTED, 0, operation)
    return +predictions.store(tx, "p", scores, claim, **options)


def test_automatic_predictions_write_only_what_changed_and_leave_those_asked_for(tx):
    predict(tx, "asked", "sea", "flowers")
    unasked(tx, {"sky": 0.9, "dog": 0.9, "cup": 0.9, "flower": 0.9})
    before = tx.library.change_number
    assert unasked(tx, {"sky": 0.88, "dog": 0.9, "cup": 0.9}) == {"unchanged": 3}
    assert tx.library.change_number == before
    assert unasked(tx, {"sky": 0.9, "dog": 0.6}) == {"unchanged": 1, "suggested": 1, "withdrawn": 1}
    assert states(tx) == {**dict.fromkeys(["sea", "flowers", "sky", "dog"], "suggested"), "cup": "removed"}
    assert (rows(tx)["dog"].score, integrity.miscounted_tags(tx)) == (0.6, [])
    queue = inbox.listed(tx, Page(9), inbox.Filter([State.SUGGESTED], automatic=False), best_first=True)
    assert {row.tag for row in queue} == {"sea", "flowers"}


def test_a_predictions_outline_is_no_object_and_follows_an_edit(tx):
    tx.library.accept_above = 0.8
    unasked(tx, {"dog": 0.9}, outlines={"dog": BOX})
    assert (states(tx), rows(tx)["dog"].predicted_box) == ({"dog": "accepted"}, list(BOX))
    assert not (boxes.on_photo(tx, "p") or taggings.keys_with_tagged_boxes(tx, {}))
    taggings.carry_matches(tx, "p", lambda box: box._replace(x0=0))
    assert rows(tx)["dog"].predicted_box == [0, 10, 50, 50]


def test_only_a_persons_tag_on_a_whole_photo_makes_its_album_a_group(tx):
    tx.library.accept_above = 0.8
    unasked(tx, {"dog": 0.9})
    tagging.tag_by_person(tx, "p", tagging.box_for_person(tx, "p", BOX), "cup", "me")
    assert group_members.albums_to_learn_from(tx) == []
    review(tx, "dog", accept=True)
    assert group_members.albums_to_learn_from(tx) == ["trip"]


def test_learning_leaves_a_model_of_another_family_and_its_groups_alone(tx):
    tagging.tag_by_person(tx, "p", None, "cup", "me")
    libraries.change_settings(tx, auto_predict=True)
    facts = {"version": "1", "group_count": 1, "tag_count": 1, "photo_count": 1, "train_time": 1}
    groups.set_model(tx, "plsa", model_states.Origin(0, set(), ""), **facts)
    assert not (learning.advance(tx) or groups.exist(tx))
    groups.drop_model(tx, "plsa")
    prediction_states.start_over(tx)
    assert learning.advance(tx)


def test_the_change_log_says_what_to_predict_and_when_to_learn(tx):
    libraries.change_settings(tx, auto_predict=True)
    start = prediction_states.get(tx).cursor
    photo_writes.store(tx, photo_writes.NewPhoto("q", {}, [], False), content(tx, "q"), None)
    unasked(tx, {"dog": 0.9})
    tx.db.execute(schema.libraries.update().values(change_number=tx.library.change_number))  # as a commit would
    assert prediction_states.libraries_behind(tx.db, sql.true()) == [tx.library.uid]
    assert [row.resource_id for row in prediction_states.photo_changes(tx, start, 9)] == ["q"]
    assert prediction_states.photo_change_count(tx, start, tx.library.change_number, {"owner": "a"}) == 0
    assert not prediction_states.people_have_taught(tx, start, tx.library.change_number)
    review(tx, "dog", accept=False)
    assert prediction_states.people_have_taught(tx, start, tx.library.change_number)
    loose, place = album_order.next_photos(tx, prediction_states.FROM_THE_START, 9)
    assert (loose, album_order.next_photos(tx, place, 9)) == (["q"], (["p"], None))


def test_a_rejection_takes_the_words_forms_and_kinds_with_it_until_it_is_reversed(tx):
    unasked(tx, {"dog": 0.9, "puppy": 0.8, "animal": 0.7})
    review(tx, "dog", accept=False)
    assert states(tx) == {"dog": "rejected", "puppy": "removed", "animal": "suggested"}
    assert unasked(tx, {"dogs": 0.9, "puppy": 0.8, "animal": 0.7}) == {"blocked": 2, "unchanged": 1}
    review(tx, "dog", accept=True)
    assert states(tx)["puppy"] == "suggested"


def test_a_persons_spelling_outranks_that_of_an_automatic_prediction(tx):
    unasked(tx, {"rose": 0.9})
    assert tagging.tag_by_person(tx, "p", None, "Rose", "me").tag == "Rose"
    assert tagging.tag_by_person(tx, "p", None, "ROSE", "me").tag == "Rose"
    assert integrity.miscounted_tags(tx) == []


def test_a_models_mistakes_cost_its_runner_no_trust(tx):
    before = reviews.trust_of(tx, "runner")
    predict(tx, "first", "sky")
    review(tx, "sky", accept=False)
    assert reviews.trust_of(tx, "runner") == before


def test_a_few_more_rejections_than_acceptances_raise_a_words_bar_for_their_owner(tx):
    def decide(name, tag, *, accept):
        photo_writes.store(tx, photo_writes.NewPhoto(name, {"owner": "a"}, [], False), content(tx, name), None)
        predictions.store(tx, name, {tag: 0.6}, Event(Action.SUGGESTED, "", Source.PREDICTED, 0, "run"))
        tagging.review(tx, taggings.on_photo(tx, name)[0].tagging_id, "me", accept=accept)

    def allowed(owner):
        bars = raised_bars(tx, Audience(frozenset(), frozenset(["owner"]), frozenset([("owner", owner)])))
        return [bars.allow(*each) for each in (("Flowers", 0.6), ("flower", 0.9), ("dog", 0.5))]

    decide("1", "flower", accept=False)
    decide("2", "flowers", accept=False)
    assert allowed("a") == [True, True, True]
    decide("3", "flower", accept=False)
    assert (allowed("a"), allowed("b")) == ([False, True, True], [True, True, True])
    decide("4", "flowers", accept=True)
    assert allowed("a") == [True, True, True]


def learned(tx):
    return {member.group_id: member.identities for member in material.members(tx)}


def test_only_what_a_person_vouches_for_is_learned(tx):
    groups.create_of_album(tx, "trip", "trip")
    tagging.tag_by_person(tx, "p", tagging.box_for_person(tx, "p", BOX), "Written", "me")
    tagging.tag_by_person(tx, "p", None, "imported", "me", Source.IMPORTED)
    tagging.tag_by_machine(tx, "p", BOX, "certain", Event(Action.TAGGED, "me", Source.PROPAGATED), dry_run=False)
    predict(tx, "first", "accepted", "waiting")
    review(tx, "accepted", accept=True)
    assert learned(tx) == {"trip": {"written", "imported", "accepted"}}
    review(tx, "accepted", accept=False)
    assert learned(tx) == {"trip": {"written", "imported"}}
    photos.delete(tx, photos.get(tx, "p"))
    assert learned(tx) == {}
    albums.delete(tx, "trip")
    assert not groups.exist(tx)


def test_a_rejection_reaches_the_same_picture_in_an_added_group(tx):
    groups.put_photo(tx, "added", content(tx, "p", searchable=False).folder, ["sky", "sea"])
    predict(tx, "first", "sea")
    review(tx, "sea", accept=False)
    assert learned(tx) == {"added": {"sky"}}


def test_a_copy_teaches_only_the_groups_that_it_is_in(tx):
    same = contents.by_checksum(tx, "p", searchable=True)
    for name, album_ids in (("outside", []), ("no group", ["private"]), ("elsewhere", ["other"]), ("beside", ["trip"])):
        photo_writes.store(tx, photo_writes.NewPhoto(name, {}, album_ids, False), same, Comparisons(None))
        tagging.tag_by_person(tx, name, None, name, "me")
    tagging.tag_by_person(tx, "p", None, "own", "me")
    for album in ("trip", "other"):
        groups.create_of_album(tx, album, album)
    assert learned(tx) == {"trip": {"own", "beside"}, "other": {"elsewhere"}}
    assert len(material.members(tx)) == 2
