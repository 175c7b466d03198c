"""The eligible pool of a task, and the seeded choice of its cohort from it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from medomni.core.contracts.built_task import StepCount, Target
from medomni.core.errors import MedOmniError
from medomni.core.files import stable_rank
from medomni.core.loading.event_table import EventTable
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import STRATUM, CompiledTask
from medomni.studio.build.plan.execute import merge, run_plans

Usable = Callable[[pl.DataFrame], Iterator[bool]]  # Of each row's subject and time, in turn.

SMALLEST_CLASS = 5
_STEPS = TypeAdapter(tuple[StepCount, ...])


def answer(target: Target) -> str:
    """The column of a target's answers."""
    return f"answer:{target.name}"


@dataclass(frozen=True)
class Patients:
    """Rows of subject, time (T, in microseconds), person and each target's answer, by seeded rank."""

    rows: pl.DataFrame
    steps: tuple[StepCount, ...]

    def then(self, step: str, rows: pl.DataFrame) -> "Patients":
        return Patients(rows, (*self.steps, _count(step, rows)))

    def class_counts(self, target: Target) -> tuple[int, ...] | None:
        counts = Counter(self.rows[answer(target)])
        return target.classes and tuple(counts[value] for value in target.classes)


def _count(step: str, rows: pl.DataFrame) -> StepCount:
    return StepCount(step=step, anchors=len(rows), subjects=rows["subject"].n_unique())


def find_pool(workspace: Workspace, task: CompiledTask, table: EventTable) -> Patients:
    def write(folder: Path) -> None:
        task.check_codes(table)
        pool = _compute_pool(task, table, workspace.scratch)
        pool.rows.write_parquet(folder / "rows.parquet")
        (folder / "steps.json").write_bytes(_STEPS.dump_json(pool.steps))

    folder = Cache(workspace).folder("pools", task.config, write, table.files)
    rows = pl.read_parquet(folder / "rows.parquet", glob=False)
    return Patients(rows, _STEPS.validate_json((folder / "steps.json").read_bytes()))


def _compute_pool(task: CompiledTask, table: EventTable, scratch: Path) -> Patients:
    outcome = run_plans([task.plan], table.shards, shared=scratch)
    if source := task.definition.cohort.aces:
        from medomni.studio.build.aces.findings import require_codes
        from medomni.studio.build.cohorts.from_aces import read_aces

        require_codes(
            task.name, read_aces(task.definition.template_path.parent, source), outcome, table.shards
        )
    pool = merge(outcome.pools[0])
    subjects, seed = pool.subjects.tolist(), task.definition.cohort.select.seed
    moments = pool.prediction_times.astype("datetime64[us]").tolist()
    ranks = [
        stable_rank(seed, subject, at.isoformat()) for subject, at in zip(subjects, moments, strict=True)
    ]
    columns = {
        "subject": pool.subjects,
        "time": pool.prediction_times,
        "person": np.array([table.persons.get(subject, subject) for subject in subjects], np.int64),
        "rank": np.array(ranks, np.uint64),
        STRATUM: pool.outputs.get(STRATUM, np.zeros(len(subjects))) == 1,
        **{answer(target): pool.outputs[target.name] for target in task.targets},
    }
    rows = (
        pl.DataFrame(columns)
        .sort("rank", maintain_order=True)
        .unique("rank", keep="first", maintain_order=True)
    )
    for target in task.targets:
        for stray in set(rows[answer(target)]) - set(target.classes) if target.classes else ():
            raise MedOmniError(
                f"The label of {target.name} gave {stray}, not one of {target.classes}. Correct its rule."
            )
    return Patients(rows, tuple(StepCount(**left._asdict()) for left in pool.attrition))


def candidates(task: CompiledTask, pool: Patients) -> Patients:
    if not task.definition.cohort.select.one_per_person:
        return pool
    return pool.then("one anchor per person", pool.rows.unique("person", keep="first", maintain_order=True))


def choose(task: CompiledTask, pool: Patients, are_usable: Usable | None = None) -> Patients:
    """The best ranked of each class, with their `weight`. So a small cohort is part of every larger one.

    `are_usable` is a last, costly requirement, which is tried only as far as needed.
    """
    eligible, size, target = candidates(task, pool), task.definition.cohort.select.n, task.balanced_on
    groups = {"patients": eligible.rows}
    if target and target.classes:
        column = pl.col(answer(target))
        groups = {
            f"patients with {target.name} = {c}": eligible.rows.filter(column == c) for c in target.classes
        }
        if size < SMALLEST_CLASS * len(groups):
            raise MedOmniError(
                f"{task.name} would have under {SMALLEST_CLASS} patients in a class. "
                f"Raise `select.n` to {SMALLEST_CLASS * len(groups)} or more."
            )
    wanted_of = dict(zip(groups, _shares(size, len(groups)), strict=True))
    if also_by := task.definition.cohort.select.also_by:
        halves = {
            f", {word} {also_by.name or 'the second condition'}": word == "with"
            for word in ("with", "without")
        }
        wanted_of = {
            g + half: n for g in groups for half, n in zip(halves, _shares(wanted_of[g], 2), strict=True)
        }
        groups = {
            g + half: rows.filter(pl.col(STRATUM) == holds)
            for g, rows in groups.items()
            for half, holds in halves.items()
        }
    chosen = []
    for group, rows in groups.items():
        wanted = wanted_of[group]
        taken, tried = [], 0
        for tried, is_usable in enumerate(are_usable(rows) if are_usable else [True] * len(rows), 1):
            if is_usable:
                taken.append(tried - 1)
                if len(taken) == wanted:
                    break
        if len(taken) < wanted:
            raise _cannot_fill(task, eligible, f"{wanted} {group}", len(rows), len(taken))
        # The untried are taken to be usable as often as the tried were.
        chosen.append(rows[taken].with_columns(weight=pl.lit(len(rows) / tried)))
    # A rare class reaches deep into the ranking, so any order by that rank would hint at the answer.
    cohort = pl.concat(chosen)
    ranks = pl.Series([stable_rank("cohort", rank) for rank in cohort["rank"]], dtype=pl.UInt64)
    return eligible.then("selected", cohort.with_columns(rank=ranks))


def _shares(total: int, parts: int) -> list[int]:
    return [total // parts + (i < total % parts) for i in range(parts)]


def _cannot_fill(
    task: CompiledTask, eligible: Patients, wanted: str, found: int, usable: int
) -> MedOmniError:
    size = task.definition.cohort.select.n
    short = next((step for step in eligible.steps if step.anchors < size), None)
    cause = f"The step {short.step!r} left {short.anchors}. " if short else ""
    if usable < found:
        cause += f"The step 'converts' left {usable} of them. "
    steps = "".join(f"\n  {step.anchors:>9,}  {step.step}" for step in eligible.steps)
    return MedOmniError(
        f"{task.name} needs {wanted}, and this copy has {found}. {cause}"
        f"Use a larger copy, a smaller `select.n` or fewer requirements. Left after each step:{steps}"
    )
