"""Sidecars as other programs meet them, read and edited with ExifTool."""

import shlex
from pathlib import Path

import pytest
from PIL import Image

from tagweave.domain.vision.box import Box
from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.reading import read_keywords
from tagweave.interchange.records import Keyword
from tagweave.interchange.sidecar_export import write_sidecars
from tests.docs.pages import ROOT, blocks
from tests.support.exports import export, tagged
from tests.support.packets import bag, exiftool, packet, regions, shown, subjects
from tests.support.raw_files import dng
from tests.support.scenes import encoded

ENGINE, ANN = Keyword("engine", Box(8, 4, 24, 20)), Keyword("Ann", Box(40, 10, 60, 30), box_kind="face")
PUPPY = Keyword("puppy", parents=(("animal", "dog"),), predicted=True)
# What release 0.1.0 wrote for these tags.
EARLIER = Path(__file__).with_name("release_0_1_0.xmp").read_text()
EARLIER_TAGS = "sky", ENGINE, ANN, Keyword("a|b", parents=(("odd",),))


class Shot:
    def __init__(self, folder):
        self.file, self.sidecar = folder / "a.jpg", folder / "a.jpg.xmp"
        self.save()

    def save(self, *properties, attributes="", **options):
        xmp = packet(*properties, attributes=attributes)
        self.file.write_bytes(encoded(Image.new("RGB", (80, 40)), "JPEG", xmp=xmp, **options))

    def export(self, *keywords, **more):
        [outcome] = export(self.file.parent, tagged("a.jpg", *keywords, file=self.file, **more))
        return outcome

    def texts(self, name):
        return sorted(rdf.Packet(self.sidecar.read_bytes()).texts(name))

    def imported(self):
        keywords = read_keywords(self.file, [self.sidecar], tagged("").photo).keywords
        return {(each.tag, bool(each.box), each.predicted) for each in keywords}


@pytest.fixture
def shot(tmp_path):
    return Shot(tmp_path)


def test_a_new_sidecar_hides_nothing_and_has_every_list_whole(shot):
    exiftool(
        "-overwrite_original",
        *("-XMP:Rating=4", "-XMP:Label=Red", "-XMP:Title=Gate", "-XMP:Title-de=Tor", "-XMP:CreatorCity=Bern"),
        *("-TagsList=Trips/Rome", "-Subject=flat", "-IPTC:Keywords=older", "-IPTC:Caption-Abstract=Café"),
        *("-IPTC:ObjectName=outranked", "-EXIF:Artist=Zoë", "-EXIF:UserComment=très tôt", "-IPTC:City=Roma"),
        *("-EXIF:DateTimeOriginal=2024:05:01 10:00:00", "-XMP:CreateDate=2025:01:01 00:00:00"),
        *("-EXIF:Orientation#=1", "-XMP:Orientation#=6", "-XMP-crs:Exposure2012=1", "-XMP-GCamera:MicroVideo=1"),
        shot.file,
    )
    assert [shot.export(ENGINE, PUPPY) for _ in range(2)] == ["written", "unchanged"]
    [read] = shown(shot.sidecar)
    assert sorted(read.pop("TagsList")) == ["Trips/Rome", "animal/dog/puppy", "engine", "flat", "older"]
    assert sorted(read.pop("HierarchicalSubject")) == ["Trips|Rome", "animal|dog|puppy", "engine", "flat", "older"]
    assert sorted(read.pop("Subject")) == ["Rome", "engine", "flat", "older", "puppy"]
    boundary = {"RbShape": "Rectangle", "RbUnit": "Relative", "RbX": 0.1, "RbY": 0.1, "RbW": 0.2, "RbH": 0.4}
    assert {name: read[name] for name in read.keys() - {"SourceFile", "Written", "Copied", "StartedBy"}} == {
        "ImageRegion": [{"Name": "engine", "RegionBoundary": boundary}],
        "Rating": 4,
        "Label": "Red",
        "Title": "Gate",
        "Title-de": "Tor",
        "CreatorContactInfo": {"CiAdrCity": "Bern"},
        "Description": "Café",
        "Creator": ["Zoë"],
        "UserComment": "très tôt",
        "City": "Roma",
    }


def test_a_new_sidecar_starts_from_the_shared_one_that_it_outranks(shot, tmp_path):
    shot.save(attributes='xmp:Rating="1" xmp:Label="Red"')
    (tmp_path / "a.png").touch()
    (tmp_path / "a.xmp").write_bytes(shared := packet(bag("dc:subject", "theirs"), attributes='xmp:Rating="5"'))
    shot.export("ours")
    assert [shot.texts(name) for name in ("xmp:Rating", "xmp:Label")] == [["5"], ["Red"]]
    assert (shot.texts("digiKam:TagsList"), (tmp_path / "a.xmp").read_bytes()) == (["ours", "theirs"], shared)


def test_both_files_of_a_pair_get_the_tags_and_the_jpeg_keeps_the_raw_file_s_rating(shot, tmp_path):
    (tmp_path / "a.dng").write_bytes(dng(shot.file.read_bytes()))
    (tmp_path / "a.xmp").write_bytes(packet(bag("dc:subject", "theirs"), attributes='xmp:Rating="5"'))
    assert [shot.export(ENGINE) for _ in range(2)] == ["written", "unchanged"]
    for read in shown(shot.sidecar, tmp_path / "a.xmp"):
        assert (sorted(read["TagsList"]), read["Rating"], len(read["ImageRegion"])) == (["engine", "theirs"], 5, 1)


def test_a_copy_follows_its_original_until_it_is_edited_or_removed(shot):
    def names():
        return [shot.texts(f"xmp:{name}") for name in ("Rating", "Label", "Nickname", "CreateDate")]

    shot.save(attributes='xmp:Rating="1" xmp:Label="Red" xmp:Nickname="old" xmp:CreateDate="1999"')
    shot.export("x")
    exiftool("-overwrite_original", "-Label=Blue", "-Nickname=", shot.sidecar)
    shot.save(attributes='xmp:Rating="2" xmp:Label="Green" xmp:Nickname="new" xmp:CreateDate="1999"')
    assert (shot.export("x"), names()) == ("written", [["2"], ["Blue"], [], ["1999"]])
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2024:05:01 10:00:00"
    shot.save(exif=exif)  # stripped, and dated in EXIF
    assert (shot.export("x"), names()) == ("written", [["2"], ["Blue"], [], []])


def test_another_program_s_sidecar_gets_keywords_and_no_copies(shot):
    shot.save(bag("dc:subject", "inside"), attributes='xmp:Rating="4"')
    shot.sidecar.write_bytes(subjects("beside"))
    assert [shot.export("ours") for _ in range(2)] == ["written", "unchanged"]
    assert (shot.texts("digiKam:TagsList"), shot.texts("xmp:Rating")) == (["beside", "inside", "ours"], [])


def test_the_parents_that_lightroom_lists_as_keywords_stay_out_of_the_top_of_the_tree(shot):
    shot.save(bag("dc:subject", "Places", "Italy", "Rome"), bag("lr:hierarchicalSubject", "Places|Italy|Rome"))
    shot.export("Places", "Italy", Keyword("Rome", parents=(("Places", "Italy"),)))
    assert shot.texts("digiKam:TagsList") == ["Places/Italy/Rome"]
    assert shot.texts("dc:subject") == ["Italy", "Places", "Rome"]


def test_the_parents_that_darktable_lists_for_a_prediction_are_no_tags_and_go_with_it(shot):
    shot.export(PUPPY, "sky")
    exiftool("-overwrite_original", "-Subject+=animal", "-Subject+=dog", shot.sidecar)
    assert shot.imported() == {("puppy", False, True), ("sky", False, False)}
    assert shot.export(PUPPY, "sky") == "unchanged"
    shot.export("sky", removed=[PUPPY])
    assert shot.texts("dc:subject") == shot.texts("digiKam:TagsList") == ["sky"]


def test_the_file_s_faces_are_copied_as_the_library_has_them(shot):
    shot.save(regions((80, 40), *((name, 0.2, 0.5, 0.1, 0.2) for name in ("Ann", "wrong", "not imported"))))
    assert [shot.export(ANN, removed=["wrong"]) for _ in range(2)] == ["written", "unchanged"]
    faces = shown(shot.sidecar)[0]["RegionInfo"]["RegionList"]
    assert [(each["Name"], each["Area"]["X"]) for each in faces] == [("not imported", 0.2), ("Ann", 0.625)]


def test_a_sidecar_of_release_0_1_0_is_mended(shot):
    shot.save(bag("dk:TagsList", "Trips/Rome"), attributes='xmp:Rating="4"')
    shot.sidecar.write_text(EARLIER)
    assert [shot.export(*EARLIER_TAGS) for _ in range(2)] == ["written", "unchanged"]
    [read] = shown(shot.sidecar)
    assert sorted(read["TagsList"]) == ["Ann", "Trips/Rome", "engine", "odd/a|b", "sky"]
    assert [each["Name"] for each in read["RegionInfo"]["RegionList"]] == ["Ann"]
    assert ([each["Name"] for each in read["ImageRegion"]], read["Rating"]) == (["engine"], 4)
    shot.export(ENGINE, removed=EARLIER_TAGS[::2] + EARLIER_TAGS[3:])
    assert not {"RegionInfo", "KeywordInfo", "Warning"} & shown(shot.sidecar)[0].keys()


@pytest.mark.parametrize(("kind", "saved", "listed"), [("", False, 9), ("face", True, 9), ("face", False, 11)])
def test_boxes_that_would_keep_darktable_from_saving_are_held_by_notes(shot, kind, saved, listed):
    """darktable 4.2 cannot save a sidecar with a list of ten structures. Other programs show faces, so those wait."""
    if saved:
        shot.sidecar.write_bytes(packet(attributes=f'xmlns:dt="{rdf.NAMESPACES["darktable"]}" dt:xmp_version="5"'))
    boxed = [Keyword(f"tin {number}", Box(number, 0, 40, 20), box_kind=kind) for number in range(11)]

    def regions():
        [read] = shown(shot.sidecar)
        assert {type(each) for each in read["Written"]} == {str}
        return read["RegionInfo"]["RegionList"] if kind else read["ImageRegion"]

    def imported():
        keywords = read_keywords(shot.file, [shot.sidecar], tagged("").photo).keywords
        return {(each.tag, each.box, each.box_kind) for each in keywords}

    [written] = write_sidecars(shot.file.parent, [tagged("a.jpg", *boxed, file=shot.file)])
    assert (len(regions()), ["further boxes" in each for each in written.remarks]) == (listed, [True] * (listed < 11))
    assert imported() == {(each.tag, each.box, kind) for each in boxed}
    assert shot.export(*boxed) == "unchanged"
    assert shot.export(*boxed[2:], removed=boxed[:2]) == "written"
    assert (len(regions()), imported()) == (9, {(each.tag, each.box, kind) for each in boxed[2:]})


def test_mending_brings_back_nothing_that_was_removed_from_another_program_s_sidecar(shot):
    shot.save(attributes='xmp:Rating="4" xmp:Label="removed"')
    theirs = f'<rdf:Description rdf:about="" xmlns:xmp="{rdf.NAMESPACES["xmp"]}" xmp:Rating="4"/></rdf:RDF>'
    shot.sidecar.write_text(EARLIER.replace("</rdf:RDF>", theirs))
    shot.export(*EARLIER_TAGS)
    assert (shot.texts("xmp:Label"), len(shot.texts("digiKam:TagsList"))) == ([], 4)


def test_the_guide_s_line_copies_the_keywords_into_jpegs_and_no_tag_comes_back_as_a_person_s(shot, tmp_path):
    [line] = [each for each in blocks(ROOT / "docs/guides/photo-managers.md", "sh") if each.startswith("exiftool")]
    shot.save(bag("dc:subject", "theirs"), attributes='xmp:Rating="4"')
    (tmp_path / "untagged.jpg").write_bytes(untagged := shot.file.read_bytes())
    shot.export("上海", ENGINE, PUPPY)
    exiftool(*shlex.split(line)[1:-1], tmp_path)
    [read] = shown(shot.file)
    assert sorted(read["HierarchicalSubject"]) == ["animal|dog|puppy", "engine", "theirs", "上海"]
    assert (sorted(read["Subject"]), read["Rating"]) == (["engine", "puppy", "theirs", "上海"], 4)
    assert Image.open(shot.file).tobytes() == Image.open(tmp_path / "untagged.jpg").tobytes()
    assert (len(list(tmp_path.iterdir())), (tmp_path / "untagged.jpg").read_bytes()) == (3, untagged)

    kept = {("theirs", False, False), ("上海", False, False), ("puppy", False, True)}
    assert shot.imported() == kept | {("engine", True, False)}
    assert [shot.export("上海", PUPPY, removed=[ENGINE]) for _ in range(2)] == ["written", "unchanged"]
    assert shot.imported() == kept
    exiftool("-overwrite_original", "-TagsList+=engine", shot.sidecar)
    assert shot.imported() == kept | {("engine", False, False)}


def test_a_files_own_keywords_are_offered_as_copies_on_request_from_one_reading(shot, monkeypatch):
    shot.export("sky")
    shot.save(bag("dc:subject", "sky", "sea"))
    opened, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opened.append(path) or real(path, *a, **k))
    [copy] = read_keywords(shot.file, [shot.sidecar], tagged("").photo, with_copies=True).copies
    assert (copy.tag, bool(copy.copy_of), opened.count(shot.file)) == ("sky", True, 1)
    assert read_keywords(shot.file, [shot.sidecar], tagged("").photo).copies == []
