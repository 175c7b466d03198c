"""One file of a MEDS dataset, read a column at a time and only when asked."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.timeline.predicates import AllOf, AnyEvent, AnyOf, Match, Predicate, RecordEdge
from medomni.core.timeline.series import NO_TIME, Ints, Mask, Series

# `time` is when a fact became known. `static` holds the facts that have no time, all at time 0.
Clock = Literal["time", "occurred_at", "static"]
NO_VISIT = np.iinfo(np.int64).min


class Shard:
    """Every row of some subjects, in any order."""

    def __init__(self, source: Path | pa.Table) -> None:
        self._source = source
        self._columns: dict[str, Any] = {}
        self._series: dict[tuple[Predicate, Clock, bool], Series] = {}

    @cached_property
    def _file(self) -> pq.ParquetFile:
        return pq.ParquetFile(self._source, read_dictionary=["code"])

    @cached_property
    def column_names(self) -> list[str]:
        schema = self._file.schema_arrow if isinstance(self._source, Path) else self._source.schema
        return list(schema.names)

    def column(self, name: str) -> pa.ChunkedArray:
        try:
            if name not in self.column_names:
                hint = did_you_mean(name, self.column_names) or " Is it a MEDS dataset?"
                raise MedOmniError(f"{self._label} has no column {name!r}.{hint}")
            return (self._file.read([name]) if isinstance(self._source, Path) else self._source)[name]
        except pa.ArrowException as error:
            raise MedOmniError(f"{self._label} is not readable Parquet ({error}). Copy it again.") from None

    @property
    def _label(self) -> str:
        return str(self._source) if isinstance(self._source, Path) else "The event table"

    @cached_property
    def subjects(self) -> Ints:
        return np.asarray(self.column("subject_id").cast(pa.int64()))

    def times(self, clock: Clock) -> Ints:
        """A dataset without `occurred_at` has one clock, `time`."""
        name = "occurred_at" if clock == "occurred_at" and clock in self.column_names else "time"
        if name not in self._columns:
            microseconds = self.column(name).cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            self._columns[name] = np.asarray(microseconds.fill_null(NO_TIME))
        times: Ints = self._columns[name]
        return times

    @cached_property
    def _numeric(self) -> pa.ChunkedArray:
        if "numeric_value" not in self.column_names:
            return pa.chunked_array([pa.nulls(len(self.subjects), pa.float32())])
        return self.column("numeric_value").cast(pa.float32(), safe=False)

    @cached_property
    def values(self) -> NDArray[np.float32]:
        return np.asarray(self._numeric)

    @cached_property
    def visits(self) -> Ints:
        if "visit" not in self.column_names:
            return np.full(len(self.subjects), NO_VISIT)
        return np.asarray(self.column("visit").cast(pa.int64()).fill_null(NO_VISIT))

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        column = self.column("code")
        if column.null_count:
            raise MedOmniError(f"{self._label} has rows with no code, which MEDS forbids. Mend its ETL.")
        return (
            column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        ).combine_chunks()

    @cached_property
    def codes(self) -> pa.Array:
        """The code dictionary."""
        return self._encoded.dictionary.cast(pa.string())

    @cached_property
    def code_indices(self) -> NDArray[np.int32]:
        return np.asarray(self._encoded.indices)

    def matching_codes(self, match: Match) -> Mask:
        """Which entries of the code dictionary match."""
        return match_codes(self.codes, match)

    def rows(self, match: Match) -> Ints:
        rows = np.flatnonzero(self.matching_codes(match).take(self.code_indices))
        if match.low is not None:
            above = np.greater_equal if match.low_inclusive else np.greater
            rows = rows[above(self.values[rows], np.float32(match.low))]
        if match.high is not None:
            below = np.less_equal if match.high_inclusive else np.less
            rows = rows[below(self.values[rows], np.float32(match.high))]
        for name, wanted in match.columns:
            column = self.column(name).take(rows)
            rows = rows[np.asarray(pc.equal(column, pa.scalar(wanted).cast(column.type)).fill_null(False))]
        return rows

    def visit_keys(self, subjects: Ints, visits: Ints) -> Ints:
        """The owner that each (subject, visit) has in a series by visit; -1 for no visit."""
        known_subjects, known_visits = self._distinct_ids
        keys = np.searchsorted(known_subjects, subjects) * len(known_visits) + np.searchsorted(
            known_visits, visits
        )
        return np.where(visits == NO_VISIT, -1, keys)

    @cached_property
    def _distinct_ids(self) -> tuple[Ints, Ints]:
        return np.sort(pc.unique(self.subjects)), np.sort(pc.unique(self.visits))

    def series(self, predicate: Predicate, clock: Clock = "time", *, by_visit: bool = False) -> Series:
        key = (predicate, clock, by_visit)
        if key not in self._series:
            self._series[key] = (
                self._by_visit(predicate, clock) if by_visit else self._by_subject(predicate, clock)
            )
        return self._series[key]

    def _by_visit(self, predicate: Predicate, clock: Clock) -> Series:
        events = self.series(predicate, clock)
        keys = self.visit_keys(events.owners, self.visits[events.rows])
        in_visit = events.take(keys >= 0)
        return Series.sort(keys[keys >= 0], in_visit.times, in_visit.values, in_visit.rows)

    def _by_subject(self, predicate: Predicate, clock: Clock) -> Series:
        match predicate:
            case Match():
                return self.series_of_rows(self.rows(predicate), clock)
            case AnyEvent():
                return self.series_of_rows(np.arange(len(self.subjects)), clock).distinct()
            case RecordEdge(last):
                return self.series(AnyEvent(), clock).edges(last=last)
            case AnyOf(parts):
                rows = np.concatenate([self.series(part, clock).rows for part in parts])
                return self.series_of_rows(np.sort(rows), clock).distinct()
            case AllOf(parts):
                events = self.series(parts[0], clock).distinct()
                for part in parts[1:]:
                    at_same_time = self.series(part, clock).window(events.owners, events.times, events.times)
                    events = events.take(at_same_time.count() > 0)
                return events

    def series_of_rows(self, rows: Ints, clock: Clock = "time") -> Series:
        times = self.times(clock)[rows]
        wanted = (times == NO_TIME) if clock == "static" else (times != NO_TIME)
        rows = rows[wanted]
        times = np.zeros(len(rows), np.int64) if clock == "static" else times[wanted]
        return Series.sort(self.subjects[rows], times, self.values[rows], rows)


def match_codes(codes: pa.Array, match: Match) -> Mask:
    matched = pc.is_in(codes, pa.array(match.codes, pa.string()))
    if match.pattern is not None:
        try:
            matched = pc.or_(matched, pc.match_substring_regex(codes, match.pattern))
        except pa.ArrowInvalid as error:
            raise MedOmniError(
                f"The pattern {match.pattern!r} cannot be used: {error}. Correct it."
            ) from None
    return np.asarray(matched)
