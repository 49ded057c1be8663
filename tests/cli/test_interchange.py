"""`import` and `export` against a real server."""

import json
import re
import uuid
from pathlib import Path

import pytest
from PIL import Image
from pycocotools.coco import COCO

from tagweave.client import GroupPhoto
from tagweave.domain.vision.box import Box
from tagweave.interchange.records import Keyword
from tagweave.v1 import interchange_pb2 as pb
from tagweave.v1.tags_pb2 import TAG_SOURCE_IMPORTED
from tests.support.folders import described, save
from tests.support.packets import bag, packet, regions, shown, subjects
from tests.support.scenes import HERE, THERE, encoded, scene
from tests.support.teaching import train


def picture(colour, orientation=1, **options):
    exif = Image.Exif()
    exif[0x112] = orientation
    return encoded(Image.new("RGB", (80, 40), colour), "JPEG", **{"exif": exif} | options)


@pytest.fixture
def command(run):
    def said(*words, code=0, **options):
        done = run(*words, check=False, **options)
        assert done.returncode == code, done.stderr
        return done.stderr

    return said


def tags_of(client):
    return {
        each.photo.photo_id: {Keyword(k.tag, k.box, k.parents, k.box_kind) for k in map(Keyword.of, each.keywords)}
        for each in client.interchange.export_tags()
    }


def failures_in(said):
    return Path(re.search("listed in (.*csv)", said)[1])


def test_a_folder_s_tags_come_in_once_and_people_s_changes_stand(command, client, tmp_path):
    faces = regions((80, 40), ("left", 0.25, 0.5, 0.25, 0.5), ("right", 0.275, 0.5, 0.25, 0.5))
    files = {
        "e\u0301te\u0301 上海/a b.JPG": picture("red", 6, xmp=subjects("deleted", "renamed", "merged", "kept")),
        "e\u0301te\u0301 上海/a b.XMP": packet(faces),
        "broken.jpg": picture("blue", exif=b"Exif\0\0rubbish", xmp=b"<x:xmpmeta"),
        "clip.mov": b"\0\0\0\x14ftypqt  ",
        ".DS_Store": b"",
    }
    said, photo = command("import", save(tmp_path, files)), "\u00e9t\u00e9 上海/a b.JPG"
    for text in ("2 photos: 2 added.", "6 tags: 6 added.", "Skipped 2 items", "1 video", "broken.jpg: its EXIF", "XMP"):
        assert text in said
    rows = {each.tag: each for each in client.tags.list(photo)}
    assert {each.source for each in rows.values()} == {TAG_SOURCE_IMPORTED}
    assert {each.box for each in tags_of(client)[photo]} == {None, Box(10, 10, 30, 30), Box(10, 12, 30, 32)}
    client.tags.delete(rows["deleted"].tagging_id)
    client.tags.review(reject=[rows["left"].tagging_id])
    client.tags.redraw_box(rows["right"].box_id, (0, 50, 20, 70))
    client.operations.wait(client.tag_list.rename("renamed", "new name"))
    client.operations.wait(client.tag_list.merge(["merged"], "kept"))
    before = tags_of(client)
    (tmp_path / "e\u0301te\u0301 上海").rename(tmp_path / "\u00e9t\u00e9 上海")
    said = command("import", tmp_path)
    assert "2 unchanged." in said and "2 left out as deleted or rejected here, 4 unchanged" in said
    assert tags_of(client) == before


def test_a_folder_s_failures_get_no_tags_and_import_again(command, client, tmp_path):
    client.photos.add("in/a.jpg", picture("red"))
    folder = save(tmp_path / "photos", {"in/a.jpg": picture("blue", xmp=subjects("blue")), "=b.jpg": b"text"})
    for taken in (folder / "failed.csv", save(tmp_path, {"mine.csv": "mine"}) / "mine.csv"):
        assert command("import", folder, "--failures", taken, code=1).startswith("error: --failures")
    failed = failures_in(command("import", folder, "--label", "by=me", code=1))
    assert not failed.is_relative_to(folder) and tags_of(client) == {"in/a.jpg": set()}
    assert failed.parent.stat().st_mode & 0o077 == 0  # as all else in the data folder
    save(folder, {"=b.jpg": picture("green")})
    command("import", failed, "--replace")
    assert tags_of(client) == {"=b.jpg": set(), "in/a.jpg": {Keyword("blue")}}
    assert described(client) == {"=b.jpg": ([], {"by": "me"}), "in/a.jpg": (["in"], {"by": "me"})}


def test_a_table_s_failures_import_again_unchanged(command, client, tmp_path):
    client.photos.add("stored", picture("red"))
    text = (
        "id,file,albums,labels,tags,box\n"
        "stored,,trip,by=me,sky,\n"
        "late,late.jpg,trip,,'=sum;x,\n"
        "late,,,,cup,1 2 30 40\n"
        "stored,,,,far,1 2 300 400\n"
        "stored,,,,odd,1 2 3\n"
    )
    table = save(tmp_path, {"table.csv": text, "table.failures.csv": "mine"}) / "table.csv"
    said = command("import", table, code=1)
    assert "line 5: stored: box: 1,2,300,400 reaches outside" in said
    assert (table.read_text(), (tmp_path / "table.failures.csv").read_text()) == (text, "mine")
    save(tmp_path, {"late.jpg": picture("blue")})
    again = failures_in(command("import", failures_in(said), code=1))
    assert tags_of(client) == {
        "stored": {Keyword("sky")},
        "late": {Keyword("=sum"), Keyword("x"), Keyword("cup", Box(1, 2, 30, 40))},
    }
    assert described(client) == {"stored": (["trip"], {"by": "me"}), "late": (["trip"], {})}
    assert sorted(re.findall("far|odd|late", again.read_text(encoding="utf-8"))) == ["far", "odd"]


def test_coco_boxes_land_on_the_upright_photo_even_by_way_of_the_failures(command, client, tmp_path):
    boxes = [(1, [20, 20, 40, 40], 0), (1, [22, 20, 40, 40], 1), (2, [0, 0, 20, 10], 0)]
    coco = {
        "images": [
            {"id": 1, "file_name": "a.jpg", "width": 160, "height": 80},
            {"id": 2, "file_name": "b.jpg", "width": 80, "height": 40},
        ],
        "categories": [{"id": 7, "name": "cat", "supercategory": "animal"}],
        "annotations": [{"image_id": n, "category_id": 7, "bbox": box, "iscrowd": crowd} for n, box, crowd in boxes],
    }
    save(tmp_path, {"set.json": json.dumps(coco), "images/a.jpg": picture("red"), "images/b.jpg": b"text"})
    failed = failures_in(command("import", tmp_path / "set.json", code=1))
    save(tmp_path, {"images/b.jpg": picture("blue", 6)})
    command("import", failed)
    above = (("animal",),)
    assert tags_of(client) == {
        "a.jpg": {Keyword("cat", Box(10, 10, 30, 30), above), Keyword("cat", Box(11, 10, 31, 30), above, "crowd")},
        "b.jpg": {Keyword("cat", Box(30, 0, 40, 20), above)},
    }


def test_predictions_wait_for_review_and_a_bad_annotation_fails_alone(command, lines, client, tmp_path):
    marks = [
        {"category_id": 1, "bbox": [0, 0, 20, 20]},
        {"category_id": 1, "bbox": [1, 0, 20, 20], "score": 0.9},  # the same cat
        {"category_id": 1, "bbox": [40, 0, 20, 20], "score": 0.03},
        {"category_id": 2, "bbox": [40, 20, 20, 20], "score": 0.99},
        {"category_id": 3, "score": 0.5},
        {"category_id": 1, "bbox": [1, 2, 3], "score": 0.5},
        {"category_id": 1, "image_id": 9},
    ]
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": n, "name": name} for n, name in enumerate(["cat", "dog", "indoors"], 1)],
        "annotations": [{"image_id": 1} | each for each in marks],
    }
    file = save(tmp_path, {"set.json": json.dumps(coco), "a.jpg": b"text"}) / "set.json"
    said = command("import", file, code=1)
    assert "annotations[5], bbox" in said and "annotations[6]: no readable image" in said
    save(tmp_path, {"a.jpg": picture("red")})
    assert "5 tags: 4 added, 1 unchanged." in command("import", failures_in(said), code=1)  # the scores came along
    assert tags_of(client) == {"a.jpg": {Keyword("cat", Box(0, 0, 20, 20))}}
    dog, indoors, cat = waiting = lines("review")
    assert [(each["score"], each["source"]) for each in waiting] == [(s, "imported") for s in (0.99, 0.5, 0.03)]
    assert "person" not in {each["decided_by"] for each in waiting}
    assert [each["id"] for each in lines("review", "--next", 1)] == [indoors["id"]]
    command("accept", dog["id"])
    command("reject", cat["id"], TAGWEAVE_USER="second")
    command("untag", indoors["id"])
    assert "2 left out as deleted or rejected here, 3 unchanged" in command("import", file, code=1)
    assert tags_of(client) == {"a.jpg": {Keyword("cat", Box(0, 0, 20, 20)), Keyword("dog", Box(40, 20, 60, 40))}}
    assert not lines("review") and not lines("trust")


def test_yolo_goes_out_as_supervision_reads_it_and_comes_back_onto_the_same_photos(command, client, tmp_path):
    from supervision import DetectionDataset  # slow to import

    files = {"in/a.jpg": picture("red", 6), "in_a.jpg": picture("blue"), "bare.jpg": picture("green")}
    command("import", save(tmp_path / "photos", files))
    boxes = {"in/a.jpg": ("no", (10, 20, 30, 70)), "in_a.jpg": ("café: 1", (0, 4, 80, 40))}
    for photo_id, (tag, box) in boxes.items():
        client.tags.create(photo_id, tag, box)
    client.tags.create("bare.jpg", "whole")
    before, folder = tags_of(client), tmp_path / "set"
    assert "Left out 1 tag on a whole photo or a crowd, and 1 photo" in command("export", folder, "--format", "yolo")
    read = {}
    for split in (folder / "images").iterdir():
        found = DetectionDataset.from_yolo(str(split), str(folder / "labels" / split.name), str(folder / "data.yaml"))
        for _, pixels, each in found:
            read[found.classes[each.class_id.item()]] = pixels.shape[:2], tuple(each.xyxy[0].round(3))
    assert read == {"no": ((80, 40), (10, 20, 30, 70)), "café: 1": ((40, 80), (0, 4, 80, 40))}
    assert "is not empty" in command("export", folder, "--format", "yolo", code=1)

    assert "2 tags: 2 unchanged." in command("import", folder / "data.yaml")
    for labels in folder.glob("labels/*/*.txt"):
        labels.write_text("1 0.125 0.125 0.25 0.25\n")
    command("import", folder / "data.yaml")
    before["in/a.jpg"].add(Keyword("no", Box(0, 0, 10, 20)))
    before["in_a.jpg"].add(Keyword("no", Box(0, 0, 20, 10)))
    assert tags_of(client) == before


def test_yolo_boxes_land_on_the_upright_photo_even_by_way_of_the_failures(command, client, tmp_path):
    save(tmp_path, {"classes.txt": "cat", "images/a.jpg": b"text", "labels/a.txt": "0 0.25 0.125 0.5 0.25"})
    failed = failures_in(command("import", tmp_path / "classes.txt", code=1))
    save(tmp_path, {"images/a.jpg": picture("blue", 6)})
    command("import", failed)
    assert tags_of(client) == {"images/a.jpg": {Keyword("cat", Box(0, 0, 20, 20))}}


def test_a_round_trip_in_each_format_loses_nothing(command, stack, client, tmp_path):
    files = {"in/a.jpg": picture("red", 7), "=b;.jpg": picture("blue")}
    folder = save(tmp_path / "photos", files)
    command("import", folder, "--label", 'k;"=-1=2')
    box = Box(1.25, 2, 30.5, 70.125)
    keywords = [Keyword(tag) for tag in ("a;b", "a|b", '"q" 12"', "=1+1", "'=x", "AC/DC", "上海", "2024", "both")]
    keywords += [Keyword("Paris", None, (("Places", "A|B"), ("Names",))), Keyword("both", box, (), "face")]
    keywords += [Keyword("boxed", box, (("Things",),)), Keyword("boxed", Box(2, 2, 31, 70), (("Things",),), "crowd")]
    sent = (pb.ImportedTag(photo_id="in/a.jpg", keyword=each.message()) for each in keywords)
    assert {each.outcome for each in client.interchange.import_tags(sent)} == {pb.IMPORT_OUTCOME_ADDED}
    client.tags.review(reject=[client.tags.create("=b;.jpg", "rejected").tagging_id])
    expected = {"in/a.jpg": set(keywords), "=b;.jpg": set()}
    for target in (tmp_path / "out.csv", tmp_path / "out.json", folder):
        command("export", target)
        second = client.libraries.create(uuid.uuid4().hex, auto_predict=False).library_id
        options = ["--label", 'k;"=-1=2'] if target == folder else ["--images", folder]
        command("import", target, *options, library=second)
        with stack.client(second) as other:
            assert (tags_of(other), described(other)) == (expected, described(client)), target
        assert "13 tags: 13 unchanged." in command("import", target)
    assert {name: (folder / name).read_bytes() for name in files} == files
    coco = COCO(tmp_path / "out.json")
    [annotation] = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["both"])))
    assert annotation["bbox"] == [1.25, 2, 29.25, 68.125]
    assert coco.imgs[annotation["image_id"]]["file_name"] == "in/a.jpg"
    assert "--overwrite" in command("export", tmp_path / "out.csv", code=1)


def test_our_own_sidecar_brings_nothing_back(command, client, tmp_path):
    command("import", save(tmp_path, {"a.jpg": picture("red"), "a.xmp": packet(bag("dc:subject", "theirs"))}))
    gone, moved = client.tags.create("a.jpg", "gone"), client.tags.create("a.jpg", "moved", (0, 0, 10, 10))
    command("export", tmp_path)
    client.tags.delete(gone.tagging_id)
    client.tags.redraw_box(moved.box_id, (40, 20, 60, 40))
    command("import", tmp_path)
    assert tags_of(client) == {"a.jpg": {Keyword("theirs"), Keyword("moved", Box(40, 20, 60, 40))}}
    command("export", tmp_path)
    assert "gone" not in (tmp_path / "a.xmp").read_text(encoding="utf-8")
    command("import", save(tmp_path, {"a.jpg": picture("blue")}), "--replace")
    assert tags_of(client) == {"a.jpg": {Keyword("theirs")}}


def test_a_keyword_given_up_here_is_not_copied_from_the_file_to_its_sidecar(command, client, tmp_path):
    command("import", save(tmp_path, {"a.jpg": picture("red", xmp=subjects("kept", "Deleted", "renamed", "merged"))}))
    named = {each.tag: each.tagging_id for each in client.tags.list()}
    client.tags.delete(named["Deleted"])
    client.tags.rename(named["renamed"], "new")
    client.operations.wait(client.tag_list.merge(["merged"], "kept"))
    command("export", tmp_path)
    assert sorted(shown(tmp_path / "a.jpg.xmp")[0]["TagsList"]) == ["kept", "new"]


def test_suggestions_go_out_only_on_request_and_never_come_in(command, client, library, tmp_path):
    folder = save(tmp_path / "photos", {"seed.jpg": scene(1, (1, HERE)), "other.jpg": scene(2, (1, THERE))})
    command("import", folder)
    command("libraries", "set", library, "--suggest-only")
    command("propagate", "seed.jpg", "--box", HERE, "--tag", "badge", "--once")
    assert "with 1 tag " in command("export", tmp_path / "accepted.csv")
    for target in (tmp_path / "all.csv", tmp_path / "all.json", folder):
        command("export", target, "--suggested")
        assert "1 left out as only suggested, 1 unchanged" in command("import", target)


def test_a_bad_tag_fails_alone_in_its_batch(client):
    client.photos.add("a", picture("red"))
    sent = [("none", "", "x"), ("a", "0" * 64, "x"), ("a", "", " "), ("a", "", "good")]
    tags = (pb.ImportedTag(photo_id=name, checksum=checksum, keyword={"tag": tag}) for name, checksum, tag in sent)
    assert [each.error.code for each in client.interchange.import_tags(tags)] == [5, 9, 3, 0]
    assert tags_of(client) == {"a": {Keyword("good")}}


def test_a_predicted_tag_goes_out_with_its_path_and_brings_nothing_back(command, client, tmp_path):
    assert {each.outcome for each in client.groups.add_all([GroupPhoto("pets", picture("red"), ["puppy"])])} == {
        "added"
    }
    train(client)
    folder = save(tmp_path / "photos", {"a.jpg": picture("red")})
    command("import", folder)
    client.libraries.update(client.photos.library, accept_above=0.5)  # so that a round trip could make it a person's
    client.operations.wait(client.suggestions.start(top=1))
    client.tags.create("a.jpg", "kitten")  # a person's word gets no path
    before = list(client.tags.list())
    paths = {
        folder: "animal|dog|puppy",
        tmp_path / "a.csv": "animal|dog|puppy",
        tmp_path / "a.json": '["animal", "dog"]',
    }
    for target, path in paths.items():
        command("export", target)
        text = (next(folder.glob("*.xmp")) if target == folder else target).read_text()
        assert path in text and "cat" not in re.findall(r"\w+", text)
        command("import", target)
        assert list(client.tags.list()) == before
