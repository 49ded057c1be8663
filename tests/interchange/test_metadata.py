import hashlib
import io
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFile

from tagweave.domain.vision.box import Box
from tagweave.features.decoder.conversion import convert
from tagweave.features.decoder.protocol import Limits
from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.reading import read_keywords
from tagweave.interchange.records import Exported, Keyword
from tagweave.interchange.sidecar_export import write_sidecars
from tagweave.interchange.sidecars import Neighbours
from tagweave.v1.resources_pb2 import Photo
from tests.support.packets import bag, exiftool, packet, regions, shown, subjects
from tests.support.scenes import encoded

PICTURE = Image.new("RGB", (80, 40))
PLAIN = encoded(PICTURE, "JPEG")
PHOTO = Photo(photo_id="a.jpg", width=80, height=40, orientation=1)


@pytest.fixture
def read(tmp_path):
    def reading(data, sidecar=None, photo=PHOTO):
        (tmp_path / "a.jpg").write_bytes(data)
        if sidecar:
            (tmp_path / "a.xmp").write_bytes(sidecar)
        return read_keywords(tmp_path / "a.jpg", Neighbours(tmp_path).sidecars_of("a.jpg"), photo)

    return reading


def tags(reading):
    return {each.tag: each.parents for each in reading.keywords}


def with_segments(*segments):
    return PLAIN[:2] + b"".join(struct.pack(">BBH", 255, n, len(body) + 2) + body for n, body in segments) + PLAIN[2:]


def xmp_segment(data):
    return 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + data


def iptc_segment(*keywords, charset=b"", digest=False):
    datasets = [(b"\x01\x5a", charset)] * bool(charset) + [(b"\x02\x19", each) for each in keywords]
    block = b"".join(b"\x1c" + name + len(value).to_bytes(2) + value for name, value in datasets)
    resources = [(0x404, block)] + [(0x425, hashlib.md5(block).digest())] * digest
    packed = (b"8BIM" + struct.pack(">HHI", n, 0, len(body)) + body + bytes(len(body) % 2) for n, body in resources)
    return 0xED, b"Photoshop 3.0\0" + b"".join(packed)


def test_keywords_are_read_from_every_container_without_decoding(tmp_path, monkeypatch):
    kinds = {"jpg": "JPEG", "png": "PNG", "webp": "WEBP", "tif": "TIFF", "heic": "HEIF", "avif": "AVIF"}
    for suffix, kind in kinds.items():
        (tmp_path / f"a.{suffix}").write_bytes(encoded(PICTURE, kind))
    written = ["-XMP:Subject=上海", "-IPTC:Keywords=older", "-EXIF:XPKeywords=one;two"]
    exiftool("-overwrite_original", *written, tmp_path)
    monkeypatch.setattr(ImageFile.ImageFile, "load", None)
    monkeypatch.setattr("pillow_heif.heif.BaseImage.load", None)
    for suffix in kinds:
        reading = read_keywords(tmp_path / f"a.{suffix}", [], PHOTO)
        iptc = {"older"} if suffix in ("jpg", "png", "tif") else set()
        assert (set(tags(reading)), reading.remarks) == ({"上海", "one", "two"} | iptc, []), suffix


def test_compressed_xmp_after_a_png_s_pixels_is_read(read):
    body = b"iTXt" + b"XML:com.adobe.xmp\0\x01\0\0\0" + zlib.compress(subjects("late"))
    chunk = (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
    png = encoded(PICTURE, "PNG")
    assert tags(read(png[:-12] + chunk + png[-12:])) == {"late": ()}


def test_extended_xmp_is_joined_and_a_stale_one_ignored(read):
    def pieces(guid, data):
        start = b"http://ns.adobe.com/xmp/extension/\0" + guid + len(data).to_bytes(4)
        return (0xE1, start + (99).to_bytes(4) + data[99:]), (0xE1, start + bytes(4) + data[:99])

    main = xmp_segment(packet(attributes=f'note:HasExtendedXMP="{"A" * 32}"'))
    data = with_segments(main, *pieces(b"A" * 32, subjects("far")), *pieces(b"B" * 32, subjects("stale")))
    assert tags(read(data)) == {"far": ()}


@pytest.mark.parametrize(
    ("word", "encoding", "charset"),
    [("café", "utf-8", b"\x1b%G"), ("上海", "utf-8", b""), ("œuf", "cp1252", b""), ("Москва", "iso8859-5", b"\x1b-L")],
)
def test_iptc_is_read_in_its_character_set(read, word, encoding, charset):
    assert tags(read(with_segments(iptc_segment(word.encode(encoding), charset=charset)))) == {word: ()}


def test_iptc_adds_to_xmp_unless_it_is_older_or_cut_short(read):
    long = "x" * 70
    newer = xmp_segment(subjects(long))
    assert set(tags(read(with_segments(newer, iptc_segment(b"more", b"x" * 64))))) == {long, "more"}
    assert set(tags(read(with_segments(newer, iptc_segment(b"removed since", digest=True))))) == {long}


@pytest.mark.parametrize(
    ("in_xmp", "keyword", "added"),
    [
        (["lake", "boat"], "lake,boat", []),
        (["lake", "boat"], "Boat; Lake;", []),
        (["lake", "boat"], "lake, boat, oar", ["oar"]),
        (["Lee, Ann", "café"], "Lee, Ann, caf?", []),
        (["x" * 40, "y" * 40, "z"], f"{'x' * 40},{'y' * 23}", []),
        (["Paris"], "Paris, Texas", ["Paris, Texas"]),
        ([], "lake,boat", ["lake,boat"]),
    ],
)
@pytest.mark.parametrize("in_sidecar", [False, True])
def test_keywords_that_iptc_has_joined_are_no_further_tag(read, in_xmp, keyword, added, in_sidecar):
    embedded, sidecar = ([], subjects(*in_xmp)) if in_sidecar else ([xmp_segment(subjects(*in_xmp))], None)
    assert set(tags(read(with_segments(*embedded, iptc_segment(keyword.encode())), sidecar))) == {*in_xmp, *added}


def test_hierarchies_give_their_last_name_and_split_no_name(read):
    nested = '<rdf:Description kw:Keyword="Animals">' + bag("kw:Children", '<rdf:Description kw:Keyword="cat"/>')
    categories = '<Categories><Category Assigned="0">Food<Category Assigned="1">fig</Category></Category></Categories>'
    sidecar = packet(
        bag("dc:subject", "AC/DC", "either|or", " Paris ", "2024", "R&amp;B, soul"),
        bag("lr:hierarchicalSubject", "Places|France|paris", "People|Paris", "either|or", "TCP/IP"),
        bag("dk:TagsList", "Music/AC/DC", "AC/DC", "Events/fair", "TCP/IP"),
        f'<kw:Keywords rdf:parseType="Resource">{bag("kw:Hierarchy", nested + "</rdf:Description>")}</kw:Keywords>',
        f"<acd:categories>{categories.replace('<', '&lt;')}</acd:categories>",
    )
    assert tags(read(PLAIN, sidecar)) == {
        "AC/DC": (("Music",),),
        "either|or": (),
        "Paris": (("Places", "France"), ("People",)),
        "2024": (),
        "R&B, soul": (),
        "TCP/IP": (),
        "fair": (("Events",),),
        "cat": (("Animals",),),
        "fig": (("Food",),),
    }


@pytest.mark.parametrize(
    ("segment", "remark"),
    [
        ((0xE1, b"Exif\0\0II*\0\xff\xff\0\0"), "EXIF is damaged"),
        ((0xE1, b"Exif\0\0rubbish"), "EXIF is damaged"),
        (xmp_segment(subjects("lost")[:-60]), "not well-formed"),
        (xmp_segment(subjects("x" * 300)), "the limit is 256"),
    ],
)
def test_broken_metadata_costs_a_remark_and_nothing_else(read, segment, remark):
    reading = read(with_segments(segment, iptc_segment(b"kept")))
    assert tags(reading) == {"kept": ()}
    assert [remark in each for each in reading.remarks] == [True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_no_entity_is_expanded_or_fetched(tmp_path, encoding):
    (tmp_path / "private").write_text("private")
    body = subjects("&inner;", "&outer;").decode().partition("?>")[2]
    entities = f'<!DOCTYPE x [<!ENTITY inner "word"><!ENTITY outer SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    with pytest.raises(rdf.Unreadable, match="DTD"):
        rdf.Packet((entities + body).encode(encoding))
    assert rdf.Packet(subjects("é").decode().encode(encoding)).texts("dc:subject") == ["é"]


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "AVIF"])
def test_a_region_follows_its_pixels_in_every_orientation_and_back(read, tmp_path, kind):
    stored, area = Image.new("RGB", (128, 64)), (24 / 128, 16 / 64, 32 / 128, 16 / 64)
    stored.paste("white", (8, 8, 40, 24))
    xmp, boxes, exported = packet(regions(stored.size, ("lamp", *area))), set(), []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        data = encoded(stored, kind, exif=exif.tobytes(), xmp=xmp)
        copy = convert(data, Limits())
        bright = Image.fromarray(np.asarray(Image.open(io.BytesIO(copy.jpeg)).convert("L")) > 128).getbbox()
        photo = Photo(photo_id=str(orientation), width=copy.width, height=copy.height)
        photo.orientation = copy.orientation
        assert read(data, photo=photo).keywords == [Keyword("lamp", Box(*bright), box_kind="face")]
        both = [Keyword("lamp", Box(*bright), box_kind="face"), Keyword("shade", Box(*bright))]
        boxes.add((bright, copy.width))
        exported.append(Exported(photo, [replace(each, receipt="us.1") for each in both], "us."))
    assert len(boxes) == 8
    for each in shown(*(written.sidecar for written in write_sidecars(tmp_path / "out", exported))):
        assert each["RegionInfo"]["AppliedToDimensions"] == {"W": 128, "H": 64, "Unit": "pixel"}
        assert [each["RegionInfo"]["RegionList"][0]["Area"][name] for name in "XYWH"] == pytest.approx(area)
        boundary = each["ImageRegion"][0]["RegionBoundary"]
        assert [boundary[f"Rb{name}"] for name in "XYWH"] == pytest.approx((8 / 128, 8 / 64, *area[2:]))
    for each in exported:
        sidecar = tmp_path / f"out/{each.photo.photo_id}.xmp"
        assert read(PLAIN, sidecar.read_bytes(), each.photo).keywords == each.keywords


def test_iptc_s_regions_are_read_in_every_shape_and_unit(tmp_path):
    def region(boundary, more):
        return f"-ImageRegion={{RegionBoundary={{{boundary}}},{more}}}"

    box = "RbShape=rectangle,RbUnit=relative,RbX=0.1,RbY=0.25,RbW=0.5,RbH=0.5"
    corners = "RbVertices=[{RbX=4,RbY=30},{RbX=20,RbY=2},{RbX=9,RbY=9}]"
    face = "{Name=Ann,Type=Face,Area={X=0.35,Y=0.5,W=0.5,H=0.5}}"
    (file := tmp_path / "a.jpg").write_bytes(PLAIN)
    exiftool(
        region(box, "Name-de=Tor,Name=gate"),
        region("RbShape=circle,RbUnit=relative,RbX=0.5,RbY=0.5,RbRx=0.1", "Name=wheel"),
        region(f"RbShape=polygon,RbUnit=pixel,{corners}", "Name=Listener 1,XMP-iptcExt:PersonInImage=[Bo]"),
        region(box, "Name=Banner,RRole=[{Identifier=[http://cv.iptc.org/newscodes/imageregionrole/squareCropping]}]"),
        region(box, "Name=Ann"),
        region(box, "RId=nameless"),
        f"-RegionInfo={{RegionList=[{face}]}}",
        file,
    )
    assert read_keywords(file, [], PHOTO).keywords == [
        Keyword("Ann", Box(8, 10, 48, 30), box_kind="face"),
        Keyword("gate", Box(8, 10, 48, 30)),
        Keyword("wheel", Box(32, 12, 48, 28)),
        Keyword("Bo", Box(4, 2, 20, 30)),
    ]


def test_regions_that_do_not_fit_keep_their_names(read):
    at_edge = ("edge", 0.9, 0.5, 0.4, 0.5)
    reading = read(PLAIN, packet(regions((160, 80), at_edge, ("", 0.5, 0.5, 0.1, 0.1), ("odd", "nan", 0, 8, 8))))
    assert [(each.tag, each.box) for each in reading.keywords] == [("edge", Box(56, 10, 80, 30)), ("odd", None)]
    cropped = read(PLAIN, packet(regions((100, 100), at_edge)))
    assert (cropped.keywords, len(cropped.remarks)) == ([Keyword("edge")], 1)


def test_a_sidecar_s_region_replaces_the_embedded_one_that_it_redraws(read):
    embedded = with_segments(xmp_segment(packet(regions((80, 40), ("lamp", 0.5, 0.5, 0.5, 0.5)))))
    reading = read(embedded, packet(regions((80, 40), ("lamp", 0.55, 0.5, 0.5, 0.5))))
    assert [each.box for each in reading.keywords] == [Box(24, 10, 64, 30)]


def test_what_programs_keep_for_themselves_is_no_tag(read):
    sidecar = packet(
        bag("dc:subject", "darktable", "format", "jpg", "changed", "darktable|exported", "sea"),
        bag("lr:hierarchicalSubject", "darktable|format|jpg", "darktable|changed", "darktable|exported", "Work|format"),
        bag("dk:TagsList", "_Digikam_Internal_Tags_/Color Label None"),
    )
    assert tags(read(PLAIN, sidecar)) == {"sea": (), "format": (("Work",),)}
    assert tags(read(PLAIN, subjects("darktable", "jpg"))) == {"darktable": (), "jpg": ()}


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "cp1250", "gbk"])
def test_iptc_s_garbled_copy_of_a_keyword_is_no_tag(read, encoding):
    words = ["上海", "Łódź", "Москва"]
    older = iptc_segment(*(word.encode(encoding, errors="replace") for word in words), "伤害".encode(), b"caf\xe9")
    assert set(tags(read(with_segments(xmp_segment(subjects(*words)), older)))) == {*words, "伤害", "café"}
