"""The whole path, in Chromium, against the page that `tagweave up` serves."""

import hashlib
import re

import psutil
from PIL import Image
from playwright.sync_api import expect

from tagweave.client import PhotoFile
from tagweave.domain.vision.box import Box
from tagweave.interchange.folders import list_photos
from tagweave.web.links import fresh_link
from tests.support.browsing import cells, confirm, drag, drop, expect_pictures, press, section, stored, visit
from tests.support.raw_files import dng
from tests.support.scenes import HERE, THERE, emblem, encoded, outline, scene, view
from tests.support.stack import until
from tests.support.teaching import teach

ALBUM = "trip #1?/50% 🌊"
SEED, ONE, TWO = (f"{ALBUM}/{name}" for name in ("a&b=<img src=x>.jpg", "one", "two.JPG"))
TAG = '<b>AC/DC</b> "%20" 上海'


def test_a_link_signs_one_browser_in_and_leaves_no_token(visitor, stack, excused):
    link = fresh_link(stack.data)
    visitor.goto(link.partition("#")[0])
    expect(visitor.get_by_text("tagweave web link")).to_be_visible()
    visitor.goto(link)
    expect(visitor.get_by_role("heading", name="Photos", exact=True)).to_be_visible()
    history = visitor.context.new_cdp_session(visitor).send("Page.getNavigationHistory")["entries"]
    assert not any("sign-in" in entry["url"] for entry in history)
    assert visitor.evaluate("document.cookie") == ""
    assert visitor.context.cookies("http://127.0.0.1:1/") == []  # what a server on another port would be sent

    visitor.reload()
    press(visitor, "Preferences of tester")
    press(visitor, "Sign out")
    expect(visitor.get_by_role("heading", name="Sign in to tagweave")).to_be_visible()
    visitor.goto(link)
    expect(visitor.get_by_role("alert")).to_have_text("This link has been used, or has expired.")
    excused.append("401")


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
    [tagging] = client.tags.list()
    assert (tagging.tag, tagging.user, outline(tagging.box)) == (TAG, "Zoë", HERE)

    press(page, "Next photo")
    expect(page.get_by_role("heading", level=1)).to_have_text(ONE)
    drag(page, THERE[2:], THERE[:2])
    offer = page.get_by_role("button", name=f"Add {TAG},")
    expect_pictures(offer.locator("img"))
    page.keyboard.type("<B>a")
    expect(page.get_by_role("listbox", name="Existing tags").get_by_role("option")).to_have_text(f"{TAG}1 photo")
    page.get_by_label("Add a tag").clear()
    offer.click()
    press(page, f"Propagate {TAG}")

    expect(page.get_by_text("2 to review")).to_be_visible()
    found = cells(page).and_(page.locator("[data-state=suggested]"))
    expect_pictures(found.locator("img"))
    scores = [int(re.search(r"(\d+)%, \w+$", cell.get_attribute("aria-label"))[1]) for cell in cells(page).all()]
    assert scores == sorted(scores, reverse=True)
    for key in ("Control+a", "r"):
        page.keyboard.press(key)
    expect(page.get_by_text("All reviewed")).to_be_visible()
    for key in ("z", "End", "a", "u"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_be_visible()
    assert sorted(state for *_, state in stored(client, photo_id=TWO)) == ["accepted", "suggested"]
    confirm(page, "Undo it")
    expect(page.get_by_text("Undone: 1 tag withdrawn")).to_be_visible()
    assert stored(client) == [(name, TAG, "accepted") for name in (SEED, ONE, TWO)]


def test_a_drop_skips_what_an_import_skips(page, client, tmp_path):
    picture, video = Image.new("RGB", (8, 8)), b"\0\0\0\x18ftypmp42"
    tiff = encoded(picture, "TIFF")
    photos = {"a.dng": dng(scene(1)), "bitmap": encoded(picture, "BMP"), "scan.lrdata": tiff}
    others = {"b.jpg": b"\xff\x0a", "clip.jpg": video}
    in_folders = [
        "@eaDir/a.jpg",
        "@Recycle/a.jpg",
        "Previews.lrdata/0/a",
        "Previews.lrdata/b",
        "My.PhotosLibrary/a.jpg",
    ]
    others |= dict.fromkeys([*in_folders, "._a.jpg", "clip.THM"], encoded(picture, "JPEG"))
    for name, data in (photos | others).items():
        (tmp_path / "roll" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "roll" / name).write_bytes(data)
    drop(page, tmp_path / "roll")
    tray, listing = page.get_by_role("region", name="Uploads"), list_photos(tmp_path)
    expect(tray).to_contain_text("Added")
    assert tray.locator("p").inner_text() == f"{listing.skipped.total()} skipped (not photos)"
    assert [photo.photo_id for photo in client.photos.list()] == list(listing.photos) == [f"roll/{n}" for n in photos]


def test_keywords_come_with_dropped_photos_and_their_sidecars(page, client, tmp_path):
    def packet(keyword):
        return (
            '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag>'
            f"<rdf:li>{keyword}</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
        ).encode()

    plain = scene(1)
    files = {
        "a.jpg": encoded(emblem(1), "JPEG", xmp=packet("inside")),
        "b.jpg": plain,
        "B.XMP": packet("beside"),
        "c.jpg": plain,
        "c.jpg.xmp": packet("cut")[:150],
        "d.xmp": packet("alone"),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    drop(page, *(tmp_path / name for name in files))
    tray = page.get_by_role("region", name="Uploads")
    expect(tray).to_contain_text("Added 3 photos")
    expect(tray).to_contain_text("1 skipped (not photos) · 1 with keywords left out")
    expect(tray.get_by_role("listitem")).to_contain_text("c.jpg")
    assert stored(client) == [("a.jpg", "inside", "accepted"), ("b.jpg", "beside", "accepted")]
    assert client.photos.get("b.jpg").checksum == hashlib.sha256(plain).hexdigest()


def test_boxes_are_moved_resized_renamed_and_deleted(page, client, excused):
    client.photos.add("..", scene(1, (1, HERE)))
    client.tags.create("..", "emblme", HERE)

    def outlines():
        return [outline(each.box) for each in client.tags.boxes()]

    visit(page, "photo", id="..")
    drag(page, (80, 80), (80, 80))
    drag(page, (80, 80), (40, 100))
    until(lambda: outlines() == [Box(0, 50, 120, 170)])  # it stops at the edge
    drag(page, (120, 170), (150, 200))
    until(lambda: outlines() == [Box(0, 50, 150, 200)])
    for key in ("ArrowRight", "Shift+ArrowUp"):
        page.keyboard.press(key)

    # The save, which draws the panel again, comes between a click's press and its release.
    page.get_by_role("button", name="Rename emblme").hover()
    page.mouse.down()
    until(lambda: outlines() == [Box(4, 50, 154, 196)])
    page.wait_for_timeout(200)  # for the page to hear of it; the test holds either way
    page.mouse.up()
    page.keyboard.type("emblem")
    confirm(page, "Rename")
    assert stored(client) == [("..", "emblem", "accepted")]
    page.keyboard.press("Delete")
    confirm(page, "Delete")
    assert outlines() == []

    page.keyboard.type("n\nmiddle\n")
    until(lambda: outlines() == [Box(106, 80, 214, 160)])
    press(page, "Delete the photo")
    confirm(page, "Delete")
    expect(page.get_by_role("heading", name="No photos in")).to_be_visible()
    visit(page, "photo", id="..")
    expect(page.get_by_role("alert")).to_contain_text("Not found")
    excused.append("404")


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
    waiting.first.focus()
    page.keyboard.press("a")
    page.evaluate("elapse()")
    until(lambda: stored(client, tag="cat")[0][2] == "accepted")
    page.keyboard.press("r")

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
    page.reload()  # before the time to undo has passed
    until(lambda: stored(client, tag="coffee") == [("cup.jpg", "coffee", "rejected")])
    expect(page.get_by_label("Operation")).to_have_value(cups.operation_id)

    visit(page, "photo", id="2.jpg")
    press(page, "Accept cat")
    expect(page.get_by_role("button", name="Remove cat")).to_be_visible()


def test_tags_are_searched_renamed_merged_and_blocked(page, client):
    for name, tag in {"a": "Paris", "b": "Pariss", "c": "boat"}.items():
        client.photos.add(name, scene(1))
        client.tags.create(name, tag)

    section(page, "Tags")
    rows = page.get_by_role("list", name="Tags").get_by_role("listitem")
    for tag in ("Paris", "Pariss"):
        page.get_by_label(f"Select {tag}", exact=True).check()
    press(page, "Merge 2 tags")
    confirm(page, "Merge")
    expect(rows).to_have_text(["Paris2 photos", "boat1 photo"])
    press(page, "Rename boat")
    page.keyboard.type("river barge")
    confirm(page, "Rename")
    press(page, "Block river barge")
    confirm(page, "Block")
    page.get_by_role("link", name="Blocklist").click()
    expect(rows).to_have_text(["river bargeblocked1 photo"])
    press(page, "Unblock river barge")
    expect(page.get_by_text("Nothing is blocked")).to_be_visible()

    page.keyboard.press("Tab")
    page.get_by_label("Search", exact=True).fill("par")
    page.get_by_role("option", name="Paris").click()
    expect(cells(page)).to_have_text(["a", "b"])
    page.keyboard.type("/barge\n")
    expect(cells(page)).to_have_text(["by tagc"])

    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("Photos", "Inbox", "Tags", "Activity"):
        section(page, name)
        assert page.locator("html, main").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")


def test_a_long_grid_holds_what_is_in_view_and_a_replaced_photo_shows_anew(page, client, tmp_path):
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

    page.keyboard.press("Home")
    (tmp_path / "000.jpg").write_bytes(scene(2, size=(100, 80)))
    with page.expect_file_chooser() as choosing:
        press(page, "Add photos")
    choosing.value.set_files(tmp_path / "000.jpg")
    press(page, "Replace")
    expect(page.get_by_role("option", name="000.jpg").locator("img")).to_have_js_property("naturalWidth", 100)
