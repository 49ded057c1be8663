"""CSV files and word lists, as people type them and spreadsheets save them."""

import csv
import io
import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags import checked_tag, checked_text

_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Row:
    file: Path
    line: int
    cells: dict[str, str]

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"

    def required(self, column: str) -> str:
        if not self.cells[column]:
            raise InvalidArgument(self.place, f"the column {column!r} is empty")
        return self.cells[column]

    def name(self, column: str) -> str:
        return checked_text(_plain_spaces(self.required(column)), self.place, 1024)

    def path(self, column: str) -> Path:
        """Relative to the table. It may be written with backslashes, or with accents in the other Unicode form."""
        text = self.required(column)
        checked_text(text, self.place, 4096)
        forms = [unicodedata.normalize(form, _plain_spaces(text).replace("\\", "/")) for form in ("NFC", "NFD")]
        paths = [self.file.parent / each for each in (text, *forms)]
        return next(filter(os.path.exists, paths), paths[0])

    def tags(self, column: str) -> list[str]:
        return [checked_tag(text, self.place) for text in _plain_spaces(self.cells[column]).split(";") if text.strip()]


def read_table(file: Path, columns: Sequence[str]) -> list[Row]:
    """The rows below the first line that names all of the columns. Other columns are ignored."""
    text = _text(file)
    for delimiter in _DELIMITERS:
        if _header(_records(file, text, delimiter, strict=False), columns):
            break
    else:
        raise InvalidArgument(str(file), f"no line names the columns {', '.join(columns)}")
    records = _records(file, text, delimiter)
    header = _header(records, columns)
    if twice := [column for column in columns if header.count(column) > 1]:
        raise InvalidArgument(str(file), f"two columns are named {twice[0]!r}")
    width = max(place for place, name in enumerate(header) if name) + 1
    rows = []
    for line, cells in records:
        if any(cells[width:]):
            cause = f"has more cells than the header; put quotes around a cell that holds {delimiter!r}"
            raise InvalidArgument(f"{file}, line {line}", cause)
        if not _header(iter([(line, cells)]), columns):  # repeated where two files were joined
            padded = cells + [""] * width
            rows.append(Row(file, line, {column: padded[header.index(column)] for column in columns}))
    if not rows:
        raise InvalidArgument(str(file), "has no rows below its header")
    return rows


def names_any(file: Path, columns: Sequence[str]) -> bool:
    """Whether a line names one of these columns, which a table may leave out."""
    text = _text(file)
    readings = (_records(file, text, delimiter, strict=False) for delimiter in _DELIMITERS)
    return any(cell.casefold() in columns for records in readings for _, cells in records for cell in cells)


def read_words(file: Path) -> list[str]:
    """One word or phrase a line."""
    words = []
    for number, line in enumerate(io.StringIO(_text(file), newline=None), 1):
        place, text = f"{file}, line {number}", line.strip().strip(_DELIMITERS).strip()
        if len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('""', ""):
            text = text[1:-1].replace('""', '"')
        elif any(delimiter in text for delimiter in _DELIMITERS):
            raise InvalidArgument(
                place, f"{text!r} looks like several words; give each a line, or put one tag in quotes"
            )
        if text.strip():
            words.append(checked_tag(_plain_spaces(text), place))
    if not words:
        raise InvalidArgument(str(file), "holds no words")
    return words


def _plain_spaces(text: str) -> str:
    """A no-break space comes with pasted text, and would make a second tag that looks like the first."""
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _text(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InvalidArgument(
            f"{file}, line {line}", 'is not UTF-8 text; a table must be saved as "CSV UTF-8"'
        ) from None


def _records(file: Path, text: str, delimiter: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, with the line that it starts on."""
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(text, newline=None))
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidArgument(f"{file}, line {line}", f"has a quote out of place or not closed ({error})") from None


def _header(records: Iterator[tuple[int, list[str]]], columns: Sequence[str]) -> list[str]:
    """Reads up to and including the header. Empty if there is none."""
    names = ([cell.casefold() for cell in cells] for _, cells in records)
    return next((each for each in names if set(columns) <= set(each)), [])
