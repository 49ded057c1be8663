"""Tells a camera's RAW file by its bytes."""

import re
from typing import BinaryIO

from tagweave.domain.photos.tiff import TIFF_START, first_directory

RAW_START = rb"II\*\0....CR|FUJIFILMCCD|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb|II....HEAPCCDR|....ftypcrx "

_SUBFILE_TYPE, _WIDTH, _PHOTOMETRIC, _SUB_DIRECTORIES, _DNG_VERSION = 254, 256, 262, 330, 50706
_SENSOR_DATA = (32803, 34892)  # a colour filter array, and linear raw


def is_raw(file: BinaryIO) -> bool:
    """Most RAW formats are TIFFs whose first picture is only a preview."""
    file.seek(0)
    start = file.read(32)
    if re.match(RAW_START, start, re.DOTALL):
        return True
    if not start.startswith(TIFF_START):
        return False
    try:
        fields = first_directory(file)
        preview = _SUB_DIRECTORIES in fields and (fields.get(_SUBFILE_TYPE) == 1 or _WIDTH not in fields)
        return preview or _DNG_VERSION in fields or fields.get(_PHOTOMETRIC) in _SENSOR_DATA
    except ValueError:
        return False
