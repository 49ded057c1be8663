"""How services name a picture to one another."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from tagweave.domain.vision.box import Box

MAX_IMAGE_BYTES = 256 * 2**20
JPEG_XL_START = rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n"  # a pattern; no decoder here reads it


def library_folder(library: str) -> str:
    """The blob folder of all that a library stores. `library` is its uid, which is never reused."""
    return f"libraries/{library}"


def library_folder_of(picture_folder: str) -> str:
    return picture_folder.rpartition("/contents/")[0]


def embedding_file(encoder_version: str) -> str:
    return f"embedding-{encoder_version}.safetensors"


def is_crop_for(name: str, features_file: str) -> bool:
    """Whether a blob in a picture's folder is the embedding of a crop, by the encoder that makes `features_file`."""
    crop = re.fullmatch(r"crop-(.+)(?:-\d+){4}\.safetensors", name)
    return crop is not None and embedding_file(crop[1]) == features_file


@dataclass(frozen=True)
class StoredImage:
    """A blob folder that holds one working copy and what is derived from it. It is written once."""

    folder: str
    width: int  # of the upright, full-size photo
    height: int

    @property
    def working_copy_key(self) -> str:
        return f"{self.folder}/working.jpg"

    @property
    def local_features_key(self) -> str:
        return f"{self.folder}/features-1.safetensors"

    @property
    def token_grid_key(self) -> str:
        return f"{self.folder}/tokens-1.safetensors"

    @property
    def proposals_key(self) -> str:
        return f"{self.folder}/proposals-1.safetensors"

    def embedding_key(self, encoder_version: str) -> str:
        return f"{self.folder}/{embedding_file(encoder_version)}"

    def crop_key(self, encoder_version: str, box: Box) -> str:
        """Of the embedding of a box with whole edges."""
        return f"{self.folder}/crop-{encoder_version}-{'-'.join(str(round(edge)) for edge in box)}.safetensors"


# A stored picture, or the bytes of a file that came with the call.
Image = StoredImage | bytes


def stem_of(photo_id: str) -> str:
    """The part of a file's name that outlasts a move or a change of format."""
    return PurePosixPath(photo_id).stem.casefold()
