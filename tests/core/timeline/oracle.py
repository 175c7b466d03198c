"""The kernel's questions, answered by looking at one patient's rows one at a time."""

import math
import re
import struct
from typing import NamedTuple

import pyarrow as pa

from medomni.core.timeline.predicates import AllOf, AnyEvent, AnyOf, Match, RecordEdge


class Row(NamedTuple):
    subject_id: int
    time: int | None
    code: str
    numeric_value: float | None = None
    occurred_at: int | None = None
    visit: int | None = None
    unit: str | None = None


SCHEMA = pa.schema(
    {
        "subject_id": pa.int64(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "numeric_value": pa.float32(),
        "occurred_at": pa.timestamp("us"),
        "visit": pa.int64(),
        "unit": pa.string(),
    }
)


def table(rows):
    return pa.Table.from_pylist([row._asdict() for row in rows], SCHEMA)


def float32(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def matches(match, row):
    if row.code not in match.codes and not (match.pattern is not None and re.search(match.pattern, row.code)):
        return False
    if any(getattr(row, name) != wanted for name, wanted in match.columns):
        return False
    if match.low is None and match.high is None:
        return True
    if row.numeric_value is None:
        return False
    if math.isnan(row.numeric_value):
        return match.nan_is_highest and match.high is None
    value = float32(row.numeric_value)
    above = (
        match.low is None
        or value > float32(match.low)
        or (match.low_inclusive and value == float32(match.low))
    )
    below = (
        match.high is None
        or value < float32(match.high)
        or (match.high_inclusive and value == float32(match.high))
    )
    return above and below


def events(predicate, record, clock):
    """(time, row) in time order; ties in row order. A derived event is its timestamp's first fitting row."""
    if clock == "static":
        timed = [(0, row) for row in record if row.time is None]
    else:
        timed = [(getattr(row, clock), row) for row in record if getattr(row, clock) is not None]
    timed.sort(key=lambda event: event[0])
    if isinstance(predicate, Match):
        return [(time, row) for time, row in timed if matches(predicate, row)]
    found = []
    times = sorted({time for time, _ in timed})
    for time in times:
        now = [row for other, row in timed if other == time]
        if isinstance(predicate, AllOf | AnyOf):
            parts = [[row for t, row in events(part, record, clock) if t == time] for part in predicate.parts]
            if isinstance(predicate, AllOf):
                now = parts[0] if all(parts) else []
            else:
                now = [row for row in now if any(row is other for part in parts for other in part)]
        elif isinstance(predicate, RecordEdge):
            now = now if time == (times[-1] if predicate.last else times[0]) else []
        else:
            assert isinstance(predicate, AnyEvent)
        found += [(time, row) for row in now[:1]]
    return found


def within(found, start, end, start_inclusive, end_inclusive):
    return [
        (time, row)
        for time, row in found
        if (start is None or time > start or (start_inclusive and time == start))
        and (end is None or time < end or (end_inclusive and time == end))
    ]


def value_of(row):
    return None if row.numeric_value is None or math.isnan(row.numeric_value) else float32(row.numeric_value)


def summarise(found, summary):
    values = [value_of(row) for _, row in found if value_of(row) is not None]
    if not values:
        return None
    total = math.fsum(values)
    summaries = {"first": values[0], "last": values[-1], "min": min(values), "max": max(values)}
    return (summaries | {"sum": total, "mean": total / len(values)})[summary]
