import pytest
from PIL import Image

from tagweave.domain.vision.box import Box
from tagweave.interchange.metadata.reading import read_keywords
from tagweave.interchange.records import Keyword
from tagweave.interchange.sidecar_export import write_sidecars
from tagweave.interchange.sidecars import Neighbours
from tests.support.exports import export, tagged
from tests.support.packets import bag, exiftool, packet, regions, shown, subjects
from tests.support.scenes import encoded

THEIRS = packet(
    "<!-- a comment -->",
    bag("dc:subject", "Sky", "Rome"),
    bag("lr:hierarchicalSubject", "Places|Rome"),
    bag("dk:TagsList", "Places/Rome"),
    regions((80, 40), ("statue", 0.9, 0.5, 0.4, 0.5)),
    attributes='xmp:Rating="4"',
)


def read(sidecar):
    return {each.tag for each in read_keywords(sidecar, [sidecar], tagged("").photo).keywords}


def test_which_sidecars_a_photo_has(tmp_path):
    names = ["a.jpg", "a.heic", "a.xmp", "a.heic.XMP", "B.JPG", "b.Xmp", "b.mov", "cafe\u0301.png", "caf\u00e9.png.xmp"]
    for name in [*names, "c.jpg", "c.nef", "c.xmp"]:
        (tmp_path / name).touch()
    folder = Neighbours(tmp_path)
    photos = ["a.jpg", "a.heic", "B.JPG", "cafe\u0301.png", "c.jpg", "c.nef"]
    assert [[each.name for each in folder.sidecars_of(name)] for name in photos] == [
        ["a.xmp"],
        ["a.xmp", "a.heic.XMP"],
        ["b.Xmp"],
        ["caf\u00e9.png.xmp"],
        [],
        ["c.xmp"],
    ]
    written = ["a.jpg.xmp", "a.heic.XMP", "b.Xmp", "caf\u00e9.png.xmp", "c.jpg.xmp", "c.xmp"]
    assert [each.name for name in photos for each in folder.sidecars_to_write(name)] == written


def test_a_merge_adds_ours_and_a_later_one_takes_back_only_ours(tmp_path):
    sidecar = tmp_path / "a.xmp"
    sidecar.write_bytes(THEIRS)
    sidecar.chmod(0o640)
    ours = [
        "sky",
        "AC/DC <&>",
        Keyword("cat", Box(8, 4, 24, 20), (("Animals",),), "pet"),
        Keyword("statue", Box(56, 10, 80, 30)),
        Keyword("a|b", parents=(("odd",),)),
    ]
    assert export(tmp_path, tagged("a.jpg", *ours)) == ["written"]
    (tmp_path / "merged.xmp").write_bytes(merged := sidecar.read_bytes())
    assert export(tmp_path, tagged("a.jpg", *ours)) == ["unchanged"]
    assert (sidecar.read_bytes(), sidecar.stat().st_mode & 0o777) == (merged, 0o640)
    assert export(tmp_path, tagged("a.jpg")) == ["untagged"]  # nobody removed them
    assert export(tmp_path, tagged("a.jpg", removed=ours)) == ["written"]
    (tmp_path / "first.xmp").write_bytes(THEIRS)
    first, middle, last = shown(tmp_path / "first.xmp", tmp_path / "merged.xmp", sidecar)
    assert last | {"SourceFile": ""} == first | {"SourceFile": ""}
    assert b"a comment" in sidecar.read_bytes()
    assert "Warning" not in middle and middle["Rating"] == 4
    assert sorted(middle["Subject"]) == ["AC/DC <&>", "Rome", "Sky", "a|b", "cat", "statue"]
    assert {"Places|Rome", "Animals|cat", "AC/DC <&>", "odd|a\u2223b"} < set(middle["HierarchicalSubject"])
    assert set(middle["TagsList"]) == {"Places/Rome", "Animals/cat", "AC\u2215DC <&>", "odd/a|b", "sky", "statue"}
    assert read(tmp_path / "merged.xmp") == set(middle["Subject"])
    area = {"X": 0.2, "Y": 0.3, "W": 0.2, "H": 0.4, "Unit": "normalized"}
    assert middle["RegionInfo"]["RegionList"] == [
        *first["RegionInfo"]["RegionList"],
        {"Name": "cat", "Type": "Pet", "Area": area},
    ]


def test_ours_are_still_known_after_another_program_has_rewritten_the_sidecar(tmp_path):
    export(tmp_path, tagged("a.jpg", "stale", Keyword("boxed", Box(1, 2, 30, 31), (("up",),))))
    export(tmp_path, tagged("a.jpg", "elsewhere", library="other."))
    exiftool("-overwrite_original", "-Subject+=typed", tmp_path / "a.jpg.xmp")
    export(tmp_path, tagged("a.jpg", "new", removed=["stale", "boxed"]))
    assert read(tmp_path / "a.jpg.xmp") == {"elsewhere", "typed", "new"}


@pytest.mark.parametrize("form", ['dc:subject="one"', "<dc:subject>one</dc:subject>"])
def test_a_keyword_outside_a_list_is_kept(tmp_path, form):
    (tmp_path / "a.xmp").write_bytes(packet(form) if form[0] == "<" else packet(attributes=form))
    export(tmp_path, tagged("a.jpg", "two"))
    assert read(tmp_path / "a.xmp") == {"one", "two"}


def test_a_sidecar_that_comes_to_be_shared_loses_our_tags_to_the_photo_s_own(tmp_path):
    (tmp_path / "a.xmp").write_bytes(subjects("theirs"))
    export(tmp_path, tagged("a.jpg", "ours"))
    assert export(tmp_path, tagged("a.jpg", "ours"), tagged("a.heic")) == ["written", "untagged"]
    assert {each.name: read(each) for each in tmp_path.iterdir()} == {"a.xmp": {"theirs"}, "a.jpg.xmp": {"ours"}}


@pytest.mark.parametrize("data", [THEIRS[:-90], b"<html/>", b"<!DOCTYPE x>" + THEIRS])
def test_an_unreadable_sidecar_is_left_alone_and_reported(tmp_path, data):
    (tmp_path / "a.jpg.xmp").write_bytes(data)
    bad, good = write_sidecars(tmp_path, [tagged("a.jpg", "x"), tagged("b.jpg", "x")])
    assert (bad.outcome, good.outcome, (tmp_path / "a.jpg.xmp").read_bytes()) == ("failed", "written", data)
    assert "a.jpg.xmp was left as it is" in bad.remarks[0]


def test_a_write_that_fails_leaves_the_old_sidecar(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.xmp").write_bytes(THEIRS)
    monkeypatch.setattr("os.fsync", full)
    assert export(tmp_path, tagged("a.jpg", "x")) == ["failed"]
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [THEIRS]


def test_nothing_is_written_outside_the_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path)
    (tmp_path / "out/photo.jpg").touch()
    (tmp_path / "out/photo.jpg.xmp").symlink_to("photo.jpg")
    ids = ["../x", str(tmp_path / "x"), "a/../../x", "link/x", "photo.jpg", "photo.jpg/x", "x" * 300, "y" * 300 + "/x"]
    assert export(tmp_path / "out", *(tagged(each, "tag") for each in ids), force=True) == ["failed"] * len(ids)
    assert [each.name for each in tmp_path.iterdir()] == ["out"]
    assert (tmp_path / "out/photo.jpg").read_bytes() == b""


def test_a_sidecar_takes_the_spelling_of_its_photo_on_disk(tmp_path):
    (tmp_path / "e\u0301te\u0301").mkdir()
    (tmp_path / "e\u0301te\u0301/a\u0300.jpg").touch()
    export(tmp_path, tagged("\u00e9t\u00e9/\u00e0.jpg", "x"))
    assert read(tmp_path / "e\u0301te\u0301/a\u0300.jpg.xmp") == {"x"}


@pytest.mark.parametrize(("kind", "prefix"), [("pet", "mwg-rs"), ("", "Iptc4xmpExt")])
def test_what_another_program_adds_to_our_region_stays(tmp_path, kind, prefix):
    boxed, sidecar = Keyword("cat", Box(1, 2, 30, 31), box_kind=kind), tmp_path / "a.jpg.xmp"
    export(tmp_path, tagged("a.jpg", boxed))
    name, note = f"</{prefix}:Name>", f"<{prefix}:Description>asleep</{prefix}:Description>"
    sidecar.write_text(sidecar.read_text().replace(name, name + note))
    assert export(tmp_path, tagged("a.jpg", boxed, "more")) == ["written"]
    assert note in sidecar.read_text() and sidecar.read_text().count(name) == 1


def test_a_raw_file_s_short_sidecar_gets_the_tags_beside_its_own(tmp_path):
    for name in ("a.xmp", "a.nef.xmp"):
        (tmp_path / name).write_bytes(subjects("theirs"))
    export(tmp_path, tagged("a.nef", "ours"))
    assert [read(each) for each in tmp_path.iterdir()] == [{"theirs", "ours"}] * 2


@pytest.mark.parametrize(
    ("ids", "target", "found"),
    [
        (["2023/a.jpg", "2024/a.jpg", "a.jpg"], "Pictures/2024", [1]),
        (["2023/a.jpg", "2024/a.jpg", "Trip/a.jpg"], "Pictures/2025", []),
        (["2023/a.jpg", "2024/a.jpg", "a.jpg"], ".", [0, 1, 2]),
        (["Pictures/2023/a.jpg", "Pictures/2024/a.jpg", "Pictures/a.jpg"], "Pictures", [0, 1, 2]),
        (["2023/a.jpg", "Pictures/2024/a.jpg", "Typed album/a.jpg"], "Pictures", [0, 1, 2]),
        (["Trip/2023/a.jpg", "Trip/2024/a.jpg", "a.jpg"], "Pictures/2024", [1]),
    ],
    ids=["a part", "a part with none", "a folder above", "the page", "mixed", "a part of an album"],
)
def test_a_sidecar_goes_beside_its_photo_whatever_folder_the_ids_start_in(tmp_path, ids, target, found):
    names = ["2023/a.jpg", "2024/a.jpg", "a.jpg", "2025/a.jpg"]
    files = [tmp_path / "Pictures" / name for name in names]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encoded(Image.new("RGB", (80, 40), (60 * number, 0, 0)), "JPEG"))
    outcomes = export(tmp_path / target, *(tagged(name, str(n), file=files[n]) for n, name in enumerate(ids)))
    assert {each.with_suffix(""): read(each) for each in tmp_path.rglob("*.xmp")} == {files[n]: {str(n)} for n in found}
    assert sorted(outcomes) == ["not in this folder"] * (3 - len(found)) + ["written"] * len(found)


def test_a_folder_of_photos_gets_the_sidecars_of_its_own_alone(tmp_path):
    (tmp_path / "a.jpg").touch()
    photos = tagged("a.jpg", "x"), tagged("elsewhere/b.jpg", "x")
    assert export(tmp_path, *photos) == ["written", "not in this folder"]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.jpg", "a.jpg.xmp"]
    assert export(tmp_path, *photos, force=True) == ["unchanged", "written"]


def test_another_photo_under_the_name_gets_no_tags_and_an_edited_one_does(tmp_path):
    photos = [tagged(name, "x") for name in ("edited.jpg", "other.jpg", "undated.jpg")]
    for each, second in zip(photos, ("10", "11", ""), strict=True):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 10:00:{second}"
        (tmp_path / each.photo.photo_id).write_bytes(encoded(Image.new("RGB", (80, 40)), "JPEG", exif=exif))
        if second:
            each.photo.file_capture_time.FromJsonString("2024-05-01T10:00:10Z")
    assert export(tmp_path, *photos) == ["written", "failed", "failed"]
    assert [each.name for each in tmp_path.glob("*.xmp")] == ["edited.jpg.xmp"]
    assert export(tmp_path, *photos, force=True) == ["unchanged", "written", "written"]
