import pytest

from tagweave.domain.errors import InvalidArgument
from tagweave.interchange.yolo.lines import Classes, keyword_in
from tagweave.interchange.yolo.reading import read_yolo
from tagweave.v1.resources_pb2 import Photo
from tests.support.folders import save

JPEG, LINE, NAMES = b"\xff\xd8\xff", "1 0.5 0.5 0.2 0.4\n", "names: [cat, no]\n"
BOX = (0.4, 0.3, 0.6, 0.7)


def read(file, stored=(), images=None):
    """The tags by photo, and the faults and remarks."""
    said = []
    entries = read_yolo(file, lambda: [Photo(photo_id=each) for each in stored], said.append, images)
    tags = {each.photo_id: [keyword.tag for keyword in each.keywords] for each in entries if not each.fault}
    return tags, said + [each.fault for each in entries if each.fault]


@pytest.mark.parametrize(
    ("line", "keypoints", "score"),
    [
        ("0 0.5 0.5 0.2 0.4", 0, None),
        ("0.0\t0,5\t0,5\t-0,2\t4e-1 ", 0, None),
        ("0 0.5 0.5 0.2 0.4 0.03", 0, 0.03),
        ("0 0.5 0.5 0.2 0.4 17", 0, None),  # a track
        ("0 0.4 0.3 0.6 0.5 0.5 0.7", 0, None),
        ("0 0.4 0.5 0.5 0.3 0.6 0.5 0.5 0.7 0.9", 0, 0.9),
        ("0 0.5 0.5 0.2 0.4 0.1 0.1 2 0.9 0.9 0", 2, None),
        ("0 0.5 0.5 0.2 0.4 0.1 0.1 0.9 0.9 0.8", 2, 0.8),
    ],
)
def test_boxes_polygons_poses_and_confidences_are_read(line, keypoints, score):
    keyword = keyword_in(line, Classes({0: "cat"}, keypoints), "here")
    assert (keyword.tag, keyword.box, keyword.score) == ("cat", pytest.approx(BOX), score)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.2", "is not five numbers"),
        ("0,0.5,0.5,0.2,0.4", "is not five numbers"),
        ("0 0.5 0.5 0.2 nan", "is not five numbers"),
        ("2 0.5 0.5 0.2 0.4", "the class 2 has no name"),
        ("0 50 50 20 40", "not pixels"),
        ("0 0.5 0.5 0 0.4", "no area"),
    ],
)
def test_a_bad_line_fails_alone(tmp_path, line, cause):
    save(tmp_path, {"data.yaml": NAMES, "a.jpg": JPEG, "a.txt": f"\ufeff{LINE}\r\n{line}\r\n{LINE}"})
    tags, [fault] = read(tmp_path / "data.yaml")
    assert tags == {"a.jpg": ["no", "no"]}
    assert "a.txt, line 3" in fault and cause in fault


@pytest.mark.parametrize(
    ("file", "text", "image", "labels"),
    [
        ("data.yaml", f"{NAMES}path: /on/colab\ntrain: images/a\nval: images/a\ntest:", "images/a/1", "labels/a/1"),
        ("data.yaml", f"{NAMES}train: ../train/images", "train/images/1", "train/labels/1"),  # Roboflow
        ("data.yaml", f"{NAMES}train: [C:\\set\\train\\images]", "train/images/1", "train/labels/1"),
        ("data.yaml", "names: {1: no}\npath: .\nTrain: list.txt", "images/train/1", "labels/train/1"),
        ("data.yaml", f"{NAMES}train: list.txt", "images/train/1", "labels/train/1"),  # CVAT
        ("obj.names", "cat\nno\n", "obj_train_data/1.b", "obj_train_data/1.b"),  # Darknet
        ("classes.txt", "\r\nno\r\n", "images/1", "labels/1"),  # Label Studio
        ("labels/classes.txt", "cat\nno", "images/1", "labels/1"),  # labelImg
    ],
)
def test_data_sets_are_read_as_tools_lay_them_out(tmp_path, file, text, image, labels):
    others = {"list.txt": f"data/{image}.JPG\n", "README.txt": "2 classes"}
    save(tmp_path, {file: text, f"{image}.JPG": JPEG, f"{labels}.txt": LINE, **others})
    assert read(tmp_path / file) == ({f"{image}.JPG": ["no"]}, [])


def test_only_the_named_splits_are_read_and_a_missing_one_is_told(tmp_path):
    files = {f"{name}/images/a/1.jpg": JPEG for name in ("set", "other")} | {"set/labels/a/1.txt": LINE}
    save(tmp_path, files | {"set/images/a/2.jpg": JPEG, "my/set.yml": f"{NAMES}path: ../set\ntrain: images/a\nval: b"})
    tags, [said] = read(tmp_path / "my/set.yml")
    assert tags == {"images/a/1.jpg": ["no"], "images/a/2.jpg": []}
    assert said.endswith("names what is not there: b")


def test_labels_with_no_image_go_to_the_one_photo_of_their_name(tmp_path):
    labels = {f"labels/train/{name}.txt": LINE for name in ("rome/1", "paris/1", "twice")}
    file = save(tmp_path / "set", {"data.yaml": f"{NAMES}train: images/train", **labels}) / "data.yaml"
    tags, [unknown, unclear] = read(file, ["rome/1.heic", "1.jpg", "twice.jpg", "twice.png"])
    assert tags == {"rome/1.heic": ["no"]}
    assert "no photo has its name" in unknown and "'twice.jpg' or 'twice.png'" in unclear
    assert read(file, images=save(tmp_path / "photos", {"paris/1.jpg": JPEG}))[0] == {"paris/1.jpg": ["no"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("names: [a", "is not YAML"), ("nc: 2", "must have `names`"), ("", "must have `names`"), (NAMES, "no image or")],
)
def test_another_kind_of_file_is_refused(tmp_path, text, cause):
    with pytest.raises(InvalidArgument, match=cause):
        read(save(tmp_path, {"data.yaml": text}) / "data.yaml")
