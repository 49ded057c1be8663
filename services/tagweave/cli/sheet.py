"""A contact sheet of photos with a box drawn on each."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tagweave.cli.output import counted, remark
from tagweave.cli.progress import progress_bar
from tagweave.client import Client
from tagweave.v1.resources_pb2 import Box
from tagweave.v1.tags_pb2 import TAG_STATE_ACCEPTED, Tagging

_SIDE, _MARGIN, _CAPTION = 300, 8, 40
_MAX_TILES = 200  # more make a picture too tall to open
_SURE, _UNSURE = "#12d34b", "#ffa200"


@dataclass(frozen=True)
class Tile:
    photo_id: str
    box: Box | None
    caption: str
    sure: bool

    @classmethod
    def of(cls, tagging: Tagging) -> "Tile":
        box, caption = tagging.box if tagging.HasField("box") else None, f"{tagging.tagging_id}  {tagging.score:.2f}"
        return cls(tagging.photo_id, box, f"{caption}  {tagging.tag}", tagging.state == TAG_STATE_ACCEPTED)


def draw_sheet(client: Client, tiles: Sequence[Tile], file: Path) -> None:
    shown = tiles[:_MAX_TILES]
    columns = min(max(len(shown), 1), 5)
    across, down = _SIDE + _MARGIN, _SIDE + _CAPTION + _MARGIN
    sheet = Image.new(
        "RGB", (columns * across + _MARGIN, max(math.ceil(len(shown) / columns), 1) * down + _MARGIN), "#202124"
    )
    with progress_bar("Drawing", len(shown)) as update:
        for number, tile in enumerate(shown):
            sheet.paste(_drawn(client, tile), (_MARGIN + number % columns * across, _MARGIN + number // columns * down))
            update(advance=1)
    sheet.save(file)
    remark(f"{file} shows {len(shown)} of {counted(len(tiles), 'box')}.")


def _drawn(client: Client, tile: Tile) -> Image.Image:
    picture = Image.open(io.BytesIO(client.photos.thumbnail(tile.photo_id, size=_SIDE).jpeg))
    colour = _SURE if tile.sure else _UNSURE
    if box := tile.box:
        scale = picture.width / client.photos.get(tile.photo_id).width
        ImageDraw.Draw(picture).rectangle(
            [edge * scale for edge in (box.x0, box.y0, box.x1, box.y1)], outline=colour, width=3
        )
    card = Image.new("RGB", (_SIDE, _SIDE + _CAPTION), "#2d2f33")
    card.paste(picture, ((_SIDE - picture.width) // 2, (_SIDE - picture.height) // 2))
    pen, font = ImageDraw.Draw(card), ImageFont.load_default(13)
    pen.text((4, _SIDE + 3), tile.photo_id[-42:], "white", font)
    pen.text((4, _SIDE + 21), tile.caption, colour, font)
    return card
