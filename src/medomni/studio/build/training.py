"""A task's training set: one cut, guarded MEDS dataset, with a pseudo-subject for each anchor."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medomni.core.cluster import executor
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME, Target
from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.loading.codes import as_code_metadata
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.values import TIME
from medomni.core.meds.labels import LABEL_TYPES
from medomni.core.meds.writing import write_metadata, write_parquet
from medomni.core.progress import Progress
from medomni.core.splits import HELD_OUT, stable_ranks
from medomni.core.targets import kind_of
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.evidence import EvidenceRules, cut
from medomni.studio.build.cohorts.pool import answer

_SHARD_ANCHORS = 200  # Each thread holds their whole records, which in intensive care are long.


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
    """Holds no more than a worker on another machine needs."""

    folder: Path
    codes: pl.DataFrame
    evidence: EvidenceRules
    targets: tuple[Target, ...]

    def __call__(self, shard: tuple[str, pl.DataFrame, pl.LazyFrame]) -> pl.DataFrame:
        """Returns the codes that it showed."""
        name, anchors, events = shard
        known = cut(events.collect(), anchors["subject"].to_numpy(), anchors["time"].to_numpy())
        shown = self.evidence.apply(known, self.codes)
        rows = shown.select(
            subject_id=pl.lit(anchors["subject_id"]).gather("anchor"),
            time=pl.lit(TRAINING_PREDICTION_TIME, TIME) + pl.col("offset").cast(pl.Duration("us")),
            code="code",
            numeric_value="value",
            text_value="text",
        )
        write_parquet(rows, self.folder / "data" / name)
        for target in self.targets:
            write_parquet(_labels(target, anchors), self.folder / "labels" / target.name / name)
        return shown.select("code", "description").unique()


def write_training_set(
    folder: Path,
    task: CompiledTask,
    table: EventTable,
    learners: pl.DataFrame,
    cohort: pl.DataFrame,
    scratch: Path,
) -> None:
    """`cohort` is in the order of the anchors, and becomes `held_out`, without its answers."""
    everyone = pseudo_subjects(task, learners, cohort)
    codes = table.codes.filter(~pl.col("code").str.starts_with(FILE_PREFIX))
    # A shard is a run of subjects, so that it reads only a part of the event table.
    shards = [
        (f"{split}/{number}.parquet", anchors.sort("subject_id"), table.scan(anchors["subject"].to_list()))
        for (split,), members in everyone.group_by("split", maintain_order=True)
        for number, anchors in enumerate(members.sort("subject", "time").iter_slices(_SHARD_ANCHORS))
    ]
    write, shown = _ShardWriter(folder, codes, task.evidence, task.targets), []
    with executor(scratch) as workers, Progress(f"Writing the training set of {task.name}") as progress:
        for some in workers.map(write, shards):
            shown.append(some)
            progress.show(f"{len(shown):,} of {len(shards):,} shards")
    shown_codes = as_code_metadata(pl.concat(shown).unique().sort("code"))
    write_metadata(
        folder, everyone, shown_codes, dataset_name=task.name, dataset_version=task.definition.cohort.version
    )


def _labels(target: Target, anchors: pl.DataFrame) -> pl.DataFrame:
    column = kind_of(target).label_column
    moment = pl.lit(TRAINING_PREDICTION_TIME, TIME).alias("prediction_time")
    return anchors.select(
        "subject_id", moment, pl.col(answer(target)).cast(LABEL_TYPES[column]).alias(column)
    )
