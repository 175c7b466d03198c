"""Hands a recipe its held-out samples in rounds: a person's later history tells their earlier answers."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medomni.core.files import atomic_folder
from medomni.core.meds.dataset import PERSONS_FILE, SPLITS_FILE
from medomni.core.meds.tables import SUBJECT
from medomni.core.meds.writing import copy_with_splits, write_parquet
from medomni.core.progress import Progress
from medomni.core.splits import HELD_OUT


@dataclass(frozen=True)
class Round:
    """Two datasets, each with its labels in `labels/<task>/`. They differ only in who is held out."""

    first: Path  # That of the first round. It never changes, so a model that was trained on it is reused.
    present: Path
    subjects: pl.Series  # Those that `present` holds out.


def in_rounds(source: Path, labels: pl.DataFrame, task: str, folder: Path) -> Iterator[Round]:
    """Copies of `source` under `folder`, which is removed afterwards. Each lasts until the next is asked for.

    `labels` has a row for each subject, with `person_id`, `split` and, where it is held out, its `round`.
    """
    labels = labels.drop_nulls("split")
    first, later, waiting = (folder / name for name in ("first", "later", "waiting"))
    parts = (Path("data"), Path("labels", task))
    numbers = labels["round"].drop_nulls().unique().sort()
    try:
        with atomic_folder(folder) as partial:
            apart = labels.with_columns(split=pl.coalesce(pl.col("round").cast(pl.String), "split"))
            root = partial / first.name
            copy_with_splits(source, apart.drop("person_id", "round"), root, root / parts[1])
        for part in parts:
            (waiting / part).mkdir(parents=True)
            for number in numbers:
                (first / part / str(number)).rename(waiting / part / str(number))
        if len(numbers) > 1:
            shutil.copytree(first, later)
        with Progress(f"Predicting {task}") as progress:
            for number in numbers:
                progress.show(f"round {number:,} of {len(numbers):,}")
                present = first if number == numbers[0] else later
                for part in parts:
                    shutil.rmtree(present / part / HELD_OUT, ignore_errors=True)
                    (waiting / part / str(number)).rename(present / part / HELD_OUT)
                shown = labels.filter(pl.col("round").fill_null(number) == number)
                _list_subjects(present, shown)
                yield Round(first, present, shown.filter(split=HELD_OUT)[SUBJECT])
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _list_subjects(root: Path, shown: pl.DataFrame) -> None:
    """A held-out subject is listed as a person of its own: that it has other samples tells of its future."""
    write_parquet(shown.select(SUBJECT, "split"), root / SPLITS_FILE)
    if (root / PERSONS_FILE).exists():
        person = pl.when(pl.col("split") == HELD_OUT).then(SUBJECT).otherwise("person_id")
        write_parquet(shown.select(SUBJECT, person_id=person), root / PERSONS_FILE)
