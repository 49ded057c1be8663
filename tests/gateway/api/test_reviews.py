"""Two people review one list, through the client and the command line. Neither overwrites the other unknowingly."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tagweave.client import FailedPrecondition, InvalidArgument, ReviewConflict
from tagweave.domain.tags.history import Action, Event, Source
from tagweave.domain.vision.box import Box
from tagweave.gateway.tags import tagging
from tagweave.store.catalog import contents, garbage, photos
from tagweave.store.catalog.database import Catalog
from tagweave.v1 import tags_pb2 as pb
from tests.support.lone_gateway import OWNER_KEY, lone_gateway
from tests.support.stack import Stack

BOX, NEAR = Box(10, 10, 50, 50), Box(12, 12, 53, 53)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with lone_gateway(tmp_path_factory.mktemp("reviews")) as running:
        catalog = Catalog(running.settings.catalog_location)
        yield running, catalog
        catalog.close()


class Office:
    """Ann and Bob, and a suggestion on each of the photos a, b and c."""

    def __init__(self, gateway, catalog):
        self.gateway, self.catalog, self.library = gateway, catalog, gateway.library()
        with catalog.writing(self.library) as tx:
            garbage.reserve(tx.db, self.library)
            content = contents.add(tx, contents.NewContent(self.library, True, "", 99, 99, 1, "", None, None, None))
            for name in "abc":
                photos.add(tx, name, content)
        for number, name in enumerate("abc"):
            self.match(name, BOX, 0.5, f"tag {number}")
        self.ann, self.bob = (gateway.owner.tags.in_library(self.library, name) for name in ("ann", "bob"))
        self.shown = list(self.ann.list())
        self.ids = [each.tagging_id for each in self.shown]

    def match(self, photo_id, box, score, tag="tag 0"):
        with self.catalog.writing(self.library) as tx:
            claim = Event(Action.SUGGESTED, "cy", Source.PROPAGATED, score, str(score))
            tagging.tag_by_machine(tx, photo_id, box, tag, claim, dry_run=False)

    def states(self):
        return [pb.TagState.Name(self.ann.get(each).state).removeprefix("TAG_STATE_").lower() for each in self.ids]

    def run(self, user, *words):
        terminal = Stack(self.gateway.settings.data, address=self.gateway.address, key=OWNER_KEY, user=user)
        return terminal.call(*words, library=self.library, check=False)


@pytest.fixture
def office(gateway):
    return Office(*gateway)


def outcomes(results):
    return [pb.ReviewResult.Outcome.Name(each.outcome).removeprefix("OUTCOME_").lower() for each in results]


@pytest.mark.parametrize("stated", ["shown", "ids"])
@pytest.mark.parametrize(("first", "second"), [("reject", "accept"), ("accept", "reject")])
def test_deciding_on_a_stale_list_leaves_the_other_persons_verdicts(office, stated, first, second):
    office.ann.review(**{first: office.shown[1:2]})
    with pytest.raises(ReviewConflict, match=f"1 of 3 .* 'ann' has {first}ed it") as raised:
        office.bob.review(**{second: getattr(office, stated)})
    assert outcomes(raised.value.results) == ["recorded", "conflict", "recorded"]
    assert office.states() == [f"{second}ed", f"{first}ed", f"{second}ed"]
    office.bob.review(**{second: [raised.value.results[1].tagging]})  # now he has seen it
    assert office.states() == [f"{second}ed"] * 3


def test_a_person_may_change_their_own_mind_but_not_one_who_agreed(office):
    [rejected, _] = office.ann.review(reject=office.shown[:2])
    office.ann.review(accept=[rejected, office.ids[1]])
    office.bob.review(accept=office.shown[:1])
    office.ann.review(accept=office.ids[:1])
    assert outcomes(office.ann.review_each(reject=office.ids[:2])) == ["conflict", "recorded"]
    office.ann.review(reject=office.ids[:1], overrule=True)
    assert office.states() == ["rejected", "rejected", "suggested"]


def test_two_lists_under_one_name_conflict_too(office):
    office.ann.review(reject=office.shown[:1])
    assert outcomes(office.ann.review_each(accept=office.shown[:2])) == ["conflict", "recorded"]


def test_a_removed_or_unknown_tagging_does_not_void_the_batch(office):
    office.ann.delete(office.ids[0])
    results = office.bob.review_each(accept=[office.ids[0], "unknown", office.ids[1]], reject=office.ids[2:])
    assert outcomes(results) == ["removed", "not_found", "recorded", "recorded"]
    assert office.states() == ["removed", "accepted", "rejected"]


@pytest.mark.parametrize("change", ["redrawn", "better match", "renamed"])
def test_a_verdict_is_not_put_on_another_tag_or_box_than_was_seen(office, change):
    if change == "redrawn":
        office.ann.redraw_box(office.shown[0].box_id, NEAR)
    elif change == "better match":
        office.match("a", NEAR, 0.7)
    else:
        owner = office.gateway.owner
        renaming = owner.tag_list.in_library(office.library).rename("tag 0", "mug")
        owner.operations.in_library(office.library).wait(renaming)
    office.match("b", BOX, 0.7, "tag 1")  # a better score alone is no change
    with pytest.raises(FailedPrecondition, match="has changed"):
        office.bob.delete(office.shown[0])
    assert outcomes(office.bob.review_each(reject=office.shown)) == ["changed", "recorded", "recorded"]


@pytest.mark.parametrize("stated", ["shown", "ids"])
@pytest.mark.parametrize("act", ["delete", "rename", "delete box"])
def test_deleting_or_renaming_what_another_has_accepted_must_be_meant(office, stated, act):
    def attempt(seen, **options):
        if act == "delete box":
            office.bob.delete_box(office.shown[0].box_id, seen=[] if isinstance(seen, str) else [seen], **options)
        else:
            getattr(office.bob, act)(seen, *["mug"] * (act == "rename"), **options)

    [accepted] = office.ann.review(accept=office.shown[:1])
    with pytest.raises(FailedPrecondition, match="'ann' has accepted it"):
        attempt(getattr(office, stated)[0])
    assert [each.tag for each in office.ann.list("a")] == ["tag 0"]
    attempt(accepted) if stated == "shown" else attempt(office.ids[0], overrule=True)
    assert office.states()[0] == "removed"


def test_a_box_is_not_deleted_or_moved_over_work_that_was_not_seen(office):
    box_id = office.shown[0].box_id
    office.ann.review(reject=office.shown[:1])
    written = office.ann.create("a", "mug", BOX)
    with pytest.raises(FailedPrecondition, match="'ann' wrote it"):
        office.bob.delete_box(written.box_id)
    office.ann.redraw_box(written.box_id, NEAR, seen=BOX)
    with pytest.raises(FailedPrecondition, match="has been moved"):
        office.bob.redraw_box(written.box_id, (1, 1, 9, 9), seen=BOX)
    office.bob.delete_box(written.box_id, seen=office.bob.list("a"))
    assert (list(office.bob.boxes("a")), office.states()[0]) == ([], "rejected")
    office.ann.review(accept=office.ids[:1])
    assert [each.box_id for each in office.bob.boxes("a")] == [box_id]


def test_lists_show_and_filter_by_reviewer_and_time(office):
    def listed(**filters):
        return [(each.photo_id, each.reviewer) for each in office.ann.list(**filters)]

    office.ann.create("c", "written")
    office.ann.review(reject=office.ids[:1])
    [second] = office.bob.review(accept=office.ids[1:2])
    assert abs(second.review_time.ToDatetime(UTC) - datetime.now(UTC)) < timedelta(hours=1)
    assert listed() == [("b", "bob"), ("c", ""), ("c", "")]
    assert listed(reviewer="ann") == listed(reviewed_before=second.review_time) == [("a", "ann")]
    assert listed(reviewed_since=second.review_time.ToDatetime(UTC), best_first=True) == [("b", "bob")]
    office.gateway.owner.users.in_library(office.library).anonymise("bob")
    assert listed(reviewer="bob") == []
    assert listed()[0][1].startswith("anonymous-")


def test_a_bad_etag_or_time_is_refused_and_nothing_is_stored(office):
    with pytest.raises(InvalidArgument, match="etags: 'x' is not"):
        office.ann.review(accept=[office.shown[0], pb.Tagging(tagging_id=office.ids[1], etag="x")])
    with pytest.raises(InvalidArgument, match="reviewed_since: is after"):
        list(office.ann.list(reviewed_since=datetime.now(UTC), reviewed_before=datetime.fromtimestamp(0, UTC)))
    assert office.states() == ["suggested"] * 3


def test_the_command_line_reports_a_conflict_and_can_overrule(office):
    def rows(done):
        return [json.loads(line) for line in done.stdout.splitlines()]

    office.ann.review(reject=office.ids[:1])
    done = office.run("bob", "accept", *office.ids[:2], "unknown", "--json")
    assert (done.returncode, [row["outcome"] for row in rows(done)]) == (1, ["conflict", "recorded", "not_found"])
    assert "'ann' has rejected it" in done.stderr
    assert office.states() == ["rejected", "accepted", "suggested"]
    [row] = rows(office.run("bob", "review", "--reviewer", "ann", "--reviewed-since", "2020-01-01", "--json"))
    assert (row["id"], row["state"], row["reviewer"]) == (office.ids[0], "rejected", "ann")
    assert office.run("bob", "accept", f"{row['id']}@{row['etag']}").returncode == 0
    assert office.run("ann", "untag", *office.ids[1:]).returncode == 1
    assert office.run("ann", "reject", office.ids[0], "--overrule").returncode == 0
    assert office.states() == ["rejected", "accepted", "removed"]


def test_a_person_undoes_only_their_own_latest_review(office):
    first, second, third = office.ids
    seen = office.ann.review(accept=[first, second])
    office.bob.review(reject=[second], overrule=True)
    results = office.ann.undo_reviews([*seen, first, third, "none"])
    assert outcomes(results) == ["recorded", "conflict", "recorded", "conflict", "not_found"]
    assert [results[1].reason, results[3].reason] == ["'bob' has rejected it since", "it has no review to undo"]
    assert office.states() == ["suggested", "rejected", "suggested"]
    assert results[0].tagging.etag == office.shown[0].etag
    assert office.ann.get(first).history[-1].action == pb.TagEvent.ACTION_UNDONE
    assert outcomes(office.ann.undo_reviews([second])) == ["conflict"]
    assert office.bob.undo_reviews([second])[0].tagging.reviewer == "ann"


def test_reviews_are_listed_by_time_and_taggings_by_id(office):
    first, second, third = office.ids
    for each in (second, third, first):
        office.ann.review(accept=[each])
    office.bob.delete(third, overrule=True)
    assert [each.tagging_id for each in office.ann.list(latest_review_first=True)] == [first, second]
    request = {"latest_review_first": True, "page_size": 1, "states": ["TAG_STATE_ACCEPTED", "TAG_STATE_REMOVED"]}
    calls, listed = office.gateway.owner.calls.in_library(office.library), []
    for _ in range(3):
        page = calls.json("TagService.ListTaggings", request)
        listed += [each["tagging_id"] for each in page["taggings"]]
        request["page_token"] = page["next_page_token"]
    assert (listed, request["page_token"]) == ([third, first, second], "")
    assert [each.tagging_id for each in office.ann.list(tagging_ids=[second, "none"])] == [second]
    with pytest.raises(InvalidArgument, match="best_first"):
        list(office.ann.list(latest_review_first=True, best_first=True))


def test_a_redrawing_gives_the_new_etags(office):
    before = office.shown[0]
    assert office.ann.redraw_box(before.box_id, NEAR).etags == {before.etag: office.ann.get(before.tagging_id).etag}
