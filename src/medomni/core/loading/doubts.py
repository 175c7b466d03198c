"""Events that may be missing or wrong, so that no label or anchor rests on their absence."""

import polars as pl

from medomni.core.loading.values import TIME

DOUBTS_FILE = "metadata/doubts.parquet"
DOUBT_SCHEMA = pl.Schema(
    {
        "subject_id": pl.Int64(),
        "code": pl.String(),  # With * for a part that is itself in doubt.
        "earliest": TIME,  # The event's `time` and `occurred_at` lie between these; null where unknown.
        "latest": TIME,
        "visit": pl.Int64(),
        "table": pl.String(),
        "cause": pl.String(),
        "expected": pl.Boolean(),  # It is normal in this table, so it should stop no build.
    }
)
