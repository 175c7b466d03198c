"""Scores every intelligence that ran a selection."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from medomni.bench.scoring.records import save_records, score_record
from medomni.bench.scoring.sides import Side, read_sides, sides_named
from medomni.bench.scoring.targets import Grouping, Question, mean_skill, questions_of
from medomni.bench.stats.estimate import Estimate
from medomni.core.built import BuiltTask, open_built
from medomni.core.contracts.records import ScoreRecord
from medomni.core.errors import MedOmniError
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace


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


@dataclass(frozen=True)
class SetSummary:
    """One side's mean over its scored targets, where 0 is chance and 1 is perfect."""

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


@dataclass(frozen=True)
class ScoreReport:
    rows: tuple[ScoreRow, ...]
    summaries: tuple[SetSummary, ...]
    records: tuple[ScoreRecord, ...]
    refusals: tuple[str, ...]  # What was run and could not be scored, with the next step.
    notes: tuple[str, ...]


def score(
    workspace: Workspace,
    selection: Selection,
    *,
    intelligence: str | None = None,
    by: Grouping | None = None,
    save: bool = True,
) -> ScoreReport:
    """Score every side, or those that `intelligence` names, and keep the records in the results file."""
    tasks = open_built(workspace, selection)
    if not (sides := read_sides(workspace, tasks)):
        raise MedOmniError(
            f"Nothing has run yet. Run `medomni bench run {selection.as_arguments}` with --agent or --model."
        )
    report = score_sides(selection, tasks, sides_named(sides, intelligence) if intelligence else sides, by)
    if save:
        save_records(workspace, report.records)
    return report


def score_sides(
    selection: Selection, tasks: Sequence[BuiltTask], sides: list[Side], by: Grouping | None = None
) -> ScoreReport:
    sides, notes = _current(sides, selection)
    whole = questions_of(tasks)
    questions = [part for question in whole for part in (question, *(question.subgroups(by) if by else ()))]
    rows, records = [], []
    scored: dict[tuple[int, str | None], list[tuple[Question, Estimate]]] = {}
    for question in questions:
        for number, side in enumerate(sides):
            repetitions = side.repetitions.get(question.task.name, ())
            own = [score_record(selection, side, question, repetition) for repetition in repetitions]
            row = _row(side, question, own)
            if (finished := side.finished(question.task.name)) and not question.undefined:
                estimate = question.estimate(finished)
                row = _with_score(row, question, estimate, own)
                scored.setdefault((number, question.subgroup), []).append((question, estimate))
            rows.append(row)
            records += own
    scorable = sum(not question.undefined for question in whole)
    summaries = [
        _summary(sides[number], subgroup, own, scorable)
        for (number, subgroup), own in sorted(scored.items(), key=lambda item: item[0][0])
    ]
    if len({tuple(id(q) for q, _ in own) for (_, subgroup), own in scored.items() if subgroup is None}) > 1:
        notes.append("The summaries cover different targets. `medomni bench compare` uses those in common.")
    refusals = [refusal for side in sides for refusal in side.refusals(selection)]
    return ScoreReport(tuple(rows), tuple(summaries), tuple(records), tuple(refusals), tuple(notes))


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
        return replace(row, reason="not run")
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
    side: Side, subgroup: str | None, scored: Sequence[tuple[Question, Estimate]], targets: int
) -> SetSummary:
    mean = mean_skill(scored)
    low, high = mean.skill_interval()
    costs = [repetition.api_cost for repetitions in side.repetitions.values() for repetition in repetitions]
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
    )
