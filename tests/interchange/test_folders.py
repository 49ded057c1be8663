from PIL import Image

from tagweave.interchange.folders import album_of, list_photos
from tagweave.interchange.kinds import Kind
from tests.support.scenes import encoded, scene


def test_photos_are_told_from_clutter(tmp_path):
    picture, video = Image.new("RGB", (8, 8)), b"\0\0\0\x18ftypmp42"
    tiff = encoded(picture, "TIFF")
    photos = {
        "A.JPG": scene(1),
        "bitmap": encoded(picture, "BMP"),
        "png.mov": encoded(picture, "PNG"),
        "scan.dat": tiff,
    }
    photos["trip/day 1/b.jpg"] = b"damaged"
    raw = {"a.NEF": tiff, "b.tif": encoded(picture, "TIFF", tiffinfo={50706: b"\1\4\0\0"}), "c": b"II*\0\x10\0\0\0CR"}
    raw |= {"d": encoded(picture, "TIFF", tiffinfo={254: 1, 330: 8}), "e.cr3": b"\0\0\0\x18ftypcrx "}
    others = dict.fromkeys([".DS_Store", "trip/._b.jpg", "@eaDir/thumb.jpg", "clip.THM"], scene(1))
    others |= {"clip.mp4": video, "clip.jpg": video, "A.xmp": b"", "notes": b"BMW"}
    others |= {"new.jxl": b"", "new.jpg": b"\xff\x0a", "sound.raw": b"1234"}
    for name, data in (photos | raw | others).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "trip/loop").symlink_to(tmp_path)
    (tmp_path / "itself.jpg").symlink_to("itself.jpg")
    listing = list_photos(tmp_path)
    assert ({*listing.photos, *listing.paired}, listing.failures) == ({*photos, *raw}, {})
    assert listing.skipped == {Kind.JPEG_XL: 2, Kind.HIDDEN: 3, Kind.VIDEO: 2, Kind.LINK: 2, Kind.OTHER: 3}
    assert [album_of(name) for name in photos] == ["", "", "", "", "trip/day 1"]


def test_two_names_that_would_share_an_id_are_reported(tmp_path):
    for name in ("caf\u00e9.jpg", "cafe\u0301.jpg"):
        (tmp_path / name).write_bytes(scene(1))
    listing = list_photos(tmp_path)
    assert len(listing.photos) == 1
    assert len(listing.failures) == len(list(tmp_path.iterdir())) - 1  # some file systems make them one file


def test_a_photo_manager_s_previews_are_skipped_unless_its_folder_is_named(tmp_path):
    for name in ("a.jpg", "Lightroom/Catalog Previews.lrdata/0/ab_256", "Photos Library.photoslibrary/originals/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"\xff\xd8\xff")
    listing = list_photos(tmp_path)
    assert (list(listing.photos), listing.skipped) == (["a.jpg"], {Kind.MANAGED: 2})
    assert list(list_photos(tmp_path / "Photos Library.photoslibrary/originals").photos) == ["b.jpg"]
