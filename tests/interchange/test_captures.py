import json

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from tagweave.interchange.captures import Captures
from tagweave.interchange.folders import list_photos
from tagweave.interchange.pairs import Pairs
from tests.support.folders import save
from tests.support.picture_files import chunk, png, xmp
from tests.support.raw_files import dng
from tests.support.scenes import encoded, scene, taken

BLANK = encoded(Image.new("L", (8, 8)), "JPEG")
NOON = taken(BLANK, 1, north=42)
LONG = "Screenshot of a long talk about the garden, no date"


def told(folder, files, name="a.jpg", remark=print):
    found = Captures(Pairs(), remark).of(save(folder, files) / name)
    capture = found.correction.over(found.capture)
    return str(capture.date), capture.place


def takeout(seconds, title="a.jpg", **more):
    return json.dumps({"title": title, "photoTakenTime": {"timestamp": str(seconds)}, **more})


def original(date):
    return xmp(f'exif:DateTimeOriginal="{date}"')


@pytest.mark.parametrize(
    ("sidecars", "date"),
    [
        ({"a.xmp": original("1985:07:01 12:00:00.000")}, "1985-07-01T12:00:00"),
        ({"a.jpg.xmp": xmp('xmp:CreateDate="1985"')}, "1985"),
        ({"a.xmp": original("1985"), "a.jpg.xmp": original("1992")}, "1992"),
        ({"a.xmp": original("1985"), "a.jpg.xmp": original("2024-05-01T12:00:00")}, "1985"),
        ({"a.xmp": original("2024-05-01T12:00:00-07:00")}, "2024-05-01T12:00:00-07:00"),
        ({"a.xmp": xmp('photoshop:DateCreated="2024-05-01"')}, "2024-05-01T12:00:00"),
        ({"a.xmp": original("0001:01:01 00:00:00"), "a.jpg.xmp": b"\xff\0<"}, "2024-05-01T12:00:00"),
        ({"a.jpg.json": takeout(1714564800 - 9 * 3600)}, "2024-05-01T12:00:00+09:00"),
        ({"a.jpg.json": takeout(1714564800)}, "2024-05-01T12:00:00"),
        ({"a.jpg.json": takeout(500_000_000)}, "1985-11-05T00:53:20Z"),
        ({"a.jpg.json": takeout(500_000_000), "a.xmp": original("1992")}, "1992"),
        ({"a.jpg.json": takeout(0), "a.json": '{"shapes": []}'}, "2024-05-01T12:00:00"),
    ],
)
def test_a_sidecar_s_date_outranks_the_file_s_unless_it_only_repeats_it(tmp_path, sidecars, date):
    assert told(tmp_path, {"a.jpg": NOON, **sidecars}) == (date, (42, 12))


def test_a_sidecar_that_copies_the_date_of_a_scan_corrects_nothing(tmp_path):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "1985:07:01 12:00:00", Base.DateTimeDigitized: "2024:05:01 12:00:00"}
    scan = encoded(Image.new("L", (8, 8)), "JPEG", exif=exif)
    assert told(tmp_path, {"a.jpg": scan, "a.xmp": xmp('xmp:CreateDate="2024-05-01T12:00:00"')})[0][:4] == "1985"


def test_a_place_comes_from_a_sidecar_or_from_takeout(tmp_path):
    nowhere, rome = {"latitude": 0.0, "longitude": 0.0}, {"latitude": 41.9, "longitude": 12.5}
    assert told(tmp_path, {"a.jpg": BLANK, "a.json": takeout(1, geoData=nowhere, geoDataExif=rome)})[1] == (41.9, 12.5)
    moved = xmp('exif:GPSLatitude="33,30.0S" exif:GPSLongitude="70,15,0W"')
    assert told(tmp_path, {"a.jpg": NOON, "a.xmp": moved})[1] == (-33.5, -70.25)


def test_a_raw_file_s_sidecar_dates_its_pair(tmp_path):
    assert told(tmp_path, {"a.jpg": scene(1), "a.dng": dng(scene(1)), "a.dng.xmp": original("1985")})[0] == "1985"


def test_the_name_is_the_last_resort(tmp_path):
    name = "IMG-20210304-WA0001.jpg"
    assert [told(tmp_path, {name: data}, name)[0] for data in (BLANK, NOON)] == ["2021-03-04", "2024-05-01T12:00:00"]


def test_notes_after_a_png_s_pixels_are_read_without_decoding_them(tmp_path):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {GPS.GPSDateStamp: "2024:05:01", GPS.GPSTimeStamp: (12, 0, 0)}
    hollow = png(50_000, 50_000, 8, 0, [], after=chunk(b"eXIf", exif.tobytes()[6:]))
    assert told(tmp_path, {"a.png": hollow}, "a.png")[0] == "2024-05-01T12:00:00Z"


def test_takeout_s_odd_names_each_find_their_own_json(tmp_path):
    files = {  # the photo, its JSON, and the title in that
        "a.jpg": ("a.jpg.supplemental-metadata.json", "a.jpg"),
        "a(1).jpg": ("a.jpg.supplemental-metadata(1).json", "a.jpg"),
        "B(2).JPG": ("B.JPG(2).json", "B.JPG"),
        "c (1).jpg": ("c (1).jpg.json", "c (1).jpg"),
        "d-bearbeitet.jpg": ("d.HEIC.json", "d.HEIC"),
        "e-edited(1).jpg": ("e.jpg(1).json", "e.jpg"),
        "f.jpg": ("f.json", "f"),
        "cafe\u0301_s.jpg": ("caf\u00e9_s.jpg.suppl.json", "café's.jpg"),
        f"{LONG[:44]}.jpg": (f"{LONG[:44]}.j.json", f"{LONG[:44]}.jpg"),
        f"{LONG[:46]}1.jpg": (f"{LONG[:46]}(1).json", f"{LONG[:46]}1 and more.jpg"),
        f"{LONG[:46]}2.jpg": (f"{LONG[:46]}.json", f"{LONG[:46]}2 and more.jpg"),
    }
    others = ["a(2).jpg", "a.png", "a-1.jpg", "f1.jpg", f"{LONG[:46]}3.jpg"]
    save(tmp_path, {name: takeout(number, title) for number, (name, title) in enumerate(files.values(), 1)})
    save(tmp_path, dict.fromkeys([*files, *others], BLANK))
    captures = Captures(Pairs())
    dates = {name: captures.of(tmp_path / name).correction.date for name in [*files, *others]}
    expected = {name: number for number, name in enumerate(files, 1)} | dict.fromkeys(others)
    assert {name: date and date.seconds for name, date in dates.items()} == expected
    assert not list_photos(tmp_path).skipped


def test_damaged_json_is_named_and_costs_nothing_else(tmp_path):
    said = []
    assert told(tmp_path, {"a.jpg": NOON, "a.jpg.json": takeout(1)[:-5]}, remark=said.append)[0][:4] == "2024"
    assert said == ["a.jpg.json was not read: it is not well-formed JSON"]
