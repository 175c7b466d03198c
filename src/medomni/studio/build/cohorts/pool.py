"""The eligible pool of a task, in its seeded order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from medomni.core.contracts.built_task import StepCount, Target
from medomni.core.contracts.event_table import RECORD_BREAKS
from medomni.core.errors import MedOmniError
from medomni.core.loading.event_table import EventTable
from medomni.core.splits import stable_ranks
from medomni.core.storage.cache import Cache
from medomni.core.targets import kind_of, onset_column
from medomni.core.workspace import Workspace
from medomni.studio.build.aces.findings import require_codes
from medomni.studio.build.cohorts.codes import require_one_spelling, require_one_unit
from medomni.studio.build.cohorts.compiled import STRATUM, CompiledTask, score_column, unfollowed_column
from medomni.studio.build.cohorts.doubts import without_doubts
from medomni.studio.build.plan.execute import merge, run_plans
from medomni.studio.build.revision import REVISION

SMALLEST_CLASS = 5
ANCHOR_KEY = ("subject", "time")  # The columns that tell one row of a pool from another.
_ACCOUNT = TypeAdapter(tuple[tuple[StepCount, ...], tuple[str, ...]])


def answer(target: Target) -> str:
    """The column of a target's answers."""
    return f"answer:{target.name}"


def answer_columns(target: Target) -> dict[str, str]:
    """All of a target's columns, such as a time and its outcome, by their names in a built task."""
    return {name: f"answer:{name}" for name in kind_of(target).answer_columns(target)}


@dataclass(frozen=True)
class Patients:
    """Rows of subject, time (T, in microseconds), person and each target's answer, by seeded rank."""

    rows: pl.DataFrame
    steps: tuple[StepCount, ...]
    notes: tuple[str, ...] = ()  # What the user should know of the answers.

    def then(self, step: str, rows: pl.DataFrame) -> "Patients":
        return Patients(rows, (*self.steps, _count(step, rows)))

    def class_counts(self, target: Target) -> tuple[int, ...] | None:
        answers = self.rows[answer(target)]
        return target.classes and tuple(int((answers == value).sum()) for value in target.classes)


def _count(step: str, rows: pl.DataFrame) -> StepCount:
    return StepCount(step=step, anchors=len(rows), subjects=rows["subject"].n_unique())


def find_pool(workspace: Workspace, task: CompiledTask, table: EventTable) -> Patients:
    """Every eligible anchor of a task, with its answers. The result is cached."""

    def write(folder: Path) -> None:
        task.check_codes(table)
        require_one_spelling(task.name, task.plan, table)
        require_one_unit(task.name, task.plan, table)
        pool = _compute_pool(task, table, workspace.scratch)
        pool.rows.write_parquet(folder / "rows.parquet")
        (folder / "account.json").write_bytes(_ACCOUNT.dump_json((pool.steps, pool.notes)))

    folder = Cache(workspace).folder("pools", [REVISION, task.config], write, table.files)
    rows = pl.read_parquet(folder / "rows.parquet", glob=False)
    return Patients(rows, *_ACCOUNT.validate_json((folder / "account.json").read_bytes()))


def _compute_pool(task: CompiledTask, table: EventTable, scratch: Path) -> Patients:
    outcome = run_plans([task.plan], table.shards, shared=scratch)
    if aces := task.definition.aces:
        require_codes(task.name, aces, outcome, table.shards)
    pool = without_doubts(task, table, merge(outcome.pools[0]), outcome.with_gaps)
    subjects = pl.Series(pool.subjects, dtype=pl.Int64)
    moments = _as_iso(pl.Series(pool.prediction_times, dtype=pl.Int64))
    columns = {
        "subject": pool.subjects,
        "time": pool.prediction_times,
        "person": subjects.replace(table.persons) if table.persons else subjects,
        "rank": stable_ranks(task.definition.cohort.select.seed, subjects, moments),
        STRATUM: pool.outputs.get(STRATUM, np.zeros(len(subjects))) == 1,
        **{column: pool.outputs[name] for t in task.targets for name, column in answer_columns(t).items()},
        **{name: pool.outputs[name] for name in map(score_column, task.definition.cohort.scores)},
        **{name: pool.outputs[name] for t in task.targets if (name := onset_column(t.name)) in pool.outputs},
    }
    rows = (
        pl.DataFrame(columns)
        .sort("rank", maintain_order=True)
        .unique("rank", keep="first", maintain_order=True)
    )
    for target in task.targets:
        for stray in set(rows[answer(target)].unique()) - set(target.classes) if target.classes else ():
            raise MedOmniError(
                f"The label of {target.name} gave {stray}, not one of {target.classes}. Correct its rule."
            )
    notes = tuple(
        f"{count:,} of {len(subjects):,} anchors of {target.name} are censored at {RECORD_BREAKS}, although "
        "the event is recorded later. Those who had none after it were not followed, so it cannot count."
        for target in task.targets
        if (count := int(np.sum(pool.outputs.get(unfollowed_column(target.name), 0))))
    )
    return Patients(rows, tuple(StepCount(**left._asdict()) for left in pool.attrition), notes)


def _as_iso(microseconds: pl.Series) -> pl.Series:
    """Times as `datetime.isoformat` writes them."""
    written = microseconds.cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S%.6f")
    return written.str.strip_suffix(".000000")


def person_places(rows: pl.DataFrame, seed: int) -> pl.Series:
    """For each row, its person's rank.

    A person with several anchors ranks by their id alone. By their best anchor or subject, long records and
    frequent patients would come first.
    """
    several = rows["person"].filter(rows["person"].is_duplicated()).unique()
    by_id = pl.col("person").replace_strict(several, stable_ranks(seed, several), default=pl.col("rank"))
    return rows.select(rank=by_id).to_series()


def candidates(task: CompiledTask, pool: Patients) -> Patients:
    """The anchors that a cohort is drawn from, in the order in which they are taken."""
    select = task.definition.cohort.select
    if not select.one_per_person:
        return pool
    # The chance of a random anchor would depend on how many follow it, and so on the outcome.
    # A person's subjects may each have a clock of their own, so they cannot be put in order.
    firsts = pool.rows.filter(pl.col("time") == pl.col("time").min().over("subject"))
    ordered = firsts.sort(person_places(firsts, select.seed), "rank")
    return pool.then("one anchor per person", ordered.unique("person", keep="first", maintain_order=True))
