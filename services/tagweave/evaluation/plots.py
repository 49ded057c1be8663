"""Small plots as inline SVG. Colours come from the page's style sheet, by class. Every value lies from 0 to 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

_TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 12, 372, 280  # of a line plot's frame
_NAME_WIDTH, _BAR_WIDTH, _BAR_HEIGHT, _NAME_LENGTH = 210, 660, 10, 28


class Dot(NamedTuple):
    x: float
    y: float
    caption: str  # shown on hover
    radius: float = 5


@dataclass(frozen=True)
class Line:
    style: str  # a class of the style sheet
    points: Sequence[tuple[float, float]]
    dots: Sequence[Dot] = ()


def line_plot(
    title: str, x_name: str, y_name: str, lines: Sequence[Line], x_ticks: Mapping[float, str] | None = None
) -> str:
    """`x_ticks` names places along an axis that has another scale."""
    bottom, parts = _TOP + _HEIGHT, []
    for tick, name in (x_ticks or {tick: f"{tick:g}" for tick in _TICKS}).items():
        x, _ = _place(tick, 0)
        parts += [f'<path class="grid" d="M{x} {_TOP}V{bottom}"/>', _text(x, bottom + 17, name, "tick middle")]
    for tick in _TICKS:
        _, y = _place(0, tick)
        parts += [f'<path class="grid" d="M{_LEFT} {y}h{_WIDTH}"/>', _text(_LEFT - 8, y + 4, f"{tick:g}", "tick end")]
    parts.append(_text(_LEFT + _WIDTH / 2, bottom + 38, x_name, "middle"))
    parts.append(f'<g transform="rotate(-90)">{_text(-_TOP - _HEIGHT / 2, 14, y_name, "middle")}</g>')
    for line in lines:
        # Thousands of answers fall on a few hundred pixels.
        places = {(round(x), round(y)): f"{x},{y}" for x, y in (_place(*point) for point in line.points)}
        parts.append(f'<polyline class="{line.style}" points="{" ".join(places.values())}"/>')
        for dot in line.dots:
            x, y = _place(dot.x, dot.y)
            caption = f"<title>{escape(dot.caption)}</title>"
            parts.append(f'<circle class="{line.style}" cx="{x}" cy="{y}" r="{dot.radius:.1f}">{caption}</circle>')
    return _svg(title, _LEFT + _WIDTH + 12, bottom + 46, parts)


def bar_plot(title: str, rows: Mapping[str, Mapping[str, float]]) -> str:
    """A row for each name, with a bar for each of its styles."""
    parts, y = [], 26
    for name, values in rows.items():
        short = name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…"
        label = _text(_NAME_WIDTH - 10, y + len(values) * (_BAR_HEIGHT + 2) / 2 + 3, short, "end")
        parts.append(f"<g><title>{escape(name)}</title>{label}</g>")
        for style, value in values.items():
            length = round(max(value * _BAR_WIDTH, 1), 1)
            parts += [
                f'<rect class="{style}" x="{_NAME_WIDTH}" y="{y}" width="{length}" height="{_BAR_HEIGHT}" rx="2"/>',
                _text(_NAME_WIDTH + length + 6, y + _BAR_HEIGHT - 1, f"{value:.2f}", "tick small"),
            ]
            y += _BAR_HEIGHT + 2
        y += 10
    grid = []
    for tick in _TICKS:
        x = _NAME_WIDTH + tick * _BAR_WIDTH
        grid += [f'<path class="grid" d="M{x:g} 20V{y}"/>', _text(x, 13, f"{tick:g}", "tick middle")]
    return _svg(title, _NAME_WIDTH + _BAR_WIDTH + 40, y, grid + parts)


def _place(x: float, y: float) -> tuple[float, float]:
    return round(_LEFT + x * _WIDTH, 1), round(_TOP + (1 - y) * _HEIGHT, 1)


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text class="{style}" x="{x:g}" y="{y:g}">{escape(text)}</text>'


def _svg(title: str, width: int, height: int, parts: Sequence[str]) -> str:
    return f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
