import io

import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from tagweave.interchange.file_metadata import metadata_in
from tagweave.interchange.folders import list_photos
from tagweave.interchange.pairs import as_in_raw, paired_names
from tagweave.v1.resources_pb2 import Photo
from tests.support.edited import edited
from tests.support.folders import save
from tests.support.raw_files import dng
from tests.support.scenes import HERE, encoded, scene, taken

A, B = scene(1, (1, HERE)), scene(2, (2, HERE))
NOON = {Base.DateTimeOriginal: "2024:05:01 12:00:01"}


def test_names_pair_in_any_case_and_form():
    names = ["A.CR3", "a.dng", "a.heic", "a.JPG", "caf\u00e9.nef", "cafe\u0301.jpg", "b.nef", "b.png", "c.jpg", "jpg"]
    names += ["PXL_1.RAW-01.MP.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"]
    assert paired_names(names) == {
        "a.JPG": ["A.CR3", "a.dng"],
        "cafe\u0301.jpg": ["caf\u00e9.nef"],
        "PXL_1.RAW-01.MP.COVER.jpg": ["PXL_1.RAW-02.ORIGINAL.dng"],
    }


@pytest.mark.parametrize(
    ("jpeg", "raw", "paired"),
    [
        (taken(edited(A, "cropped"), 1), dng(A, exif=NOON), True),
        (taken(edited(A, "brighter"), 9), dng(A, exif=NOON), True),
        (edited(A, "turned"), dng(A), True),
        (A, dng(A, preview=None), True),
        (b"", dng(A, exif=NOON), True),
        (taken(B, 9), dng(A, exif=NOON), False),
        (taken(B, 9), dng(A, exif=NOON, preview=None), False),
        (B, dng(A), False),
    ],
    ids=["crop", "redated", "undated", "no preview", "being copied", "other", "other by date", "other by pixels"],
)
def test_two_files_of_one_name_are_one_photo_only_if_they_are_one_shot(tmp_path, jpeg, raw, paired):
    listing = list_photos(save(tmp_path, {"trip/a.jpg": jpeg, "trip/a.DNG": raw, "a.dng": raw}))
    assert listing.paired == ({"trip/a.DNG": "trip/a.jpg"} if paired else {})
    assert {*listing.photos, *listing.paired} == {"a.dng", "trip/a.DNG", "trip/a.jpg"}
    assert len(listing.photos) == 3 - paired


@pytest.mark.parametrize(("edit", "orientation"), [("monochrome", 6), ("turned", 1), ("cropped", None)])
def test_boxes_fit_a_raw_file_only_if_its_jpeg_shows_the_whole_frame(tmp_path, edit, orientation):
    save(tmp_path, {"a.jpg": edited(A, edit), "a.dng": dng(A, orientation=6)})
    turned = as_in_raw(Photo(orientation=1), tmp_path / "a.jpg", tmp_path / "a.dng")
    assert (turned and turned.orientation) == orientation


def test_the_date_is_found_in_raw_files_that_are_no_plain_tiff(tmp_path):
    flat, nested = Image.Exif(), Image.Exif()
    flat.update(NOON)
    nested[IFD.Exif] = NOON
    tiff = dng(A, exif=NOON)
    files = {
        "a.orf": b"IIRO" + tiff[4:],
        "a.rw2": b"IIU\0" + tiff[4:],
        "a.mrw": b"\0MRM\0\0\0\0\0TTW\0\0\0\0" + tiff,
        "a.cr3": b"\0\0\0\x18ftypcrx " + bytes(16) + b"CMT2" + flat.tobytes()[6:],
        "a.raf": b"FUJIFILMCCD-RAW ".ljust(87, b"\0")
        + b"\x58"
        + encoded(Image.open(io.BytesIO(A)), "JPEG", exif=nested),
    }
    save(tmp_path, files)
    assert {name: str(metadata_in(tmp_path / name).capture.date) for name in files} == dict.fromkeys(
        files, "2024-05-01T12:00:01"
    )
