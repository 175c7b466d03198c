"""Draws a sample with what an encoder found in it, as one SVG file."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from markupsafe import escape

from medomni.core.contracts.container_api import Event
from medomni.core.contracts.gateway_api import Evidence
from medomni.core.families.data import Floats, Observations, Pixels, Series, Signals, Table
from medomni.core.text import printable
from medomni.studio.report.drawing import ticks_around
from medomni.studio.report.thumbnails import thumbnail

_WIDTH, _LEFT, _RIGHT, _PANEL, _LINE = 960, 70, 940, 90, 18
_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#b87f00", "#3a9bd1")
_CLOSE_UP_SECONDS, _MOST_PANELS, _MOST_LINES = 10, 12, 40
_MOST_MARKS = 250  # More of one kind would fill a panel. The close-up shows them.


class _Sheet:
    """Parts are added from the top down."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.parts: list[str] = []
        self.y = 10.0
        self.colours = dict(zip(labels, itertools.cycle(_COLOURS)))

    def text(self, x: float, y: float, text: str, style: str = "") -> None:
        self.parts.append(f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(printable(text))}</text>')

    def line(self, text: str, style: str = "") -> None:
        for part in textwrap.wrap(text, 130):
            self.y += _LINE
            self.text(20, self.y, part, style)

    def heading(self, text: str) -> None:
        self.y += 8
        self.line(text, 'font-weight="bold"')

    def panel(self, series: Series, start: float, end: float, events: Sequence[Event]) -> None:
        inside = slice(np.searchsorted(series.seconds, start), np.searchsorted(series.seconds, end, "right"))
        seconds, values = series.seconds[inside], series.values[inside]
        self.line(f"{series.name} ({series.unit})" if series.unit else series.name, 'fill="#555"')
        top = self.y + 4
        self.y = top + _PANEL

        def x_of(second: Floats) -> Floats:
            return np.asarray(np.interp(second, (start, end), (_LEFT, _RIGHT)))

        def box(left: float, width: float, paint: str) -> None:
            self.parts.append(
                f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{_PANEL}" {paint}/>'
            )

        box(_LEFT, _RIGHT - _LEFT, 'fill="none" stroke="#ccc"')
        for event in events:
            left, right = x_of(np.array([event.t_start, event.t_end]))
            box(left - 0.75, right - left + 1.5, f'fill="{self.colours[event.label]}" opacity="0.45"')
        if not np.isfinite(values).any():
            return
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        self.text(_LEFT - 5, top + 11, f"{high:.4g}", 'text-anchor="end"')
        self.text(_LEFT - 5, self.y, f"{low:.4g}", 'text-anchor="end"')
        path = _path(x_of(seconds), self.y - 4 - (values - low) / (high - low or 1) * (_PANEL - 8))
        self.parts.append(f'<path d="{path}" fill="none" stroke="#0072b2" stroke-linecap="round"/>')

    def panels(self, series: Sequence[Series], start: float, end: float, events: Sequence[Event]) -> None:
        events = [event for event in events if event.t_end >= start and event.t_start <= end]
        counts = Counter(event.label for event in events)
        for one in series:
            self.panel(one, start, end, [event for event in events if counts[event.label] <= _MOST_MARKS])
        self.y += _LINE
        unit, size = ("h", 3600) if end - start > 7200 else ("s", 1)
        for tick in ticks_around([start / size, end / size], most=8):
            if start <= tick * size <= end:
                x = float(np.interp(tick * size, (start, end), (_LEFT, _RIGHT)))
                self.text(x, self.y, f"{tick:g} {unit}", 'text-anchor="middle"')

    def image(self, pixels: Pixels) -> None:
        image = thumbnail(pixels, 512)
        self.heading("The middle frame" if pixels.frames else "The image")
        size = f'width="{image.width}" height="{image.height}"'
        self.parts.append(f'<image x="20" y="{self.y + 8}" {size} href="{image.url}"/>')
        self.y += image.height + 8


def _path(x: Floats, y: Floats) -> str:
    """Many values in one column of pixels become their range. A gap lifts the pen."""
    if len(x) > 4 * _WIDTH:
        starts = np.unique(x.astype(int), return_index=True)[1]
        ranges = np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)])
        x, y = x[starts].repeat(2), ranges.ravel()
    lifted = np.append(True, np.isnan(y[:-1]))
    points = zip(x.tolist(), y.tolist(), lifted.tolist(), strict=True)
    return "".join(f"M{a:.1f},{b:.1f}h0" if up else f"L{a:.1f},{b:.1f}" for a, b, up in points if b == b)


def _series(content: Signals | Observations | Table) -> Iterator[Series]:
    if isinstance(content, Observations):
        yield from content.series.values()
    elif isinstance(content, Signals):
        for one in content.channels.values():
            yield Series(one.name, one.start + np.arange(len(one.values)) / one.rate_hz, one.values, one.unit)
    elif {"hours", "code", "value"} <= set(content.rows.columns):
        rows = content.rows.with_columns(pl.col("hours", "value").cast(pl.Float64, strict=False))
        for (code,), own in rows.drop_nulls(["hours", "value"]).group_by("code", maintain_order=True):
            own = own.sort("hours")
            yield Series(str(code), own["hours"].to_numpy() * 3600, own["value"].to_numpy(), "")


def _findings(evidence: Evidence) -> list[str]:
    outputs = evidence.outputs
    lines = [
        f"{item.label}{f' ({item.source})' if item.source else ''}: {item.value:.4g} {item.unit or ''}"
        for item in (outputs.labels.items if outputs.labels else ())
    ]
    lines += [f"An embedding of {outputs.embedding.dim} numbers"] if outputs.embedding else []
    return [*evidence.notes, *lines, *(outputs.text or "").splitlines()]


def draw_sample(content: Signals | Observations | Pixels | Table, evidence: Evidence) -> str:
    events = evidence.outputs.events or ()
    counts = Counter(event.label for event in events)
    sheet = _Sheet(list(counts))
    sheet.heading(evidence.encoder_id)
    sheet.line(evidence.card.summary)
    for label, count in counts.items():
        sheet.line(f"\N{BLACK SQUARE} {label}: {count:,}", f'fill="{sheet.colours[label]}"')
    if isinstance(content, Pixels):
        sheet.image(content)
    elif series := [one for one in _series(content) if len(one.seconds)][:_MOST_PANELS]:
        start, end = min(one.seconds[0] for one in series), max(one.seconds[-1] for one in series)
        sheet.heading("The whole sample")
        sheet.panels(series, start, end, events)
        if isinstance(content, Signals) and end - start > 3 * _CLOSE_UP_SECONDS:
            rarest = min(events, key=lambda event: counts[event.label], default=None)
            begin, until = (rarest.t_start, rarest.t_end) if rarest else ((start + end) / 2,) * 2
            begin = max(start, begin - _CLOSE_UP_SECONDS / 2)
            sheet.heading("Close up")
            sheet.panels(series, begin, min(end, max(until + 5, begin + _CLOSE_UP_SECONDS)), events)
    sheet.heading("Found" if evidence.healthy else "Unusable")
    lines = _findings(evidence)
    for text in lines[:_MOST_LINES] + ([f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)):
        sheet.line(text)
    size = f'width="{_WIDTH + 20}" height="{sheet.y + 20:.0f}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *sheet.parts, "</svg>\n"])
