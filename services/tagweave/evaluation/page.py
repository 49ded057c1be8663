"""The frame and the sections that every report has. The page loads and runs nothing."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files


def page(title: str, counts: Mapping[str, int], sections: Iterable[str]) -> str:
    about = " · ".join(f"{name}: {count:,}" for name, count in counts.items())
    body = "\n".join(filter(None, sections))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>
{(files("tagweave.evaluation") / "report.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<main>
<header><h1>{escape(title)}</h1><p>{about}</p></header>
{body}
</main>
</body>
</html>
"""


def notes_section(notes: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    return f'<section class="wide"><h2>Notes</h2><ul>{items}</ul></section>' if notes else ""


def table_section(title: str, about: str, columns: Mapping[str, str], rows: Mapping[str, Sequence[str]]) -> str:
    """`columns` gives each heading's colour class, or none. All text is HTML."""
    classes = {name: f' class="key {style}"' if style else "" for name, style in columns.items()}
    head = "".join(f'<th scope="col"{classes[name]}>{name}</th>' for name in columns)
    body = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for name, cells in rows.items()
    )
    table = f"<table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<section class="wide"><h2>{title}</h2>{about and f"<p>{about}</p>"}{table}</section>'


def plot_section(title: str, about: str, legend: Mapping[str, str], svg: str, *, wide: bool = False) -> str:
    """`legend` gives each colour class its text."""
    keys = "".join(f'<span class="key {style}">{text}</span>' for style, text in legend.items())
    opening = '<section class="wide">' if wide else "<section>"
    return f'{opening}<h2>{title}</h2><p>{about}</p><p class="legend">{keys}</p>{svg}</section>'
