"""Reads a file as a family. The file need not conform: a user's raw recording reads as a staged one does."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from medomni.core.contracts.family import Family, Kind
from medomni.core.errors import UsageError
from medomni.core.families.data import (
    Channel,
    NoValues,
    Observations,
    Pixels,
    Signals,
    TableRows,
    TimedValues,
    Window,
)
from medomni.core.families.formats import format_of, opened
from medomni.core.families.limits import check_pixels
from medomni.core.families.names import ChannelNames, plain, unit_factor
from medomni.core.families.registry import get_family

Trace = TypeVar("Trace", Channel, TimedValues)

# No measurement is this large. A negative reading that a device took as unsigned is about 4.29e9.
_ANY_RANGE = (-2e9, 2e9)


class Part(TypedDict, total=False):
    """Which part of a recording to take."""

    start: float | None  # Seconds from the recording's start.
    until: float | None
    channels: Mapping[str, str] | None  # From source name to canonical name, in place of the aliases.
    scale: (
        Mapping[str, float] | None
    )  # By source name: the factor to the family's unit, whatever the file says.


def read(
    family: Family | str, path: Path, **part: Unpack[Part]
) -> Signals | Observations | Pixels | TableRows:
    """The file's content, in the form that the family's kind gives it."""
    family = get_family(family)
    if family.kind == "pixels":
        return read_pixels(family, path)
    if family.kind == "table":
        return read_table(family, path)
    reader = read_signals if family.kind == "signals" else read_observations
    return reader(family, path, **part)


def read_signals(family: Family | str, path: Path, **part: Unpack[Part]) -> Signals:
    family = _of_kind(family, "signals")
    names, window = ChannelNames(family, part.get("channels")), _window(part)
    with opened(path, family) as reader:
        found: list[Channel] = reader.read_channels(path, names.wants, window)
    return Signals(*_as_family(family, path, found, names, part.get("scale")))


def read_observations(family: Family | str, path: Path, **part: Unpack[Part]) -> Observations:
    family = _of_kind(family, "series")
    names, window = ChannelNames(family, part.get("channels")), _window(part)
    with opened(path, family) as reader:
        found: list[TimedValues] = reader.read_series(path, names.wants, window)
    series, notes = _as_family(family, path, found, names, part.get("scale"))
    return Observations({name: _only(one, ~np.isnan(one.values)) for name, one in series.items()}, notes)


def read_pixels(family: Family | str, path: Path, *, by_frame: bool = False) -> Pixels:
    """A family of eight bits gets the picture as a viewer shows it. Any other gets the measured values.

    A deeper stack is brought to eight bits on one scale, or `by_frame` so that a dim frame can be seen.
    """
    family = _of_kind(family, "pixels")
    protocol = family.protocol
    with opened(path, family) as reader:
        pixels: Pixels = reader.read_pixels(path, as_picture=protocol.dtype == "uint8")
    values = pixels.values
    if pixels.planes == 3 and protocol.planes == (1,):
        red, green, blue = np.moveaxis(values, -1, 0).astype(np.uint32)
        values = ((299 * red + 587 * green + 114 * blue + 500) // 1000).astype(values.dtype)
    if protocol.dtype != "uint8":
        return replace(pixels, values=values)
    if values.dtype != np.uint8:
        values = (
            np.stack(list(map(_eight_bits, values))) if by_frame and pixels.frames else _eight_bits(values)
        )
    pixels = replace(pixels, values=values)
    keeps_shape = pixels.frames or (pixels.spacing_mm and "image" not in protocol.format)
    return pixels if keeps_shape or math.isclose(pixels.aspect, 1, rel_tol=0.01) else _squared(path, pixels)


def _eight_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
    """From the darkest to the brightest. A pixel with no value is black, and does not set the range."""
    values = np.nan_to_num(values.astype(np.float32), copy=False, nan=np.nan, posinf=np.nan, neginf=np.nan)
    lowest, highest = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
    levels = np.rint((values - lowest) * (255 / (highest - lowest or 1)))
    return np.asarray(np.nan_to_num(levels, copy=False), np.uint8)


def _squared(path: Path, pixels: Pixels) -> Pixels:
    """Stretched until its pixels are square, so that it has its true shape with no header."""
    rows, columns = pixels.values.shape[:2]
    rows, columns = round(rows * max(pixels.aspect, 1)), round(columns * max(1 / pixels.aspect, 1))
    check_pixels(path, rows, columns)
    image = Image.fromarray(pixels.values).resize((columns, rows), Image.Resampling.BILINEAR)
    spacing = pixels.spacing_mm and (min(pixels.spacing_mm),) * 2
    return replace(pixels, values=np.array(image), spacing_mm=spacing, aspect=1.0)


def read_table(family: Family | str, path: Path, *, as_text: bool = False) -> TableRows:
    with opened(path, _of_kind(family, "table")) as reader:
        return TableRows(reader.read_rows(path, as_text=as_text).rename(str.lower))


def source_files(path: Path) -> list[Path]:
    """Every file that reading `path` can open, itself first."""
    if format_of(path) not in ("wfdb", "table"):
        return [path]
    with opened(path) as reader:
        return list(dict.fromkeys([path, *reader.companions(path)]))


def _of_kind(family: Family | str, kind: Kind) -> Family:
    family = get_family(family)
    if family.kind != kind:
        raise UsageError(f"{family.id} is read as {family.kind}, not as {kind}. Use `read`.")
    return family


def _window(part: Part) -> Window:
    if strangers := part.keys() - Part.__optional_keys__:  # A misspelt `until` must not go unnoticed.
        raise TypeError(f"unexpected argument {min(strangers)!r}")
    start, until = part.get("start"), part.get("until")
    if math.isnan(start or 0) or math.isnan(until or 0):
        raise UsageError("The span to read is not a number. Give seconds from the recording's start.")
    return Window(-math.inf if start is None else start, math.inf if until is None else until)


def _only(series: TimedValues, keep: NDArray[np.bool_]) -> TimedValues:
    return replace(series, seconds=series.seconds[keep], values=series.values[keep])


def _as_family(
    family: Family, path: Path, found: list[Trace], names: ChannelNames, scale: Mapping[str, float] | None
) -> tuple[dict[str, Trace], tuple[str, ...]]:
    """The best source of each channel, under its canonical name and in the family's order and unit."""
    if not found:
        with opened(path) as reader:
            present = list(dict.fromkeys(track.name for track in reader.read_header(path).tracks))
        if not any(map(names.wants, present)):
            raise NoValues(
                f"{path.name} has no channel of {family.id} ({', '.join(family.protocol.names)}). "
                f"It has: {', '.join(present[:40]) or 'none'}. Choose another family, or rename the channel."
            )
    factors = {plain(name): factor for name, factor in (scale or {}).items()}
    order = {name: place for place, name in enumerate(family.protocol.names)}
    candidates = []
    for trace in found:
        rank, name = names.match(trace.name) or (0, trace.name)
        standard, notes = _standard(family, trace, name, factors.get(plain(trace.name)))
        # Sources are ranked by name and not by place: a file's order can depend on what was recorded later.
        count = np.count_nonzero(~np.isnan(standard.values))
        is_brief = isinstance(standard, Channel) and count < standard.rate_hz  # EDF holds whole seconds.
        key = (order.get(name, len(order)), name, not count, is_brief, rank, trace.name, trace.unit)
        candidates.append((key, standard, notes, trace.name))
    best: dict[str, Trace] = {}
    sources: dict[str, str] = {}
    all_notes: list[str] = []
    for _, trace, notes, source in sorted(candidates, key=lambda candidate: candidate[0]):
        if sources.setdefault(trace.name, source) != source:
            continue
        first = best.setdefault(trace.name, trace)
        if first is not trace:
            best.update(_in_two_units(first, trace))
        all_notes += notes
    return best, tuple(all_notes)


def _in_two_units(first: Trace, second: Trace) -> dict[str, Trace]:
    """One measure that a source gives twice: a series is joined if its units converted, else kept apart."""
    if isinstance(first, Channel):
        return {}
    if first.unit != second.unit:
        name = f"{second.name} [{second.unit}]"
        return {name: replace(second, name=name)}
    seconds, values = np.concatenate([first.seconds, second.seconds]), np.append(first.values, second.values)
    order = np.argsort(seconds, kind="stable")
    return {first.name: replace(first, seconds=seconds[order], values=values[order])}


def _standard(family: Family, trace: Trace, name: str, factor: float | None) -> tuple[Trace, list[str]]:
    protocol, unit, notes = family.protocol, trace.unit.strip(), []
    assumed = bool(protocol.units) and factor is None and not unit
    if protocol.units and factor is None:
        factor = unit_factor(unit or protocol.units, protocol.units)
        if factor is None:
            notes.append(f"{name} is in {unit}, which does not convert to {protocol.units}.")
    values = trace.values if factor in (None, 1) else trace.values * (factor or 0)
    lowest, highest = _ANY_RANGE
    if factor is not None and protocol.units:
        unit = protocol.units
        lowest, highest = protocol.range or _ANY_RANGE
    slack = (highest - lowest) / 1000  # A full-scale reading can be stored as 100.002%.
    implausible = (values < lowest - slack) | (values > highest + slack)
    # A sensor that is off reads 0 or less, which says nothing of its unit.
    if assumed and implausible.any() and 2 * np.sum(implausible & (values > 0)) > np.sum(values > 0):
        notes.append(f"{name} has no unit, and most of it is implausible as {unit}. State its unit.")
        values = np.full_like(values, np.nan)
    elif count := np.count_nonzero(implausible):
        notes.append(
            f"{name}: {count:,} implausible values, such as {values[implausible][0]:.3g}, were read as gaps."
        )
        values = np.where(implausible, np.nan, values)
    return replace(trace, name=name, values=values, unit=unit), notes
