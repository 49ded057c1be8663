import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from tagweave.domain.photos.capture import CaptureDate
from tagweave.domain.photos.exif import Metadata
from tagweave.domain.photos.xmp import Xmp
from tests.support.picture_files import with_segment, xmp
from tests.support.scenes import encoded

TWO = "2024:05:01 14:00:00"
POSITION = {GPS.GPSLatitude: (33, 30, 0), GPS.GPSLongitude: (70, 15, 0)}


def capture(photo=(), *, first=(), gps=(), packet=b"", iptc=()):
    exif = Image.Exif()
    exif.update({IFD.Exif: dict(photo), IFD.GPSInfo: dict(gps), **dict(first)})
    data = encoded(Image.new("L", (8, 8)), "JPEG", exif=exif, xmp=packet)
    if iptc:
        block = b"".join(bytes([0x1C, 2, number, 0, len(text)]) + text for number, text in iptc.items())
        data = with_segment(data, 0xED, b"Photoshop 3.0\x008BIM\x04\x04\0\0" + len(block).to_bytes(4) + block)
    return Metadata.of(Image.open(io.BytesIO(data))).capture


@pytest.mark.parametrize(
    ("text", "date"),
    {
        "2024:05:01 14:00:00.250\0junk": "2024-05-01T14:00:00",
        "2024-05-01T14:00+0530": "2024-05-01T14:00:00+05:30",
        "2024/5/1 2:00:00 PM": "2024-05-01T14:00:00",
        "2024:05:01 24:10:00": "2024-05-01T00:10:00",
        "20240501T140000-0700": "2024-05-01T14:00:00-07:00",
        "2024-05-01T14:00:00+99:00": "2024-05-01T14:00:00",
        "1985:07:01   :  :  ": "1985-07-01",
        "1985-07-01+02:00": "1985-07-01",
        "1985:07:00 00:00:00": "1985-07",
        "19850000": "1985",
        "1985:  :     :  :  ": "1985",
        **dict.fromkeys(["0000:00:00 00:00:00", "0001:01:01 00:00:00.000", "1970-01-01T00:00:00Z", "2023-02-29", ""]),
    }.items(),
)
def test_dates_as_programs_write_them(text, date):
    assert str(CaptureDate.parse(text)) == str(date)


@given(st.from_regex(r"[0-9]{4}([-: T+Z.][0-9]{0,4}){0,8}", fullmatch=True))
def test_any_text_is_no_date_or_one_that_reads_back(text):
    date = CaptureDate.parse(text)
    assert date is None or CaptureDate.parse(str(date)) == date


@pytest.mark.parametrize(
    ("fields", "zone"),
    [
        ({"photo": {Base.OffsetTime: "+09:00"}}, "+09:00"),
        ({"photo": {Base.OffsetTime: "+09:00"}, "first": {Base.DateTime: "2024:05:01 14:00:02"}}, "+09:00"),
        ({"photo": {Base.OffsetTime: "+02:00"}, "first": {Base.DateTime: "2024:06:01 20:00:00"}}, ""),
        ({"photo": {Base.OffsetTimeOriginal: "   :  ", Base.OffsetTimeDigitized: "-03:30"}}, "-03:30"),
        ({"photo": {Base.OffsetTimeOriginal: "+09:00", Base.OffsetTime: "+02:00"}}, "+09:00"),
        ({"photo": {Base.TimeZoneOffset: 9}}, "+09:00"),
        ({"packet": xmp('photoshop:DateCreated="2024-05-01T14:00:00.12+09:00"')}, "+09:00"),
        ({"iptc": {55: b"20240501", 60: b"140000+0900"}}, "+09:00"),
        ({"gps": {GPS.GPSDateStamp: "2024:05:01", GPS.GPSTimeStamp: (8, 29, 10)}}, "+05:30"),
        ({"gps": {GPS.GPSDateStamp: "2024:05:01", GPS.GPSTimeStamp: (12, 30, 0)}}, ""),
    ],
)
def test_a_zone_comes_from_any_field_of_the_same_moment(fields, zone):
    found = capture(**fields | {"photo": {Base.DateTimeOriginal: TWO, **fields.get("photo", {})}})
    assert str(found.date) == f"2024-05-01T14:00:00{zone}"


def test_a_rough_date_of_taking_outranks_the_date_of_the_scan():
    scanned = {Base.DateTimeDigitized: TWO}
    assert str(capture(scanned, iptc={55: b"19850700"}).date) == "1985-07"
    assert str(capture(scanned, packet=xmp('photoshop:DateCreated="1985"')).date) == "1985"
    assert str(capture(scanned, iptc={55: b"20240501"}).date) == "2024-05-01T14:00:00"
    assert capture(first={Base.DateTime: TWO}).date is None


@pytest.mark.parametrize("text", ["Wed, 01 May 2024 14:00:00 +0900", "2024-05-01T14:00:00+09:00"])
def test_a_png_s_creation_time_is_read(text):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Creation Time", text)
    picture = Image.open(io.BytesIO(encoded(Image.new("L", (8, 8)), "PNG", pnginfo=notes)))
    assert str(Metadata.of(picture).capture.date) == "2024-05-01T14:00:00+09:00"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_xmp_is_read_by_namespace_and_only_for_the_photo_itself(encoding):
    packet = """<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:a="http://ns.adobe.com/xap/1.0/">
      <r:Description xmlns:xmp="urn:other" xmp:CreateDate="2001"><!-- a:CreateDate="2002" -->
        <xmp:Pantry><r:Description a:CreateDate="2003"/></xmp:Pantry></r:Description>
      <r:Description><CreateDate xmlns="http://ns.adobe.com/xap/1.0/">
        2006-03-04
      </CreateDate></r:Description></r:RDF>"""
    assert list(map(str, Xmp(packet.encode(encoding)).digitised)) == ["2006-03-04"]


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"gps": POSITION | {GPS.GPSLatitudeRef: "s", GPS.GPSLongitudeRef: "West"}}, (-33.5, -70.25)),
        ({"gps": POSITION}, None),
        ({"gps": POSITION | {GPS.GPSLatitudeRef: "S", GPS.GPSLongitudeRef: ""}}, None),
        ({"packet": xmp('exif:GPSLatitude="33,30" exif:GPSLongitude="70,15"')}, None),
        ({"packet": xmp('exif:GPSLatitude="33,30E" exif:GPSLongitude="70,15N"')}, None),
        (
            {"packet": xmp('exif:GPSLatitude="33.5" exif:GPSLatitudeRef="S" exif:GPSLongitude="70.25W"')},
            (-33.5, -70.25),
        ),
    ],
)
def test_a_position_needs_its_hemispheres(fields, place):
    assert capture(**fields).place == place
