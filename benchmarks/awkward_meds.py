"""Rewrites a MEDS dataset and its labels in awkward shapes."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

CODES, SHARDS = 100_000, 1_000
GIANT, GIANT_EVENTS, GIANT_SAMPLES = 1, 3_000_000, 200


def write(folder: Path, shards: list[pl.DataFrame], splits: pl.DataFrame, labels: pl.DataFrame) -> None:
    for number, shard in enumerate(shards):
        shard.write_parquet(folder / f"meds/data/{number}.parquet", mkdir=True)
    splits.write_parquet(folder / "meds/metadata/subject_splits.parquet", mkdir=True)
    labels.write_parquet(folder / "labels/0.parquet", mkdir=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("dataset", "labels", "out"):
        parser.add_argument(name, type=Path)
    options, random = parser.parse_args(), np.random.default_rng(0)
    events = pl.read_parquet(options.dataset / "data/**/*.parquet")
    splits = pl.read_parquet(options.dataset / "metadata/subject_splits.parquet")
    labels = pl.read_parquet(options.labels / "**/*.parquet")

    write(options.out / "one shard", [events], splits, labels)
    shards = events.group_by(pl.col("subject_id") % SHARDS, maintain_order=True)
    write(options.out / f"{SHARDS:,} shards", [shard for _, shard in shards], splits, labels)

    rare = "RARE//" + pl.Series(random.integers(CODES, size=len(events))).cast(pl.String)
    renamed = pl.when(pl.Series(random.random(len(events)) < 0.6)).then(rare).otherwise("code")
    write(options.out / f"{CODES:,} codes", [events.with_columns(code=renamed)], splits, labels)

    def of_giant(rows: pl.DataFrame, count: int, clock: str) -> pl.DataFrame:
        times = pl.Series(clock, np.sort(random.integers(10**14, size=count))).cast(pl.Datetime("us"))
        drawn = rows.sample(count, with_replacement=True, seed=0)
        return drawn.with_columns(times, subject_id=pl.lit(GIANT, pl.Int64))

    write(
        options.out / f"one patient of {GIANT_EVENTS:,} events",
        [events, of_giant(events, GIANT_EVENTS, "time")],
        pl.concat([splits, pl.DataFrame({"subject_id": [GIANT], "split": ["train"]})]),
        pl.concat([labels, of_giant(labels, GIANT_SAMPLES, "prediction_time")]),
    )


if __name__ == "__main__":
    main()
