"""WFDB headers.

The `wfdb` package takes a second to import and milliseconds for each header, and a dataset can have a
million. It also drops the µ of µV.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

_RECORD = re.compile(
    r"[^\s/]+(?:/(?P<segments>\d+))?\s+(?P<signals>\d+)"
    r"(?:\s+(?P<rate>[\d.eE+-]+)(?:/(?P<counter>[\d.eE+-]+)(?:\((?P<base>[\d.eE+-]+)\))?)?"
    r"(?:\s+(?P<frames>\d+)(?:\s+(?P<time>[\d:.]+)(?:\s+(?P<date>\d+/\d+/\d+))?)?(?:\s.*)?)?)?"
)
# File names hold no folder, so a header cannot lead out of its own.
_SEGMENT = re.compile(r"([\w-]+|~)\s+(\d+)", re.ASCII)
_SIGNAL = re.compile(
    r"(?P<file>~|[A-Za-z0-9_-]+\.?[A-Za-z0-9_]*)\s+"
    r"(?P<format>\d+)(?:x(?P<per_frame>\d+))?(?::(?P<skew>\d+))?(?:\+(?P<offset>\d+))?"
    r"(?:\s+(?P<gain>[\d.eE+-]+)(?:\((?P<baseline>-?\d+)\))?(?:/(?P<unit>\S*))?"
    r"(?:\s+\d+(?:\s+(?P<zero>-?\d+)(?:\s+-?\d+){0,3})?)?(?:\s+(?P<name>.*))?)?"
)


@dataclass(frozen=True)
class Signal:
    name: str
    file: str
    format: str
    per_frame: int
    skew: int
    offset: int
    gain: float
    baseline: int
    unit: str


@dataclass(frozen=True)
class Record:
    """A record's header, which lists signals or segments, never both."""

    rate: float  # Frames in a second.
    counter_rate: float
    counter_base: float
    frames: int | None
    start: datetime | None
    signals: list[Signal]
    segments: list[tuple[str, int]]
    comments: tuple[str, ...]


def _match(pattern: re.Pattern[str], line: str) -> re.Match[str]:
    if match := pattern.fullmatch(line):
        return match
    raise ValueError(f"{line[:60]!r} is not a line of a header")


def _signal(line: str) -> Signal:
    field = _match(_SIGNAL, line)
    gain, unit = float(field["gain"] or 0), field["unit"] or "mV"
    return Signal(
        name=field["name"] or "",
        file=field["file"],
        format=field["format"],
        per_frame=int(field["per_frame"] or 1),
        skew=int(field["skew"] or 0),
        offset=int(field["offset"] or 0),
        gain=gain or 200,
        baseline=int(field["baseline"] or field["zero"] or 0),
        # The 200 that the format assumes for a gain of 0 is an ECG's, and calibrates nothing else.
        unit=unit if gain or unit == "mV" else "uncalibrated units (gain 0)",
    )


def _start(time: str | None, date: str | None) -> datetime | None:
    """A time with no date, the date 0/0/0 and a year with no century place nothing."""
    day, month, year = map(int, (date or "0/0/0").split("/"))
    if not time or year < 100:
        return None
    seconds = sum(float(part) * 60**place for place, part in enumerate(time.split(":")[::-1]))
    return datetime(year, month, day) + timedelta(seconds=seconds)


def parse_header(path: Path) -> Record:
    return _parsed(path.read_text(encoding="utf-8-sig", errors="replace"))


@lru_cache(maxsize=16)  # A header is read to find its files, and again with them.
def _parsed(text: str) -> Record:
    stripped = [line.strip() for line in text.splitlines()]
    first, *lines = [line for line in stripped if line and not line.startswith("#")] or [""]
    field = _match(_RECORD, first)
    segments = [_match(_SEGMENT, line) for line in lines] if field["segments"] else []
    signals = [] if segments else list(map(_signal, lines))
    # With a line too few or too many, every sample would be read from the wrong place.
    if len(lines) != (count := int(field["segments"] or field["signals"])):
        raise ValueError(f"the header announces {count} lines and has {len(lines)}")
    rate = float(field["rate"] or 250)
    return Record(
        rate=rate,
        counter_rate=max(float(field["counter"] or 0), 0) or rate,
        counter_base=float(field["base"] or 0),
        frames=int(field["frames"] or 0) or None,
        start=_start(field["time"], field["date"]),
        signals=signals,
        segments=[(segment[1], int(segment[2])) for segment in segments],
        comments=tuple(line.lstrip("#").strip() for line in stripped if line.startswith("#")),
    )
