"""Arguments and options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.vision.box import Box


class ModelKind(StrEnum):
    EMBEDDING = "embedding"
    TEXTON = "texton"
    PLSA = "plsa"


class Preset(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


Photo = Annotated[str, typer.Argument(metavar="PHOTO", help="A photo's id: its path below the imported folder.")]
AnyPhoto = Annotated[
    str, typer.Argument(metavar="[PHOTO]", help="A photo's id. All photos by default.", show_default=False)
]
BOX_OPTION = typer.Option("--box", metavar="X0,Y0,X1,Y1", help="In pixels of the upright, full-size photo.")
BoxText = Annotated[str, BOX_OPTION]
BoxUnlessFile = Annotated[str | None, BOX_OPTION]
Tag = Annotated[str, typer.Option("--tag", metavar="TEXT")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Only = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only photos with this label. May be repeated.")
]
Vocabulary = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, metavar="WORDS.txt", help="The only candidates, one a line.")
]
Top = Annotated[int | None, typer.Option(min=1, max=10_000, help="The N best tags, whatever their score.")]
Model = Annotated[ModelKind, typer.Option("--model", help="The kind of group model.")]


def _checked_sheet(file: Path | None) -> Path | None:
    if file and file.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InvalidArgument("--sheet", f"{file} must end in .png or .jpg")
    return file


Sheet = Annotated[
    Path | None,
    typer.Option(metavar="OUT.png", dir_okay=False, callback=_checked_sheet, help="Draw the boxes on their photos."),
]


def box_from(text: str) -> Box:
    try:
        x0, y0, x1, y1 = map(float, text.strip("[]() ").split(","))
    except ValueError:
        raise InvalidArgument("--box", f"{text!r} is not four numbers, x0,y0,x1,y1") from None
    return Box(x0, y0, x1, y1)


def labels_from(pairs: list[str] | None) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InvalidArgument("--label", f"{pair!r} is not KEY=VALUE")
        if labels.setdefault(name, value) != value:
            raise InvalidArgument("--label", f"{name!r} is given two values, and a photo has one")
    return labels
