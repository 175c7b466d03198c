"""Vital Recorder's `.vital`: a gzipped stream of packets that declare devices and tracks or carry samples.

The `vitaldb` package is not used to read it. It takes 32-bit tracks for 64-bit ones, reads the filler of
packed files as values, and counts time from the first sample of whichever tracks were asked for.
"""

import gzip
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from medomni.core.families.data import Channel, Header, Track, UnreadableFile, Wanted, Window, gap

TRACK, RECORD, DEVICE = 0, 1, 9  # Packet types.
WAVE = 1  # A track type.
PACKET = struct.Struct("<BI")  # Type and length.
STAMP = struct.Struct("<HdH")  # The length of the two fields that follow: time and track.
TRACK_TAIL = struct.Struct("<ffIfddBI")  # Display limits, colour, rate, gain, offset, monitor type, device.
_DTYPES = {1: "<f4", 2: "<f8", 3: "i1", 4: "u1", 5: "<i2", 6: "<u2", 7: "<i4", 8: "<u4"}


@dataclass
class _Wave:
    name: str
    unit: str
    dtype: np.dtype[np.generic]
    rate: float
    gain: float
    offset: float
    keep: bool
    records: list[tuple[float, bytes]] = field(default_factory=list)


@dataclass
class _Recording:
    start: float = math.inf  # Unix seconds.
    end: float = -math.inf
    minutes_behind_utc: int = 0
    waves: dict[int, _Wave] = field(default_factory=dict)


def _string(body: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + int.from_bytes(body[at : at + 4], "little")
    return body[at + 4 : end].decode(errors="replace"), end


def _packets(file: gzip.GzipFile) -> Iterator[tuple[int, bytes]]:
    # A case has a million packets, so they are cut from large blocks.
    block, at = b"", 0
    while more := file.read(max(1 << 16, len(block) - at)):
        block, at = block[at:] + more, 0
        size = len(block)
        while at + PACKET.size <= size:
            kind, length = PACKET.unpack_from(block, at)
            end = at + PACKET.size + length
            if end > size:
                break
            yield kind, block[at + PACKET.size : end]
            at = end
    if at < len(block):
        raise EOFError("it ends inside a packet")


def _wave(body: bytes, devices: dict[int, str], wanted: Wanted | None) -> _Wave | None:
    name, at = _string(body, 4)
    unit, at = _string(body, at)
    *_, rate, gain, offset, _, device = TRACK_TAIL.unpack_from(body[at:].ljust(TRACK_TAIL.size, b"\0"))
    if body[2] != WAVE or body[3] not in _DTYPES or not rate > 0:
        return None
    name = f"{devices[device]}/{name}" if device in devices else name
    return _Wave(name, unit, np.dtype(_DTYPES[body[3]]), rate, gain, offset, bool(wanted and wanted(name)))


def _scan(path: Path, wanted: Wanted | None) -> _Recording:
    """With nothing wanted, this stops at the first record of a file whose header gives its times."""
    recording, devices = _Recording(), dict[int, str]()
    with gzip.open(path) as file:
        if file.read(8)[:4] != b"VITA":
            raise UnreadableFile(f"{path.name} is not a Vital Recorder file. Is this the right file?")
        header = file.read(int.from_bytes(file.read(2), "little"))
        (recording.minutes_behind_utc,) = struct.unpack_from("<h", header)
        start, end = struct.unpack_from("<dd", header, 10) if len(header) >= 26 else (0, 0)
        timed = 0 < start < end
        if timed:
            recording.start, recording.end = start, end
        for kind, body in _packets(file):
            if kind == RECORD:
                if timed and not wanted:
                    break
                skip, time, track = STAMP.unpack_from(body)
                if not timed and 0 < time < recording.start:
                    recording.start = time
                if wave := recording.waves.get(track):
                    count = int.from_bytes(body[skip + 2 : skip + 6], "little")
                    if wave.keep:
                        wave.records.append((time, body[skip + 6 : skip + 6 + count * wave.dtype.itemsize]))
                    time += count / wave.rate
                if time > recording.end:
                    recording.end = time
            elif kind == DEVICE:
                model, at = _string(body, 4)
                devices[int.from_bytes(body[:4], "little")] = _string(body, at)[0] or model
            elif kind == TRACK and (wave := _wave(body, devices, wanted)):
                recording.waves.setdefault(int.from_bytes(body[:2], "little"), wave)
    return recording


def read_header(path: Path) -> Header:
    recording = _scan(path, None)
    if recording.start > recording.end:
        return Header()
    duration = recording.end - recording.start
    local = timedelta(seconds=recording.start, minutes=-recording.minutes_behind_utc)
    tracks = [Track(wave.name, wave.rate, 0, duration) for wave in recording.waves.values()]
    return Header(datetime(1970, 1, 1) + local, duration, tracks)


def read_channels(path: Path, wanted: Wanted, window: Window) -> list[Channel]:
    recording = _scan(path, wanted)
    return [_assemble(wave, recording.start, window) for wave in recording.waves.values() if wave.keep]


def _assemble(wave: _Wave, origin: float, window: Window) -> Channel:
    pieces = []
    for time, data in wave.records:
        samples = np.frombuffer(data, wave.dtype)
        # Cut by the packet's own clock: its place on the grid can be half a sample earlier.
        _, end = window.samples(wave.rate, len(samples), time - origin)
        if end:
            pieces.append((round((time - origin) * wave.rate), samples[:end]))
    low, high = window.samples(wave.rate, max((at + len(samples) for at, samples in pieces), default=0))
    values = gap(high - low)
    for at, samples in pieces:
        begin, end = max(at, low), min(at + len(samples), high)
        if begin < end:
            values[begin - low : end - low] = samples[begin - at : end - at]
    if wave.dtype.kind != "f":
        limits = np.iinfo(wave.dtype.name)
        values[values == (limits.min or limits.max)] = np.nan  # What packed files fill gaps with.
        values = values * wave.gain + wave.offset
    return Channel(wave.name, wave.rate, values, wave.unit, low / wave.rate)
