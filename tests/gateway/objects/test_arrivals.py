"""Which photos a standing object looks at, and what it stores. The catalog is real, and every search finds a copy."""

import errno
import weakref
from types import SimpleNamespace

import pytest

from tagweave.domain.errors import ResourceExhausted, Unavailable
from tagweave.domain.photos.edits import Edit
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.matches import Hit
from tagweave.gateway.backends.object_search import ExampleHit
from tagweave.gateway.objects import knowledge, propagation
from tagweave.gateway.objects.arrival_worker import ArrivalWorker
from tagweave.gateway.operations.runner import Runner
from tagweave.gateway.photos import photo_writes
from tagweave.gateway.tags import tagging, undo
from tagweave.store.catalog import (
    boxes,
    contents,
    examples,
    garbage,
    operations,
    photos,
    schema,
    standing_objects,
    taggings,
)
from tagweave.store.catalog.parameters import UndoParameters

BOX, ELSEWHERE, MINE = Box(10, 10, 50, 50), Box(60, 60, 90, 90), {"owner": "me"}
BY_PIXELS = SimpleNamespace(
    edit=lambda old, new: Edit.of_metadata(99, 99) if old.pixel_digest == new.pixel_digest else None
)


def add(tx, photo_id, labels=None, *, file=None, pixels=None):
    file = file or photo_id
    content = contents.by_checksum(tx, file, searchable=True)
    if content is None:
        garbage.reserve(tx.db, file)
        content = contents.add(tx, contents.NewContent(file, True, file, 99, 99, 1, pixels or file, None, None, None))
    photo_writes.store(tx, photo_writes.NewPhoto(photo_id, labels or {}, [], True), content, BY_PIXELS)


def worker_on(world):
    search = SimpleNamespace(recognise=lambda *arguments: world.recognise(*arguments))
    comparer = SimpleNamespace(candidates=lambda *_: [])
    backends = SimpleNamespace(catalog=world.catalog, search=search, comparer=comparer)
    return ArrivalWorker(backends, knowledge.Knowledge(), 1)


class World:
    def __init__(self, catalog):
        self.catalog, self.looked, self.meanwhile = catalog, [], []
        self.worker = worker_on(self)

    def write(self, change, *words, **options):
        with self.catalog.writing("one") as tx:
            return change(tx, *words, **options)

    def stand(self, labels=None, during=lambda tx: None, tag="cup", seed="seed"):
        with self.catalog.writing("one") as tx:
            add(tx, seed)
            self.seed = tagging.tag_by_person(tx, seed, tagging.box_for_person(tx, seed, BOX), tag, "me")
            terms = propagation.Terms(labels or {}, "me", dry_run=False, once=False)
            self.operation = propagation.start(tx, photos.get(tx, seed), BOX, tag, terms)
            during(tx)
            self.object_id = propagation.leave_standing(tx, self.operation)

    def recognise(self, scope, key, image, objects):
        self.looked.append(image.folder)
        if self.meanwhile:
            self.write(self.meanwhile.pop())
        return {name: [ExampleHit(Hit(key, BOX, 0.99, True), known.examples[0])] for name, known in objects.items()}

    def tags(self, photo_id):
        """Each tagging's state and the length of its history, once the objects have caught up."""
        while self.worker.round():
            pass
        with self.catalog.reading("one") as tx:
            return [(row.state, len(taggings.history(tx, row.tagging_id))) for row in taggings.on_photo(tx, photo_id)]


TAGGED = [("accepted", 1)]


@pytest.fixture
def world(catalog):
    return World(catalog)


def test_only_photos_that_arrive_after_the_propagation_began_are_looked_at(world):
    world.write(add, "before")
    assert not world.worker.round()
    world.stand(during=lambda tx: add(tx, "during"))
    world.write(add, "after")
    world.write(photo_writes.overwrite, "before", MINE, ["trip"])
    assert [world.tags(name) for name in ("before", "during", "after")] == [[], TAGGED, TAGGED]
    assert world.looked == ["during", "after"]


def test_a_photo_is_tagged_once_it_has_the_labels(world):
    world.stand(MINE)
    world.write(add, "a")
    world.write(add, "twin", MINE, file="a")
    world.write(add, "b", {"owner": "you"})
    assert [world.tags(name) for name in ("a", "twin", "b")] == [[], TAGGED, []]
    world.write(add, "a", MINE)
    world.write(photo_writes.overwrite, "b", MINE, None)
    world.write(photo_writes.overwrite, "twin", {**MINE, "year": "2020"}, None)
    assert [world.tags(name) for name in ("a", "twin", "b")] == [TAGGED] * 3
    assert world.looked == ["a", "a", "b"]


def test_a_second_search_doubles_nothing_and_respects_a_block(world):
    world.stand()
    world.write(add, "a")
    assert world.tags("a") == TAGGED
    world.write(add, "a", file="captioned", pixels="a")
    assert world.tags("a") == TAGGED
    world.write(lambda tx: tagging.review(tx, taggings.on_photo(tx, "a")[0].tagging_id, "me", accept=False))
    world.write(add, "a", file="captioned again", pixels="a")
    assert world.tags("a") == [("rejected", 2)]
    world.write(add, "a", file="other pixels")
    assert world.tags("a") == TAGGED


def test_a_resumed_object_looks_at_what_it_missed_and_the_others_do_not(world):
    world.stand()
    paused = world.object_id
    world.stand(MINE)
    world.write(standing_objects.set_state, paused, "paused")
    for number in range(20):
        world.write(add, str(number), MINE if number == 3 else {})
    assert (world.tags("19"), world.looked) == ([], ["3"])
    world.write(standing_objects.set_state, paused, "active")
    assert world.write(standing_objects.unseen_count, 10**9) == 20
    assert (world.tags("19"), world.tags("3"), len(world.looked)) == (TAGGED, [("accepted", 2)], 21)


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("mug", [Hit(0, BOX, 0.97, True, taught=True), Hit(0, BOX, 0.85, True)])
def test_a_taught_object_only_suggests_a_box_that_another_fits_better_even_if_that_is_paused(world, mug, paused):
    fits = {"seed": Hit(0, BOX, 0.95, True, taught=True), "other seed": mug}
    world.recognise = lambda scope, key, image, objects: {
        name: [ExampleHit(fits[known.examples[0].photo_id], known.examples[0])] for name, known in objects.items()
    }
    world.stand()
    world.stand(tag="mug", seed="other seed")
    world.write(standing_objects.set_state, world.object_id, "paused" if paused else "active")
    world.write(add, "a")
    world.tags("a")
    states = {row.tag: row.state for row in world.write(taggings.on_photo, "a")}
    assert states == {"cup": "suggested"} | ({} if paused else {"mug": "accepted"})


def test_new_photos_and_their_tags_do_not_have_the_examples_read_again_and_a_review_does(world, monkeypatch):
    reads, read = [], knowledge._read
    monkeypatch.setattr(knowledge, "_read", lambda tx: reads.append(lessons := read(tx)) or lessons)
    world.stand()
    for name in "abc":
        world.write(add, name)
        assert world.tags(name) == TAGGED
    assert len(reads) == 1
    world.write(lambda tx: tagging.review(tx, taggings.on_photo(tx, "a")[0].tagging_id, "me", accept=False))
    world.write(add, "d")
    world.tags("d")
    assert [len(each.known[world.object_id].rejections) for each in reads] == [0, 1]


def test_lessons_are_read_again_after_a_rollback_however_far_the_log_has_grown(world):
    world.stand()
    memory = knowledge.Knowledge()
    with pytest.raises(ZeroDivisionError), world.catalog.writing("one") as tx:
        add(tx, "lost")
        wrong = tagging.tag_by_person(tx, "lost", tagging.box_for_person(tx, "lost", BOX), "cup", "me")
        tagging.review(tx, wrong.tagging_id, "you", accept=False)
        assert memory.of(tx).known[world.object_id].rejections
        raise ZeroDivisionError
    for name in "abcdefghij":
        world.write(add, name)
    assert not world.write(memory.of).known[world.object_id].rejections


def test_lessons_that_nobody_asks_for_leave_memory(world, monkeypatch):
    world.stand()
    memory = knowledge.Knowledge()
    lessons = weakref.ref(world.write(memory.of))
    memory.forget_idle()
    assert lessons() is not None
    monkeypatch.setattr(knowledge, "_IDLE_SECONDS", 0)
    memory.forget_idle()
    assert lessons() is None


def test_a_thing_that_was_propagated_often_is_claimed_once_and_until_all_are_undone(world):
    operation_ids = []
    for _ in range(3):
        world.stand()
        operation_ids.append(world.operation.operation_id)
        world.write(operations.change, operation_ids[-1], state="succeeded", progress={"object_id": world.object_id})
    world.write(add, "a")
    assert (world.tags("a"), world.looked) == (TAGGED, ["a"])
    states = []
    for operation_id in operation_ids:
        world.write(undo.start, operation_id, "me")
        undo.undo(Runner(world.catalog).claim(UndoParameters))
        states += [state for state, _ in world.tags("a")]
    assert states == ["accepted", "accepted", "removed"]


LOSSES = {
    "untag": lambda tx, seed: tagging.delete(tx, seed.tagging_id, "me"),
    "reject": lambda tx, seed: tagging.review(tx, seed.tagging_id, "you", accept=False),
    "rename": lambda tx, seed: tagging.rename(tx, seed.tagging_id, "mug", "me"),
    "delete box": lambda tx, seed: tagging.delete_box(tx, seed.box_id, "me"),
    "delete photo": lambda tx, seed: photos.delete(tx, photos.get(tx, "seed")),
    "replace photo": lambda tx, seed: add(tx, "seed", file="other pixels"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_an_object_that_loses_its_only_example_tags_nothing_even_in_mid_search(world, loss):
    world.stand()
    world.write(add, "a")
    world.meanwhile.append(lambda tx: LOSSES[loss](tx, world.seed))
    assert (world.tags("a"), world.looked) == ([], ["a"])
    assert world.write(standing_objects.unseen_count, 10**9) == 0


def test_a_tag_that_is_taken_off_while_it_propagates_does_not_stand(world):
    world.stand(during=lambda tx: LOSSES["untag"](tx, world.seed))
    assert world.object_id == ""


@pytest.mark.parametrize(
    ("change", "expected", "looked"),
    [
        (lambda tx, world: standing_objects.set_state(tx, world.object_id, "paused"), [], ["a"]),
        (lambda tx, world: undo.start(tx, world.operation.operation_id, "me"), [], ["a"]),
        (lambda tx, world: photo_writes.overwrite(tx, "a", {}, None), [], ["a"]),
        (lambda tx, world: add(tx, "a", {"owner": "other"}, file="other"), [], ["a"]),
        (lambda tx, world: add(tx, "a", file="other"), TAGGED, ["a", "other"]),
        (lambda tx, world: add(tx, "a", file="captioned", pixels="a"), TAGGED, ["a", "captioned"]),
        (lambda tx, world: boxes.redraw(tx, boxes.get(tx, world.seed.box_id), ELSEWHERE), TAGGED, ["a", "a"]),
    ],
)
def test_a_change_in_mid_search_is_respected(world, change, expected, looked):
    world.stand(MINE)
    world.write(add, "a", MINE)
    world.meanwhile.append(lambda tx: change(tx, world))
    assert (world.tags("a"), world.looked) == (expected, looked)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (Unavailable("restarting"), TAGGED),
        (ResourceExhausted("busy", 1), TAGGED),
        (OSError(errno.ENOSPC, "full"), TAGGED),
        (ValueError("broken"), []),
    ],
)
def test_an_outage_or_shortage_is_waited_for_and_a_photo_that_keeps_failing_is_not(world, error, expected):
    def fail(tx):
        raise error

    world.stand()
    world.write(add, "a")
    for _ in range(10):
        world.meanwhile[:] = [fail]
        world.worker.round()
    world.meanwhile.clear()
    world.write(add, "b")
    assert (world.tags("a"), world.tags("b")) == (expected, TAGGED)


def test_an_example_that_only_a_distrusted_user_vouches_for_only_suggests(world):
    world.stand()
    world.write(add, "a")
    assert world.tags("a") == TAGGED
    with world.catalog.writing("one") as tx:
        tagging.review(tx, taggings.on_photo(tx, "a")[0].tagging_id, "vandal", accept=True)
        for tag in "abc":
            tagging.review(tx, tagging.tag_by_person(tx, "a", None, tag, "vandal").tagging_id, "me", accept=False)
        LOSSES["untag"](tx, world.seed)
        add(tx, "b")
    assert world.tags("b") == [("suggested", 1)]


def test_a_refused_outline_of_a_tagged_object_is_no_rejection_of_its_appearance(world):
    world.stand()
    world.write(add, "a")
    assert world.tags("a") == TAGGED
    with world.catalog.writing("one") as tx:
        tagging.delete(tx, taggings.on_photo(tx, "a")[0].tagging_id, "me")
        assert [each.photo_id for each in examples.rejections_by_tag(tx)["cup"]] == ["a"]
        tagging.tag_by_person(tx, "a", tagging.box_for_person(tx, "a", Box(20, 20, 70, 70)), "cup", "me")
        assert examples.rejections_by_tag(tx) == {}


def test_of_two_gateways_one_does_a_librarys_work(world, monkeypatch):
    other, got_on = worker_on(world), []

    def recognise(*arguments):
        if not world.looked:
            world.looked.append("the other tried")
            got_on.append(other.round())
        return World.recognise(world, *arguments)

    monkeypatch.setattr(world, "recognise", recognise)
    world.stand()
    world.write(add, "a")
    assert (world.tags("a"), world.looked, got_on) == (TAGGED, ["the other tried", "a"], [False])


def test_another_gateway_takes_over_from_one_that_died_or_cannot_reach_a_service(world):
    def fail(tx):
        raise Unavailable("cut off")

    other = worker_on(world)
    world.stand()
    world.write(add, "a")
    world.meanwhile.append(fail)
    assert not world.worker.round() and other.round()
    world.write(add, "b")
    assert (world.tags("a"), world.tags("b")) == (TAGGED, [])
    world.write(lambda tx: tx.update(schema.lookout_leases, {"end_time": 0}))
    assert (world.tags("b"), world.looked) == (TAGGED, ["a", "a", "b"])
