"""The whole path, in Chromium, against the page that `tagweave up` serves."""

import re

import psutil
from playwright.sync_api import expect

from tagweave.client import PhotoFile
from tests.support.browsing import (
    cells,
    confirm,
    drag,
    drop,
    expect_pictures,
    keys,
    notices,
    press,
    section,
    stored,
    visit,
)
from tests.support.scenes import HERE, THERE, outline, scene, view
from tests.support.stack import until
from tests.support.teaching import teach

ALBUM = "trip #1?/50% 🌊"
SEED, ONE, TWO = (f"{ALBUM}/{name}" for name in ("a&b=<img src=x>.jpg", "one", "two.JPG"))
TAG = '<b>AC/DC</b> "%20" 上海'


def test_photos_are_dropped_boxed_propagated_reviewed_and_undone(page, client, tmp_path):
    files = {
        SEED: scene(1, (1, HERE)),
        ONE: scene(2, (1, THERE)),
        TWO: scene(3, (1, HERE), (1, THERE)),
        f"{ALBUM}/cut.jpg": scene(4)[:900],
        f"{ALBUM}/clip.mov": b"no photo",
        f"{ALBUM}/._two.JPG": scene(4),
    }
    (tmp_path / ALBUM).mkdir(parents=True)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    client.libraries.update(client.photos.library, suggest_only=True)
    drop(page, tmp_path / "trip #1?")
    tray = page.get_by_role("region", name="Uploads")
    expect(tray).to_contain_text("Added 3 photos")
    expect(tray).to_contain_text("2 skipped (not photos) · 1 failed")
    expect(tray.get_by_role("listitem")).to_contain_text("cut.jpg")
    tray.get_by_text("Which were skipped").click()
    assert sorted(tray.locator(".skipped li").all_inner_texts()) == [f"{ALBUM}/._two.JPG", f"{ALBUM}/clip.mov"]
    press(page, "Close")
    assert [(photo.photo_id, photo.album_ids) for photo in client.photos.list()] == [
        (name, [ALBUM]) for name in (SEED, ONE, TWO)
    ]

    press(page, "Preferences of tester")
    page.get_by_label("Your name").fill("Zoë")
    confirm(page, "Save")
    section(page, "Albums")
    page.get_by_role("option", name=f"{ALBUM}, 3 photos").click()
    expect(cells(page)).to_have_count(3)
    expect_pictures(cells(page).locator("img"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(SEED)
    drag(page, HERE[:2], HERE[2:])
    page.keyboard.type(f"{TAG}\n")
    expect(page.get_by_role("button", name=f"Box: {TAG}")).to_be_visible()
    [tagging] = until(lambda: list(client.tags.list()))
    assert (tagging.tag, tagging.user, outline(tagging.box)) == (TAG, "Zoë", HERE)

    press(page, "Next photo")
    expect(page.get_by_role("heading", level=1)).to_have_text(ONE)
    drag(page, THERE[2:], THERE[:2])
    offer = page.get_by_role("button", name=f"Add {TAG},")
    expect_pictures(offer.locator("img"))
    page.keyboard.type("<B>a")
    expect(page.get_by_role("listbox", name="Existing tags").get_by_role("option")).to_have_text(f"{TAG}1 photo")
    offer.dblclick()
    expect(page.get_by_role("button", name=f"Propagate {TAG}")).to_be_visible()
    expect(page.get_by_label("Add a tag")).to_have_value("")
    page.get_by_role("button", name=f"Box: {TAG}").focus()
    keys(page, "p", "p")

    expect(page.get_by_text("2 to review")).to_be_visible()
    found = cells(page).and_(page.locator("[data-state=suggested]"))
    expect_pictures(found.locator("img"))
    scores = [int(re.search(r"(\d+)%, \w+$", cell.get_attribute("aria-label"))[1]) for cell in cells(page).all()]
    assert scores == sorted(scores, reverse=True)
    assert len(list(client.operations.list())) == 1
    keys(page, "Control+a", "r")
    expect(page.get_by_text("All reviewed")).to_be_visible()
    keys(page, "z", "End", "a", "u")
    until(lambda: sorted(state for *_, state in stored(client, photo_id=TWO)) == ["accepted", "suggested"])
    confirm(page, "Undo it")
    expect(page.get_by_text("Undone: 1 tag withdrawn")).to_be_visible()
    expect(page.get_by_text("stays, because a person has decided")).to_be_visible()
    assert stored(client) == [(name, TAG, "accepted") for name in (SEED, ONE, TWO)]


def test_a_propagation_shows_its_progress_and_can_be_cancelled(page, client, stack):
    client.photos.add("seed", scene(1, (1, HERE)))
    client.photos.add("copy", scene(2, (1, THERE)))
    detector = stack.service("detector")
    detector.suspend()
    try:
        until(lambda: detector.status() == psutil.STATUS_STOPPED)  # until then, its threads can still answer
        visit(page, "operation", id=client.objects.propagate("seed", "emblem", HERE).operation_id)
        expect(page.get_by_role("progressbar", name="Looking for every copy")).to_be_visible()
        press(page, "Cancel")
        expect(page.get_by_text("Cancelled: Nothing found")).to_be_visible()
    finally:
        detector.resume()
    assert stored(client) == [("seed", "emblem", "accepted")]


def test_an_album_is_matched_and_its_tags_are_reviewed(page, client):
    teach(client)
    list(client.photos.add_all(PhotoFile(f"{n}.jpg", view("chelsea.png", n), album_ids=["sofa"]) for n in range(3)))
    client.photos.add("cup.jpg", view("coffee.png", 0), album_ids=["table"])
    cups = client.operations.wait(client.suggestions.start("table"))

    visit(page, "album", album="sofa")
    expect(page.locator(".group bdi")).to_have_text(["pets"])
    press(page, "Suggest tags")
    waiting = page.get_by_role("group", name="cat, suggested")
    expect(waiting).to_have_count(3)
    expect(notices(page)).to_contain_text(f"“sofa”: {len(stored(client, album_id='sofa'))} suggested.")
    waiting.first.get_by_role("button", name="Accept cat").dblclick()
    waiting.first.focus()
    page.keyboard.press("r")
    until(lambda: stored(client, tag="cat")[1][2] == "rejected")

    section(page, "Inbox")
    expect(cells(page)).to_have_count(2)
    assert [state for *_, state in stored(client, tag="cat")] == ["accepted", "rejected", "suggested"]
    for label, value, count in [("Tag", "Cat", 1), ("User", "nobody", 0), ("Score to", "1", 0)]:
        field = page.get_by_role("form", name="Filters").get_by_label(label).first
        for text, cell_count in ((value, count), ("", 2)):
            field.fill(text)
            field.blur()
            expect(cells(page)).to_have_count(cell_count)
    page.get_by_label("Operation").select_option(cups.operation_id)
    expect(cells(page)).to_have_count(1)
    cells(page).click()
    page.keyboard.press("r")
    page.reload()
    until(lambda: stored(client, tag="coffee") == [("cup.jpg", "coffee", "rejected")])
    expect(page.get_by_label("Operation")).to_have_value(cups.operation_id)

    visit(page, "photo", id="2.jpg")
    press(page, "Accept cat")
    expect(page.get_by_role("button", name="Remove cat")).to_be_visible()


def test_tags_are_searched_renamed_merged_and_blocked(page, client, excused):
    for name, tag in {"a": "Paris", "b": "Pariss", "c": "boat"}.items():
        client.photos.add(name, scene(1))
        client.tags.create(name, tag)

    section(page, "Tags")
    rows = page.get_by_role("list", name="Tags").get_by_role("listitem")
    for tag in ("Paris", "Pariss"):
        page.get_by_label(f"Select {tag}", exact=True).check()
    press(page, "Merge 2 tags")
    page.keyboard.type("Paris")
    expect(page.get_by_role("dialog").get_by_role("option")).to_have_count(2)  # and they leave the button free
    confirm(page, "Merge")
    expect(rows).to_have_text(["Paris2 photos", "boat1 photo"])
    press(page, "Rename boat")
    page.keyboard.type("Paris\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(re.compile("^'Paris' is in use; merge"))
    excused.append("409")
    page.get_by_label("New name").fill("river barge")
    confirm(page, "Rename")
    press(page, "Block river barge")
    confirm(page, "Block")
    page.get_by_role("link", name="Blocklist").click()
    expect(rows).to_have_text(["river bargeblocked1 photo"])
    press(page, "Unblock river barge")
    expect(page.get_by_text("Nothing is blocked")).to_be_visible()

    page.get_by_label("Search", exact=True).fill("barge")
    page.get_by_role("option", name="river barge").click()
    expect(cells(page)).to_have_text(["c"])
    page.get_by_role("link", name="Remove the filter river barge").click()
    expect(cells(page)).to_have_count(3)
    page.keyboard.type("/barge\n")
    expect(cells(page)).to_have_text(["by tagc"])

    client.tags.create("b", "river barge")
    visit(page, "photos", tag="Paris")
    expect(cells(page)).to_have_text(["a", "b"])
    page.keyboard.type("/barge\n")
    expect(cells(page)).to_have_text(["by tagb"])


def test_a_long_grid_holds_what_is_in_view(page, client):
    data = scene(1)
    client.photos.add("000.jpg", data)
    assert not any(each.error for each in client.photos.add_all(PhotoFile(f"{n:03}.jpg", data) for n in range(230)))
    page.reload()
    expect_pictures(cells(page).first.locator("img"))
    page.keyboard.press("End")
    expect(cells(page).last).to_have_text("229.jpg")
    assert cells(page).count() < 60
    page.keyboard.press("Enter")
    expect(page.get_by_text("230 of 230")).to_be_visible()
    page.keyboard.press("Escape")
    expect(cells(page).last).to_be_in_viewport()
    expect(cells(page).last).to_have_text("229.jpg")
