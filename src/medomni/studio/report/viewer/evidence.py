"""One atom's evidence, as its agent could read it: the events, and pictures of the files."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.families.data import Channel, Observations, Pixels, Series, Signals
from medomni.core.families.reading import read
from medomni.core.families.registry import get_family
from medomni.core.workspace import Workspace
from medomni.studio.report.charts import Axis, Curve, Heading, strips, traces
from medomni.studio.report.drawing import Look, ticks_around
from medomni.studio.report.figures import Figure, file_stem
from medomni.studio.report.thumbnails import thumbnail

_MOST_KINDS, _MOST_CHANNELS, _COLUMNS, _CLOSE_UP_SECONDS, _LARGEST_IMAGE = 14, 32, 900, 10, 768
_AGES = {
    "1 h": 1,
    "6 h": 6,
    "1 d": 24,
    "3 d": 72,
    "7 d": 168,
    "30 d": 720,
    "1 y": 8766,
    "10 y": 87_660,
    "130 y": 1_139_580,
}


@dataclass(frozen=True)
class Shown:
    path: str
    family: str
    end_hours: float
    figures: list[Figure]
    image: str | None = None  # A data URL.
    problem: str | None = None


def read_events(data: Path | None) -> pl.DataFrame:
    """Lasting facts first, then the newest. Values stay as written. With no folder there are none."""
    if data is None:
        return pl.DataFrame(schema=dict.fromkeys(("hours", "code", "description", "text"), pl.String))
    if not (data / "events.csv").is_file():
        raise MedOmniError(f"{data / 'events.csv'} is missing. Build the task again.")
    events = pl.read_csv(data / "events.csv", infer_schema=False).reverse()
    return events.sort(pl.col("hours").is_not_null(), maintain_order=True)


def timeline(events: pl.DataFrame) -> list[Figure]:
    """Time runs on a log scale, so that old visits do not squeeze the last hours together."""
    before = -(-pl.col("hours").cast(pl.Float64)).clip(0).log1p()
    timed = events.select(place=before, kind=pl.col("code").str.split("//").list.first()).drop_nulls()
    if timed.is_empty():
        return []
    kinds = timed.group_by("kind").agg(pl.col("place").round(3).unique(), size=pl.len())
    largest = kinds.sort("size", "kind", descending=[True, False]).head(_MOST_KINDS)
    in_order = largest.sort(pl.col("place").list.min(), "kind")
    rows = [(f"{kind} ({size:,})", places) for kind, places, size in in_order.rows()]
    more = f"The {_MOST_KINDS} commonest of {len(kinds)} kinds" * (len(kinds) > _MOST_KINDS)
    marks, earliest = {"T": 0.0}, min(min(places) for _, places in rows)
    for name, hours in _AGES.items():
        marks = {name: -math.log1p(hours), **marks}
        if marks[name] <= earliest:
            break
    axis = Axis("Time before the prediction (log scale)", list(marks.values()), list(marks))
    heading = Heading("When each fact became known", more)
    return [Figure.both_ways("timeline", partial(strips, heading, rows, axis))]


def show_file(workspace: Workspace, data: Path, reference: dict[str, object]) -> Shown:
    path, family = str(reference["path"]), str(reference["family"])
    about = path, family, float(str(reference["end_hours"]))
    try:
        content = read(get_family(family, workspace), data / path)
    except MedOmniError as error:
        return Shown(*about, [], problem=str(error))
    if isinstance(content, Pixels):
        return Shown(*about, [], thumbnail(content, _LARGEST_IMAGE, quick=True).url)
    if isinstance(content, Signals):
        channels = list(content.channels.values())
        end = max((one.start + (len(one.values) - 1) / one.rate_hz for one in channels), default=0)
        series, total = map(_timed, channels), len(channels)
        return Shown(*about, recording(file_stem(path), series, total, end))
    observed = list(content.series.values()) if isinstance(content, Observations) else []
    end = max((one.seconds[-1] for one in observed if len(one.seconds)), default=0)
    return Shown(*about, recording(file_stem(path), observed, len(observed), end))


def _timed(channel: Channel) -> Series:
    seconds = channel.start + np.arange(len(channel.values)) / channel.rate_hz
    return Series(channel.name, seconds, channel.values, channel.unit)


def recording(name: str, series: Iterable[Series], total: int, end: float) -> list[Figure]:
    """The whole of it, and the last seconds of the channels that cannot be made out in the whole."""
    wholes, close_ups = [], []
    for one in islice(series, _MOST_CHANNELS):
        wholes.append(envelope(one))
        first = int(np.searchsorted(one.seconds, end - _CLOSE_UP_SECONDS))
        if 100 < len(one.seconds) - first < first:
            close_ups.append(envelope(replace(one, seconds=one.seconds[first:], values=one.values[first:])))
    more = f"The first {_MOST_CHANNELS} of {total:,} channels" * (total > _MOST_CHANNELS)
    return [
        *_traces(name, Heading("The whole recording", more), wholes, end),
        *_traces(f"{name}-end", Heading(f"Its last {_CLOSE_UP_SECONDS} seconds"), close_ups, end),
    ]


def _traces(name: str, heading: Heading, series: Sequence[Series], end: float) -> list[Figure]:
    if not (series := [one for one in series if np.isfinite(one.values).any()]):
        return []
    span = end - min(one.seconds[0] for one in series)
    unit, size = ("Hours", 3600) if span > 7200 else ("Minutes", 60) if span > 180 else ("Seconds", 1)
    rows = []
    for one in series:
        points = list(zip(((one.seconds - end) / size).tolist(), one.values.tolist(), strict=True))
        known = [(time, value) for time, value in points if math.isfinite(value)]
        ticks = ticks_around((value for _, value in known), 8)
        up = Axis(one.unit, [ticks[0], ticks[-1]])
        rows.append((Curve(one.name, Look(), points, known if len(points) < 30 else ()), up))
    across = Axis(f"{unit} from its end", ticks_around([-span / size or -1, 0], 7))
    return [Figure.both_ways(name, partial(traces, heading, rows, across))]


def envelope(series: Series) -> Series:
    """Few enough points to draw, which keep every peak. A stretch with no value stays a gap."""
    seconds, values = series.seconds, series.values
    if len(values) <= 2 * _COLUMNS:
        return replace(series, seconds=seconds.copy())  # A view would keep a whole night's times in memory.
    starts = np.linspace(0, len(values), _COLUMNS, endpoint=False).astype(int)
    extremes = [extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax)]
    return replace(series, seconds=np.repeat(seconds[starts], 2), values=np.column_stack(extremes).ravel())
