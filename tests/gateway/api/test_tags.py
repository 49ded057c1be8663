import pytest

from tagweave.client import FailedPrecondition, InvalidArgument, NotFound
from tagweave.v1 import tags_pb2 as pb
from tests.support.scenes import HERE, THERE, outline, scene


@pytest.fixture(autouse=True)
def photo(client):
    client.photos.add("a", scene(1))


def shown(client, **filters):
    return [each.tag for each in client.tags.list(**filters)]


def test_a_tag_is_stored_once_and_shown_as_first_typed(client):
    first = client.tags.create("a", " Paris ")
    assert client.tags.create("a", "paris") == first
    assert (first.tag, first.user, first.HasField("box")) == ("Paris", "tester", False)
    assert client.tags.create("a", "PARIS", HERE, imported=True).source == pb.TAG_SOURCE_IMPORTED
    assert shown(client, tag="paris") == ["Paris", "Paris"]


def test_what_was_meant_for_one_picture_is_refused_once_another_has_its_id(client):
    seen = client.photos.get("a").checksum
    client.tags.create("a", "sky", checksum=seen.upper())
    client.photos.add("a", scene(2), replace=True)
    for box in (None, HERE):
        with pytest.raises(FailedPrecondition, match="replaced or edited"):
            client.tags.create("a", "cup", box, checksum=seen)
    with pytest.raises(FailedPrecondition, match="replaced or edited"):
        client.tags.create_box("a", HERE, checksum=seen)
    assert (shown(client), list(client.tags.boxes())) == ([], [])


def test_a_box_is_drawn_redrawn_and_deleted_with_its_tags(client):
    box = client.tags.create_box("a", HERE)
    tagging = client.tags.create("a", "cup", box_id=box.box_id)
    client.tags.redraw_box(box.box_id, THERE)
    assert outline(client.tags.get(tagging.tagging_id).box) == THERE
    client.tags.delete_box(box.box_id)
    assert shown(client) == list(client.tags.boxes()) == []
    with pytest.raises(NotFound, match="box_id"):
        client.tags.redraw_box(box.box_id, HERE)


def test_renaming_appends_to_history_and_can_respell(client):
    wrong = client.tags.create("a", "cpu", HERE)
    right = client.tags.rename(wrong.tagging_id, "cup")
    assert (right.box_id, shown(client), shown(client, states=[pb.TAG_STATE_REMOVED])) == (
        wrong.box_id,
        ["cup"],
        ["cpu"],
    )
    history = client.tags.get(wrong.tagging_id).history
    assert [event.action for event in history] == [pb.TagEvent.ACTION_TAGGED, pb.TagEvent.ACTION_DELETED]
    assert client.tags.rename(right.tagging_id, "Cup").tagging_id == right.tagging_id
    assert shown(client) == ["Cup"]


@pytest.mark.parametrize(
    ("tag", "box", "message"),
    [
        ("  ", HERE, "tag: must not be empty"),
        ("cup", (5, 5, 5, 9), "box: .* no area"),
        ("cup", (0, 0, 400, 9), "box: .* 320 x 240"),
    ],
)
def test_bad_input_names_the_field_and_stores_nothing(client, tag, box, message):
    with pytest.raises(InvalidArgument, match=message):
        client.tags.create("a", tag, box)
    assert list(client.tags.boxes()) == []


def test_a_box_of_another_photo_is_refused(client):
    client.photos.add("b", scene(1))
    with pytest.raises(InvalidArgument, match="box_id"):
        client.tags.create("a", "cup", box_id=client.tags.create_box("b", HERE).box_id)
