"""The records of a sample of patients, in parts that bound memory."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.loading.event_table import EventTable, part_numbers
from medomni.studio.build.known_records import KnownRecords, park_known

WAIT = pl.col("time").cast(pl.Int64) - pl.col("T")
IS_KNOWN = (WAIT <= 0).fill_null(True)
TEXTS = frozenset({"unit", "text_value"})  # They are slow to decode, and few checks read them.
_PART_EVENTS, _PART_PATIENTS = 4_000_000, 500


class SampleRecords:
    """Gives some anchors at a time, with their events.

    Each event has its `patient`, which is a place in the sample, and that patient's `T`.
    """

    def __init__(self, table: EventTable, sample: pl.DataFrame, scratch: Path) -> None:
        self._table, self._sample, self._scratch = table, sample, scratch

    def known(self, without: Iterable[str] = ()) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """What was known by T, in the order of the sample."""
        for anchors, records in self._parked:
            yield anchors, self._placed(records.read(without).lazy()).collect()

    def whole(self, without: Iterable[str] = ()) -> Iterator[tuple[pl.DataFrame, pl.LazyFrame]]:
        """In any order, with codes as categories. To read it again is quicker than to park it."""
        for anchors in self._in_parts(self._table.in_stored_order(self._sample)):
            events = self._table.scan(anchors["subject"].to_list()).drop(without)
            yield anchors, self._placed(events.cast({"code": pl.Categorical}))

    @cached_property
    def _parked(self) -> list[tuple[pl.DataFrame, KnownRecords]]:
        parts = self._in_parts(self._sample)
        return list(zip(parts, park_known(self._table, parts, self._scratch / "sample.rows"), strict=True))

    def _in_parts(self, anchors: pl.DataFrame) -> list[pl.DataFrame]:
        parts = part_numbers(self._table.record_lengths(anchors["subject"]), _PART_EVENTS, _PART_PATIENTS)
        return anchors.with_columns(_part=parts).partition_by("_part", include_key=False)

    def _placed(self, events: pl.LazyFrame) -> pl.LazyFrame:
        places = self._sample.select(subject_id="subject", patient=pl.int_range(pl.len()), T="time")
        return events.join(places.lazy(), on="subject_id", maintain_order="left")
