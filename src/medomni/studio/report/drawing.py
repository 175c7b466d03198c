"""Draws SVG. A figure is black on white by its own attributes, and a page restyles it by its classes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup, escape

from medomni.core.text import printable

Point = tuple[float, float]
GAP: Point = (math.nan, math.nan)  # Lifts the pen between two points of a line.

# Okabe and Ito's colours, which stay apart under colour blindness. Each has a shape of its own.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b87f00", "#3a9bd1", "#555555")
_SHAPES = (
    "m-4,0a4,4 0 1 0 8,0a4,4 0 1 0-8,0",
    "m-3.6,-3.6h7.2v7.2h-7.2z",
    "m0,-4.8l4.7,8.4h-9.4z",
    "m0,-5l5,5l-5,5l-5,-5z",
    "m0,4.8l4.7,-8.4h-9.4z",
    "m4.8,0l-8.4,4.7v-9.4z",
    "m-4.8,0l8.4,4.7v-9.4z",
    "m-1.6,-4.6h3.2v3h3v3.2h-3v3h-3.2v-3h-3v-3.2h3z",
)
_DASHES = ("none", "5 3", "1.5 2.5", "7 2.5 1.5 2.5")
_FILLS = (
    'fill="currentColor"',
    'class="paper" fill="#fff"',
    'fill="currentColor" fill-opacity=".45"',
    'fill="currentColor" fill-opacity=".2"',
)
_FONT_SIZE = 12


@dataclass(frozen=True)
class Look:
    """An intelligence has a colour and a shape; an arm has a dash and a fill."""

    hue: int = 0
    dash: int = 0

    @property
    def paint(self) -> str:
        number = self.hue % len(_COLOURS)
        return f'class="c{number}" color="{_COLOURS[number]}"'


@dataclass(frozen=True)
class Scale:
    """From values to positions."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)


def ticks_around(values: Iterable[float], most: int = 5) -> list[float]:
    """Round numbers, the first and last of which enclose the values."""
    low, high = min(known := list(values)), max(known)
    rough = (high - low or abs(high) or 1) / most
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if unit * factor >= rough * (1 - 1e-9))
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return [float(f"{number * step:.12g}") for number in range(first, last + 1)]


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    """Enough for common sans-serif faces, which cannot be measured here."""
    narrow, wide = (sum(letter in letters for letter in text) for letters in ("ijlft.,:;/()- ", "mwMW@%"))
    capitals = sum(map(str.isupper, text))
    return _FONT_SIZE * (0.57 * len(text) - 0.25 * narrow + 0.3 * wide + 0.15 * capitals)


def fitted(text: str, width: float) -> str:
    """Shortened in the middle, since names differ most at their ends."""
    if (needed := text_width(text)) <= width:
        return text
    keep = max(int(len(text) * width / needed) // 2 - 1, 1)
    return f"{text[:keep]}…{text[-keep:]}"


@lru_cache(maxsize=4096)
def _xml(text: str) -> str:
    return escape(printable(text))


class Canvas:
    def __init__(self, width: float) -> None:
        self.width = width
        self._parts: list[str] = []

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "start",
        *,
        bold: bool = False,
        faint: bool = False,
        upright: bool = False,
    ) -> None:
        """`y` is the middle of the line."""
        style = ' font-weight="bold"' * bold + ' opacity=".72"' * faint
        style += f' transform="rotate(-90 {x:.1f} {y:.1f})"' * upright
        place = f'x="{x:.1f}" y="{y + 4.2:.1f}" text-anchor="{anchor}"'
        self._parts.append(f'<text {place} fill="currentColor"{style}>{_xml(text)}</text>')

    def rule(self, *points: Point, opacity: float = 0.6, dashed: bool = False) -> None:
        style = f'opacity="{opacity}"' + ' stroke-dasharray="3 3"' * dashed
        self._parts.append(f'<path d="{_path(points)}" fill="none" stroke="currentColor" {style}/>')

    def line(self, points: Iterable[Point], look: Look, width: float = 1.6) -> None:
        style = f'stroke-width="{width}" stroke-dasharray="{_DASHES[look.dash]}"'
        self._parts.append(
            f'<path d="{_path(points)}" {look.paint} fill="none" stroke="currentColor" '
            f'stroke-linejoin="round" {style}/>'
        )

    def markers(self, points: Iterable[Point], look: Look) -> None:
        shape = _SHAPES[look.hue % len(_SHAPES)]
        if shapes := "".join(f"M{x:.1f},{y:.1f}{shape}" for x, y in points):
            style = f'{_FILLS[look.dash]} stroke="currentColor" stroke-width="1.3"'
            self._parts.append(f'<g {look.paint}><path d="{shapes}" {style}/></g>')

    def box(self, x: float, y: float, width: float, height: float, look: Look | None = None) -> None:
        """Filled if it has a look; else an outline."""
        outline = 'rx="3" fill="none" stroke="currentColor" opacity=".6"'
        style = f'{look.paint} fill="currentColor"' if look else outline
        self._parts.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {style}/>'
        )

    def svg(self, title: str, height: float) -> Markup:
        width, height = math.ceil(self.width), math.ceil(height)
        return Markup(
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" color="#1b2029" font-size="{_FONT_SIZE}" '
            f'font-family="Helvetica, Arial, sans-serif"><title>{_xml(title)}</title>'
            f'<rect class="paper" width="{width}" height="{height}" fill="#fff"/>{"".join(self._parts)}</svg>'
        )


def _path(points: Iterable[Point]) -> str:
    steps, pen_down = [], False
    for x, y in points:
        if not math.isnan(y):
            steps.append(f"{'L' if pen_down else 'M'}{x:.1f},{y:.1f}")
        pen_down = not math.isnan(y)
    return "".join(steps)
