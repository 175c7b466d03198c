"""Writes a task's training set, cut and guarded, in one of the forms that `core.training_set` reads."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from medomni.core.age import AGE
from medomni.core.cluster import executor
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME, Target
from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.contracts.event_table import BIRTH
from medomni.core.loading.codes import as_code_metadata
from medomni.core.loading.event_table import EventTable, part_numbers
from medomni.core.loading.values import TIME
from medomni.core.meds.labels import LABEL_TYPES
from medomni.core.meds.writing import write_metadata, write_parquet
from medomni.core.progress import Progress
from medomni.core.splits import HELD_OUT, stable_ranks
from medomni.core.targets import kind_of
from medomni.core.training_set import AGE_AT_T, HISTORIES, PLACES
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.evidence import EvidenceRules, cut
from medomni.studio.build.cohorts.pool import answer_columns
from medomni.studio.build.known_records import KnownRecords, park_known

_RUN_RECORDS = 400  # In one shard of each split.
# Runs are parked and read together, so that the pieces on disk are few.
_EVENTS_READ_TOGETHER, _RUNS_READ_TOGETHER = 4_000_000, 10
_T = pl.lit(TRAINING_PREDICTION_TIME, TIME)


def left_out_of_training(task: CompiledTask, learners: pl.DataFrame) -> int:
    limit = task.definition.cohort.select.training_limit
    return max(0, len(learners) - limit) if limit else 0


def pseudo_subjects(task: CompiledTask, learners: pl.DataFrame, cohort: pl.DataFrame) -> pl.DataFrame:
    """The training set's anchors, each with its `subject_id` and `split`."""
    if left_out := left_out_of_training(task, learners):
        # A rank of its own: the cohort took the best of the pool's, and more of one class than of another.
        learners = learners.sort(stable_ranks("training", learners["rank"])).head(-left_out)
    others = learners.sort("subject", "time")
    held_out = cohort.select("subject", "time", "person", split=pl.lit(HELD_OUT))
    everyone = pl.concat([held_out, others], how="diagonal").with_columns(subject_id=pl.int_range(pl.len()))
    return everyone.with_columns(person_id=pl.col("subject_id").min().over("person"))


@dataclass(frozen=True)
class _ShardWriter:
    """Writes the shards of some anchors. Holds no more than a worker on another machine needs."""

    folder: Path
    codes: pl.DataFrame
    evidence: EvidenceRules
    targets: tuple[Target, ...]
    is_shared: bool

    def __call__(self, part: tuple[pl.DataFrame, KnownRecords]) -> pl.DataFrame:
        """Writes a shard of each split for each run of these anchors. Returns the codes that they show."""
        members, records = part
        events = records.read()
        runs = members.partition_by("run", include_key=False, as_dict=True)
        return pl.concat(self._write_run(number, some, events) for (number,), some in runs.items()).unique()

    def _write_run(self, number: int, members: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        theirs = events.filter(pl.col("subject_id").is_between(*members["subject"][[0, -1]]))
        anchors = members.sort("subject_id")
        for target in self.targets:
            self._write(_labels(target, anchors), f"labels/{target.name}", number, anchors)
        write = self._write_histories if self.is_shared else self._write_copies
        return write(number, anchors, theirs).select("code", "description").unique()

    def _write(self, rows: pl.DataFrame, folder: str, number: int, anchors: pl.DataFrame) -> None:
        """Each row goes to the split of the anchor that its `subject_id` names."""
        splits = rows["subject_id"].replace_strict(
            anchors["subject_id"], anchors["split"], return_dtype=pl.String
        )
        for split in anchors["split"].unique():
            write_parquet(rows.filter(splits == split), self.folder / folder / split / f"{number}.parquet")

    def _shown(self, events: pl.DataFrame, anchors: pl.DataFrame) -> pl.DataFrame:
        known = cut(events, anchors["subject"].to_numpy(), anchors["time"].to_numpy())
        return self.evidence.apply(known, self.codes)

    def _write_copies(self, number: int, anchors: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        shown = self._shown(events, anchors)
        self._write(_as_events(shown, anchors["subject_id"], _T), "data", number, anchors)
        return shown

    def _write_histories(self, number: int, anchors: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        """Each subject's evidence at its last anchor, moved so that its first anchor is at the common T."""
        record = ("split", "subject")
        since_first = (pl.col("time") - pl.col("time").min().over(record)).cast(pl.Duration("us"))
        anchors = anchors.with_columns(
            history=pl.col("subject_id").min().over(record), until=_T + since_first
        )
        last = anchors.filter(pl.col("time") == pl.col("time").max().over(record)).sort("history")
        # An age by birth differs between anchors, so it goes with them. The history keeps an empty one.
        is_static_age = (pl.col("code") == AGE) & pl.col("time").is_null()
        stated = events.filter(is_static_age)["subject_id"].implode()
        births = events.filter(pl.col("code").is_in([AGE, BIRTH]), ~pl.col("subject_id").is_in(stated))
        is_untimed_age = (pl.col("code") == AGE) & pl.col("offset").is_null()
        ages = (
            self._shown(births, anchors)
            .filter(is_untimed_age)
            .select("anchor", pl.col("value").alias(AGE_AT_T))
        )
        anchors = anchors.with_columns(anchor=pl.int_range(pl.len()))
        anchors = anchors.join(ages, on="anchor", how="left", maintain_order="left")
        shown = self._shown(events, last)
        by_birth = is_untimed_age & ~pl.lit(last["subject"].is_in(stated)).gather("anchor")
        shown = shown.with_columns(value=pl.when(~by_birth).then("value"))
        rows = _as_events(shown, last["history"], pl.lit(last["until"]).gather("anchor"))
        self._write(rows, f"{HISTORIES}/data", number, anchors)
        places = anchors.select("subject_id", "history", "until", AGE_AT_T)
        self._write(places, f"{HISTORIES}/{PLACES}", number, anchors)
        return shown


def _as_events(shown: pl.DataFrame, subjects: pl.Series, t: pl.Expr) -> pl.DataFrame:
    return shown.select(
        subject_id=pl.lit(subjects).gather("anchor"),
        time=t + pl.col("offset").cast(pl.Duration("us")),
        code="code",
        numeric_value="value",
        text_value="text",
    )


def _shares_histories(task: CompiledTask, everyone: pl.DataFrame) -> bool:
    """A shown score is worked out for each anchor, so it is no event of a history."""
    cohort = task.definition.cohort
    is_repeated = cohort.scores_subjects_again and everyone["subject"].is_duplicated().any()
    return is_repeated and cohort.select.n == "all" and not task.evidence.scores


def _parts(members: pl.DataFrame, table: EventTable, is_shared: bool) -> list[pl.DataFrame]:
    """The anchors in the parts that are read together, each anchor with the number of its `run`."""
    record = pl.col("subject").rle_id() if is_shared else pl.int_range(pl.len())
    numbered = members.sort("subject", "time", "subject_id").with_columns(run=record // _RUN_RECORDS)
    records = numbered.select("run", "subject").unique()
    lengths = records.with_columns(events=table.record_lengths(records["subject"]))
    runs, events = lengths.group_by("run").agg(pl.sum("events")).sort("run")
    parts = part_numbers(events, _EVENTS_READ_TOGETHER, _RUNS_READ_TOGETHER)
    return numbered.with_columns(part=pl.col("run").replace_strict(runs, parts)).partition_by(
        "part", include_key=False
    )


def write_training_set(
    folder: Path,
    task: CompiledTask,
    table: EventTable,
    learners: pl.DataFrame,
    cohort: pl.DataFrame,
    scratch: Path,
) -> None:
    """Write the evidence and labels that models learn from.

    `cohort` is in the order of the anchors, and becomes `held_out`, without its answers.
    """
    everyone = pseudo_subjects(task, learners, cohort)
    codes = table.codes.filter(~pl.col("code").str.starts_with(FILE_PREFIX))
    is_shared = _shares_histories(task, everyone)
    parts = _parts(everyone, table, is_shared)
    write, shown = _ShardWriter(folder, codes, task.evidence, task.targets, is_shared), []
    with (
        TemporaryDirectory(dir=scratch) as parked,
        executor(scratch) as workers,
        Progress(f"Writing the training set of {task.name}") as progress,
    ):
        records = park_known(table, parts, Path(parked, "known.rows").resolve())
        for some in workers.map(write, zip(parts, records, strict=True)):
            shown.append(some)
            progress.show(f"{len(shown):,} of {len(parts):,} parts")
    shown_codes = as_code_metadata(pl.concat(shown).unique().sort("code"))
    write_metadata(
        folder, everyone, shown_codes, dataset_name=task.name, dataset_version=task.definition.cohort.version
    )


def holds_the_same_rows(one: Path, other: Path) -> bool:
    """Whether two training sets agree. Their bytes do not tell, since those name the writer's release."""
    ours, theirs = ({path.relative_to(root) for path in root.rglob("*.parquet")} for root in (one, other))
    read = partial(pl.read_parquet, glob=False, hive_partitioning=False)
    return ours == theirs and all(read(one / name).equals(read(other / name)) for name in ours)


def _labels(target: Target, anchors: pl.DataFrame) -> pl.DataFrame:
    columns = zip(answer_columns(target).values(), kind_of(target).label_columns, strict=True)
    labels = {label: pl.col(answer).cast(LABEL_TYPES[label]) for answer, label in columns}
    return anchors.select("subject_id", prediction_time=_T, **labels)
