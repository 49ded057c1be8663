"""Dates and places through `import`, as files and sidecars change."""

from contextlib import closing

import pytest

from tagweave.client import InvalidArgument, PhotoFile
from tagweave.store.catalog import schema
from tagweave.store.catalog.database import Catalog
from tagweave.v1.photos_pb2 import Capture
from tests.support.folders import save
from tests.support.packets import packet
from tests.support.scenes import HERE, THERE, scene, taken

A = scene(1, (1, HERE), (11, THERE))


def sidecar(date, place=""):
    names = 'xmlns:exif="http://ns.adobe.com/exif/1.0/"'
    fields = {"DateTimeOriginal": date, "GPSLatitude": place and f"{place}S", "GPSLongitude": place and f"{place}W"}
    return packet("".join(f"<exif:{name} {names}>{text}</exif:{name}>" for name, text in fields.items() if text))


@pytest.fixture
def imported(lines, tmp_path):
    def imported(files):
        [sent] = lines("import", save(tmp_path, files))
        [photo] = lines("photos", "list")
        return sent["outcome"], photo["capture_date"], photo["place"]

    return imported


def test_a_correction_comes_across_and_stays_until_another_does(imported, lines, client, tmp_path):
    assert imported({"a.jpg": taken(A, 1, 42)}) == ("added", "2024-05-01T12:00:00", [42, 12])
    assert imported({"a.xmp": sidecar("1985-07", "10,30")}) == ("updated", "1985-07", [-10.5, -10.5])
    assert imported({}) == ("unchanged", "1985-07", [-10.5, -10.5])
    assert lines("events") == lines("events", tmp_path)
    assert client.photos.get("a.jpg").file_capture_time.ToJsonString() == "2024-05-01T12:00:00Z"
    assert imported({"a.xmp": sidecar("2024-05-01T12:00:00")})[:2] == ("updated", "2024-05-01T12:00:00")
    imported({"a.xmp": sidecar("1992")})
    (tmp_path / "a.jpg").rename(tmp_path / "b.jpg")  # and its sidecar is left behind
    assert imported({}) == ("moved", "1992", [-10.5, -10.5])
    assert imported({"b.jpg": taken(A, 2, 42)}) == ("replaced", "2024-05-02T12:00:00", [-10.5, -10.5])


def test_a_date_from_a_name_outlasts_the_name(imported, tmp_path):
    imported({"IMG-20210304-WA0001.jpg": A})
    (tmp_path / "IMG-20210304-WA0001.jpg").rename(tmp_path / "party.jpg")
    assert imported({}) == ("moved", "2021-03-04", None)


def test_a_photo_stored_without_a_zone_keeps_its_event_and_learns_the_rest(imported, lines, stack, library):
    imported({"a.jpg": taken(A, 1, 42)})
    events = lines("events")
    with closing(Catalog(stack.data / "catalog.sqlite")) as catalog, catalog.writing(library) as tx:
        tx.update(schema.contents, {"capture_date": ""})  # as release 0.1.0 left it
    [photo] = lines("photos", "list")
    assert (photo["capture_date"], photo["capture_time"], lines("events")) == (None, "2024-05-01T12:00:00Z", events)
    assert imported({}) == ("updated", "2024-05-01T12:00:00", [42, 12])


def test_a_correction_is_for_one_photo_and_must_be_a_date_and_a_place(client):
    given = [Capture(date="1985"), None, Capture(date="soon"), Capture(place={"latitude": 91})]
    sent = client.photos.add_all(PhotoFile(str(number), A, correction=each) for number, each in enumerate(given))
    errors = {each.file.photo_id: each.error for each in sent}
    assert [photo.capture_date for photo in client.photos.list()] == ["1985", ""]
    assert isinstance(errors["2"], InvalidArgument) and "correction.date" in str(errors["2"])
    assert "correction.place" in str(errors["3"])
