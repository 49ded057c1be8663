import io

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base

from tagweave.domain.errors import InvalidArgument
from tagweave.features.decoder.conversion import convert
from tagweave.features.decoder.protocol import Limits
from tagweave.features.decoding import pixels_of
from tests.support.raw_files import dng
from tests.support.scenes import HERE, scene

JPEG = scene(1, (1, HERE))
PICTURE = Image.open(io.BytesIO(JPEG))
RED = Image.new("RGB", (160, 120), "red")


def assert_shows_the_picture(data, orientation=1):
    copy = convert(data, Limits())
    assert (copy.width, copy.height, copy.orientation) == (320, 240, orientation)
    assert np.corrcoef(pixels_of(copy.jpeg).ravel(), np.ravel(PICTURE))[0, 1] > 0.9


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize("preview", [0.5, None])
def test_a_raw_file_is_upright_and_has_the_full_size_without_the_sensor_s_margin(orientation, preview):
    assert_shows_the_picture(dng(JPEG, orientation=orientation, preview=preview, margin=8), orientation)


def test_the_preview_is_used_unless_it_is_a_thumbnail_or_a_crop():
    assert pixels_of(convert(dng(JPEG, preview=RED), Limits()).jpeg).mean(axis=(0, 1)) == pytest.approx(
        (255, 0, 0), abs=3
    )
    assert_shows_the_picture(dng(JPEG, preview=RED.resize((80, 60))))
    assert_shows_the_picture(dng(JPEG, preview=RED.resize((200, 200))))


@pytest.mark.parametrize("orientation", [6, 8])
def test_a_preview_that_is_upright_already_is_not_turned_again(orientation):
    assert_shows_the_picture(dng(JPEG, orientation=orientation, preview=PICTURE), orientation)


def test_a_raw_file_has_its_time_and_zone():
    exif = {Base.DateTimeOriginal: "2024:05:01 14:00:00", Base.OffsetTimeOriginal: "+09:00"}
    assert str(convert(dng(JPEG, exif=exif), Limits()).capture.date) == "2024-05-01T14:00:00+09:00"


@pytest.mark.parametrize(
    ("data", "limits", "cause"),
    [
        (b"FUJIFILMCCD-RAW " + bytes(200), Limits(), "RAW file is damaged"),
        (dng(JPEG), Limits(pixels=30_000), "320 x 240 pixels is past the limit"),
        (b"\xff\x0a" + bytes(50), Limits(), "JPEG XL is not supported"),
        (b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(50), Limits(), "JPEG XL is not supported"),
    ],
    ids=["damaged", "large", "bare JPEG XL", "boxed JPEG XL"],
)
def test_a_refusal_names_its_cause(data, limits, cause):
    with pytest.raises(InvalidArgument, match=cause):
        convert(data, limits)
