import hashlib
import io
import struct
import zlib
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from tagweave.domain.errors import InvalidArgument
from tagweave.features import rootsift
from tagweave.features.decoder import shrinking
from tagweave.features.decoder.conversion import convert
from tagweave.features.decoder.protocol import Limits
from tagweave.features.decoding import pixels_of
from tests.support.picture_files import DISPLAY_P3, GREY_INKS, LINEAR_GREY, chunk, png, with_segment, xmp
from tests.support.scenes import encoded, sample

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

UPRIGHT = sample("coffee.png").resize((96, 64))
KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"]
QUICK = {"AVIF": {"speed": 10}, "HEIF": {"enc_params": {"preset": "ultrafast"}}}
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def saved(picture, kind, **options):
    return encoded(picture, kind, **QUICK.get(kind, {}), **options)


def copy_of(data):
    return convert(data, Limits())


def pixels(data):
    return pixels_of(copy_of(data).jpeg).astype(float)


def colour(data):
    return pixels(data).mean(axis=(0, 1))


def stored(orientation):
    return Image.fromarray(STORED[orientation](np.asarray(UPRIGHT)))


def exif_of(orientation=None, photo=None, gps=None):
    exif = Image.Exif()
    given = {Base.Orientation: orientation, IFD.Exif: photo, IFD.GPSInfo: gps}
    exif.update({tag: value for tag, value in given.items() if value})
    return exif.tobytes()


def with_xmp(picture, kind, packet, **options):
    if kind == "PNG":
        data = saved(picture, kind, **options)
        return data[:33] + chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + packet) + data[33:]
    return saved(picture, kind, **options, **{"tiffinfo": {700: packet}} if kind == "TIFF" else {"xmp": packet})


def assert_upright(data, orientation=1):
    copy = copy_of(data)
    assert (copy.width, copy.height, copy.orientation) == (96, 64, orientation)
    assert np.abs(pixels_of(copy.jpeg).astype(float) - UPRIGHT).mean() < 8


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("orientation", STORED)
def test_a_photo_is_turned_upright_once(kind, orientation):
    data = saved(stored(orientation), kind, exif=exif_of(orientation))
    if kind in QUICK:
        assert (b"irot" in data or b"imir" in data) == (orientation != 1)
    assert_upright(data, orientation)


@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_a_compressed_tiff_is_turned_once(orientation):
    assert_upright(saved(stored(orientation), "TIFF", exif=exif_of(orientation), compression="tiff_lzw"), orientation)


@pytest.mark.parametrize("stated", [1, 3, 6])
def test_a_heic_is_turned_by_its_rotation_whatever_its_exif_says(stated):
    data, field = saved(stored(6), "HEIF", exif=exif_of(6)), struct.pack(">HHI", Base.Orientation, 3, 1)
    assert b"irot" in data
    assert field in data
    at = data.index(field) + len(field)
    assert_upright(data[:at] + stated.to_bytes(2) + data[at + 2 :], 6)


@pytest.mark.parametrize("kind", QUICK)
def test_a_heic_or_avif_with_no_rotation_is_not_turned_by_stale_metadata(kind):
    data = with_xmp(UPRIGHT, kind, xmp('tiff:Orientatiom="6"'))  # misspelt, or the encoder would heed it
    assert_upright(data.replace(b"Orientatiom", b"Orientation"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(
    "packet",
    [xmp('tiff:Orientation="6"'), xmp("tiff:Orientation='6'"), xmp("", "<tiff:Orientation>6</tiff:Orientation>")],
    ids=["attribute", "single quotes", "element"],
)
def test_an_orientation_in_xmp_alone_is_heeded(kind, packet):
    assert_upright(with_xmp(stored(6), kind, packet), 6)


def test_exif_wins_over_xmp():
    assert_upright(with_xmp(stored(8), "JPEG", xmp('tiff:Orientation="6"'), exif=exif_of(8)), 8)


def test_a_pngs_exif_may_follow_its_pixels():
    rows = [row.tobytes() for row in np.asarray(stored(6))]
    assert_upright(png(64, 96, 8, 2, rows, after=chunk(b"eXIf", exif_of(6)[6:])), 6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("damage", ["header", "count", "pointer"])
def test_broken_exif_does_not_cost_the_photo(kind, damage):
    data = saved(UPRIGHT, kind, exif=exif_of(photo={Base.DateTimeOriginal: "2020:05:06 07:08:09"}))
    order = "<" if kind == "TIFF" else ">"
    pointer, time = struct.pack(f"{order}HHI", IFD.Exif, 4, 1), struct.pack(f"{order}HH", Base.DateTimeOriginal, 2)
    at = {
        "header": data.index(pointer) + 2 if kind == "TIFF" else data.index(b"MM\0*"),
        "count": data.index(time) + 4,
        "pointer": data.index(pointer) + 8,
    }[damage]
    assert_upright(data[:at] + b"\xfe\xff\xff\xfe" + data[at + 4 :])


@pytest.mark.parametrize("kind", KINDS)
def test_broken_xmp_does_not_cost_the_photo(kind):
    assert_upright(with_xmp(UPRIGHT, kind, b'<x:xmpmeta \xff\xfe tiff:Orientation="x" xmp:CreateDate="soon'))


@pytest.mark.parametrize(
    ("marker", "body"),
    [(0xE0, b"JFIF"), (0xE2, b"MPF\0rubbish"), (0xE2, b"ICC_PROFILE\0"), (0xED, b"Photoshop 3.0\x008BIM\x04\x04")],
)
def test_a_broken_jpeg_segment_costs_neither_the_photo_nor_its_orientation(marker, body):
    assert_upright(with_segment(saved(stored(6), "JPEG", exif=exif_of(6)), marker, body), 6)


@pytest.mark.parametrize(
    "note",
    [chunk(b"tEXt", b"a\0b")[:-4] + b"oops", chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(2**21)))],
    ids=["damaged", "oversized"],
)
def test_a_bad_png_note_costs_neither_the_photo_nor_its_orientation(note):
    data = saved(stored(6), "PNG", exif=exif_of(6))
    assert_upright(data[:33] + note + data[33:], 6)


def test_a_broken_profile_is_ignored():
    assert_upright(saved(UPRIGHT, "JPEG", icc_profile=b"rubbish"))


@pytest.mark.parametrize(
    ("value", "kind"),
    [(np.uint16(32768), "PNG"), (np.uint16(32768), "TIFF"), (np.int32(32768), "TIFF"), (np.float32(0.5), "TIFF")],
)
def test_deep_grey_is_scaled_and_not_clipped(value, kind):
    assert colour(saved(Image.fromarray(np.full((8, 8), value)), kind)) == pytest.approx([128] * 3, abs=1)


def test_deep_grey_with_white_at_zero_is_not_inverted():
    data = saved(Image.fromarray(np.full((8, 8), 16384, np.uint16)), "TIFF")
    black_is_zero, white_is_zero = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 0))
    assert colour(data.replace(black_is_zero, white_is_zero)) == pytest.approx([191] * 3, abs=1)


def test_deep_colour_is_scaled_and_not_clipped():
    data = png(8, 8, 16, 2, [struct.pack(">3H", 51400, 25700, 12850) * 8] * 8)
    assert colour(data) == pytest.approx([200, 100, 50], abs=2)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LAB", "TIFF"), ("P", "GIF"), ("P", "PNG"), ("RGBA", "PNG"), ("RGB", "BMP")],
)
def test_other_modes_keep_their_colours(mode, kind):
    assert_upright(saved(UPRIGHT.quantize() if mode == "P" else UPRIGHT.convert(mode), kind))


@pytest.mark.parametrize(("mode", "kind"), [("L", "JPEG"), ("LA", "PNG"), ("1", "TIFF"), ("L", "AVIF"), ("L", "HEIF")])
def test_grey_keeps_its_shades(mode, kind):
    grey = UPRIGHT.convert(mode)
    assert np.abs(pixels(saved(grey, kind)) - grey.convert("RGB")).mean() < 6


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_a_grey_profile_is_heeded(mode):
    data = saved(Image.new("L", (8, 8), 128).convert(mode), "PNG", icc_profile=LINEAR_GREY)
    assert colour(data) == pytest.approx([188] * 3, abs=2)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize(("inks", "shade"), [((0, 0, 0, 0), 255), ((255, 0, 0, 0), 119), ((0, 0, 0, 255), 0)])
def test_a_cmyk_profile_is_heeded(kind, inks, shade):
    data = saved(Image.new("CMYK", (8, 8), inks), kind, icc_profile=GREY_INKS)
    assert colour(data) == pytest.approx([shade] * 3, abs=3)


# sRGB's (230, 60, 40) is (212, 76, 54) in Display P3, and (190, 88, 53) with the primaries of BT.2020.
@pytest.mark.parametrize("kind", KINDS)
def test_a_wide_gamut_profile_is_converted(kind):
    data = saved(Image.new("RGB", (16, 16), (212, 76, 54)), kind, icc_profile=DISPLAY_P3)
    assert colour(data) == pytest.approx([230, 60, 40], abs=5)


@pytest.mark.parametrize("kind", QUICK)
@pytest.mark.parametrize(
    ("primaries", "transfer", "coded", "shown"),
    [
        (1, 13, (230, 60, 40), (230, 60, 40)),
        (12, 13, (212, 76, 54), (230, 60, 40)),
        (9, 13, (190, 88, 53), (230, 60, 40)),
        (1, 8, (128, 128, 128), (188, 188, 188)),
        (9, 16, (97, 97, 97), (100, 100, 100)),  # the 26 nits of a grey card, in PQ and in HLG
        (9, 18, (97, 97, 97), (100, 100, 100)),
        (9, 16, (255, 255, 255), (255, 255, 255)),
    ],
)
def test_nclx_colour_is_converted(kind, primaries, transfer, coded, shown):
    data = saved(Image.new("RGB", (16, 16), coded), kind)
    at = data.index(b"colrnclx") + 8
    data = data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]
    assert colour(data) == pytest.approx(shown, abs=5)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_hidden_pixels_are_white_and_make_no_features(kind):
    hidden = UPRIGHT.convert("RGBA")
    hidden.putalpha(0)
    shown = pixels_of(copy_of(saved(hidden, kind, exact=True)).jpeg)
    assert shown.min() == 255
    assert len(rootsift.extract(shown, 96, 64).keypoints) == 0


@pytest.mark.parametrize(("ink", "filling", "background"), [(255, 255, 0), (0, 0, 255), (0, 255, 255)])
def test_a_cut_out_is_laid_on_what_shows_its_outline(ink, filling, background):
    logo = Image.new("LA", (64, 64))
    logo.paste((ink, 255), (16, 16, 48, 48))
    logo.paste((filling, 255), (19, 19, 45, 45))
    shown = pixels(saved(logo, "PNG"))
    assert [shown[4, 4, 0], shown[32, 32, 0]] == pytest.approx([background, filling], abs=3)


def test_half_transparent_black_is_grey():
    assert colour(saved(Image.new("RGBA", (8, 8), (0, 0, 0, 128)), "PNG")) == pytest.approx([127] * 3, abs=1)


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_a_transparent_palette_entry_is_white(kind):
    assert pixels(saved(Image.new("RGB", (8, 8), "blue").quantize(), kind, transparency=0)).min() == 255


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key"),
    [
        (1, 0, b"\0", [0]),
        (2, 0, b"\x55" * 2, [1]),
        (4, 0, b"\x33" * 4, [3]),
        (8, 0, b"\x33" * 8, [0x33]),
        (16, 0, b"\x12\x34" * 8, [0x1234]),
        (8, 2, b"\1\2\3" * 8, [1, 2, 3]),
        (16, 2, b"\x12\x34\x56\x78\x01\x02" * 8, [0x1234, 0x5678, 0x0102]),
    ],
)
def test_a_pngs_transparent_colour_is_white_at_any_depth(depth, colour_type, row, key):
    transparent = chunk(b"tRNS", struct.pack(f">{len(key)}H", *key))
    assert pixels(png(8, 8, depth, colour_type, [row] * 8, transparent)).min() == 255


def test_shrinking_in_bands_leaves_no_seams_and_no_trace_of_hidden_pixels(monkeypatch):
    monkeypatch.setattr(shrinking, "_BAND_PIXELS", 96 * 5)
    alpha = Image.fromarray(np.random.default_rng(0).random((64, 96)) < 0.5)
    layer = UPRIGHT.convert("RGBA")
    layer.putalpha(alpha)
    expected = Image.composite(UPRIGHT, Image.new("RGB", (96, 64), "white"), alpha)
    assert shrinking.shrunk(layer, (30, 20)).tobytes() == expected.resize((30, 20), Image.Resampling.LANCZOS).tobytes()


@pytest.mark.parametrize("kind", ["MPO", "GIF", "WEBP", "PNG", "TIFF", "AVIF", "HEIF"])
def test_the_first_of_several_frames_is_taken(kind):
    assert_upright(saved(UPRIGHT, kind, save_all=True, append_images=[Image.new("RGB", (96, 64), "blue")]))


def test_the_primary_picture_of_a_heic_is_taken_with_its_own_rotation():
    primary = stored(6)
    primary.info["exif"] = exif_of(6)
    first = Image.new("RGB", (32, 32), "blue")
    assert_upright(saved(first, "HEIF", save_all=True, append_images=[primary], primary_index=1), 6)


JPEGS = pytest.mark.parametrize(
    "options",
    [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"progressive": True, "restart_marker_rows": 1}],
    ids=["baseline", "progressive", "restarts", "progressive with restarts"],
)


@JPEGS
@pytest.mark.parametrize("tail", [b"", bytes(5000), b"\xff\xd9 a video"], ids=["none", "zeros", "more"])
def test_a_jpeg_with_all_its_rows_needs_no_end_marker(options, tail):
    thumbnail = saved(UPRIGHT.resize((8, 8)), "JPEG")  # with an end marker of its own
    whole = with_segment(saved(UPRIGHT, "JPEG", **options), 0xE5, thumbnail)
    assert copy_of(whole[:-2] + tail).pixel_digest == copy_of(whole).pixel_digest


@JPEGS
def test_a_jpeg_that_is_cut_anywhere_is_refused(options):
    whole = saved(UPRIGHT, "JPEG", **options)
    markers = [at for at in range(3, len(whole) - 2) if whole[at] == 0xFF and whole[at + 1]]
    for end in [*range(3, len(whole) - 8, 23), *markers, len(whole) - 1]:
        with pytest.raises(InvalidArgument, match="cut short"):
            copy_of(whole[:end])
    with pytest.raises(InvalidArgument, match="cut short"):
        copy_of(whole[:-300] + bytes(5000))
    with pytest.raises(OSError, match="truncated"):  # Pillow itself is as strict as ever
        Image.open(io.BytesIO(whole[:-300])).load()


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF"])
def test_any_other_file_that_is_cut_short_is_refused(kind):
    data = saved(UPRIGHT, kind)
    with pytest.raises(InvalidArgument, match="cut short"):
        copy_of(data[: len(data) * 3 // 4])


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"%PDF-1.7", "not a readable image")])
def test_what_is_no_picture_is_refused_with_its_cause(data, cause):
    with pytest.raises(InvalidArgument, match=f"^image: .*{cause}"):
        copy_of(data)


def test_a_jpeg_of_endless_scans_is_refused():
    data = saved(UPRIGHT, "JPEG", progressive=True)
    with pytest.raises(InvalidArgument, match="limit of 500 scans"):
        copy_of(data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 500 + data[-2:])


@pytest.mark.parametrize(
    ("size", "working"),
    [((4200, 2100), (2048, 1024)), ((4032, 600), (2016, 300)), ((60_000, 20), (2048, 1)), ((1, 1), (1, 1))],
)
def test_a_photo_of_any_shape_keeps_its_size_on_record(size, working):
    copy = copy_of(saved(Image.new("L", size, 90), "JPEG"))
    assert ((copy.width, copy.height), pixels_of(copy.jpeg).shape[1::-1]) == (size, working)


@pytest.mark.parametrize("height", [1, 16, 37])
def test_the_pixel_digest_is_the_one_that_stored_photos_have(height):
    picture = UPRIGHT.resize((50, height))
    stored = hashlib.sha256(f"50x{height}".encode() + picture.tobytes()).hexdigest()
    assert copy_of(saved(picture, "PNG")).pixel_digest == stored


SOUTH_WEST = {GPS.GPSLatitude: (33, 30, 0), GPS.GPSLatitudeRef: "S"}
SOUTH_WEST |= {GPS.GPSLongitude: (70, 15, 0), GPS.GPSLongitudeRef: "W"}
MORNING = datetime(2020, 5, 6, 5, 8, 9, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("kind", KINDS)
def test_time_and_place_are_read_and_do_not_change_the_pixel_digest(kind):
    photo = {Base.DateTimeOriginal: "2020:05:06 07:08:09", Base.OffsetTimeOriginal: "+02:00"}
    copy = copy_of(saved(UPRIGHT, kind, exif=exif_of(photo=photo, gps=SOUTH_WEST), comment="private"))
    assert (copy.capture.date.seconds, copy.capture.place) == (MORNING, (-33.5, -70.25))
    assert copy.pixel_digest == copy_of(saved(UPRIGHT, kind)).pixel_digest
    assert b"private" not in copy.jpeg


@pytest.mark.parametrize(
    ("exif", "attributes"),
    [
        (exif_of(photo={Base.DateTimeOriginal: "2020:05:06 05:08:09"}), 'xmp:CreateDate="2024-01-01"'),
        (exif_of(photo={Base.DateTimeOriginal: "0000:00:00 00:00:00", 0x9004: "2020:05:06 05:08:09"}), ""),
        (exif_of(photo={0x9004: "2024:01:01 00:00:00"}), 'photoshop:DateCreated="2020-05-06T07:08:09+02:00"'),
        (exif_of(gps={GPS.GPSDateStamp: "2020:05:06", GPS.GPSTimeStamp: (5, 8, 9)}), ""),
        (exif_of(), 'exif:GPSTimeStamp="2020-05-06T05:08:09Z"'),
    ],
    ids=["original", "digitised", "created", "gps", "gps in xmp"],
)
def test_the_time_comes_from_the_best_field_that_has_one(exif, attributes):
    assert copy_of(saved(UPRIGHT, "JPEG", exif=exif, xmp=xmp(attributes))).capture.date.seconds == MORNING


def test_a_place_in_xmp_is_read_and_a_fix_of_zeros_is_none():
    no_fix = exif_of(gps={GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0)})
    packet = xmp('exif:GPSLatitude="33,30.0S" exif:GPSLongitude="70,15,0W"')
    assert copy_of(saved(UPRIGHT, "JPEG", exif=no_fix)).capture.place is None
    assert copy_of(saved(UPRIGHT, "JPEG", exif=no_fix, xmp=packet)).capture.place == (-33.5, -70.25)
