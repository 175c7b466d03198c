"""One atom's evidence, as its agent could read it: the events, and pictures of the files."""

import base64
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from medomni.core.errors import MedOmniError
from medomni.core.families.data import Channel, Floats, Observations, Pixels, Signals
from medomni.core.families.reading import read
from medomni.core.families.registry import get_family
from medomni.core.workspace import Workspace
from medomni.studio.report.charts import Axis, Curve, Heading, panel, strips
from medomni.studio.report.drawing import Look, Point, ticks_around
from medomni.studio.report.figures import Figure, file_stem

_MOST_KINDS, _COLUMNS, _CLOSE_UP_SECONDS, _LARGEST_IMAGE = 14, 900, 10, 768
_AGES = {
    "1 h": 1,
    "6 h": 6,
    "1 d": 24,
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


def read_events(data: Path) -> pl.DataFrame:
    """Lasting facts first, then the newest. Values stay as they are written."""
    events = pl.read_csv(data / "events.csv", infer_schema=False).reverse()
    return events.sort(pl.col("hours").is_not_null(), maintain_order=True)


def timeline(events: pl.DataFrame) -> list[Figure]:
    """Time runs on a log scale, so that old visits do not squeeze the last hours together."""
    before = -(-pl.col("hours").cast(pl.Float64)).clip(0).log1p()
    timed = events.select(place=before, kind=pl.col("code").str.split("//").list.first()).drop_nulls()
    if timed.is_empty():
        return []
    kinds = timed.group_by("kind").agg("place", size=pl.len())
    largest = kinds.sort("size", "kind", descending=[True, False]).head(_MOST_KINDS)
    in_order = largest.sort(pl.col("place").list.min(), "kind")
    rows = [(f"{kind} ({size:,})", places) for kind, places, size in in_order.rows()]
    more = f"The {_MOST_KINDS} commonest of {len(kinds)} kinds" * (len(kinds) > _MOST_KINDS)
    marks, earliest = {"now": 0.0}, min(timed["place"].to_list())
    for name, hours in _AGES.items():
        marks = {name: -math.log1p(hours), **marks}
        if marks[name] <= earliest:
            break
    axis = Axis("Time before the prediction, on a log scale", list(marks.values()), list(marks))
    svg = strips(Heading("When each fact became known", more), rows, axis)
    return [Figure("timeline", svg, is_wide=True)]


def references(data: Path) -> list[dict[str, object]]:
    return [json.loads(line) for line in (data / "references.jsonl").read_bytes().splitlines()]


def show_file(workspace: Workspace, data: Path, reference: dict[str, object]) -> Shown:
    path, family = str(reference["path"]), str(reference["family"])
    about = path, family, float(str(reference["end_hours"]))
    try:
        content = read(get_family(family, workspace), data / path)
    except MedOmniError as error:
        return Shown(*about, [], problem=str(error))
    if isinstance(content, Pixels):
        return Shown(*about, [], _data_url(content))
    figures = []
    if isinstance(content, Signals):
        figures = [figure for channel in content.channels.values() for figure in _channel(family, channel)]
    elif isinstance(content, Observations):
        for one in content.series.values():
            figures += _trace(family, one.name, one.unit, one.seconds, one.values)
    return Shown(*about, figures)


def _channel(family: str, channel: Channel) -> list[Figure]:
    """The whole of it, and its last seconds if those cannot be made out in the whole."""
    seconds = channel.start + np.arange(len(channel.values)) / channel.rate_hz
    figures = _trace(family, channel.name, channel.unit, seconds, channel.values)
    if 100 < (last := int(_CLOSE_UP_SECONDS * channel.rate_hz)) < len(seconds) / 2:
        title = f"{channel.name}, last {_CLOSE_UP_SECONDS} seconds"
        figures += _trace(family, title, channel.unit, seconds[-last:], channel.values[-last:])
    return figures


def _trace(family: str, title: str, unit: str, seconds: Floats, values: Floats) -> list[Figure]:
    if not np.isfinite(values).any():
        return []
    span = seconds[-1] - seconds[0]
    name, size = ("Hours", 3600) if span > 7200 else ("Minutes", 60) if span > 180 else ("Seconds", 1)
    points = envelope((seconds - seconds[-1]) / size, values)
    across = Axis(f"{name} from its end", ticks_around([points[0][0], 0], 7))
    up = Axis(unit, ticks_around([float(np.nanmin(values)), float(np.nanmax(values))], 3))
    curve = Curve("", Look(), points, points if len(points) < 30 and np.isfinite(values).all() else ())
    return [
        Figure(file_stem(family, title), panel(Heading(title), [curve], across, up, width=540, height=90))
    ]


def envelope(times: Floats, values: Floats) -> list[Point]:
    """Few enough points to draw, which keep every peak. A stretch with no value stays a gap."""
    if len(values) > 2 * _COLUMNS:
        starts = np.linspace(0, len(values), _COLUMNS, endpoint=False).astype(int)
        extremes = [extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax)]
        times, values = np.repeat(times[starts], 2), np.column_stack(extremes).ravel()
    return list(zip(times.tolist(), values.tolist(), strict=True))


def _data_url(pixels: Pixels) -> str:
    """The middle frame, stretched to eight bits if it has others."""
    values = pixels.values[len(pixels.values) // 2] if pixels.frames else pixels.values
    if values.dtype != np.uint8:
        values = np.nan_to_num(values.astype(np.float64))
        values = (255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)
    image, file = Image.fromarray(values), io.BytesIO()
    image.thumbnail((_LARGEST_IMAGE, _LARGEST_IMAGE))
    image.save(file, "png", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
