"""The events of a built task's training set, in either of its two forms.

Labels and splits always have a pseudo-subject for each anchor. In the plain form, so has `data/`. Where
subjects are scored again and again, `histories/` holds each one's events once, and its anchors' places.
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.age import AGE
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.core.meds.dataset import shard_paths
from medomni.core.meds.writing import write_parquet
from medomni.core.progress import Progress
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace

HISTORIES = "histories"
PLACES = "places"  # Beside its `data/`, with the same file names.
AGE_AT_T = "age_by_birth"  # A column of the places.
_COPIED_AT_ONCE = 5_000_000  # Events.


@dataclass(frozen=True)
class TrainingSet:
    folder: Path

    @property
    def is_shared(self) -> bool:
        return (self.folder / HISTORIES).is_dir()

    @property
    def events(self) -> Path:
        """The folder whose `data/` holds the events."""
        return self.folder / HISTORIES if self.is_shared else self.folder

    def _shards(self) -> Iterator[tuple[Path, pl.DataFrame]]:
        """Of the shared form: each shard, with the places of its anchors."""
        for path in shard_paths(self.events):
            yield path, _read(self.events / PLACES / path.relative_to(self.events / "data"))

    @cached_property
    def places(self) -> pl.DataFrame:
        """Of the shared form: each `subject_id`'s `history`, its T there as `until`, and `AGE_AT_T`."""
        return pl.concat(places for _, places in self._shards())

    def located(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Label rows, with the subject and time at which `events` has them. `anchor` is their own subject."""
        rows = rows.with_columns(anchor="subject_id")
        if not self.is_shared:
            return rows
        rows = rows.join(self.places, on="subject_id", maintain_order="left")
        return rows.with_columns(subject_id="history", prediction_time="until").drop("history", "until")

    def with_lateness(self) -> pl.LazyFrame:
        """Every event, with `late` if it is known only after the last T that it is there for."""
        events = pl.scan_parquet(shard_paths(self.events), glob=False, hive_partitioning=False)
        if not self.is_shared:
            return events.with_columns(late=pl.col("time") > TRAINING_PREDICTION_TIME)
        ends = self.places.group_by(subject_id="history").agg(pl.col("until").max())
        events = events.join(ends.lazy(), on="subject_id", how="left")
        return events.with_columns(late=pl.col("until").is_null() | (pl.col("time") > pl.col("until")))

    def seen_by(self, subjects: list[int]) -> pl.LazyFrame:
        """The events of these pseudo-subjects, as the plain form has them."""
        events = pl.scan_parquet(shard_paths(self.events), glob=False, hive_partitioning=False)
        is_wanted = pl.col("subject_id").is_in(subjects)
        if not self.is_shared:
            return events.filter(is_wanted)
        places = self.places.filter(is_wanted)
        own = events.filter(pl.col("subject_id").is_in(places["history"].implode()))
        return _copies(own.collect(), places).lazy()

    def write_plain(self, out: Path) -> None:
        """Write the shared form as the plain one."""
        for name in ("labels", "metadata"):
            shutil.copytree(self.folder / name, out / name)
        done = 0
        with Progress("Copying the history of each anchor") as progress:
            for path, places in self._shards():
                events = _read(path)
                lengths = events.group_by(history="subject_id").len()
                sized = places.join(lengths, on="history", how="left", maintain_order="left")
                parts = sized.select(pl.col("len").fill_null(0).cast(pl.Int64).cum_sum() // _COPIED_AT_ONCE)
                for number, some in enumerate(places.hstack(parts).partition_by("len", include_key=False)):
                    name = f"{path.parent.name}/{path.stem}-{number}.parquet"
                    write_parquet(_copies(events, some), out / "data" / name)
                    progress.show(f"{(done := done + len(some)):,} of {len(self.places):,} anchors")


def plain_training(workspace: Workspace, task: BuiltTask) -> Path:
    """The training set as a MEDS dataset in which no subject has an event after its own T."""
    training = TrainingSet(task.training())
    if not training.is_shared:
        return training.folder
    return Cache(workspace).folder("plain-training", task.manifest.training_hash, training.write_plain)


def _read(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False, hive_partitioning=False)


def _copies(events: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    time = pl.col("time")
    stands_for_a_birth = (pl.col("code") == AGE) & time.is_null() & pl.col("numeric_value").is_null()
    shared = events.filter(~stands_for_a_birth).rename({"subject_id": "history"})
    known = places.join(shared, on="history").filter(time.is_null() | (time <= pl.col("until")))
    known = known.with_columns(time=pl.lit(TRAINING_PREDICTION_TIME) + (time - pl.col("until")))
    ages = places.drop_nulls(AGE_AT_T).select("subject_id", code=pl.lit(AGE), numeric_value=AGE_AT_T)
    return pl.concat([known.select(events.columns), ages], how="diagonal").sort(events.columns)
