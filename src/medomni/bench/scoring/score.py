"""Scores every intelligence that ran a selection."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import polars as pl

from medomni.bench.scoring.over_time import shown_over_time
from medomni.bench.scoring.records import failure_causes, save_records, score_record
from medomni.bench.scoring.sides import (
    Side,
    builds_of,
    open_stored,
    read_sides,
    refused_training,
    side_label,
    sides_named,
)
from medomni.bench.scoring.subgroups import require_attributes
from medomni.bench.scoring.tables import dollars, percent, typed_frame, without_empty
from medomni.bench.scoring.targets import Question, mean_skill, questions_of
from medomni.bench.stats.estimate import Estimate
from medomni.bench.stats.intervals import format_interval
from medomni.core.built import BuiltTask, arm_label
from medomni.core.contracts.records import PARTIAL, ScoreRecord
from medomni.core.display import Row, Tabular, text_table
from medomni.core.errors import MedOmniError
from medomni.core.selection import Selection, each_once
from medomni.core.workspace import Workspace

NOT_RUN, UNTRAINED = "not run", "training refused"
OPTIONAL_CELLS = (
    "subgroup",
    "reps",
    "sd",
    "worst",
    "causes",
    "encoder_use",
    "relevant",
    "not_relevant",
    "notes",
)


@dataclass(frozen=True)
class ScoreRow:
    """One target and side: the mean over the repetitions that are finished."""

    task: str
    target: str
    subgroup: str | None
    intelligence: str
    kind: str
    arm: str | None
    arm_variant: str | None
    metric: str
    n_atoms: int
    reps: int = 0
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    value_worst: float | None = None
    rep_sd: float | None = None  # The standard deviation over repetitions.
    failure_rate: float | None = None
    api_cost: float | None = None  # Of the whole task, over all its targets, repetitions and attempts.
    encoder_use: float | None = None  # The share of atoms in which an encoder was called.
    relevant_use: float | None = None  # One of a family that bears on the task.
    not_relevant_use: float | None = None  # One of any other family. An atom can count in both.
    flags: tuple[str, ...] = ()
    reason: str | None = None  # Why the value is null.
    failure_causes: tuple[str, ...] = ()  # Such as "token cap: 3", over all repetitions.

    def cells(self) -> dict[str, object]:
        """The row as every table shows it, by heading."""
        return {
            "task": self.task,
            "target": self.target,
            "subgroup": self.subgroup,
            "intelligence": self.intelligence,
            "arm": arm_label(self.arm, self.arm_variant),
            "metric": self.metric,
            "score": self.value,
            "95% interval": format_interval(self.ci_low, self.ci_high),
            "reps": self.reps if self.reps > 1 else None,
            "sd": self.rep_sd,
            "worst": self.value_worst if self.failure_rate else None,
            "n": self.n_atoms,
            "failed": percent(self.failure_rate),
            "causes": ", ".join(self.failure_causes) or None,
            "cost": dollars(self.api_cost),
            "encoder_use": percent(self.encoder_use),
            "relevant": percent(self.relevant_use) if self.not_relevant_use else None,
            "not_relevant": percent(self.not_relevant_use or None),
            "notes": "; ".join(filter(None, [*self.flags, self.reason])),
        }


@dataclass(frozen=True)
class SetSummary:
    """One side's mean over its scored tasks, where 0 is chance and 1 is perfect."""

    intelligence: str
    arm: str | None
    arm_variant: str | None
    subgroup: str | None
    targets_scored: int
    targets: int
    skill: float
    ci_low: float
    ci_high: float
    skill_worst: float
    api_cost: float | None
    task_set: str | None = None
    partial: bool = False  # A pilot is among its scores.

    @property
    def sentence(self) -> str:
        about = [self.task_set, self.subgroup, self.intelligence, arm_label(self.arm, self.arm_variant)]
        return (
            f"{', '.join(filter(None, about))}: mean skill {self.skill:.3f} "
            f"({format_interval(self.ci_low, self.ci_high)}) "
            f"over {self.targets_scored} of {self.targets} targets{f' ({PARTIAL})' * self.partial}."
        )

    def cells(self) -> dict[str, object]:
        return {
            "subgroup": self.subgroup,
            "intelligence": self.intelligence,
            "arm": arm_label(self.arm, self.arm_variant),
            "targets": f"{self.targets_scored} of {self.targets}{f' ({PARTIAL})' * self.partial}",
            "skill": self.skill,
            "95% interval": format_interval(self.ci_low, self.ci_high),
            "worst": None if self.skill_worst == self.skill else self.skill_worst,
            "cost": dollars(self.api_cost),
        }


@dataclass(frozen=True, repr=False)
class ScoreReport(Tabular):
    """The scores of a selection. It prints as a table, and shows as one in a notebook."""

    rows: tuple[ScoreRow, ...]
    summaries: tuple[SetSummary, ...]
    records: tuple[ScoreRecord, ...]
    refusals: tuple[str, ...]  # What was run and could not be scored, with the next step.
    notes: tuple[str, ...]

    def data_rows(self) -> Sequence[Row]:
        return [asdict(row) for row in self.rows]

    def to_polars(self) -> pl.DataFrame:
        """`rows` as a data frame, at full precision."""
        return typed_frame(ScoreRow, self.data_rows())

    def shown_rows(self) -> Sequence[Row]:
        return without_empty([row.cells() for row in self.rows], OPTIONAL_CELLS)

    def remarks(self) -> Sequence[str]:
        return [*(one.sentence for one in self.summaries if one.targets > 1), *self.notes, *self.refusals]

    def text(self) -> str:
        """All the scores, then the summaries of each set that has several targets."""
        parts = [text_table(self.shown_rows())]
        if over_time := shown_over_time(self.records):
            parts += ["", "Over time, with 95% intervals:", text_table(over_time)]
        for task_set in dict.fromkeys(one.task_set for one in self.summaries if one.targets > 1):
            rows = [one.cells() for one in self.summaries if one.task_set == task_set]
            title = f"Over all tasks{f' of {task_set}' if task_set else ''} (0 is chance, 1 is perfect):"
            parts += ["", title, text_table(without_empty(rows, ("subgroup", "worst")))]
        return "\n".join(parts)


def score(
    workspace: Workspace,
    selection: Selection,
    *,
    intelligence: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    save: bool = True,
) -> ScoreReport:
    """Score the agents and models that have run some tasks, each with its 95% interval.

    Args:
        workspace: Where the builds and runs are.
        selection: The tasks, from `medomni.core.selection.select`. Each set gets a summary of its own.
        intelligence: Score only these, each as `<name>[:<arm>]`. By default, all that have run.
        by: Also score the subgroups of these attributes of the anchors, such as `"sex"` or `["age", "site"]`.
        save: Keep the records in the workspace's results file.

    Returns:
        A row for each target and side. An unfinished run has a null score, and a line in `refusals`.

    Raises:
        MedOmniError: If nothing has run, or a name or an attribute is unknown.

    Example:
        `score(workspace, select(workspace, "medomni-bench/demo"), by="sex").to_polars()`
    """
    tasks = open_stored(workspace, selection)
    sides = read_sides(workspace, tasks, selection)
    untrained = refused_training(workspace, tasks, sides)
    labels = {side.label for side in sides}
    rowless = [
        f"{label} on {task}: {UNTRAINED}: {why}"
        for (task, label), why in untrained.items()
        if label not in labels
    ]
    if not sides:
        step = f"Run `medomni bench run {selection.as_arguments}` with --agent or --model."
        raise MedOmniError("\n".join([*rowless, f"Nothing has run yet. {step}"]))
    if named := {side.label for name in each_once(intelligence) for side in sides_named(sides, name)}:
        sides, rowless = [side for side in sides if side.label in named], []
    report = score_sides(selection, tasks, sides, by, untrained=untrained)
    report = replace(report, notes=(*report.notes, *rowless))
    if save:
        save_records(workspace, report.records)
    return report


def score_sides(
    selection: Selection,
    tasks: Sequence[BuiltTask],
    sides: list[Side],
    by: str | Sequence[str] | None = None,
    *,
    untrained: Mapping[tuple[str, str], str] | None = None,
) -> ScoreReport:
    """As `score`, on builds and runs that are already read. `untrained` is from `refused_training`."""
    sides, notes = _current(sides, selection)
    groupings = each_once(by)
    require_attributes(tasks, groupings)
    questions = questions_of(builds_of(tasks, sides))
    reports = [
        _score_part(part, [one for one in questions if one.task.name in part.tasks], sides, groupings)
        for part in selection.parts
    ]
    rows = dict.fromkeys(row for report in reports for row in report.rows)
    return ScoreReport(
        rows=tuple(_with_refusal(row, untrained or {}) for row in rows),
        summaries=tuple(summary for report in reports for summary in report.summaries),
        records=tuple(record for report in reports for record in report.records),
        refusals=tuple(refusal for side in sides for refusal in side.refusals(selection)),
        notes=tuple(dict.fromkeys([*notes, *(note for report in reports for note in report.notes)])),
    )


def _with_refusal(row: ScoreRow, untrained: Mapping[tuple[str, str], str]) -> ScoreRow:
    why = untrained.get((row.task, side_label(row.intelligence, row.arm, row.arm_variant)))
    return replace(row, reason=f"{UNTRAINED}: {why}") if why and row.reason == NOT_RUN else row


def _score_part(
    selection: Selection, whole: Sequence[Question], sides: Sequence[Side], groupings: Sequence[str]
) -> ScoreReport:
    """One set, or the tasks that were named alone."""
    rows: list[ScoreRow] = []
    records: list[ScoreRecord] = []
    scored: dict[tuple[int, str | None], list[tuple[Question, Estimate]]] = {}
    for target in whole:
        by_subgroup: dict[str | None, list[ScoreRow]] = {}
        for number, side in enumerate(sides):
            if not side.is_scored_on(target.task):
                continue
            asked = target.as_asked_of(side)
            for question in (asked, *(part for by in groupings for part in asked.subgroups(by))):
                repetitions = side.repetitions.get(question.task.name, ())
                own = [score_record(selection, side, question, repetition) for repetition in repetitions]
                row = _row(side, question, own)
                if (finished := side.finished(question.task.name)) and not question.undefined:
                    estimate = question.estimate(finished)
                    row = _with_score(row, question, estimate, own)
                    scored.setdefault((number, question.subgroup), []).append((question, estimate))
                by_subgroup.setdefault(question.subgroup, []).append(row)
                records += own
        rows += [row for own_rows in by_subgroup.values() for row in own_rows]
    scorable = len({(one.task.name, one.target.name) for one in whole if not one.undefined})
    summaries = [
        _summary(selection, sides[number], subgroup, own, scorable)
        for (number, subgroup), own in sorted(scored.items(), key=lambda item: item[0][0])
    ]
    covered = {tuple(one for one, _ in own) for (_, subgroup), own in scored.items() if subgroup is None}
    note = "The scores cover different targets or patients. `medomni bench compare` uses those in common."
    return ScoreReport(tuple(rows), tuple(summaries), tuple(records), (), (note,) * (len(covered) > 1))


def _current(sides: list[Side], selection: Selection) -> tuple[list[Side], list[str]]:
    """Leave out what was given up long ago, so that it does not fail every later scoring."""
    notes = {}
    for side in sides:
        if not side.repetitions:
            notes[side.label] = f"Left out {side.label}: it ran only on an earlier build of these tasks."
        elif side.is_abandoned(selection):
            notes[side.label] = f"Left out {side.label}: it is unfinished, and a later config has its name."
    if len(notes) == len(sides):
        return sides, []
    return [side for side in sides if side.label not in notes], list(notes.values())


def _total(costs: Sequence[float | None]) -> float | None:
    known = [cost for cost in costs if cost is not None]
    return sum(known) if known and len(known) == len(costs) else None


def _mean(shares: Sequence[float | None]) -> float | None:
    total = _total(shares)
    return None if total is None else total / len(shares)


def _row(side: Side, question: Question, records: Sequence[ScoreRecord]) -> ScoreRow:
    row = ScoreRow(
        task=question.task.name,
        target=question.target.name,
        subgroup=question.subgroup,
        intelligence=side.name,
        kind=side.intelligence.kind,
        arm=side.arm,
        arm_variant=side.variant,
        metric=question.target.metric,
        n_atoms=len(question.answers),
    )
    if question.task.name in side.outdated:
        return replace(row, flags=("refused",), reason="it ran on an earlier build")
    if not records:
        return replace(row, reason=NOT_RUN)
    finished = [record for record in records if "refused" not in record.flags]
    flags = [flag for record in finished or records for flag in record.flags]
    if finished:
        flags += [f"repetition {record.rep} incomplete" for record in records if "refused" in record.flags]
    if len({name for one in side.repetitions[question.task.name] for name in one.served}) > 1:
        flags.append("served by several models")
    uses = [record.encoder_use for record in finished if record.encoder_use]
    return replace(
        row,
        reps=len(finished),
        failure_rate=statistics.fmean(r.n_failed / r.n_atoms for r in finished) if finished else None,
        api_cost=_total([record.api_cost for record in records]),
        encoder_use=_mean([use.called for use in uses]),
        relevant_use=_mean([use.relevant for use in uses]),
        not_relevant_use=_mean([use.not_relevant for use in uses]),
        flags=tuple(dict.fromkeys(flags)),
        reason=(finished or records)[0].reason,
        failure_causes=failure_causes(question, side.finished(question.task.name)),
    )


def _with_score(
    row: ScoreRow, question: Question, estimate: Estimate, records: Sequence[ScoreRecord]
) -> ScoreRow:
    intervals = [(r.ci_low, r.ci_high) for r in records if r.ci_low is not None and r.ci_high is not None]
    low, high = question.metric.interval_of_mean(question.answers, estimate, intervals)
    spread = statistics.stdev(estimate.values.tolist()) if row.reps > 1 else None
    return replace(
        row, value=estimate.value, ci_low=low, ci_high=high, value_worst=estimate.worst, rep_sd=spread
    )


def _summary(
    selection: Selection,
    side: Side,
    subgroup: str | None,
    scored: Sequence[tuple[Question, Estimate]],
    targets: int,
) -> SetSummary:
    mean = mean_skill(scored)
    low, high = mean.skill_interval()
    costs = [one.api_cost for task in selection.tasks for one in side.repetitions.get(task, ())]
    cost = None if subgroup else _total(costs)
    return SetSummary(
        side.name,
        side.arm,
        side.variant,
        subgroup,
        len(scored),
        targets,
        mean.value,
        low,
        high,
        mean.worst,
        cost,
        selection.set_name,
        any(question.is_pilot for question, _ in scored),
    )
