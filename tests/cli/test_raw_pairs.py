"""`import` and `export` on RAW files, alone and beside their JPEGs. The RAW files are generated DNGs."""

import pytest
from PIL.ExifTags import Base

from tagweave.interchange.metadata.reading import read_keywords
from tests.support.folders import described, save
from tests.support.packets import packet, regions
from tests.support.raw_files import dng
from tests.support.scenes import HERE, THERE, outline, scene, taken

A = scene(1, (1, HERE), (11, THERE))
FILES = {
    "trip/a.jpg": taken(A, 1),
    "trip/a.dng": dng(A, orientation=6, exif={Base.DateTimeOriginal: "2024:05:01 12:00:01"}),
}


def placed(client):
    return {each.tagging_id: (each.photo_id, pytest.approx(outline(each.box), abs=2)) for each in client.tags.list()}


@pytest.mark.parametrize("first", FILES)
def test_a_pair_is_one_photo_whichever_file_comes_or_goes(run, client, tmp_path, first):
    run("import", save(tmp_path, {first: FILES[first]}))
    tagging_id = client.tags.create(first, "film", THERE).tagging_id
    client.photos.update(first, labels={"owner": "me"}, album_ids=["best", "trip"])
    for left, photo_id in [(None, "trip/a.jpg"), ("trip/a.jpg", "trip/a.dng"), ("trip/a.dng", "trip/a.jpg")]:
        save(tmp_path, FILES)
        if left:
            (tmp_path / left).unlink()
        run("import", tmp_path)
        assert described(client) == {photo_id: (["best", "trip"], {"owner": "me"})}
        assert placed(client) == {tagging_id: (photo_id, THERE)}


def test_both_files_give_their_tags_and_get_the_photo_s(run, client, tmp_path):
    on_sensor = packet(regions((240, 320), ("Ann", 0.25, 0.25, 0.25, 0.25)))
    run("import", save(tmp_path, FILES | {"trip/a.dng.xmp": on_sensor}))
    [face] = client.tags.list()
    assert (face.photo_id, outline(face.box)) == ("trip/a.jpg", (200, 30, 280, 90))
    client.tags.create("trip/a.jpg", "film", HERE)
    run("export", tmp_path)
    for name, orientation in (("trip/a.jpg", 1), ("trip/a.dng", 6)):
        photo = client.photos.get("trip/a.jpg")
        photo.orientation = orientation
        keywords = read_keywords(tmp_path / name, [tmp_path / f"{name}.xmp"], photo).keywords
        assert {each.tag: each.box for each in keywords if each.box} == {
            "Ann": pytest.approx(outline(face.box), abs=0.1),
            "film": pytest.approx(HERE, abs=0.1),
        }
    run("import", tmp_path)
    assert len(list(client.tags.list())) == 2


def test_two_photos_that_come_to_lie_side_by_side_each_keep_their_tags(run, client, tmp_path):
    run("import", save(tmp_path, {"trip/a.jpg": FILES["trip/a.jpg"], "raw/a.dng": FILES["trip/a.dng"]}))
    jpeg, raw = client.tags.create("trip/a.jpg", "one", HERE), client.tags.create("raw/a.dng", "other", THERE)
    (tmp_path / "raw/a.dng").rename(tmp_path / "trip/a.dng")
    for _ in range(2):
        run("import", tmp_path)
        assert placed(client) == {jpeg.tagging_id: ("trip/a.jpg", HERE), raw.tagging_id: ("trip/a.dng", THERE)}
