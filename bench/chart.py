"""Draws durations as bars on a logarithmic scale, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

import table

LEFT, DECADE, ROW, BAR = 200, 72, 24, 16
SHORTEST, DECADES = 1e-6, 5
PANEL = DECADE * DECADES + 50
TICKS = ("1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms")
OWN, OTHER, GRID, INK = "#1f7a5c", "#a9b1ba", "#e3e6ea", "#24292f"


@dataclass
class Bar:
    label: str
    seconds: Sequence[float]  # one for each panel
    is_own: bool


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def _bar(bar: Bar, y: int) -> Iterator[str]:
    yield _text(LEFT - 10, y + 12, bar.label, 'text-anchor="end"')
    for panel, seconds in enumerate(bar.seconds):
        x = LEFT + panel * PANEL
        is_seen = seconds > SHORTEST
        width = DECADE * math.log10(seconds / SHORTEST) if is_seen else 0
        colour = OWN if bar.is_own else OTHER
        yield f'<rect x="{x}" y="{y}" width="{width:.0f}" height="{BAR}" fill="{colour}"/>'
        yield _text(x + width + 6, y + 12, table.duration(seconds) if is_seen else "under 1 µs")


def _axes(titles: Sequence[str], bottom: int) -> Iterator[str]:
    for panel, title in enumerate(titles):
        left = LEFT + panel * PANEL
        yield _text(left, ROW, title, 'font-weight="bold"')
        for decade, tick in enumerate(TICKS):
            x = left + decade * DECADE
            yield f'<path d="M{x} {ROW + 10}V{bottom}" stroke="{GRID}"/>'
            yield _text(x, bottom + 16, tick, 'text-anchor="middle" font-size="11"')


def draw(titles: Sequence[str], groups: dict[str, list[Bar]]) -> str:
    """A panel for each title, side by side."""
    parts: list[str] = []
    y = ROW + 14
    for name, bars in groups.items():
        parts.append(_text(12, y + 14, name, 'font-weight="bold"'))
        y += ROW
        for bar in bars:
            parts += _bar(bar, y)
            y += ROW
    size = f'width="{LEFT + len(titles) * PANEL}" height="{y + 30}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    paper = f'<rect {size} fill="white"/>'
    return "\n".join([head, paper, *_axes(titles, y), *parts, "</svg>\n"])
