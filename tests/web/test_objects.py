"""Teaching, pausing, correcting and taking back a standing object."""

import pytest
from playwright.sync_api import expect

from tagweave.v1.standing_objects_pb2 import StandingObject
from tests.support.browsing import cells, confirm, expect_pictures, keys, notices, press, section, stored, visit
from tests.support.scenes import HERE, THERE, emblem, encoded, scene
from tests.support.stack import until


@pytest.fixture
def copies(client):
    client.photos.add("seed", scene(1, (1, HERE)))
    client.photos.add("one", scene(2, (1, THERE)))


def propagate(client, photo_id, tag, box):
    return client.operations.wait(client.objects.propagate(photo_id, tag, box))


def test_an_object_is_taught_paused_given_an_example_and_taken_back(page, client, library, copies, tmp_path):
    client.photos.add("two", scene(3, (1, HERE), (1, THERE)))
    client.libraries.update(library, suggest_only=True)
    propagate(client, "seed", "emblem", HERE)
    section(page, "Objects")
    expect(page.get_by_role("list", name="Objects")).to_contain_text("1 tagged · 3 in doubt · 1 example · 0 rejections")
    press(page, "Pause emblem")
    expect(page.get_by_role("button", name="Resume emblem")).to_be_visible()
    assert [each.state for each in client.standing_objects.list()] == [StandingObject.STATE_PAUSED]

    def reviews():
        return [state for *_, state in stored(client, reviewer="tester")]

    page.get_by_role("link", name="Teach emblem").click()
    question, yes = page.locator(".question > img"), page.get_by_role("button", name="Yes")
    expect(yes).to_be_enabled()
    asked = question.get_attribute("src")
    assert question.get_attribute("alt") == f"emblem in {client.tags.questions(tag='emblem')[0].photo_id}"
    keys(page, "n")
    until(lambda: reviews() == ["rejected"])
    keys(page, "z")
    expect(question).to_have_attribute("src", asked)
    expect(yes).to_be_enabled()
    page.mouse.move(500, 400)
    page.mouse.down()
    page.mouse.move(640, 410, steps=2)
    page.mouse.up()
    found = page.get_by_role("region", name="Copies found")
    expect(found).to_contain_text("2 copies found, 1 new")
    expect_pictures(found.locator("img"))
    assert reviews() == ["accepted"]
    press(page, "Skip")
    expect(yes).to_be_enabled()
    keys(page, "y")
    expect(page.get_by_text("1 question skipped.")).to_be_visible()

    page.get_by_role("link", name="Its examples").click()
    examples = page.get_by_role("list", name="Examples").get_by_role("listitem")
    expect(examples).to_have_count(3)
    (tmp_path / "logo.png").write_bytes(encoded(emblem(1), "PNG"))
    with page.expect_file_chooser() as choosing:
        press(page, "Add an example")
    choosing.value.set_files(tmp_path / "logo.png")
    expect(examples).to_have_count(4)
    press(page, "Remove the example An added file")
    confirm(page, "Remove")
    expect(examples).to_have_count(3)

    press(page, "Take back")
    confirm(page, "Take back")
    expect(notices(page)).to_contain_text("1 tag withdrawn, 3 kept")
    expect(page.get_by_text("No objects yet")).to_be_visible()
    assert [state for *_, state in stored(client)] == ["accepted"] * 3


def test_a_change_where_a_propagation_began_is_offered_for_every_copy(page, client, copies):
    propagate(client, "seed", "emblme", HERE)
    visit(page, "photo", id="seed", box=next(client.tags.boxes("seed")).box_id)
    for old, new in [("emblme", "emblm"), ("emblm", "emblem")]:
        press(page, f"Rename {old}")
        page.keyboard.type(new)
        confirm(page, "Rename")
    expect(notices(page)).to_contain_text("“emblme” was propagated from here")
    press(page, "Correct everywhere")
    until(lambda: stored(client) == [("one", "emblem", "accepted"), ("seed", "emblem", "accepted")])
    until(lambda: [each.tag for each in client.standing_objects.list()] == ["emblem"])

    press(page, "Remove emblem")
    press(page, "Remove everywhere")
    expect(page.get_by_text("Undone: 1 tag withdrawn")).to_be_visible()
    assert (stored(client), list(client.standing_objects.list())) == ([], [])


def test_undoing_one_of_two_propagations_says_why_tags_stay(page, client, copies):
    first = propagate(client, "seed", "emblem", HERE)
    propagate(client, "seed", "emblem", HERE)
    visit(page, "operation", id=first.operation_id)
    press(page, "Undo all")
    confirm(page, "Undo it")
    expect(page.get_by_text("1 stays, because another operation also found")).to_be_visible()
    expect(cells(page)).to_have_count(1)
