"""Tells whether two built tasks hold the same persons, also under other ids, codes or dates."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from medomni.core.built import BuiltTask
from medomni.core.meds.dataset import shard_paths
from medomni.core.meds.splits import read_persons
from medomni.core.training_set import TrainingSet

_FEWEST = 3  # Persons. One or two can be alike by chance.
_SHORTEST_SERIES, _LONGEST_SERIES = 3, 12
_TELLING_VALUES = 18  # More than one series can hold, so two measures must agree.


def same_persons(one: BuiltTask, other: BuiltTask) -> str | None:
    """The evidence that they share persons, in words; None if there is none."""
    if (one.content.dataset, one.manifest.edition) == (other.content.dataset, other.manifest.edition):
        return f"both are built from {one.content.dataset}"
    if count := _with_same_times(one.anchors, other.anchors):
        return f"about {count:,} have the same age and prediction time in both"
    if count := _with_same_values(one.training(), other.training()):
        return f"{count:,} have the same series of measurements in both"
    return None


def _with_same_times(one: pl.DataFrame, other: pl.DataFrame) -> int:
    """How many more persons are alike than with one side's ages or weeks moved; 0 if it may be chance."""
    time, age = pl.col("prediction_time"), pl.col("age").floor()
    firsts = [
        anchors.sort(time).unique("person", keep="first").select(time, age).unique(keep="none")
        for anchors in (one, other)
    ]
    has_ages = all(rows["age"].count() for rows in firsts)
    ours, theirs = (rows if has_ages else rows.with_columns(age=pl.lit(0.0)) for rows in firsts)

    def alike(years: int = 0, weeks: int = 0) -> int:
        # Two forms of one dataset can count a person's years differently.
        near = [theirs.select(time + timedelta(weeks=weeks), age + years + off) for off in (-1, 0, 1)]
        return len(ours.join(pl.concat(near), on=ours.columns, how="semi"))

    chance = max(*(alike(years=n) for n in (-4, 4)), *(alike(weeks=n) for n in (-1, 1)))
    excess = alike() - chance
    return excess if excess >= _FEWEST + 4 * chance**0.5 else 0


def _with_same_values(one: Path, other: Path) -> int:
    """The persons whose first values of several measures are those of one person there, and of no other."""
    pairs = _series(one).join(_series(other), on=["code", "series"])
    longest = pairs.group_by("person_id", "person_id_right", "code").agg(pl.col("length").max())
    agreeing = longest.group_by("person_id", "person_id_right").agg(pl.col("length").sum())
    count = agreeing.filter(pl.col("length") >= _TELLING_VALUES)["person_id"].n_unique()
    return count if count >= _FEWEST else 0


def _series(training: Path) -> pl.DataFrame:
    """A hash of the first values of each code, where only one person has those."""
    persons = read_persons(training)

    def of_shard(path: Path) -> pl.DataFrame:
        rows = pl.scan_parquet(path, glob=False, hive_partitioning=False).drop_nulls("numeric_value")
        value = pl.col("numeric_value").cast(pl.Float64).round_sig_figs(3)
        first = value.sort_by("time", value).head(_LONGEST_SERIES)
        found = rows.group_by("subject_id", "code").agg(series=first).collect()
        found = found.join(persons, on="subject_id", how="left").select(
            pl.col("code").cast(pl.String),
            person_id=pl.coalesce("person_id", "subject_id"),
            length=pl.col("series").list.len(),
            series=pl.col("series").hash(),
        )
        return found.filter(pl.col("length") >= _SHORTEST_SERIES).unique()

    everyone = pl.concat(map(of_shard, shard_paths(TrainingSet(training).events))).unique()
    return everyone.unique(["code", "series"], keep="none")
