import io
import zipfile

from tagweave.interchange.records import Exported, Keyword
from tagweave.v1.resources_pb2 import Photo
from tagweave.web.downloads import FORMATS


def test_no_sidecar_leaves_the_folder_that_it_is_unpacked_in_on_any_system():
    outside = ["../a.jpg", "/b.jpg", r"..\..\c.jpg", r"C:\photos\d.jpg", r"\\host\share\e.jpg"]
    photos = [
        Exported(Photo(photo_id=name, width=9, height=9), [Keyword("sky")], "") for name in ["trip/f.jpg", *outside]
    ]
    _, write = FORMATS["xmp"]
    with zipfile.ZipFile(io.BytesIO(write(photos))) as archive:
        assert archive.namelist() == ["trip/f.jpg.xmp", "left out.txt"]
        left_out = archive.read("left out.txt").decode().splitlines()
    assert sorted(line.partition(": ")[0] for line in left_out) == sorted(outside)
