"""The accepted tags of a library or an album as one file, in the formats of `tagweave export`."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import TextIO

from tagweave.interchange.coco_photos import write_coco
from tagweave.interchange.photo_tables import write_photo_table
from tagweave.interchange.records import Exported
from tagweave.interchange.sidecar_export import write_sidecars


def _as_text(write: Callable[[TextIO, Sequence[Exported]], object], photos: Sequence[Exported]) -> bytes:
    text = io.StringIO(newline="")
    write(text, photos)
    return text.getvalue().encode()


def _leads_out(photo_id: str) -> bool:
    """The archive may be unpacked on Windows, where a backslash divides folders too."""
    path = PureWindowsPath(photo_id)
    return bool(path.root) or ".." in path.parts


def _zipped_sidecars(photos: Sequence[Exported]) -> bytes:
    """Each lies at its photo's id. What could not be written is named in a text file beside them."""
    packed = io.BytesIO()
    with (
        tempfile.TemporaryDirectory(prefix="tagweave-") as name,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        folder = Path(name)
        unsafe = {each.photo.photo_id for each in photos if each.keywords and _leads_out(each.photo.photo_id)}
        remarks = [f"{each}: its id leads out of the folder; download it as CSV or COCO\n" for each in sorted(unsafe)]
        written = write_sidecars(folder, [each for each in photos if each.photo.photo_id not in unsafe])
        remarks += [f"{each.photo_id}: {text}\n" for each in written for text in each.remarks]
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(file, file.relative_to(folder))
        if remarks:
            archive.writestr("left out.txt", "".join(remarks))
    return packed.getvalue()


# The media type of each, and what makes it.
FORMATS: dict[str, tuple[str, Callable[[Sequence[Exported]], bytes]]] = {
    "csv": ("text/csv", partial(_as_text, write_photo_table)),
    "coco": ("application/json", partial(_as_text, write_coco)),
    "xmp": ("application/zip", _zipped_sidecars),
}
