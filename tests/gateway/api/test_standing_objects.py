"""Standing objects on the real stack."""

import tempfile
from contextlib import closing

import pytest

from tagweave.client import FailedPrecondition, InvalidArgument, NotFound
from tagweave.detector.exemplars.recognition import RecognitionOptions
from tagweave.detector.search import Search
from tagweave.detector.servicer import serving as serving_detector
from tagweave.domain.vision.box import Box
from tagweave.gateway.backends.object_search import KnownObject, ObjectSearch
from tagweave.gateway.backends.scope import Scope
from tagweave.store.catalog import examples, photos
from tagweave.store.catalog.database import Catalog
from tagweave.v1 import libraries_pb2, tags_pb2
from tagweave.v1.standing_objects_pb2 import StandingObject
from tests.support.scenes import HERE, THERE, outline, scene

LOOK_ALIKE = (1, 2)


def stand(client, tag="badge", **options):
    client.photos.add("seed", scene(1, (1, HERE)))
    return client.operations.wait(client.objects.propagate("seed", tag, HERE, **options))


def states(client, photo_id):
    client.standing_objects.wait(timeout=120)
    return sorted((each.tag, tags_pb2.TagState.Name(each.state)[10:].lower()) for each in client.tags.list(photo_id))


def arrive(client, number, *planted, **options):
    """The tags that a new photo gets."""
    client.photos.add(str(number), scene(number, *planted), **options)
    return states(client, str(number))


def test_later_photos_are_tagged_until_the_propagation_is_undone(client):
    operation = stand(client)
    assert arrive(client, 2, (1, HERE), (1, THERE)) == [("badge", "accepted")] * 2
    assert arrive(client, 3) == []
    client.photos.add("twin of the seed", scene(1, (1, HERE)))
    assert states(client, "twin of the seed") == [("badge", "accepted")]
    kept, _ = sorted(client.tags.list("2"), key=lambda each: each.box.x0)
    assert outline(kept.box).overlap(HERE) > 0.8
    assert (kept.source, kept.user) == (tags_pb2.TAG_SOURCE_PROPAGATED, "tester")
    client.tags.review(accept=[kept.tagging_id])
    [found] = client.standing_objects.list()
    assert (found.object_id, found.operation_ids) == (operation.propagation.object_id, [operation.operation_id])
    assert (found.tag, found.photo_id, outline(found.box), found.example_count) == ("badge", "seed", HERE, 2)

    assert client.operations.wait(client.operations.undo(operation.operation_id)).undo.withdrawn_count == 2
    assert arrive(client, 4, (1, THERE)) == []
    assert [each.photo_id for each in client.tags.list()] == ["2", "seed"]
    assert client.standing_objects.get(found.object_id).state == StandingObject.STATE_RETIRED
    changes = [each for page in client.libraries.changes() for each in page.changes]
    logged = [each.resource_id for each in changes if each.resource == libraries_pb2.Change.RESOURCE_STANDING_OBJECT]
    assert logged == [found.object_id] * 2


def test_an_object_can_be_declined_retired_and_brought_back(client):
    assert not stand(client, dry_run=True).propagation.object_id
    assert not stand(client, once=True).propagation.object_id
    assert list(client.standing_objects.list(states=StandingObject.State.values()[1:])) == []
    object_id = stand(client).propagation.object_id
    assert arrive(client, 2, (1, THERE)) == [("badge", "accepted")]
    client.standing_objects.retire(object_id)
    assert (arrive(client, 3, (1, THERE)), states(client, "2")) == ([], [("badge", "accepted")])
    with pytest.raises(FailedPrecondition, match=r"object_id: .* is retired"):
        client.standing_objects.resume(object_id)
    assert stand(client).propagation.object_id == object_id
    assert arrive(client, 4, (1, THERE)) == [("badge", "accepted")]


def test_a_tag_is_one_object_whatever_it_is_propagated_from(client):
    first = stand(client)
    object_id = first.propagation.object_id
    client.standing_objects.pause(object_id)
    client.photos.add("unseen", scene(2, (1, THERE), (3, HERE)))
    again, other = (client.operations.wait(client.objects.propagate("unseen", "Badge", box)) for box in (THERE, HERE))
    assert again.propagation.object_id == object_id == other.propagation.object_id
    assert client.standing_objects.get(object_id).state == StandingObject.STATE_PAUSED
    client.standing_objects.resume(object_id)
    assert arrive(client, 3, (1, HERE)) == [("badge", "accepted")]
    client.operations.wait(client.operations.undo(first.operation_id))
    assert states(client, "3") == [("badge", "accepted")]
    assert client.standing_objects.get(object_id).operation_ids == [again.operation_id, other.operation_id]


def test_an_accepted_match_finds_what_the_seed_cannot(client):
    stand(client)
    arrive(client, 2, (1, HERE), (3, THERE))
    match = max(client.tags.list("2"), key=lambda each: each.score)
    client.tags.redraw_box(match.box_id, THERE)
    assert ("badge", "accepted") not in arrive(client, 3, (3, HERE))  # nobody has vouched for it yet
    client.tags.review(accept=[match.tagging_id])
    assert arrive(client, 4, (3, HERE)) == [("badge", "accepted")]
    stand(client)
    assert states(client, "3") == [("badge", "accepted")]


def test_a_rejected_match_counts_against_its_like_and_spares_the_object(client):
    stand(client)
    assert arrive(client, 2, (LOOK_ALIKE, THERE))
    [wrong] = client.tags.list("2")
    client.tags.review(reject=[wrong.tagging_id])
    assert arrive(client, 3, (LOOK_ALIKE, HERE)) in ([], [("badge", "suggested")])
    assert arrive(client, 4, (1, THERE)) == [("badge", "accepted")]
    assert all(each.score < 0.6 * wrong.score for each in client.tags.list("3"))
    again = {each.match.photo_id: each.match for each in client.objects.matches(stand(client).operation_id)}
    assert [photo_id for photo_id, match in again.items() if match.certain] == ["4"]
    assert "3" not in again or again["3"].score < 0.6 * wrong.score
    assert next(client.standing_objects.list()).rejection_count == 1


def test_a_library_that_only_suggests_accepts_nothing(client, library):
    assert client.libraries.update(library, suggest_only=True).suggest_only
    client.photos.add("2", scene(2, (1, THERE)))
    assert "library" in stand(client).propagation.suggest_only_reason
    assert states(client, "2") == arrive(client, 3, (1, THERE)) == [("badge", "suggested")]
    client.libraries.update(library, suggest_only=False)
    assert arrive(client, 4, (1, THERE)) == [("badge", "accepted")]


def test_a_distrusted_user_only_suggests_and_is_recommended_last(stack, client, library):
    stand(client)
    client.photos.add("2", scene(2, (1, THERE)))
    assert states(client, "2") == [("badge", "accepted")]
    with stack.client(library, user="reviewer") as reviewer:
        reviewer.tags.create("seed", "crest", HERE)
        reviewer.tags.review(reject=[client.tags.create("seed", wrong).tagging_id for wrong in "abc"])
    [trust] = client.trust.list()
    assert (trust.user, trust.trusted, trust.rejected_count) == ("tester", False, 3)
    assert client.trust.get("reviewer").trusted
    assert arrive(client, 3, (1, THERE)) == [("badge", "suggested")]
    assert [each.tag for each in client.objects.recommend("3", THERE).recommendations] == ["crest", "badge"]
    work = stand(client, "pin").propagation
    assert (work.accepted_count, work.suggested_count) == (0, 2)
    assert "rejected too many" in work.suggest_only_reason


def test_a_photo_costs_a_few_searches_however_many_objects_stand(stack, client, library, monkeypatch):
    places = [Box(x, y, x + 110, y + 110) for x in (5, 125, 245) for y in (5, 125)]
    for sheet in range(4):
        client.photos.add(f"sheet {sheet}", scene(sheet, *enumerate(places, 6 * sheet), size=(360, 240)))
        for number, box in enumerate(places, 6 * sheet):
            client.tags.create(f"sheet {sheet}", f"emblem {number}", box)
    for operation in [each for sheet in range(4) for each in client.objects.propagate_all(f"sheet {sheet}")]:
        client.operations.wait(operation)
    assert arrive(client, 9, (4, HERE), (15, THERE)) == [("emblem 15", "accepted"), ("emblem 4", "accepted")]

    with closing(Catalog(stack.data / "catalog.sqlite")) as catalog, catalog.reading(library) as tx:
        photo, scope = photos.get(tx, "9"), Scope(tx.library.uid, tx.library.index_number)
        objects = {name: KnownObject(each, []) for name, each in examples.by_object(tx).items()}
    finds, best = [], Search.best
    monkeypatch.setattr(Search, "best", lambda *words: finds.append(words) or best(*words))
    with tempfile.TemporaryDirectory() as folder:  # a detector in this process, whose searches can be counted
        address = f"unix:{folder}/detector"
        settings = stack.settings().model_copy(update={"listen": address, "detector_target": address})
        with serving_detector(settings), closing(ObjectSearch(settings)) as search:
            found = search.recognise(scope, photo.key, photo.image, objects)
    assert (len(objects), len(found)) == (24, 2)
    assert 0 < len(finds) <= 2 * (1 + RecognitionOptions().patience) < len(objects)


def test_a_file_is_an_example_and_no_photo(client):
    logo, objects = scene(5, (1, Box(0, 0, 160, 160)), size=(160, 160)), client.standing_objects
    client.photos.add("1", scene(1, (1, HERE)))
    with pytest.raises(InvalidArgument, match="image"):
        objects.add_example("badge", b"no picture")
    added = objects.add_example("badge", logo)
    assert (objects.add_example("Badge", logo), outline(added.box)) == (added, (0, 0, 160, 160))
    assert states(client, "1") == arrive(client, 2, (1, THERE)) == [("badge", "accepted")]
    assert sorted(each.photo_id for each in client.objects.find(logo, limit=2).matches) == ["1", "2"]
    assert [each.photo_id for each in client.photos.list()] == ["1", "2"]
    on_photo = objects.add_example("badge", "1", HERE)
    assert list(objects.examples(added.object_id)) == [added, on_photo]
    objects.remove_example(added.object_id, added.example_id)
    assert list(objects.examples(added.object_id)) == [on_photo]
    with pytest.raises(NotFound, match="example_id"):
        objects.remove_example(added.object_id, added.example_id)


def test_correcting_where_a_propagation_began_offers_to_correct_the_rest(client):
    client.photos.add("2", scene(2, (1, THERE)))
    operation, [seed] = stand(client, "bagde"), client.tags.list("seed")
    [offer] = client.tags.redraw_box(seed.box_id, HERE._replace(x0=HERE.x0 + 2)).corrections
    assert (offer.operation_ids, offer.tagging_count) == ([operation.operation_id], 1)
    for each in client.objects.correct(client.tags.rename(seed, "badge", overrule=True).correction).operations:
        client.operations.wait(each)
    assert states(client, "2") == [("badge", "accepted")]
    assert [each.tag for each in client.standing_objects.list()] == ["badge"]


def test_a_copy_that_was_rejected_under_a_mistyped_tag_is_asked_about_again(client):
    client.photos.add("2", scene(2, (1, THERE)))
    stand(client, "bagde")
    [seed], [copy] = client.tags.list("seed"), client.tags.list("2")
    client.tags.review(reject=[copy])
    for each in client.objects.correct(client.tags.rename(seed, "badge", overrule=True).correction).operations:
        client.operations.wait(each)
    assert ("badge", "suggested") in states(client, "2")


def test_bad_requests_name_the_field(client):
    client.photos.add("a", scene(1))
    client.tags.create("a", "on the whole photo")
    with pytest.raises(FailedPrecondition, match="photo_id: 'a' has no box"):
        client.objects.propagate_all("a")
    with pytest.raises(NotFound, match="object_id"):
        client.standing_objects.pause("unknown")
    for field, refused in {
        "object_id": lambda: client.standing_objects.get(""),
        "states": lambda: list(client.standing_objects.list(states=[StandingObject.STATE_UNSPECIFIED])),
        "tag": lambda: list(client.standing_objects.list(tag=" ")),
        "user": lambda: client.trust.get(""),
        "suggest_only": lambda: client.libraries.update("default", suggest_only=None),
    }.items():
        with pytest.raises(InvalidArgument) as refusal:
            refused()
        assert refusal.value.field == field
