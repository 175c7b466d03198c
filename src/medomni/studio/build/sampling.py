"""Draws a task's cohort from its pool: persons first, then their anchors, then the agents' sample."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from medomni.core.contracts.built_task import StepCount
from medomni.core.errors import MedOmniError, NotInCopy
from medomni.core.loading.event_table import EventTable
from medomni.core.progress import Progress
from medomni.core.splits import HELD_OUT, TRAIN, TUNING, stable_ranks, train_or_tuning
from medomni.studio.build.attributes import with_attributes
from medomni.studio.build.cohorts.compiled import STRATUM, CompiledTask, observed_step
from medomni.studio.build.cohorts.pool import SMALLEST_CLASS, Patients, answer, candidates, person_places

Usable = Callable[[pl.DataFrame], Iterator[bool]]  # Of each row's subject and time, in turn.

_CROSS_FITTED_FOLDS = 5
_STARVING_SHARE = 0.2  # Of a class. A cohort that takes more leaves too few to learn from.


@dataclass(frozen=True)
class Draw:
    """Who is scored, who is shown to agents, and who is learned from.

    Each table has the columns of the pool's rows.
    """

    eligible: Patients  # The population that the cohort stands for.
    cohort: pl.DataFrame  # Those who are scored, with `weight` and `fold`.
    sample: pl.DataFrame  # Those of them that agents see. `weight` is the sample's own.
    learners: pl.DataFrame  # The anchors of persons who are not scored, with `split`.
    steps: tuple[StepCount, ...]
    known: Patients  # Those whose rates agents are told.


def split_pool(task: CompiledTask, table: EventTable, pool: Patients) -> tuple[Patients, pl.DataFrame | None]:
    """The anchors that may be scored, with their `fold`; and, if there is a split, those to learn from."""
    cohort = task.definition.cohort
    if (split := cohort.split_in_force) is None or pool.rows.is_empty():
        return Patients(pool.rows.with_columns(fold=pl.lit(0, pl.Int32)), pool.steps), None
    rows = pool.rows
    if split.by:
        rows = with_attributes(rows, table, {split.by: cohort.all_attributes[split.by]})
    rows = split.assign(
        rows.with_columns(prediction_time=pl.col("time").cast(pl.Datetime("us"))), time="prediction_time"
    )
    rows = rows.select(*pool.rows.columns, "split", "fold")
    placed = rows.drop_nulls("split")
    if len(placed) < len(rows):
        pool = pool.then("on one side of the split", placed)
    is_scored = pl.col("split") == HELD_OUT
    scored = pool.then(str(split), placed.filter(is_scored).drop("split"))
    return scored, placed.filter(~is_scored).drop("fold")


def draw(task: CompiledTask, table: EventTable, pool: Patients, are_usable: Usable | None = None) -> Draw:
    """Draw a cohort from the eligible anchors.

    `are_usable` is a last, costly requirement, which is tried only as far as needed.
    """
    select = task.definition.cohort.select
    scored, learners = split_pool(task, table, pool)
    eligible = candidates(task, scored)
    rows, set_aside = eligible.rows.with_columns(weight=pl.lit(1.0)), eligible.rows.clear()
    if select.n == "all":
        if are_usable:
            eligible = eligible.then("converts", rows := _usable(task, rows, are_usable))
        cohort = eligible.then("selected", rows)
    else:
        if learners is None and not select.one_per_person:
            rows, set_aside = _few_persons_first(rows, select.n, select.seed)
        cohort = eligible.then("selected", _best(task, eligible, rows, select.n, are_usable))
    if learners is None:
        taken = pl.concat([cohort.rows["person"], set_aside["person"]])
        learners = pool.rows.filter(~pl.col("person").is_in(taken.implode())).with_columns(
            split=pl.lit(TRAIN)
        )
        if _starves_models(task, eligible, cohort):
            cohort = Patients(_with_folds(task, cohort.rows), cohort.steps)

    sample = cohort
    if select.n == "all" or select.atoms < select.n:
        size = _fillable(task, cohort.rows, select.atoms)
        sample = cohort.then("sampled for agents", _best(task, cohort, cohort.rows, size))
    # A model cannot know the rate of a new site or period, so an agent is not told it either.
    split = task.definition.cohort.split_in_force
    is_elsewhere = split and (split.since or split.test) and len(learners)
    return Draw(
        eligible,
        _reranked(cohort.rows),
        _reranked(sample.rows),
        _with_tuning(learners, select.seed),
        sample.steps,
        Patients(learners, ()) if is_elsewhere else eligible,
    )


def _reranked(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows in a new seeded order.

    A rare class reaches deep into the ranking, so any order by that rank would hint at the answer.
    """
    return rows.with_columns(stable_ranks("cohort", rows["rank"])).sort("rank")


def _usable(task: CompiledTask, rows: pl.DataFrame, are_usable: Usable) -> pl.DataFrame:
    found: list[bool] = []
    with Progress(f"Converting the files of {task.name}") as progress:
        for is_usable in are_usable(rows):
            found.append(is_usable)
            progress.show(f"{len(found):,} of {len(rows):,} patients")
    return rows.filter(pl.Series(found, dtype=pl.Boolean))


def _few_persons_first(rows: pl.DataFrame, size: int, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows with those of up to half the persons first, and these, which no model may learn from.

    The best ranked of all anchors would take the long records, and leave only short ones to learn from.
    """
    if not rows["person"].is_duplicated().any():
        return rows, rows.clear()
    places = person_places(rows, seed)
    distinct = places.unique().sort()
    last = distinct[min(size, (len(distinct) + 1) // 2) - 1]
    return rows.sort(places.clip(lower_bound=last), "rank"), rows.filter(places <= last)


def _groups(task: CompiledTask, rows: pl.DataFrame, size: int) -> list[tuple[str, pl.DataFrame, int]]:
    """Each group that is drawn from apart: its name, its rows and its share of `size`."""
    target, groups = task.balanced_on, [("patients", rows, size)]
    if target and target.classes:
        groups = [
            (f"patients with {target.name} = {value}", rows.filter(pl.col(answer(target)) == value), wanted)
            for value, wanted in zip(target.classes, _shares(size, len(target.classes)), strict=True)
        ]
    if also_by := task.definition.cohort.select.also_by:
        condition = also_by.name or "the second condition"
        groups = [
            (f"{name}, {word} {condition}", members.filter(pl.col(STRATUM) == (word == "with")), half)
            for name, members, wanted in groups
            for word, half in zip(("with", "without"), _shares(wanted, 2), strict=True)
        ]
    return groups


def _shares(total: int, parts: int) -> list[int]:
    return [total // parts + (i < total % parts) for i in range(parts)]


def _least_size(task: CompiledTask) -> int:
    return SMALLEST_CLASS * len(task.balanced_on.classes or ()) if task.balanced_on else 2


def _fillable(task: CompiledTask, rows: pl.DataFrame, size: int) -> int:
    """The size that a sample can have.

    A sample shrinks with its smallest group, so that a part of a dataset builds as the whole does.
    """
    groups = _groups(task, rows, size)
    if all(len(members) >= wanted for _, members, wanted in groups):
        return size
    return max(len(groups) * min(len(members) for _, members, _ in groups), _least_size(task))


def _best(
    task: CompiledTask, source: Patients, rows: pl.DataFrame, size: int, are_usable: Usable | None = None
) -> pl.DataFrame:
    """The first rows of each group, with their `weight`. So a small cohort is part of every larger one."""
    field = "n" if size == task.definition.cohort.select.n else "sample"
    if size < (least := _least_size(task)):
        raise MedOmniError(
            f"{task.name} would have under {SMALLEST_CLASS} patients in a class. "
            f"Raise `select.{field}` to {least} or more."
        )
    chosen = []
    for group, members, wanted in _groups(task, rows, size):
        taken, tried = [], 0
        for tried, is_usable in enumerate(are_usable(members) if are_usable else [True] * len(members), 1):
            if is_usable:
                taken.append(tried - 1)
                if len(taken) == wanted:
                    break
        if len(taken) < wanted:
            remedy = "a smaller `select.n`" if field == "n" else "`select.balance: false`"
            raise _cannot_fill(task, source, size, f"{wanted} {group}", len(members), len(taken), remedy)
        # The untried are taken to be usable as often as the tried were.
        chosen.append(members[taken].with_columns(weight=pl.lit(members["weight"].sum() / tried)))
    return pl.concat(chosen)


def _cannot_fill(
    task: CompiledTask, source: Patients, size: int, wanted: str, found: int, usable: int, remedy: str
) -> MedOmniError:
    cause, advice = "", f"Use a larger copy, {remedy} or fewer requirements."
    for before, step in zip((None, *source.steps), source.steps, strict=False):
        if step.anchors < size:
            cause = f"The step {step.step!r} left {step.anchors:,}"
            cause += f" of {before.anchors:,}. " if before else ". "
            # A step that takes all of enough patients would take all of more.
            if before and not step.anchors:
                advice = _advice_for(task, step.step)
            break
    if usable < found:
        cause += f"The step 'converts' left {usable} of them. "
    steps = "".join(f"\n  {step.anchors:>9,}  {step.step}" for step in source.steps)
    return NotInCopy(
        f"{task.name} needs {wanted}, and this copy has {found}. {cause}{advice} Left after each step:{steps}"
    )


def _advice_for(task: CompiledTask, step: str) -> str:
    """What to do about a step that left nobody."""
    labels = {observed_step(target.name): target.label_name for target in task.definition.template.targets}
    if (label := task.definition.library.labels.get(labels.get(step, ""))) is None:
        return "Correct that rule, or use a copy that holds what it asks for."
    if label.time_to is None:
        return f"The label {labels[step]!r} has no answer for any of them. Check its window and `follow_up`."
    return (
        f"The label {labels[step]!r} has no answer where one of its moments, or the record's end, has come "
        "by T. A moment of the anchor's kind is the anchor event itself. For the next one, put "
        "`next: {at: {codes: <its codes>}, from: anchor, of: {number: 1}}` under `onsets`, and name that."
    )


def _starves_models(task: CompiledTask, eligible: Patients, cohort: Patients) -> bool:
    """Whether the cohort takes so much of a class that too few are left to learn from."""
    return any(
        taken > _STARVING_SHARE * of
        for target in task.targets
        for taken, of in zip(
            cohort.class_counts(target) or [len(cohort.rows)],
            eligible.class_counts(target) or [len(eligible.rows)],
            strict=True,
        )
    )


def _with_folds(task: CompiledTask, rows: pl.DataFrame) -> pl.DataFrame:
    """The cohort with folds for cross-fitting.

    Persons are dealt in the order of their answers. Uneven folds would teach each the others' opposite.
    """
    order = [answer(target) for target in filter(None, [task.balanced_on, *task.targets])]
    persons = rows.sort(*dict.fromkeys(order), "rank")["person"].unique(maintain_order=True)
    folds = pl.int_range(len(persons), dtype=pl.Int32, eager=True) % _CROSS_FITTED_FOLDS
    return rows.with_columns(fold=pl.col("person").replace_strict(persons, folds))


def _with_tuning(learners: pl.DataFrame, seed: int) -> pl.DataFrame:
    if TUNING in learners["split"]:
        return learners
    return learners.with_columns(train_or_tuning(learners["person"], seed))
