"""Adding photos, and ordering, finding and exporting them."""

import csv
import hashlib
import json
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tagweave.client import PhotoFile
from tagweave.interchange.folders import list_photos
from tests.support.browsing import (
    cells,
    confirm,
    drop,
    expect_pictures,
    keys,
    notices,
    press,
    section,
    stored,
    visit,
)
from tests.support.raw_files import dng
from tests.support.scenes import HERE, emblem, encoded, scene
from tests.support.stack import until


@pytest.fixture
def tray(page):
    return page.get_by_role("region", name="Uploads")


def saved(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def albums_by_photo(client):
    return {photo.photo_id: list(photo.album_ids) for photo in client.photos.list()}


def test_a_drop_skips_what_an_import_skips(page, client, tray, tmp_path):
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
    listing = list_photos(tmp_path)
    expect(tray).to_contain_text("Added")
    assert tray.locator("p").inner_text() == f"{listing.skipped.total()} skipped (not photos)"
    assert [photo.photo_id for photo in client.photos.list()] == list(listing.photos) == [f"roll/{n}" for n in photos]


def test_keywords_come_with_dropped_photos_and_their_sidecars(page, client, tray, tmp_path):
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
    expect(tray).to_contain_text("Added 3 photos")
    expect(tray).to_contain_text("1 skipped (not photos) · 1 with keywords left out")
    expect(tray.get_by_role("listitem")).to_contain_text("c.jpg")
    assert stored(client) == [("a.jpg", "inside", "accepted"), ("b.jpg", "beside", "accepted")]
    assert client.photos.get("b.jpg").checksum == hashlib.sha256(plain).hexdigest()


def test_a_second_file_of_a_name_is_kept_and_replaces_the_first_only_on_request(page, client, tray, tmp_path):
    client.photos.add("IMG_0001.jpg", scene(1))
    client.tags.create("IMG_0001.jpg", "boat")
    [file] = saved(tmp_path, {"IMG_0001.jpg": scene(2, size=(100, 80))})
    drop(page, file)
    expect(tray).to_contain_text("so it was added as “IMG_0001 (2).jpg”")
    assert list(albums_by_photo(client)) == ["IMG_0001 (2).jpg", "IMG_0001.jpg"]
    assert stored(client) == [("IMG_0001.jpg", "boat", "accepted")]
    drop(page, file)
    expect(tray).to_contain_text("1 already here")

    expect(cells(page)).to_have_count(2)
    expect_pictures(cells(page).locator("img"))  # before one of their photos is deleted
    client.photos.delete("IMG_0001 (2).jpg")
    drop(page, file)
    press(page, "Replace…")
    expect(page.get_by_role("dialog")).to_contain_text("tags are lost for good")
    confirm(page, "Replace")
    expect(cells(page)).to_have_text(["IMG_0001.jpg"])
    expect(cells(page).locator("img")).to_have_js_property("naturalWidth", 100)


def test_an_open_album_takes_drops_without_duplicates_and_keeps_searches(page, client, tray, tmp_path, excused):
    excused.extend(["400", "404"])  # no groups are trained, and the open album is renamed
    files = {
        "DCIM/a.jpg": scene(1),
        "DCIM/100/b.jpg": scene(1) + b"b",
        "c.jpg": scene(1) + b"c",
        "more/d.jpg": scene(1) + b"d",
    }
    *_, loose, _ = saved(tmp_path, files)
    drop(page, tmp_path / "DCIM")
    expect(tray).to_contain_text("Added 2 photos")
    for album in ("DCIM/100", "DCIM"):
        press(page, "Close")
        visit(page, "album", album=album)
        drop(page, tmp_path / "DCIM")
        expect(tray).to_contain_text("2 already here")

    drop(page, loose, tmp_path / "more")
    expect(page.get_by_role("list", name="Photos and their tags").get_by_role("listitem")).to_have_count(3)
    client.albums.rename("DCIM", "Rome")
    visit(page, "album", album="Rome")
    drop(page, loose)
    expect(tray).to_contain_text("1 already here")
    assert albums_by_photo(client) == {
        "DCIM/100/b.jpg": ["DCIM/100"],
        "DCIM/a.jpg": ["Rome"],
        "DCIM/c.jpg": ["Rome"],
        "more/d.jpg": ["Rome", "more"],
    }
    page.get_by_label("Search", exact=True).fill("DCIM")
    keys(page, "Enter")
    expect(cells(page)).to_have_text(["by namea.jpg", "by namec.jpg"])


def test_an_upload_waits_out_an_outage_and_what_is_missing_is_listed_after_a_reload(
    page, client, tray, tmp_path, excused
):
    excused.append("Failed to load resource")
    lost, cut, unsent = saved(tmp_path, {"lost.jpg": scene(1), "cut.jpg": scene(1)[:900], "unsent.jpg": scene(1)})

    def stopping(route):
        client.photos.add("lost.jpg", scene(1))
        route.fulfill(status=500, body="Internal Server Error")

    page.route("**/upload?*photo=lost*", stopping, times=1)
    drop(page, lost, cut)
    expect(tray).to_contain_text("Added 1 photo")
    expect(tray.locator("p")).to_have_text("1 failed")

    page.route("**/upload?*", lambda route: None)
    drop(page, unsent)
    expect(tray).to_contain_text("Adding 1 file")
    page.on("dialog", lambda question: question.accept())
    page.reload()
    expect(tray.get_by_role("listitem").locator("bdi")).to_have_text(["cut.jpg", "unsent.jpg"])
    page.unroute_all(behavior="ignoreErrors")
    drop(page, unsent)
    expect(tray).to_contain_text("Added 1 photo")
    expect(tray.get_by_role("listitem").locator("bdi")).to_have_text(["cut.jpg"])


def test_many_photos_are_tagged_moved_and_deleted_and_albums_come_and_go(page, client, excused):
    client.photos.add("a", scene(1), album_ids=["roll"])
    list(client.photos.add_all(PhotoFile(name, scene(1), album_ids=["roll"]) for name in "bcd"))
    client.tags.create("a", "sea")
    visit(page, "photos", album="roll")
    cells(page).first.locator(".tick").click()
    cells(page).nth(2).click(modifiers=["Shift"])
    press(page, "Tag")
    page.keyboard.type("sea")
    confirm(page, "Tag")
    assert stored(client) == [(name, "sea", "accepted") for name in "abc"]
    keys(page, "z")
    until(lambda: stored(client) == [("a", "sea", "accepted")])

    keys(page, "End", "Space", "ArrowLeft", "Space")
    press(page, "Move")
    page.keyboard.type("best")
    confirm(page, "Move")
    expect(cells(page)).to_have_text(["a", "b"])
    assert albums_by_photo(client) == {"a": ["roll"], "b": ["roll"], "c": ["best"], "d": ["best"]}
    keys(page, "Control+a")
    press(page, "Take out")
    expect(notices(page)).to_contain_text("Took 2 photos out")
    keys(page, "z")
    expect(notices(page)).to_contain_text("Undone")
    expect(cells(page)).to_have_text(["a", "b"])
    cells(page).last.click(modifiers=["Control"])
    press(page, "Delete")
    confirm(page, "Delete")
    expect(cells(page)).to_have_text(["a"])

    excused.extend(["404", "400"])
    press(page, "Rename the album")
    page.keyboard.type("harbour")
    confirm(page, "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("harbour")
    press(page, "Delete the album")
    confirm(page, "Delete")
    press(page, "New album")
    page.keyboard.type("later\n")
    expect(page.get_by_text("This album is empty")).to_be_visible()
    assert [each.album_id for each in client.albums.list()] == ["best", "later"]
    assert albums_by_photo(client) == {"a": [], "c": ["best"], "d": ["best"]}

    page.route(
        "**/ListAlbums", lambda route: route.continue_(post_data=route.request.post_data_json | {"page_size": 1})
    )
    section(page, "Inbox")
    expect(page.get_by_label("Album").locator("option")).to_have_text(["Any", "best", "later"])

    name = f"{client.photos.library}-2"
    press(page, "New library")
    page.keyboard.type("My Photos\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("lower-case")
    assert "library_id" not in page.get_by_role("dialog").inner_text()
    page.get_by_label("Name", exact=True).fill(name)
    confirm(page, "Create")
    expect(page.get_by_role("heading", name=f"No photos in “{name}” yet")).to_be_visible()


def test_a_search_stays_approximate_if_only_an_earlier_page_was(page):
    pages = [{"photos": [], "approximate": True, "next_page_token": "next"}, {"photos": [], "approximate": False}]
    page.route(
        "**/SearchPhotos", lambda route: route.fulfill(json=pages[bool(route.request.post_data_json["page_token"])])
    )
    page.get_by_label("Search", exact=True).fill("red train")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Only the likeliest photos were searched")).to_be_visible()


def test_a_dropped_picture_finds_its_copies_and_tags_are_downloaded(page, client, tmp_path):
    client.photos.add("trip/é.jpg", scene(1, (1, HERE)), album_ids=["trip"])
    client.photos.add("../other", scene(1))
    client.tags.create("trip/é.jpg", "Zoë's", HERE)
    client.tags.create("../other", "sky")
    drop(page, *saved(tmp_path, {"logo.png": encoded(emblem(1), "PNG")}), y=50)
    expect(cells(page).first).to_contain_text("é.jpg")
    expect_pictures(page.locator("main img"))
    assert len(albums_by_photo(client)) == 2

    def download(kind):
        press(page, "Download tags")
        page.get_by_label("Format").select_option(kind)
        with page.expect_download() as saving:
            confirm(page, "Download")
        return saving.value

    section(page, "Photos")
    rows = csv.DictReader(download("csv").path().read_text("utf-8-sig").splitlines())
    assert {row["id"]: row["tags"] for row in rows} == {"../other": "sky", "trip/é.jpg": "Zoë's"}
    with zipfile.ZipFile(download("xmp").path()) as archive:
        sidecar, remarks = (archive.read(name).decode() for name in archive.namelist())
    assert ("Zoë's" in sidecar, remarks.startswith("../other: ")) == (True, True)
    visit(page, "photos", album="trip")
    expect(page.get_by_role("heading", level=1)).to_have_text("trip")
    coco = download("coco")
    assert coco.suggested_filename == "trip.json"
    assert [each["bbox"] for each in json.loads(coco.path().read_text())["annotations"]] == [[20, 30, 120, 120]]
