import json

import pytest

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.vision.box import Box
from tagweave.interchange.coco import CocoImage, image_files, read_coco

IMAGE = {"id": 1, "file_name": "trip\\a.jpg", "width": 40, "height": 30}
ANNOTATION = {"image_id": "1", "category_id": 5, "bbox": [1, 2, 10, 20]}
CONTENT = {"info": {}, "images": [IMAGE], "categories": [{"id": 5, "name": "café"}], "annotations": [ANNOTATION]}


def read(folder, encoding="utf-8", **changes):
    (folder / "set.json").write_text(json.dumps(CONTENT | changes, ensure_ascii=False), encoding)
    return read_coco(folder / "set.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_boxes_crowds_and_bare_labels_are_read(tmp_path, encoding):
    others = [ANNOTATION | change for change in ({"iscrowd": 1}, {"bbox": []}, {"bbox": [1, 2, 0, 5]})]
    coco = read(tmp_path, encoding, annotations=[ANNOTATION, *others])
    assert coco.images == [CocoImage("trip/a.jpg", (40, 30))]
    assert {(each.file_name, each.category) for each in coco.annotations} == {("trip/a.jpg", "café")}
    box = Box(1, 2, 11, 22)
    assert [(each.box, each.crowd) for each in coco.annotations] == [
        (box, False),
        (box, True),
        (None, False),
        (None, False),
    ]


@pytest.mark.parametrize(
    ("change", "box"),
    [
        ({"bbox": [60, 50, -50, -40]}, (10, 10, 60, 50)),
        ({"bbox": ["60", "10", "-50", "40"]}, (10, 10, 60, 50)),
        ({"bbox": [100, 190, 200, 20], "attributes": {"rotation": 270}, "segmentation": []}, (190, 100, 210, 300)),
        ({"bbox": [0, 0, 30, 10], "attributes": {"rotation": 30}}, (-0.490, -6.830, 30.490, 16.830)),
        ({"attributes": {"rotation": 90}, "segmentation": {"counts": "0", "size": [30, 40]}}, (1, 2, 11, 22)),
        ({"attributes": ["occluded"]}, (1, 2, 11, 22)),
        ({"bbox": [0, 0, 0, 0], "segmentation": [[1, 9, 5, 2, 7, 4], [20, 3, 21, 3, 21, 4]]}, (1, 2, 21, 9)),
    ],
)
def test_a_box_is_the_upright_one_round_what_was_drawn(tmp_path, change, box):
    [annotation] = read(tmp_path, annotations=[ANNOTATION | change]).annotations
    assert annotation.box == pytest.approx(box, abs=0.001)


@pytest.mark.parametrize(
    ("changes", "scores"),
    [
        ([{"score": 0.03}, {"score": 0}, {"score": 1}, {"score": None}, {}], [0.03, 0, 1, None, None]),
        ([{"attributes": {"score": "0.5"}}, {"confidence": 0.25}], [0.5, 0.25]),
        ([{"score": 1.0}, {"score": 1}], [None, None]),
    ],
)
def test_a_score_marks_a_prediction(tmp_path, changes, scores):
    coco = read(tmp_path, annotations=[ANNOTATION | change for change in changes])
    assert [each.score for each in coco.annotations] == scores


@pytest.mark.parametrize(("used", "parents"), [([1, 2], ["", ""]), ([0, 2], ["", "dog"])])
def test_roboflow_s_project_is_no_parent(tmp_path, used, parents):
    listed = [("dog", "none"), ("dog", "dog"), ("cat", "dog")]
    categories = [{"id": n, "name": name, "supercategory": above} for n, (name, above) in enumerate(listed)]
    coco = read(tmp_path, categories=categories, annotations=[ANNOTATION | {"category_id": n} for n in used])
    assert [each.supercategory for each in coco.annotations] == parents


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"image_id": 2}, "no readable image has the id 2"),
        ({"image_id": 3}, "more than one image has the id 3"),
        ({"category_id": None}, "category_id: input should be"),
        ({"category_id": 2}, "no readable category has the id 2"),
        ({"category_id": 6}, "its category's name"),
        ({"bbox": [1, 2, 3]}, "is not [x, y, width, height]"),
        ({"bbox": [1, 2, 3, "wide"]}, "bbox: input should be a valid number"),
        ({"bbox": [1, 2, 3, float("nan")]}, "finite"),
        ({"score": "high"}, "score: input should be a valid number"),
        ({"bbox": None, "segmentation": [[1, 2, 3]]}, "odd number"),
    ],
)
def test_a_bad_item_fails_alone_with_its_place(tmp_path, bad, cause):
    images = [IMAGE, {"id": 2}, *({"id": 3, "file_name": name} for name in "bc")]
    categories = [*CONTENT["categories"], {"id": 6, "name": ""}, None]
    coco = read(tmp_path, images=images, categories=categories, annotations=[ANNOTATION | bad, ANNOTATION])
    assert (len(coco.images), [each.box for each in coco.annotations]) == (3, [Box(1, 2, 11, 22)])
    image, annotation = (str(each.error) for each in coco.faults)
    assert "images[1], file_name: is missing" in image
    assert "annotations[0]" in annotation and cause in annotation


def test_fractions_are_refused(tmp_path):
    with pytest.raises(InvalidArgument, match="in pixels, not fractions"):
        read(tmp_path, annotations=[ANNOTATION | {"bbox": [0.1, 0.2, 0.5, 0.5]}])


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b'{\n"images": [', "line 2: is not JSON"), (b"[]", "is no COCO data set"), (b'"caf\xe9"', "not UTF-8")],
)
def test_another_kind_of_file_is_refused(tmp_path, data, cause):
    (tmp_path / "set.json").write_bytes(data)
    with pytest.raises(InvalidArgument, match=cause):
        read_coco(tmp_path / "set.json")


@pytest.mark.parametrize("folder", ["annotations", "annotations/images", "val2017", "images/val2017"])
@pytest.mark.parametrize("name", ["a.jpg", "/home/ana/upload/a.jpg", "../../a.jpg"])
def test_images_are_found_in_the_usual_places(tmp_path, folder, name):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "a.jpg").touch()
    images = [CocoImage(name, None), CocoImage("lost.jpg", None)]
    assert image_files(tmp_path / "annotations/instances_val2017.json", images) == {name: tmp_path / folder / "a.jpg"}


def test_images_elsewhere_need_their_folder_and_two_are_never_one_file(tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "a.jpg").touch()
    file, images = tmp_path / "set.json", [CocoImage("one/a.jpg", None), CocoImage("two/a.jpg", None)]
    with pytest.raises(InvalidArgument, match="name their folder with --images"):
        image_files(file, images)
    assert image_files(file, images[:1], folder) == {"one/a.jpg": folder / "a.jpg"}
    with pytest.raises(InvalidArgument, match="would both be"):
        image_files(file, images, folder)
