"""The kinds of chart. They know nothing of scores or patients. `narrow` lays one out for a phone."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from medomni.studio.report.drawing import GAP, Canvas, Look, Point, Scale, fitted, text_width, ticks_around

_NARROW, _MEDIUM, _WIDE = 360, 740, 1118  # One, two and three thirds of a page.
_ROW, _MARGIN, _LONGEST_LABEL, _SHORTEST_AXIS = 22, 12, 340, 220
_BUTTON = 30  # Beside the title, a page puts a button.


@dataclass(frozen=True)
class Heading:
    title: str
    subtitle: str = ""

    def draw(self, canvas: Canvas) -> float:
        """Returns where the chart can begin."""
        room, y = canvas.width - 2 * _MARGIN, 18
        canvas.text(_MARGIN, y, fitted(self.title, (room - _BUTTON) / 1.05), bold=True)
        for line in textwrap.wrap(self.subtitle, int(room / 5.9), break_on_hyphens=False):
            canvas.text(_MARGIN, y := y + 16, line, faint=True)
        return y + 20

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
        inset = self.inset if start < end else -self.inset
        return Scale(self.ticks[0], self.ticks[-1], start + inset, end - inset)

    @property
    def marks(self) -> list[tuple[float, str]]:
        places = max(len(f"{tick:.9f}".rstrip("0").partition(".")[2]) for tick in self.ticks)
        form = f",.{places}f" if max(map(abs, self.ticks)) < 1e7 else ".2g"
        numbers = [f"{tick:{form}}".replace("-", "\N{MINUS SIGN}") for tick in self.ticks]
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
    reference: float | None = None,
    span: Sequence[float] = (),
    *,
    narrow: bool,
) -> Markup:
    """A forest plot of the entries that have an interval, and bars for the others. The axis covers `span`."""
    reach = [*span, *(end for entry in entries for end in entry.interval or (0, entry.value))]
    axis = Axis(axis_label, ticks_around([*reach, *([] if reference is None else [reference])]))
    indent = _MARGIN + 10 * (not narrow and any(entry.group for entry in entries))
    texts = max(text_width(entry.text) for entry in entries)
    labels = max(text_width(text) for entry in entries for text in (entry.label, entry.group))
    labels = min(labels, _LONGEST_LABEL)
    left, beside = indent + labels + 18, texts + 28
    width = _NARROW if narrow else _MEDIUM if left + _SHORTEST_AXIS + beside <= _MEDIUM else _WIDE
    left, right = (_MARGIN + 10, width - 26) if narrow else (left, width - beside)
    canvas, x = Canvas(width), axis.scale(left, right)
    lines = 0 if not narrow else 1 if labels + texts < _NARROW - 2 * _MARGIN else 2  # Of text over each mark.
    top = y = heading.draw(canvas)
    rows, group = [], ""
    for entry in entries:
        if entry.group != group:
            group = entry.group
            canvas.text(_MARGIN, y + _ROW / 2, fitted(group, canvas.width / 1.15), bold=True)
            y += _ROW
        rows.append((y + _ROW / 2, y + 15 * lines + _ROW / 2))
        y += _ROW + 15 * lines
    # On a phone the text lies between the marks, and no line may cross it.
    stretches = [(middle - 8, middle + 8) for _, middle in rows] if narrow else [(top, y + 2)]
    _x_axis(canvas, axis, x, stretches, y + 2)
    if reference is not None:
        canvas.rule(*_uprights([x(reference)], stretches), dashed=True)
    for entry, (first, middle) in zip(entries, rows, strict=True):
        canvas.text(indent, first, fitted(entry.label, _LONGEST_LABEL - 4 * narrow))
        if narrow:
            canvas.text(_NARROW - _MARGIN, middle - 15, entry.text, "end", faint=True)
        else:
            canvas.text(right + 16, middle, entry.text)
        if entry.interval:
            canvas.line([(x(end), middle) for end in entry.interval], Look(entry.look.hue))
            canvas.markers([(x(entry.value), middle)], entry.look)
        else:
            canvas.box(x(0), middle - 6, x(entry.value) - x(0), 12, entry.look)
    return canvas.svg(str(heading), y + 50)


def panel(
    heading: Heading,
    curves: Sequence[Curve],
    across: Axis,
    up: Axis,
    reference: tuple[Point, Point] | None = None,
    notes: Sequence[str] = (),
) -> Markup:
    """Curves on two axes, with a key and any notes beneath."""
    canvas = Canvas(_NARROW)
    top, left, right = heading.draw(canvas), 62, _NARROW - 18
    bottom = top + right - left
    _plot(canvas, curves, across, up, reference, (left, top, right, bottom))
    canvas.text(16, (top + bottom) / 2, up.label, "middle", upright=True)
    key = bottom + 38
    for curve in curves:
        key += 18
        if curve.points:
            canvas.line([(_MARGIN, key), (_MARGIN + 28, key)], curve.look)
        canvas.markers([(_MARGIN + 14, key)], curve.look)
        canvas.text(_MARGIN + 34, key, fitted(curve.label, _NARROW - 54 - text_width(curve.text)))
        canvas.text(_NARROW - _MARGIN, key, curve.text, "end")
    key += 4 * bool(notes)
    for note in notes:
        for line in textwrap.wrap(note, int(len(note) * (_NARROW - 40) / text_width(note)), max_lines=3):
            canvas.text(_MARGIN, key := key + 17, line, faint=True)
    return canvas.svg(str(heading), key + 18)


def small_panels(
    heading: Heading,
    curves: Sequence[Curve],
    across: Axis,
    up: Axis,
    reference: tuple[Point, Point],
    *,
    narrow: bool,
) -> Markup:
    """A panel for each curve, for curves that would tangle in one."""
    columns = min(len(curves), 2 if narrow else 3 if len(curves) <= 6 else 4)
    canvas, gap = Canvas(_NARROW if narrow or columns == 1 else _MEDIUM), 44
    size = (canvas.width - 36) / columns - gap
    start = heading.draw(canvas) + 18
    for number, curve in enumerate(curves):
        row, column = divmod(number, columns)
        left, top = 62 + column * (size + gap), start + row * (size + gap + 12)
        is_lowest = number + columns >= len(curves)
        below = replace(across, label=across.label * is_lowest)
        _plot(canvas, [curve], below, up, reference, (left, top, left + size, top + size))
        canvas.text(left + size / 2, top - 12, fitted(curve.label, size + 30), "middle")
        if not column:
            canvas.text(16, top + size / 2, up.label, "middle", upright=True)
    return canvas.svg(str(heading), top + size + 48)


def traces(heading: Heading, rows: Sequence[tuple[Curve, Axis]], across: Axis, *, narrow: bool) -> Markup:
    """Curves one above the other, on one axis of time."""
    canvas, height, gap = Canvas(_NARROW if narrow else _WIDE), 64, 16
    top, left, right = heading.draw(canvas), 62 if narrow else 190, canvas.width - 18
    x, stretches = across.scale(left, right), []
    for curve, up in rows:
        if narrow:
            canvas.text(_MARGIN, top, fitted(f"{curve.label} {up.label}", _NARROW - 2 * _MARGIN))
            top += 16
        else:
            canvas.text(_MARGIN, top + height / 2 - 8, fitted(curve.label, 130), bold=True)
            canvas.text(_MARGIN, top + height / 2 + 8, fitted(up.label, 130), faint=True)
        y = up.scale(top + height, top)
        _y_axis(canvas, up, y, left, right)
        _draw(canvas, curve, x, y, width=1)
        stretches.append((top, top + height))
        top += height + gap
    _x_axis(canvas, across, x, stretches, top - gap)
    return canvas.svg(str(heading), top - gap + 48)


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
    _x_axis(canvas, across, x, [(top, bottom)], bottom)
    _y_axis(canvas, up, y, left, right)
    if reference:
        canvas.rule(*((x(one), y(other)) for one, other in reference), dashed=True, opacity=0.45)
    for curve in reversed(curves):  # The first lies on top.
        _draw(canvas, curve, x, y, width=1.6)


def _draw(canvas: Canvas, curve: Curve, x: Scale, y: Scale, width: float) -> None:
    if curve.whiskers:
        ends = (end for at, *both in curve.whiskers for end in _uprights([x(at)], [tuple(map(y, both))]))
        canvas.line(ends, Look(curve.look.hue), 0.9)
    if curve.points:
        canvas.line(((x(one), y(other)) for one, other in curve.points), curve.look, width)
    canvas.markers(((x(one), y(other)) for one, other in curve.marked), curve.look)


def _uprights(places: Sequence[float], stretches: Sequence[Sequence[float]]) -> list[Point]:
    return [point for x in places for start, end in stretches for point in ((x, start), (x, end), GAP)]


def _x_axis(canvas: Canvas, axis: Axis, x: Scale, grid: Sequence[Point], bottom: float) -> None:
    """`grid` says from where down to where its lines run."""
    places = list(map(x, axis.ticks))
    canvas.rule(*_uprights(places, grid), opacity=0.1)
    ends = (x.start - axis.inset, bottom), (x.end + axis.inset, bottom)
    canvas.rule(*_uprights(places, [(bottom, bottom + 4)]), *ends)
    for tick, name in axis.marks:
        canvas.text(x(tick), bottom + 13, name, "middle", faint=True)
    if axis.label:
        canvas.text((x.start + x.end) / 2, bottom + 31, axis.label, "middle")


def _y_axis(canvas: Canvas, axis: Axis, y: Scale, left: float, right: float) -> None:
    canvas.rule(
        *(end for tick in axis.ticks for end in ((left, y(tick)), (right, y(tick)), GAP)), opacity=0.1
    )
    canvas.rule((left, y.start + axis.inset), (left, y.end - axis.inset))
    for tick, name in axis.marks:
        canvas.text(left - 7, y(tick), name, "end", faint=True)


def flow(heading: Heading, steps: Sequence[tuple[str, str, str]]) -> Markup:
    """Boxes from top to bottom. A step is its name, what is left after it, and what it took away."""
    canvas = Canvas(_NARROW)
    y, arrow = heading.draw(canvas), 44
    for number, (name, left, lost) in enumerate(steps):
        if number:
            drop = 34 if lost else 18
            canvas.rule((arrow, y), (arrow, y + drop))
            canvas.rule((arrow - 4, y + drop - 6), (arrow, y + drop), (arrow + 4, y + drop - 6))
            if lost:
                canvas.rule((arrow, y + 15), (arrow + 26, y + 15))
                canvas.text(arrow + 32, y + 15, lost)
            y += drop
        lines = textwrap.wrap(name, 44)
        for place, line in enumerate([*lines, left]):
            canvas.text(_MARGIN + 10, y + 14 + 16 * place, line, bold=place == len(lines))
        canvas.box(_MARGIN, y, _NARROW - 2 * _MARGIN, height := 28 + 16 * len(lines))
        y += height
    return canvas.svg(str(heading), y + _MARGIN)


def strips(
    heading: Heading, rows: Sequence[tuple[str, Sequence[float]]], axis: Axis, *, narrow: bool
) -> Markup:
    """A row of marks for each label."""
    canvas, left = (Canvas(_NARROW), 130) if narrow else (Canvas(_WIDE), 240)
    top = y = heading.draw(canvas)
    x, bottom = axis.scale(left, canvas.width - 18), top + _ROW * len(rows)
    # A tick that would crowd the one before it is left out.
    marks = [axis.marks[-1]]
    for mark in reversed(axis.marks):
        if x(marks[0][0]) - x(mark[0]) > 30:
            marks.insert(0, mark)
    roomy = Axis(axis.label, [tick for tick, _ in marks], [name for _, name in marks])
    _x_axis(canvas, roomy, x, [(top, bottom)], bottom)
    for label, values in rows:
        canvas.text(_MARGIN, y + _ROW / 2, fitted(label, left - 20))
        places = sorted({round(x(value)) for value in values})
        canvas.line(_uprights(places, [(y + 5, y + _ROW - 5)]), Look(), 2)
        y += _ROW
    return canvas.svg(str(heading), y + 48)
