"""The kinds of chart. They know nothing of scores or patients."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from medomni.studio.report.drawing import Canvas, Look, Point, Scale, fitted, text_width, ticks_around

_ROW, _MARGIN, _PANEL, _LONGEST_LABEL = 22, 10, 350, 340


@dataclass(frozen=True)
class Heading:
    title: str
    subtitle: str = ""

    def draw(self, canvas: Canvas) -> float:
        """Returns where the chart can begin."""
        room, y = canvas.width - 2 * _MARGIN, 16
        canvas.text(_MARGIN, y, fitted(self.title, room / 1.08), bold=True)
        for line in textwrap.wrap(self.subtitle, int(room / 6)):
            canvas.text(_MARGIN, y := y + 16, line, faint=True)
        return y + 18

    def __str__(self) -> str:
        return f"{self.title}. {self.subtitle}"


@dataclass(frozen=True)
class Entry:
    """A row of a forest plot or of a bar chart."""

    label: str
    value: float
    text: str
    look: Look
    interval: tuple[float, float] | None = None
    group: str = ""


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: Sequence[float]
    names: Sequence[str] = ()  # In place of the ticks' numbers.
    inset: float = 0

    def scale(self, start: float, end: float) -> Scale:
        return Scale(self.ticks[0], self.ticks[-1], start + self.inset, end - self.inset)

    @property
    def marks(self) -> list[tuple[float, str]]:
        places = max(len(f"{tick:.9f}".rstrip("0").partition(".")[2]) for tick in self.ticks)
        numbers = [f"{tick:,.{places}f}".replace("-", "\N{MINUS SIGN}") for tick in self.ticks]
        return list(zip(self.ticks, self.names or numbers, strict=True))


@dataclass(frozen=True)
class Curve:
    label: str
    look: Look
    points: Sequence[Point]
    marked: Sequence[Point]
    whiskers: Sequence[tuple[float, float, float]] = ()  # x, low, high
    text: str = ""


def rows_chart(
    heading: Heading,
    entries: Sequence[Entry],
    axis_label: str,
    reference: float | None,
    span: Sequence[float] = (),
) -> Markup:
    """A forest plot of the entries that have an interval, and bars for the others. The axis covers `span`."""
    reach = [*span, *(end for entry in entries for end in entry.interval or (0, entry.value))]
    axis = Axis(axis_label, ticks_around([*reach, *([] if reference is None else [reference])]))
    indent = _MARGIN + 10 * any(entry.group for entry in entries)
    widest = max(text_width(text) for entry in entries for text in (entry.label, entry.group))
    left = indent + min(widest, _LONGEST_LABEL) + 18
    right = left + 260
    canvas, x = Canvas(right + max(text_width(entry.text) for entry in entries) + 30), axis.scale(left, right)
    top = y = heading.draw(canvas)
    places, group = [], ""
    for entry in entries:
        if entry.group != group:
            group = entry.group
            canvas.text(_MARGIN, y + _ROW / 2, fitted(group, canvas.width / 1.15), bold=True)
            y += _ROW
        places.append(y + _ROW / 2)
        y += _ROW
    _x_axis(canvas, axis, x, top, y + 2)
    if reference is not None:
        canvas.rule((x(reference), top), (x(reference), y + 2), dashed=True)
    for entry, middle in zip(entries, places, strict=True):
        canvas.text(indent, middle, fitted(entry.label, _LONGEST_LABEL))
        canvas.text(right + 16, middle, entry.text)
        if entry.interval:
            canvas.line([(x(end), middle) for end in entry.interval], Look(entry.look.hue))
            canvas.marker(x(entry.value), middle, entry.look)
        else:
            canvas.box(x(0), middle - 6, x(entry.value) - x(0), 12, entry.look)
    return canvas.svg(str(heading), y + 46)


def panel(
    heading: Heading,
    curves: Sequence[Curve],
    across: Axis,
    up: Axis,
    reference: tuple[Point, Point] | None = None,
    *,
    width: float = _PANEL,
    height: float = 270,
) -> Markup:
    """Curves on two axes, with a key beneath for those that have a label."""
    canvas = Canvas(width)
    top, left, right = heading.draw(canvas), 62, width - 18
    bottom = top + height
    _plot(canvas, curves, across, up, reference, (left, top, right, bottom))
    canvas.text(14, (top + bottom) / 2, up.label, "middle", upright=True)
    key = bottom + 38
    for curve in curves:
        if curve.label:
            key += 18
            if curve.points:
                canvas.line([(_MARGIN, key), (_MARGIN + 32, key)], curve.look)
            canvas.marker(_MARGIN + 16, key, curve.look)
            canvas.text(_MARGIN + 40, key, fitted(curve.label, width - 70 - text_width(curve.text)))
            canvas.text(right, key, curve.text, "end")
    return canvas.svg(str(heading), key + 14)


def small_panels(
    heading: Heading, curves: Sequence[Curve], across: Axis, up: Axis, reference: tuple[Point, Point]
) -> Markup:
    """A panel for each curve, for curves that would tangle in one."""
    size, gap, columns = 140, 46, min(len(curves), 3 if len(curves) <= 6 else 4)
    canvas = Canvas(max(40 + columns * (size + gap), _PANEL))
    start = heading.draw(canvas) + 16
    for number, curve in enumerate(curves):
        row, column = divmod(number, columns)
        left, top = 62 + column * (size + gap), start + row * (size + gap + 4)
        is_lowest = number + columns >= len(curves)
        below = replace(across, label=across.label * is_lowest)
        _plot(canvas, [curve], below, up, reference, (left, top, left + size, top + size))
        canvas.text(left + size / 2, top - 14, fitted(curve.label, size + gap - 6), "middle")
        if not column:
            canvas.text(14, top + size / 2, up.label, "middle", upright=True)
    return canvas.svg(str(heading), top + size + 44)


def _plot(
    canvas: Canvas,
    curves: Sequence[Curve],
    across: Axis,
    up: Axis,
    reference: tuple[Point, Point] | None,
    frame: tuple[float, float, float, float],
) -> None:
    left, top, right, bottom = frame
    x, y = across.scale(left, right), up.scale(bottom, top)
    _x_axis(canvas, across, x, top, bottom)
    for tick, name in up.marks:
        canvas.rule((left, y(tick)), (right, y(tick)), opacity=0.1)
        canvas.text(left - 7, y(tick), name, "end", faint=True)
    canvas.rule((left, top), (left, bottom))
    if reference:
        canvas.rule(*((x(one), y(other)) for one, other in reference), dashed=True, opacity=0.45)
    for curve in curves:
        for at, low, high in curve.whiskers:
            canvas.line([(x(at), y(low)), (x(at), y(high))], Look(curve.look.hue), 0.9)
        if curve.points:
            points = [(x(one), y(other)) for one, other in curve.points]
            canvas.line(points, curve.look, 1.6 if curve.label else 1)
        for one, other in curve.marked:
            canvas.marker(x(one), y(other), curve.look)


def _x_axis(canvas: Canvas, axis: Axis, x: Scale, top: float, bottom: float) -> None:
    for tick, name in axis.marks:
        canvas.rule((x(tick), top), (x(tick), bottom), opacity=0.1)
        canvas.rule((x(tick), bottom), (x(tick), bottom + 4))
        canvas.text(x(tick), bottom + 13, name, "middle", faint=True)
    canvas.rule((x.start - axis.inset, bottom), (x.end + axis.inset, bottom))
    canvas.text((x.start + x.end) / 2, bottom + 31, axis.label, "middle")


def flow(heading: Heading, steps: Sequence[tuple[str, str, str]]) -> Markup:
    """Boxes from top to bottom. A step is its name, what is left after it, and what it took away."""
    canvas = Canvas(_PANEL)
    y, arrow = heading.draw(canvas), 44
    for number, (name, left, lost) in enumerate(steps):
        if number:
            canvas.rule((arrow, y), (arrow, y + 26))
            canvas.rule((arrow - 4, y + 20), (arrow, y + 26), (arrow + 4, y + 20))
            canvas.text(arrow + 12, y + 13, lost, faint=True)
            y += 26
        lines = textwrap.wrap(name, 44)
        for place, line in enumerate([*lines, left]):
            canvas.text(_MARGIN + 10, y + 14 + 16 * place, line, bold=place == len(lines))
        canvas.box(_MARGIN, y, _PANEL - 2 * _MARGIN, height := 28 + 16 * len(lines))
        y += height
    return canvas.svg(str(heading), y + _MARGIN)


def strips(heading: Heading, rows: Sequence[tuple[str, Sequence[float]]], axis: Axis) -> Markup:
    """A row of marks for each label."""
    canvas = Canvas(760)
    top = y = heading.draw(canvas)
    x = axis.scale(240, canvas.width - 24)
    _x_axis(canvas, axis, x, top, top + _ROW * len(rows))
    for label, values in rows:
        canvas.text(_MARGIN, y + _ROW / 2, fitted(label, 220))
        for place in sorted({round(x(value)) for value in values}):
            canvas.box(place - 1, y + 5, 2, _ROW - 10, Look())
        y += _ROW
    return canvas.svg(str(heading), y + 44)
