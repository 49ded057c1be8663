from tagweave.interchange.folders import album_of, list_photos
from tests.scenes import scene


def test_photos_are_told_from_clutter(tmp_path):
    photos = ["A.JPG", "no suffix", "trip/day 1/b.jpg"]
    for name in [*photos, ".hidden.jpg", "trip/._b.jpg", "@eaDir/thumb.jpg", "clip.THM"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(scene(1))
    (tmp_path / "raw.nef").write_bytes(b"II*\0")
    (tmp_path / "clip.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    (tmp_path / "trip/loop").symlink_to(tmp_path)
    listing = list_photos(tmp_path)
    assert (list(listing.photos), listing.skipped, listing.failures) == (photos, 7, {})
    assert [album_of(name) for name in photos] == ["", "", "trip/day 1"]


def test_two_names_that_would_share_an_id_are_reported(tmp_path):
    for name in ("caf\u00e9.jpg", "cafe\u0301.jpg"):
        (tmp_path / name).write_bytes(scene(1))
    listing = list_photos(tmp_path)
    assert len(listing.photos) == 1
    assert len(listing.failures) == len(list(tmp_path.iterdir())) - 1  # some file systems make them one file
