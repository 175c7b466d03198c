"""A task's training set: one cut, guarded MEDS dataset, with a pseudo-subject for each anchor."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medomni.core.cluster import spread
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME, Target
from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.files import stable_rank
from medomni.core.loading.codes import as_code_metadata
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.values import TIME
from medomni.core.meds.writing import write_metadata, write_parquet
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.evidence import EvidenceRules, cut
from medomni.studio.build.cohorts.pool import answer

MOST_ANCHORS = 50_000
_SHARD_ANCHORS = 200  # Each thread holds their whole records, which in intensive care are long.
_TUNING_SHARE = 0.2


def _pseudo_subjects(task: CompiledTask, pool: pl.DataFrame, cohort: pl.DataFrame) -> pl.DataFrame:
    seed = task.definition.cohort.select.seed
    others = pool.join(cohort, on="person", how="anti", maintain_order="left")
    # A rank of its own: the cohort took the best of the pool's, and more of one class than of another.
    ranks = [stable_rank("training", rank) for rank in others["rank"]]
    others = others.sort(pl.Series(ranks, dtype=pl.UInt64)).head(MOST_ANCHORS).sort("subject", "time")
    tuning = [stable_rank("tuning", seed, person) < _TUNING_SHARE * 2**64 for person in others["person"]]
    others = others.with_columns(
        split=pl.Series(["tuning" if t else "train" for t in tuning], dtype=pl.String)
    )
    held_out = cohort.select("subject", "time", "person", split=pl.lit("held_out"))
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
    pool: pl.DataFrame,
    cohort: pl.DataFrame,
    scratch: Path,
) -> None:
    """`cohort` is in the order of the atoms, and becomes `held_out`, without its answers."""
    everyone = _pseudo_subjects(task, pool, cohort)
    codes = table.codes.filter(~pl.col("code").str.starts_with(FILE_PREFIX))
    shards = [
        (f"{split}/{number}.parquet", anchors, table.scan(anchors["subject"].to_list()))
        for (split,), members in everyone.group_by("split", maintain_order=True)
        for number, anchors in enumerate(members.iter_slices(_SHARD_ANCHORS))
    ]
    write = _ShardWriter(folder, codes, task.evidence, task.targets)
    shown_codes = as_code_metadata(pl.concat(spread(write, shards, shared=scratch)).unique().sort("code"))
    write_metadata(
        folder, everyone, shown_codes, dataset_name=task.name, dataset_version=task.definition.cohort.version
    )


def _labels(target: Target, anchors: pl.DataFrame) -> pl.DataFrame:
    kind = pl.Float32 if target.classes is None else pl.Boolean if target.classes == (0, 1) else pl.Int64
    column = {pl.Float32: "float_value", pl.Boolean: "boolean_value", pl.Int64: "integer_value"}[kind]
    moment = pl.lit(TRAINING_PREDICTION_TIME, TIME).alias("prediction_time")
    return anchors.select("subject_id", moment, pl.col(answer(target)).cast(kind).alias(column))
