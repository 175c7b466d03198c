"""WFDB records, single or in segments. Each segment has its own gains and each signal its own rate."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from medomni.core.families.data import (
    MAX_SERIES_HZ,
    Channel,
    Header,
    Series,
    Track,
    UnreadableFile,
    Wanted,
    Window,
    gap,
)
from medomni.core.families.digital import quantize
from medomni.core.families.names import unit_factor


def header_of(path: Path) -> Any:
    import wfdb  # Takes a second, which writing does not need.

    return wfdb.rdheader(str(path.absolute().with_suffix("")))


def _signals_of(path: Path, **options: Any) -> Any:
    import wfdb

    return wfdb.rdrecord(str(path.absolute().with_suffix("")), smooth_frames=False, **options)


def _is_segmented(header: Any) -> bool:
    return hasattr(header, "seg_name")


def _frames(path: Path, header: Any) -> int:
    # A header may leave the length to the size of the signal file.
    return int(_signals_of(path).sig_len if header.sig_len is None else header.sig_len)


def _segments(path: Path, header: Any) -> Iterator[tuple[Path, int, int]]:
    """The header file, first frame and length of each part that has samples."""
    if not _is_segmented(header):
        yield path, 0, _frames(path, header)
        return
    first = 0
    for name, length in zip(header.seg_name, map(int, header.seg_len), strict=True):
        if name != "~" and length:
            yield path.with_name(f"{name}.hea"), first, length
        first += length


def _listed(header: Any) -> list[tuple[str, int]]:
    """Each signal's name and samples to a frame."""
    pairs = zip(header.sig_name or (), header.samps_per_frame or (), strict=True)
    return [(name or "", per_frame or 1) for name, per_frame in pairs]


def _first_words(path: Path) -> list[str]:
    lines = path.read_text(encoding="ascii", errors="ignore").splitlines()  # As wfdb decodes it.
    return [words[0] for words in map(str.split, lines) if words and not words[0].startswith(("#", "~"))]


def companions(path: Path) -> Iterator[Path]:
    """Each line after the first starts with the name of a signal file, or of a segment."""
    record, *names = _first_words(path)
    for name in names:
        if "/" not in record:
            yield path.parent / name
            continue
        yield (part := path.parent / f"{name}.hea")
        if part.is_file():
            yield from (part.parent / file for file in _first_words(part)[1:])


def read_header(path: Path) -> Header:
    header = header_of(path)
    tracks = [
        Track(name, header.fs * per_frame, first / header.fs, (first + length) / header.fs)
        for part, first, length in _segments(path, header)
        for name, per_frame in _listed(header if part == path else header_of(part))
    ]
    start: datetime | None = header.base_datetime if header.base_date else None
    frames = sum(header.seg_len) if _is_segmented(header) else _frames(path, header)
    return Header(start, float(frames / header.fs), tracks)


def read_channels(path: Path, wanted: Wanted, window: Window) -> list[Channel]:
    header = header_of(path)
    segments = list(_segments(path, header))
    total = max((first + length for _, first, length in segments), default=0)
    channels: dict[tuple[str, int], Channel] = {}
    for part, first, length in segments:
        # The frame that holds the window's start may begin before it.
        frames = Window(window.start - 1 / header.fs, window.until)
        begin, end = frames.samples(header.fs, length, first / header.fs)
        if begin == end:
            continue
        own = header if part == path else header_of(part)
        listed = _listed(own)
        picked = [index for index, (name, _) in enumerate(listed) if wanted(name)]
        if not picked:
            continue
        if own.sig_len is None:
            record = _signals_of(part, channels=picked)
            signals = [
                values[begin * listed[index][1] : end * listed[index][1]]
                for index, values in zip(picked, record.e_p_signal, strict=True)
            ]
        else:
            record = _signals_of(part, channels=picked, sampfrom=begin, sampto=end)
            signals = record.e_p_signal
        for index, unit, values in zip(picked, record.units, signals, strict=True):
            name, per_frame = listed[index]
            rate = float(header.fs * per_frame)
            low, high = window.samples(rate, total * per_frame)
            key = (name, listed[:index].count(listed[index]))  # Two signals may share a name.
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
            channel.values[max(at, 0) : max(at, 0) + len(kept)] = kept * factor
    return list(channels.values())


def read_series(path: Path, wanted: Wanted) -> list[Series]:
    """A monitor's record of numbers."""
    slow = {track.name for track in read_header(path).tracks if (track.rate_hz or 0) <= MAX_SERIES_HZ}
    return [
        Series(one.name, np.arange(len(one.values)) / one.rate_hz, one.values, one.unit)
        for one in read_channels(path, lambda name: name in slow and wanted(name), Window())
    ]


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
