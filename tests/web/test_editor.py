"""Drawing and changing boxes stores what the person sees."""

import pytest
from playwright.sync_api import expect

from tagweave.domain.vision.box import Box
from tests.support.browsing import (
    catch_up,
    cells,
    confirm,
    drag,
    keys,
    notices,
    on_screen,
    press,
    stored,
    suggest,
    visit,
)
from tests.support.scenes import HERE, THERE, outline, scene
from tests.support.stack import until


@pytest.fixture
def editor(client, page):
    """With no searches for the boxes that are drawn, since they would take most of the time."""
    client.photos.add("..", scene(1, (1, HERE)))
    page.route("**/RecommendTags", lambda route: route.fulfill(json={"recommendations": [], "guesses": []}))
    visit(page, "photo", id="..")
    return page


def boxed(client):
    return {each.tag: outline(each.box) for each in client.tags.list()}


def test_a_box_is_moved_resized_renamed_and_deleted_and_each_is_undone(editor, client, excused):
    client.tags.create("..", "emblme", HERE)
    catch_up(editor)
    expect(editor.get_by_role("button", name="Box: emblme")).to_be_visible()
    drag(editor, (80, 80), (80, 80))
    drag(editor, (80, 80), (40, 100))
    until(lambda: boxed(client) == {"emblme": Box(0, 50, 120, 170)})  # it stops at the edge
    drag(editor, (121, 171), (151, 201))
    keys(editor, "ArrowRight", "Shift+ArrowUp")
    until(lambda: boxed(client) == {"emblme": Box(4, 50, 154, 196)})

    press(editor, "Rename emblme")
    editor.keyboard.type("embl")
    expect(editor.get_by_role("dialog").get_by_role("option")).to_have_count(1)  # the typo, clear of the button
    confirm(editor, "Rename")
    assert boxed(client) == {"embl": Box(4, 50, 154, 196)}
    expect(editor.get_by_role("button", name="Box: embl", exact=True)).to_be_visible()
    keys(editor, "Delete")
    until(lambda: not list(client.tags.boxes()))

    for tag, box in [("embl", (4, 50, 154, 196)), ("emblme", (4, 50, 154, 196)), ("emblme", (0, 50, 150, 200))]:
        keys(editor, "z")
        until(lambda tag=tag, box=box: boxed(client) == {tag: box})
    keys(editor, "z", "z")
    until(lambda: boxed(client) == {"emblme": HERE})

    press(editor, "Delete the photo")
    editor.go_back()
    expect(editor.get_by_role("dialog")).to_have_count(0)
    cells(editor).click()
    press(editor, "Delete the photo")
    confirm(editor, "Delete")
    expect(editor.get_by_role("heading", name="No photos in")).to_be_visible()
    visit(editor, "photo", id="..")
    expect(editor.get_by_role("alert")).to_contain_text("Not foundThere is no photo")
    excused.append("404")


def test_each_box_keeps_the_outline_and_the_words_that_it_was_given(editor, client, library, stack_catalog):
    loose, tight, tiny = Box(160, 60, 320, 240), Box(200, 120, 270, 190), Box(200, 20, 209, 29)
    suggest(stack_catalog, library, {"..": "cup"}, loose)
    drag(editor, HERE[:2], HERE[2:])
    editor.keyboard.type("first")  # and no Enter
    drag(editor, (150, 160), (30, 40))  # which overlaps it by far more than half
    editor.keyboard.type("second\n")
    drag(editor, tight[:2], tight[2:])
    editor.keyboard.type("Cup\n")
    drag(editor, (10, 200), (50, 230))
    editor.keyboard.type("never")
    keys(editor, "Escape", "Escape")
    drag(editor, tiny[:2], tiny[2:])
    editor.keyboard.type("tiny\n")
    wanted = {"first": HERE, "second": Box(30, 40, 150, 160), "cup": tight, "tiny": tiny}
    until(lambda: boxed(client) == wanted)
    expect(editor.locator(".boxes .box")).to_have_count(4)
    assert len(list(client.tags.boxes())) == 4

    expect(editor.get_by_role("button", name="Propagate tiny")).to_be_visible()
    assert editor.get_by_role("button", name="Box: tiny").bounding_box()["width"] < 22
    drag(editor, (204, 24), (234, 34))
    until(lambda: boxed(client)["tiny"] == Box(230, 30, 239, 39))
    keys(editor, "z", "z")
    until(lambda: len(list(client.tags.boxes())) == 3)
    keys(editor, "n", "Enter")
    editor.keyboard.type("middle\n")
    until(lambda: boxed(client).get("middle") == Box(106, 80, 214, 160))


def test_a_move_and_a_decision_on_top_of_it_outlast_a_cut_and_a_reload(editor, client, library, stack_catalog, excused):
    suggest(stack_catalog, library, {"..": "cup"})
    catch_up(editor)
    press(editor, "cup")
    editor.on("dialog", lambda question: question.accept())
    editor.route("**/RedrawBox", lambda route: route.abort())
    drag(editor, (80, 80), (90, 80))
    keys(editor, "a")
    expect(editor.get_by_role("alert")).to_contain_text("2 changes not saved yet")
    editor.reload()
    editor.unroute("**/RedrawBox")
    until(lambda: catch_up(editor) or stored(client) == [("..", "cup", "accepted")])
    assert boxed(client) == {"cup": Box(30, 30, 150, 150)}

    other = client.libraries.create(f"{library}-2", auto_predict=False).library_id
    client.photos.in_library(other).add("..", scene(1, (1, HERE)))
    editor.route("**/CreateTagging", lambda route: route.abort())
    drag(editor, THERE[:2], THERE[2:])
    editor.keyboard.type("waiting\n")
    visit(editor, "photo", id="..", library=other)
    expect(editor.get_by_text("Click an object, or drag across it.")).to_be_visible()  # it has no box
    excused.append("Failed to load resource")


def test_a_zoomed_photo_is_panned_and_drawn_on_in_its_own_pixels(editor, client):
    point = on_screen(editor, (60, 60))
    editor.mouse.move(*point)
    editor.mouse.wheel(0, -555)
    expect(editor.get_by_role("button", name="Fit the photo")).to_have_text("400%")
    assert on_screen(editor, (60, 60)) == pytest.approx(point, abs=3)  # a wheel event has whole pixels
    editor.keyboard.down(" ")
    drag(editor, (90, 90), (70, 80))
    editor.keyboard.up(" ")
    assert on_screen(editor, (80, 70)) == pytest.approx(point, abs=4)
    drag(editor, (85, 75), (101, 90))
    editor.keyboard.type("detail\n")
    until(lambda: boxed(client) == {"detail": Box(85, 75, 101, 90)})
    keys(editor, "Escape", "0")
    assert on_screen(editor, (60, 60)) == pytest.approx(point, abs=1)

    drag(editor, THERE[:2], THERE[2:])
    editor.keyboard.type("meant for the old picture")
    client.photos.add("..", scene(1), replace=True)
    catch_up(editor)
    expect(editor.get_by_role("heading", name="Whole photo")).to_be_visible()
    editor.get_by_label("Add a tag").press_sequentially("new\n")
    assert until(lambda: stored(client, tag="new"))
    assert not stored(client, tag="meant for the old picture")


def test_no_deletion_or_undo_erases_what_another_person_did(editor, client, library, excused):
    ann = client.tags.in_library(library, "ann")
    boat = client.tags.create("..", "boat", THERE)
    visit(editor, "photo", id="..", box=boat.box_id)
    entry = editor.get_by_label("Add a tag")
    entry.press_sequentially("sail\n")
    ann.review(reject=until(lambda: list(ann.list(tag="sail"))))
    catch_up(editor)
    expect(editor.get_by_text("rejected by ann")).to_be_visible()
    entry.blur()
    keys(editor, "z")
    expect(notices(editor)).to_contain_text("Not saved. 'sail' stays, because 'ann' has rejected it")

    editor.route("**/ListBoxes", lambda route: None)
    editor.route("**/ListTaggings", lambda route: None)
    ann.create("..", "ship", box_id=boat.box_id)
    entry.press_sequentially("ship\n")
    expect(editor.get_by_role("button", name="Remove ship")).to_be_visible()
    entry.blur()
    keys(editor, "z")
    expect(notices(editor)).to_contain_text("Nothing to undo")

    ann.create("..", "yacht", box_id=boat.box_id)
    press(editor, "Delete the box")
    expect(notices(editor)).to_contain_text("Not saved. 'yacht' stays, because 'ann' wrote it")
    assert [each[1:] for each in stored(client)] == [
        ("boat", "accepted"),
        ("sail", "rejected"),
        ("ship", "accepted"),
        ("yacht", "accepted"),
    ]
    excused.append("Failed to load resource")


def test_what_waits_out_an_outage_does_not_land_on_a_picture_that_took_the_photos_place(editor, client, excused):
    excused.append("Failed to load resource")
    outage = [True]
    editor.route("**/CreateTagging", lambda route: route.abort() if outage else route.continue_())
    visit(editor, "photo", id="..")
    drag(editor, (40, 40), (120, 120))
    editor.keyboard.type("emblem\n")
    expect(editor.get_by_role("alert")).to_contain_text("1 change not saved yet")
    client.photos.add("..", scene(2), replace=True)
    outage.clear()
    catch_up(editor)
    expect(notices(editor)).to_contain_text("Not saved: “emblem”. '..' holds a different file now")
    assert (stored(client), list(client.tags.boxes())) == ([], [])
