import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from tests.support.flickr_server import KEY, FlickrServer
from tests.support.scenes import taken, view
from tests.support.teaching import teach


def test_flickr_goes_on_past_a_closed_pool_and_keeps_its_key_to_itself(stack, library, lines):
    with FlickrServer() as server:
        server.add_group("1@N01", "Rome, closed", [])
        server.add_group("2@N01", "Rome", [server.photo(1), server.photo(2, license="2")])
        server.private.add("1@N01")
        local = {"TAGWEAVE_FLICKR_ENDPOINT": server.endpoint, "TAGWEAVE_FLICKR_KEY": KEY, "no_proxy": "*"}
        words = ["flickr", "rome", "--licence", "by-nc", "--rate", 10**9]
        done = stack.run(*words, library=library, check=False, **local)  # a process, so all that it writes is seen
    assert done.returncode == 1
    assert "Rome, closed (1@N01): You don't have permission" in done.stderr
    assert "Added 1 photo from 2 pools." in done.stderr
    assert KEY not in done.stdout + done.stderr
    [photo] = lines("groups", "photos", "Rome (2@N01)")
    assert (photo["owner"], photo["licence"], photo["raw"]) == ("2@N00", "Attribution-NonCommercial License", True)


@pytest.mark.parametrize(("zone", "end"), [("-04:00", "13:05"), ("+05:30", "03:35"), ("", "09:05")])
def test_an_event_ends_in_its_own_zone_for_people_and_in_utc_for_programs(lines, run, tmp_path, zone, end):
    for minute in "05":
        exif = Image.Exif()
        exif[IFD.Exif] = {Base.DateTimeOriginal: f"2012:06:29 09:0{minute}:00", Base.OffsetTimeOriginal: zone}
        Image.new("RGB", (32, 32)).save(tmp_path / f"{minute}.jpg", exif=exif)
    assert f"2012-06-29T09:05:00{zone or 'Z'}" in run("events", tmp_path).stdout
    assert [event["end"] for event in lines("events", tmp_path)] == [f"2012-06-29T{end}:00Z"]


def test_a_roll_has_the_same_events_as_files_and_once_imported(lines, client, tmp_path):
    teach(client)
    roll = {"a.jpg": taken(view("chelsea.png", 7), 1), "b.jpg": taken(view("rocket.jpg", 7), 5, 42)}
    for name, data in {**roll, "c.jpg": view("coffee.png", 7)}.items():
        (tmp_path / name).write_bytes(data)
        client.photos.add(name, data)
    assert [(each["album"], each["group"]) for each in lines("annotate", tmp_path, "--events")] == [
        ("2024-05-01T12:00:00Z", "pets"),
        ("2024-05-05T12:00:00Z", "space"),
        ("undated", None),
    ]
    assert lines("events", tmp_path) == lines("events", "--save")
    assert [album.photo_count for album in client.albums.list()] == [1, 1]

    assert lines("suggest", "--top", 1)[0]["suggested"] == 3
    client.tags.review(accept=[each.tagging_id for each in client.tags.list("a.jpg")])
    assert [each["album"] for each in lines("groups", "add-album", "--all")] == ["2024-05-01T12:00:00Z"]
    [cat] = lines("vocabulary", "drop", "CAT")
    assert (cat["tag"], cat["learned"], cat["override"]) == ("cat", True, "drop")
