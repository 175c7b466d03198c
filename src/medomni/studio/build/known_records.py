"""Sorts out what was known of many subjects into parts, in one pass over the event table.

A scan for each part would read every shard again, where an ETL has dealt out its subjects at random.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medomni.core.loading.event_table import EventTable
from medomni.core.loading.rules import EVENT_SCHEMA
from medomni.core.loading.spill import SHARD, Span, Spill, read_spans
from medomni.core.loading.values import TIME

_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class KnownRecords:
    """One part, parked on disk."""

    path: Path
    spans: list[Span]

    def read(self, without: Iterable[str] = ()) -> pl.DataFrame:
        empty = EVENT_SCHEMA.to_frame().drop(without)
        pieces = (piece.cast(empty.schema) for piece in read_spans(self.path, self.spans, empty.columns))
        return pl.concat([empty, *pieces], rechunk=True)


def park_known(table: EventTable, parts: list[pl.DataFrame], path: Path) -> list[KnownRecords]:
    """For each part of some anchors (subject, time): each subject's events up to its last anchor there."""
    anchors = pl.concat(
        part.select("subject", "time", pl.lit(i).alias(SHARD)) for i, part in enumerate(parts)
    )
    ends = anchors.group_by(SHARD, subject_id="subject").agg(end=pl.col("time").max().cast(TIME))
    events = table.scan(ends["subject_id"].unique().to_list())
    paired = events.join(ends.lazy(), on="subject_id", maintain_order="left")
    known = paired.remove(pl.col("time") > pl.col("end")).drop("end").cast({"code": pl.Categorical})
    with path.open("wb") as file:
        spill = Spill(file)
        for batch in known.collect_batches(chunk_size=_ROWS_AT_ONCE):
            spill.add(batch)
    return [KnownRecords(path, spill.spans.get(number, [])) for number in range(len(parts))]
