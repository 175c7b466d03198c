"""Samples (a subject at a prediction time), their labels, and their division into splits."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medomni.core.contracts.built_task import KindName
from medomni.core.errors import MedOmniError
from medomni.core.meds.labels import filled_columns
from medomni.core.meds.splits import read_splits, with_persons
from medomni.core.splits import Split
from medomni.core.targets import KINDS
from medomni.core.timeline.series import Floats, Ints, Mask, Series
from medomni.core.training_set import AGE_AT_T

KNOWN = "medomni:known"
_FURTHER = {"ages": AGE_AT_T, "known": KNOWN}


@dataclass(frozen=True)
class Samples:
    """In order of subject, then time, so that nothing depends on the order of the label files' rows."""

    subjects: Ints
    times: Ints
    persons: Ints
    labels: Floats  # NaN where unknown.
    ages: Floats | None = None  # At each time, where the events do not give it.
    known: Floats | None = (
        None  # Of a time to event: its weight in the outcome at the horizon; 0 if censored.
    )

    @classmethod
    def of(cls, rows: pl.DataFrame, label_column: str | None = None) -> "Samples":
        label = pl.col(label_column) if label_column else pl.lit(None)
        further = {field: pl.col(name).cast(pl.Float64) for field, name in _FURTHER.items() if name in rows}
        columns = rows.select(
            subjects="subject_id",
            times=pl.col("prediction_time").cast(pl.Int64),
            persons="person_id",
            labels=label.cast(pl.Float64),
            **further,
        ).sort("subjects", "times", "labels")
        return cls(**{column.name: column.to_numpy() for column in columns})

    def __len__(self) -> int:
        return len(self.subjects)

    @property
    def _arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def take(self, which: Ints | Mask) -> "Samples":
        return Samples(**{name: array[which] for name, array in self._arrays.items()})

    def followed_by(self, others: "Samples") -> "Samples":
        """In the order of two matrices' rows when stacked, and so unfit for a walk over the dataset."""
        return Samples(
            **{name: np.append(array, others._arrays[name]) for name, array in self._arrays.items()}
        )

    @property
    def moments(self) -> Series:
        """The prediction times, as events."""
        count = len(self)
        return Series(self.subjects, self.times, np.zeros(count, np.float32), np.arange(count))

    def at_most(self, count: int, seed: int) -> "Samples":
        if len(self) <= count:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False)))

    def latest_of_each(self, owners: Ints) -> "Samples":
        newest_first = np.argsort(self.times, kind="stable")[::-1]
        return self.take(np.sort(newest_first[np.unique(owners[newest_first], return_index=True)[1]]))


def read_subjects(dataset: Path) -> pl.DataFrame:
    """Each subject's `person_id` and `split`.

    A person whose subjects lie in several splits stays only in the last of train, tuning and held_out.
    """
    subjects = with_persons(read_splits(dataset), dataset)
    rank = pl.col("split").replace_strict({"train": 0, "tuning": 1}, default=2)
    return subjects.with_columns(split=pl.when(rank == rank.max().over("person_id")).then("split"))


def with_sides(labels: pl.DataFrame, dataset: Path, held_out_from: date | None = None) -> pl.DataFrame:
    """The label rows with `person_id` and `split`, which is null for a row that no split may use."""
    labels = labels.drop("person_id", "split", strict=False)
    if held_out_from:
        split = Split.model_validate({"from": held_out_from})
        return split.assign(with_persons(labels, dataset), "person_id", "prediction_time").drop("fold")
    rows = labels.join(read_subjects(dataset), on="subject_id", how="left", maintain_order="left")
    if strangers := rows.filter(pl.col("person_id").is_null())["subject_id"].n_unique():
        raise MedOmniError(
            f"{strangers:,} labelled subjects are in no split of {dataset}. "
            "Give the labels that were extracted from this dataset."
        )
    return rows


def target_kind(rows: pl.DataFrame) -> KindName:
    kinds = {kind.label_column: name for name, kind in KINDS.items()}
    if len(filled := [kinds[column] for column in filled_columns(rows) if column in kinds]) != 1:
        raise MedOmniError(
            f"The training labels fill {len(filled)} of {', '.join(kinds)}. "
            "Give labels that fill exactly one."
        )
    return filled[0]


def labelled(rows: pl.DataFrame, split: str, kind: KindName) -> Samples:
    samples = Samples.of(rows.filter(pl.col("split") == split), KINDS[kind].label_column)
    return samples.take(np.isfinite(samples.labels))
