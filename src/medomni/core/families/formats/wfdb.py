"""WFDB records, single or in segments. Each segment has its own gains and each signal its own rate."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from medomni.core.families.data import (
    MAX_SERIES_HZ,
    Channel,
    FileHeader,
    TimedValues,
    Track,
    UnreadableFile,
    UnsupportedField,
    Wanted,
    Window,
    check_length,
    gap,
)
from medomni.core.families.digital import GAP, quantize
from medomni.core.families.formats.wfdb_header import Record, parse_header
from medomni.core.families.names import unit_factor
from medomni.core.timeline.series import Floats

_FORMATS = ("8", "16", "24", "32", "61", "80", "160", "212", "310", "311", "508", "516", "524")


def _decoded(path: Path, **options: Any) -> Any:
    import wfdb

    return wfdb.rdrecord(str(path.absolute().with_suffix("")), smooth_frames=False, **options)


def _parts(path: Path, record: Record) -> list[tuple[Path | None, int, int]]:
    """The header file, first frame and length of each segment. A gap has no file."""
    if not record.segments:
        # A header may leave the length to the size of the signal file.
        return [(path, 0, record.frames or int(_decoded(path).sig_len))]
    ends = accumulate(length for _, length in record.segments)
    return [
        (None if name == "~" else path.with_name(f"{name}.hea"), end - length, length)
        for (name, length), end in zip(record.segments, ends, strict=True)
        if length
    ]


def companions(path: Path) -> Iterator[Path]:
    record = parse_header(path)
    signals = list(record.signals)
    for part, *_ in _parts(path, record) if record.segments else ():
        if part:
            yield part
            signals += parse_header(part).signals if part.is_file() else []
    yield from (path.with_name(signal.file) for signal in signals if signal.file != "~")


def read_header(path: Path) -> FileHeader:
    record = parse_header(path)
    parts = _parts(path, record)
    tracks = [
        Track(
            signal.name, record.rate * signal.per_frame, first / record.rate, (first + length) / record.rate
        )
        for part, first, length in parts
        if part
        for signal in (record if part == path else parse_header(part)).signals
    ]
    return FileHeader(
        record.start, sum(length for *_, length in parts) / record.rate, tracks, record.comments
    )


def _physical(path: Path, record: Record, picked: list[int], begin: int, end: int) -> list[Floats]:
    """These frames of these signals."""
    signals = record.signals
    for signal in signals:
        if signal.format not in _FORMATS:
            raise UnsupportedField(
                f"{signal.name} in the signal format {signal.format}", "Save it in format 16."
            )
    if any(signal.format != "16" or signal.skew or signal.file != signals[0].file for signal in signals):
        # Format 8 holds differences, which wfdb sums from wherever it starts to read.
        if record.frames and all(signal.format != "8" for signal in signals):
            return list(_decoded(path, channels=picked, sampfrom=begin, sampto=end).e_p_signal)
        whole = zip(picked, _decoded(path, channels=picked).e_p_signal, strict=True)
        return [values.reshape(-1, signals[index].per_frame)[begin:end].ravel() for index, values in whole]
    # Staged files are plain 16-bit frames, which need no decoder.
    edges = [0, *accumulate(signal.per_frame for signal in signals)]
    file, offset = path.with_name(signals[0].file), signals[0].offset + 2 * begin * edges[-1]
    if file.stat().st_size < offset + 2 * (end - begin) * edges[-1]:
        raise EOFError(f"{file.name} is shorter than its header says")
    frames = np.asarray(np.memmap(str(file), "<i2", "r", offset, (end - begin, edges[-1])))
    found = []
    for index in picked:
        samples = frames[:, edges[index] : edges[index + 1]].ravel()
        values = np.subtract(samples, signals[index].baseline, dtype=np.float64)
        values /= signals[index].gain
        values[samples == GAP] = np.nan
        found.append(values)
    return found


def read_channels(path: Path, wanted: Wanted, window: Window) -> list[Channel]:
    record = parse_header(path)
    parts = _parts(path, record)
    total = sum(length for *_, length in parts)
    frames = Window(window.start - 1 / record.rate, window.until)  # The first may begin before the window.
    channels: dict[tuple[str, int], Channel] = {}
    for part, first, length in parts:
        begin, end = frames.samples(record.rate, length, first / record.rate)
        if not part or begin == end:
            continue
        check_length(end - begin)
        own = record if part == path else parse_header(part)
        if own.segments or not math.isclose(own.rate, record.rate, rel_tol=1e-6):
            raise UnsupportedField(
                f"a segment, {part.name}, with segments or a frequency of its own", "Read it by itself."
            )
        if (own.frames or end) < end:
            raise EOFError(f"{part.name} is shorter than the record says")
        names = [signal.name for signal in own.signals]
        picked = [index for index, name in enumerate(names) if wanted(name)]
        for index, values in zip(
            picked, _physical(part, own, picked, begin, end) if picked else (), strict=True
        ):
            name, per_frame, unit = names[index], own.signals[index].per_frame, own.signals[index].unit
            rate = record.rate * per_frame
            low, high = window.samples(rate, total * per_frame)
            key = (name, names[:index].count(name))  # Two signals may share a name.
            if key not in channels:
                channels[key] = Channel(name, rate, gap(high - low), unit, low / rate)
            channel = channels[key]
            factor = unit_factor(unit, channel.unit)
            if factor is None or rate != channel.rate_hz:
                raise UnreadableFile(
                    f"In {part.name}, {name} changes from {channel.unit} at {channel.rate_hz:g} Hz "
                    f"to {unit} at {rate:g} Hz. Read the segments one by one."
                )
            at = (first + begin) * per_frame - low
            kept = values[max(-at, 0) : max(high - low - at, 0)]
            np.multiply(kept, factor, out=channel.values[max(at, 0) :][: len(kept)])
    return list(channels.values())


def read_series(path: Path, wanted: Wanted, window: Window) -> list[TimedValues]:
    """A monitor's record of numbers."""
    slow = {track.name for track in read_header(path).tracks if (track.rate_hz or 0) <= MAX_SERIES_HZ}
    found = []
    for one in read_channels(
        path, lambda name: name in slow and wanted(name), Window(0, window.until + 0.01)
    ):
        seconds = np.arange(len(one.values)) / one.rate_hz
        inside = window.holds(seconds)
        found.append(TimedValues(one.name, seconds[inside], one.values[inside], one.unit))
    return found


def write_channels(
    stem: Path, channels: Sequence[Channel], start: datetime | None = None, comment: str = ""
) -> Path:
    """Write channels of one duration, whose rates are multiples of the lowest, in format 16."""
    rate = min(channel.rate_hz for channel in channels)
    lines, columns = [], []
    for channel in channels:
        samples, step = quantize(channel.values)
        per_frame = round(channel.rate_hz / rate)
        columns.append(samples.reshape(-1, per_frame))
        checksum = (int(samples.sum(dtype=np.int64)) + 32768) % 65536 - 32768
        lines.append(
            f"{stem.name}.dat 16{f'x{per_frame}' if per_frame > 1 else ''} "
            f"{1 / step:.10g}(0)/{channel.unit or 'NU'} 16 0 {samples[0]} {checksum} 0 {channel.name}"
        )
    clock = f" {start:%H:%M:%S %d/%m/%Y}" if start else ""
    lines.insert(0, f"{stem.name} {len(channels)} {rate:.12g} {len(columns[0])}{clock}")
    if comment:
        lines.append(f"# {comment}")
    stem.with_name(f"{stem.name}.dat").write_bytes(np.hstack(columns).tobytes())
    path = stem.with_name(f"{stem.name}.hea")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
    return path
