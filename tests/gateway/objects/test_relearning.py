"""What an object does to the earlier photos once it knows more. The catalog is real, and the verdicts are scripted."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tagweave.domain.errors import FailedPrecondition
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit
from tagweave.gateway.backends.object_search import ExampleHit
from tagweave.gateway.objects import corrections, propagation, teaching
from tagweave.gateway.objects.claims import Claims
from tagweave.gateway.objects.knowledge import Knowledge
from tagweave.gateway.objects.relearning import RelearningWorker
from tagweave.gateway.operations.runner import Runner
from tagweave.gateway.photos import photo_writes
from tagweave.gateway.tags import merging, tagging, undo
from tagweave.gateway.tags.trust import Trusts
from tagweave.store.catalog import boxes, examples, object_searches, photos, standing_objects, taggings, tags
from tagweave.store.catalog.parameters import PropagationParameters, UndoParameters
from tests.gateway.objects.test_arrivals import BOX, ELSEWHERE, MINE, add

FIRST = {"a": 0.5, "b": 0.6, "c": 0.99, "d": 0.98, "e": 0.97}  # above 0.9 a match is certain


class World:
    def __init__(self, catalog):
        self.catalog, self.verdict, self.searches, self.meanwhile = catalog, FIRST, [], []
        self.taught = False
        search = SimpleNamespace(
            describe=lambda image, box: SimpleNamespace(box=box), find_all=self.find_all, why_empty=lambda region: ""
        )
        comparer = SimpleNamespace(candidates=lambda *_: [])
        self.backends = SimpleNamespace(catalog=catalog, search=search, comparer=comparer)
        self.worker = RelearningWorker(self.backends, Knowledge())
        for name in ("seed", "other seed", *"abcdef"):
            self.write(add, name, MINE)

    def write(self, change, *words, **options):
        with self.catalog.writing("one") as tx:
            return change(tx, *words, **options)

    def find_all(self, region, scope, known, own_key):
        self.searches.append(known)
        found = [(self.write(photos.get, name).key, each) for name, each in self.verdict.items()]
        if self.meanwhile:
            self.meanwhile.pop()()
        for key, each in found:
            if isinstance(each, Hit):
                yield [ExampleHit(replace(each, key=key), None)]
                continue
            score, box = each if isinstance(each, tuple) else (each, BOX)
            yield [ExampleHit(Hit(key, box, score, score > 0.9, taught=self.taught and score > 0.9), None)]

    def propagate(self, tag="cup", seed="seed", labels=MINE):
        with self.catalog.writing("one") as tx:
            tagging.tag_by_person(tx, seed, tagging.box_for_person(tx, seed, BOX), tag, "me")
            terms = propagation.Terms(labels, "me", dry_run=False, once=False)
            propagation.start(tx, photos.get(tx, seed), BOX, tag, terms)
        job = Runner(self.catalog).claim(PropagationParameters)
        propagation.propagate(self.backends, job)
        self.object_id = job.progress["object_id"]
        return job.operation.operation_id

    def undo(self, operation_id):
        self.write(undo.start, operation_id, "me")
        undo.undo(Runner(self.catalog).claim(UndoParameters))

    def review(self, photo_id, accept=True):
        self.write(lambda tx: tagging.review(tx, taggings.on_photo(tx, photo_id)[0].tagging_id, "me", accept=accept))

    def settle(self):
        """As `objects wait` does."""
        library = self.write(lambda tx: tx.library)
        self.worker.notice(library)
        while self.worker.hurry(library, library.change_number, {}):
            assert self.worker.round()

    def tags(self, names, tag="cup"):
        """The state of each tagging, and the length of its history."""
        with self.catalog.reading("one") as tx:
            rows = [row for name in names for row in taggings.of_tag_on(tx, name, tag)]
            return [(row.state, len(taggings.history(tx, row.tagging_id))) for row in rows]


@pytest.fixture
def world(catalog):
    world = World(catalog)
    world.first = world.propagate()
    return world


def test_an_answer_accepts_demotes_withdraws_and_adds_and_spares_what_a_person_decided(world):
    def in_doubt(tx):
        return object_searches.copies_in_doubt(tx, standing_objects.get(tx, world.object_id), {})

    world.settle()
    assert (len(world.searches), world.write(in_doubt)) == (1, pytest.approx(1.1))
    world.review("a")
    world.verdict = {"b": (0.95, Box(14, 14, 56, 56)), "c": 0.5, "e": 0.96, "f": 0.4}
    world.settle()
    expected = [("accepted", 2), ("accepted", 2), ("suggested", 2), ("removed", 2), ("accepted", 1), ("suggested", 1)]
    assert world.tags("abcdef") == expected
    assert boxes.outline(world.write(taggings.on_photo, "b")[0]) == (14, 14, 56, 56)
    assert ([each.photo_id for each in world.searches[1].examples], world.write(in_doubt)) == (
        ["a"],
        pytest.approx(0.9),
    )
    world.undo(world.first)
    assert [state for state, _ in world.tags("abcdef")] == ["accepted", *["removed"] * 5]


@pytest.mark.parametrize("scores", [(0.91, 0.99), (0.99, 0.91)])
@pytest.mark.parametrize("arrival_first", [True, False])
def test_a_photo_that_is_searched_on_arrival_and_after_an_answer_is_accepted_once(world, arrival_first, scores):
    """After a gateway is killed, the two searches wait for leases of their own, so either may come first."""

    def arrival(score):
        with world.catalog.writing("one") as tx:
            hit = ExampleHit(Hit(photos.get(tx, "f").key, BOX, score, True), None)
            Claims(tx, standing_objects.get(tx, world.object_id), Trusts(tx)).add("f", [hit])

    def relearning(score):
        world.review("a")
        world.verdict = FIRST | {"f": score}
        world.settle()

    for search, score in zip((arrival, relearning) if arrival_first else (relearning, arrival), scores, strict=True):
        search(score)
        assert world.tags("f") == [("accepted", 1)]


def test_a_burst_of_answers_is_one_search_which_waits_for_a_pause_and_outlives_its_gateway(world):
    for name in "ab":
        world.review(name, accept=False)
        world.worker.notice_all()
        assert not world.worker.round()
    world.worker = RelearningWorker(world.backends, Knowledge())
    world.settle()
    assert [len(each.rejections) for each in world.searches] == [0, 2]
    assert world.tags("abc") == [("rejected", 2), ("rejected", 2), ("accepted", 1)]


def test_an_answer_in_mid_search_gets_a_search_of_its_own(world):
    world.review("a")
    world.meanwhile.append(lambda: (world.review("b", accept=False), world.worker.notice_all()))
    world.settle()
    world.settle()
    assert [len(each.rejections) for each in world.searches] == [0, 0, 1]


def test_a_redrawn_example_is_searched_from(world):
    world.write(lambda tx: boxes.redraw(tx, boxes.on_photo(tx, "seed")[0], ELSEWHERE))
    world.verdict = {}
    world.settle()
    assert world.tags("ac") == [("removed", 2)] * 2


@pytest.mark.parametrize("in_mid_search", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda tx, world: standing_objects.set_state(tx, world.object_id, "paused"),
        lambda tx, world: tags.set_blocked(tx, tags.get(tx, "cup"), blocked=True),
        lambda tx, world: photo_writes.overwrite(tx, "c", {}, None),
        lambda tx, world: boxes.redraw(tx, boxes.on_photo(tx, "c")[0], ELSEWHERE),
        lambda tx, world: photos.delete(tx, photos.get(tx, "seed")),
    ],
)
def test_tags_stay_where_the_object_has_no_say(world, change, in_mid_search):
    world.review("a", accept=False)
    world.verdict = {}
    world.meanwhile.append(lambda: world.write(change, world))
    if not in_mid_search:
        world.meanwhile.pop()()
    world.settle()
    assert world.tags("c") == [("accepted", 1)]


def test_a_doubtful_match_does_not_take_back_a_tag_whose_box_a_person_redrew(world):
    world.write(lambda tx: boxes.redraw(tx, boxes.on_photo(tx, "c")[0], Box(12, 12, 52, 52)))
    world.review("a")
    world.verdict = {"c": 0.5}
    world.settle()
    assert world.tags("c") == [("accepted", 1)]


def test_a_library_that_only_suggests_accepts_nothing_new_and_takes_nothing_back(world):
    with world.catalog.writing("one") as tx:
        tx.library.suggest_only = True
        tx.log("library", "one")
    world.review("a")
    world.verdict = {"b": 0.99, "c": 0.99}
    world.settle()
    assert world.tags("bc") == [("suggested", 2), ("accepted", 1)]


def test_what_several_propagations_accepted_is_taken_back_from_all(world):
    world.propagate()
    world.review("a")
    world.verdict = {"c": 0.5}
    world.settle()
    assert [state for state, _ in world.tags("cd")] == ["suggested", "removed"]


def test_another_tag_on_its_boxes_makes_an_object_look_again(world):
    world.verdict = {"c": 0.99}
    world.propagate("mug", "other seed")
    world.verdict = {"d": 0.98}
    world.settle()
    assert [[each.photo_id for each in known.others] for known in world.searches] == [[], ["seed"], ["other seed"]]
    assert (world.tags("cd"), world.tags("c", "mug")) == ([("removed", 2), ("accepted", 1)], [("accepted", 1)])


def test_of_two_taught_objects_the_better_fit_takes_a_box_until_a_person_gives_one_box_both_tags(world):
    world.taught, world.verdict = True, {"c": 0.95, "d": 0.99}
    world.propagate("mug", "other seed")
    assert world.tags("cd", "mug") == [("suggested", 1), ("accepted", 1)]
    world.worker.notice_all()
    world.settle()
    states = {tag: [state for state, _ in world.tags("cd", tag)] for tag in ("cup", "mug")}
    assert states == {"cup": ["accepted", "suggested"], "mug": ["suggested", "accepted"]}
    for tag in ("cup", "mug"):
        world.write(lambda tx, tag=tag: tagging.tag_by_person(tx, "c", tagging.box_for_person(tx, "c", BOX), tag, "me"))
    world.settle()
    assert [state for tag in ("cup", "mug") for state, _ in world.tags("d", tag)] == ["accepted"] * 2


def test_a_taught_match_on_part_of_a_thing_gives_way_to_a_better_suggestion_for_all_of_it(world):
    head = Box(BOX.x0, BOX.y0, BOX.x1, BOX.y0 + 0.4 * BOX.height)
    verdicts = {"cup": {"f": Hit(0, head, 0.91, True, by_appearance=True, taught=True)}, "mug": {"f": 0.5}}
    keys = {world.write(photos.get, seed).key: tag for seed, tag in (("seed", "cup"), ("other seed", "mug"))}

    def find_all(region, scope, known, own_key):
        world.verdict = verdicts[keys[own_key]]
        return world.find_all(region, scope, known, own_key)

    world.backends.search.find_all = find_all
    world.propagate("mug", "other seed")
    world.review("a")
    world.settle()
    assert [world.tags("f", tag)[0][0] for tag in ("cup", "mug")] == ["accepted", "suggested"]
    verdicts["mug"] = {"f": Hit(0, BOX, 0.97, False)}
    world.write(lambda tx: object_searches.repeat(tx, standing_objects.get(tx, world.object_id)))
    world.settle()
    assert [world.tags("f", tag)[0][0] for tag in ("cup", "mug")] == ["suggested", "suggested"]


def test_two_tags_on_one_box_of_another_owner_leave_the_objects_rivals(world):
    world.write(add, "theirs", {"owner": "you"})
    box_id = world.write(tagging.box_for_person, "theirs", BOX)
    for tag in ("cup", "mug"):
        world.write(tagging.tag_by_person, "theirs", box_id, tag, "you")
    world.taught, world.verdict = True, {"c": 0.95}
    world.propagate("mug", "other seed")
    assert [each.photo_id for each in world.searches[-1].others] == ["seed"]
    assert world.tags("c", "mug") == [("suggested", 1)]
    world.propagate("mug", "theirs")  # which makes that box an example of mine
    assert world.write(examples.allied_tags, "cup", MINE) == {"cup", "mug"}


def test_a_search_is_told_which_pictures_would_lose_a_tag(world):
    world.review("a")
    world.settle()
    assert world.searches[-1].tagged == {world.write(photos.get, name).key for name in "bcde"}


def test_others_are_within_the_labels_and_never_the_objects_own_box(world):
    world.verdict = {}
    world.propagate("mug", "other seed", {"owner": "you"})
    world.propagate("vessel", "other seed")
    assert [[each.photo_id for each in known.others] for known in world.searches] == [[], [], ["seed"]]


def examples_of(world):
    return [each.photo_id for each in world.write(examples.by_object)[world.object_id]]


def test_undoing_one_of_two_things_with_a_tag_makes_the_object_forget_it(world):
    object_id, world.verdict = world.object_id, {"f": 0.99}
    second = world.propagate(seed="other seed")
    world.review("f")
    assert (world.object_id, examples_of(world)) == (object_id, ["seed", "other seed", "f"])
    world.undo(second)
    assert examples_of(world) == ["seed"]


def test_a_retired_object_that_comes_back_for_another_thing_leaves_its_examples_out(world):
    world.write(standing_objects.set_state, world.object_id, "retired")
    world.verdict = {}
    world.propagate(seed="other seed")
    assert examples_of(world) == ["other seed"]


def test_a_removed_example_stays_out_until_it_is_added(world):
    world.review("c")
    [accepted] = world.write(taggings.on_photo, "c")
    world.write(lambda tx: teaching.remove(tx, standing_objects.get(tx, world.object_id), accepted.tagging_id))
    world.review("a", accept=False)
    world.settle()
    assert (examples_of(world), world.tags("c")) == (["seed"], [("accepted", 2)])
    terms = propagation.Terms(MINE, "me", dry_run=False, once=False)
    world.write(lambda tx: teaching.add_box(tx, photos.get(tx, "c"), BOX, "cup", terms))
    assert examples_of(world) == ["seed", "c"]


def test_a_removed_example_that_a_one_off_propagation_brings_back_is_noticed(world):
    def start(tx):
        terms = propagation.Terms(MINE, "me", dry_run=False, once=True)
        return propagation.start(tx, photos.get(tx, "c"), BOX, "cup", terms)

    def held():
        return [each.photo_id for each in world.write(memory.of).known[world.object_id].examples]

    world.review("c")
    [accepted], memory = world.write(taggings.on_photo, "c"), Knowledge()
    world.write(lambda tx: teaching.remove(tx, standing_objects.get(tx, world.object_id), accepted.tagging_id))
    world.write(start)
    assert held() == ["seed"]
    world.verdict = {"seed": 0.99}
    propagation.propagate(world.backends, Runner(world.catalog).claim(PropagationParameters))
    assert held() == examples_of(world) == ["seed", "c"]


def test_a_removed_example_stays_out_when_its_tagging_is_merged_into_another(world):
    world.review("c")
    with world.catalog.writing("one") as tx:
        [accepted] = taggings.on_photo(tx, "c")
        teaching.remove(tx, standing_objects.get(tx, world.object_id), accepted.tagging_id)
        tagging.tag_by_person(tx, "c", accepted.box_id, "mug", "me")
        merging.merge_on(tx, ["c"], "cup", "mug", SimpleNamespace(user="me", operation_id="merge"))
    assert examples_of(world) == ["seed"]


def test_a_corrected_tag_reaches_all_that_came_from_it_but_another_users_review(world):
    world.review("a")
    with world.catalog.writing("one") as tx:
        tagging.review(tx, taggings.on_photo(tx, "b")[0].tagging_id, "you", accept=True)
        seed = tagging.rename(tx, taggings.on_photo(tx, "seed")[0].tagging_id, "mug", "me")
    assert corrections.rename_confirmed(world.catalog, "one", seed.tagging_id, [world.first], "me") == 1
    world.write(lambda tx: corrections.start_again(tx, seed, corrections.chosen(tx, seed, []), "me"))
    propagation.propagate(world.backends, Runner(world.catalog).claim(PropagationParameters))
    undo.undo(Runner(world.catalog).claim(UndoParameters))
    assert [state for state, _ in world.tags("abc")] == ["removed", "accepted", "removed"]
    assert [state for state, _ in world.tags("abc", "mug")] == ["accepted", "suggested", "accepted"]
    assert [row.tag for row in world.write(standing_objects.active)] == ["mug"]
    with pytest.raises(FailedPrecondition, match="no propagation began"):
        world.write(corrections.chosen, seed, [])


def test_a_correction_does_not_give_a_copy_the_tag_that_another_user_rejected_there(world):
    world.review("a")
    with world.catalog.writing("one") as tx:
        tried = tagging.tag_by_person(tx, "a", taggings.on_photo(tx, "a")[0].box_id, "mug", "me")
        tagging.review(tx, tried.tagging_id, "you", accept=False)
        seed = tagging.rename(tx, taggings.on_photo(tx, "seed")[0].tagging_id, "mug", "me")
    assert corrections.rename_confirmed(world.catalog, "one", seed.tagging_id, [], "me") == 1
    assert (world.tags("a"), world.tags("a", "mug")) == ([("accepted", 2)], [("rejected", 2)])


@pytest.mark.parametrize(
    ("state", "changes"), [("paused", [ELSEWHERE]), ("paused", ["mug", ELSEWHERE]), ("retired", ["mug"])]
)
def test_a_correction_leaves_the_object_as_active_as_it_was(world, state, changes):
    world.write(standing_objects.set_state, world.object_id, state)
    with world.catalog.writing("one") as tx:
        for change in changes:  # a second one comes before the first has run
            [seed] = propagation.seeds_on(tx, "seed")
            if change == "mug":
                tagging.rename(tx, seed.tagging_id, change, "me")
            else:
                boxes.redraw(tx, boxes.on_photo(tx, "seed")[0], change)
            [seed] = propagation.seeds_on(tx, "seed")
            corrections.start_again(tx, seed, corrections.chosen(tx, seed, []), "me")
    propagation.propagate(world.backends, Runner(world.catalog).claim(PropagationParameters))
    standing = [(row.tag, row.state) for row in world.write(standing_objects.unretired)]
    assert standing == ([] if state == "retired" else [(seed.tag, state)])
