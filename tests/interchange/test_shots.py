import subprocess
import sys

from PIL import Image

from tests.support.scenes import encoded


def test_a_200_megapixel_photo_has_its_capture_time(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "1970:01:01 00:01:00"
    small = encoded(Image.new("RGB", (80, 40)), "JPEG", exif=exif)
    (tmp_path / "a.jpg").write_bytes(small.replace(b"\x08\x00\x28\x00\x50", b"\x08\x2f\xd0\x3f\xc0"))  # 16320 x 12240
    # In a process of its own: Pillow's limit is global, and the decoder's tests lift it.
    code = "from pathlib import Path; from PIL import Image; from tagweave.interchange.shots import time_in; "
    code += "print(time_in(Path('a.jpg')), *Image.open('a.jpg').size)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split() == [b"60", b"16320", b"12240"]
