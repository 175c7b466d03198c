"""The table of scores, as the report, the published report and the viewer show it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from medomni.bench.scoring.metrics import find_metric
from medomni.bench.scoring.score import NOT_RUN, UNTRAINED, ScoreRow, SetSummary
from medomni.bench.scoring.sides import side_label
from medomni.bench.scoring.tables import dollars, percent, without_empty
from medomni.bench.stats.intervals import format_interval
from medomni.core.built import BuiltTask
from medomni.core.contracts.published import PublishedScore, PublishedSummary
from medomni.core.contracts.records import PARTIAL
from medomni.core.contracts.twins import MEMORISED
from medomni.core.display import cell_text
from medomni.studio.report.analysis import Analysis
from medomni.studio.report.pages import metric_name
from medomni.studio.report.plots.charts import round_span
from medomni.studio.report.plots.figure import file_stem

DUMMY = "dummy"
# Words of the flags with which the answers may have been in sight.
_DOUBTS = (
    "failed leak checks",
    "ran with no sandbox",
    MEMORISED,
    "uses what was not known by T",
    "reads what the task hides",
    "trained on some of the same persons",
)
_HEADINGS = {
    "failed": "Failed",
    "causes": "Causes",
    "worst": "Worst case",
    "reps": "Reps",
    "encoder_use": "Encoder use",
}

Score = ScoreRow | PublishedScore
Summary = SetSummary | PublishedSummary
AnyScore = TypeVar("AnyScore", bound=Score)


@dataclass(frozen=True)
class ShownCohort:
    """What tables and figures say of a task."""

    patients: str
    is_dummy: bool
    rungs: Mapping[str, str]  # What each adds.
    sample: str | None = None  # The patients that agents are asked about, if those are not all.
    on_sample: frozenset[str] = frozenset()  # The labels of the sides that are scored on them.
    pilots: Mapping[str, str] = field(default_factory=dict)  # By label, the patients of each partial run.
    untrained: Mapping[str, str] = field(
        default_factory=dict
    )  # By label, why a model's training was refused.

    @property
    def size(self) -> str:
        return f"{self.patients} patients" + f", {self.sample} for agents" * bool(self.on_sample)

    def patients_of(self, label: str) -> str | None:
        """None where every side is scored on everyone."""
        if label in self.pilots:
            return self.pilots[label]
        return self.sample if label in self.on_sample else self.patients if self.on_sample else None


@dataclass(frozen=True)
class Line:
    label: str
    score: str
    interval: str | None
    bar: tuple[float, ...]  # Where the interval's start, the score and the interval's end lie, in percent.
    cells: Mapping[str, str | None]
    notes: Sequence[str]
    is_partial: bool = False


@dataclass(frozen=True)
class Group:
    task: str
    target: str
    about: str
    is_dummy: bool
    ends: tuple[str, str]  # Of the scale that the bars are on.
    chance: float | None
    lines: Sequence[Line]
    not_run: Sequence[str]

    @property
    def anchor(self) -> str:
        return file_stem(self.task, self.target)


@dataclass(frozen=True)
class ScoreTable:
    columns: Sequence[str]
    groups: Sequence[Group]

    @property
    def has_notes(self) -> bool:
        return any(line.notes for group in self.groups for line in group.lines)


def label_of(row: Score | Summary) -> str:
    return side_label(row.intelligence, row.arm, row.arm_variant)


def doubts_of(flags: Iterable[str]) -> list[str]:
    """Why a score with these flags is shown but never ranked."""
    return [doubt for flag in flags for doubt in _DOUBTS if doubt in flag]


def costs_once(rows: Sequence[Score]) -> list[float | None]:
    """For each row, its task's cost if no earlier target of that task has it, so that a sum is the total."""
    first: dict[tuple[str, str], Score] = {}
    return [
        row.api_cost
        if row.api_cost is not None and first.setdefault((row.task, label_of(row)), row) is row
        else None
        for row in rows
    ]


def measured(row: Score) -> tuple[float, float, float] | None:
    """The interval's start, the score, and the interval's end."""
    if row.value is None or row.ci_low is None or row.ci_high is None:
        return None
    return row.ci_low, row.value, row.ci_high


def by_target(rows: Iterable[AnyScore]) -> dict[tuple[str, str], list[AnyScore]]:
    """The best comes first in each, and partial runs come after whole ones."""
    groups: dict[tuple[str, str], list[AnyScore]] = {}
    for row in rows:
        groups.setdefault((row.task, row.target), []).append(row)
    for own in groups.values():
        sign = -1 if find_metric(own[0].metric).higher_is_better else 1
        own.sort(key=lambda row: (row.value is None, PARTIAL in row.flags, sign * (row.value or 0)))
    return groups


def chance_of(metric: str) -> float | None:
    """None where it depends on the cohort, as that of an error does."""
    return find_metric(metric).fixed_chance


def metric_label(metric: str) -> str:
    return metric_name(metric) + ("" if find_metric(metric).higher_is_better else " (lower is better)")


def score_table(
    rows: Iterable[AnyScore],
    cells_of: Callable[[AnyScore], Mapping[str, str | None]],
    cohorts: Mapping[str, ShownCohort],
) -> ScoreTable:
    """Lay scores out as a report's main table.

    `cohorts` is by task. A column that is empty throughout is left out.
    """
    groups, rows = [], list(rows)
    costs = dict(zip(map(id, rows), costs_once(rows), strict=True))
    for (task, target), own in by_target(rows).items():
        cohort, chance = cohorts[task], chance_of(own[0].metric)
        # Scores on different patients are not set in one order.
        own.sort(key=lambda row: (row.value is None, PARTIAL in row.flags, label_of(row) in cohort.on_sample))
        reach = [0] if chance is None else [chance, 1]
        span = round_span([*reach, *(end for row in own for end in measured(row) or ())])
        lines = [
            Line(
                label_of(row),
                cell_text(row.value),
                format_interval(row.ci_low, row.ci_high),
                tuple(_place(end, span) for end in measured(row) or ()),
                {
                    **cells_of(row),
                    "Patients": cohort.patients_of(label_of(row)),
                    "Cost": dollars(costs[id(row)]),
                },
                _notes(row),
                PARTIAL in row.flags,
            )
            for row in own
            if row.reason != NOT_RUN and label_of(row) not in cohort.untrained
        ]
        lines += [
            Line(label, "-", None, (), {}, [f"{UNTRAINED}: {why}"]) for label, why in cohort.untrained.items()
        ]
        not_run = [
            label_of(row) for row in own if row.reason == NOT_RUN and label_of(row) not in cohort.untrained
        ]
        about = f"{metric_label(own[0].metric)} · {cohort.size}"
        ends, mark = (f"{span[0]:g}", f"{span[1]:g}"), None if chance is None else _place(chance, span)
        groups.append(Group(task, target, about, cohort.is_dummy, ends, mark, lines, not_run))
    cells = [line.cells for group in groups for line in group.lines]
    names = dict.fromkeys(name for one in cells for name in one)
    return ScoreTable([name for name in names if any(one.get(name) for one in cells)], groups)


def _place(value: float, span: tuple[float, float]) -> float:
    return round(float(np.interp(value, span, (0, 100))), 1)


def _notes(row: Score) -> list[str]:
    """The score of an unfinished run is refused, but a reader would take it that the run was."""
    flags = [flag for flag in row.flags if flag != "refused"]
    return [*("unfinished" if flag == "incomplete" else flag for flag in flags), *filter(None, [row.reason])]


def best_first(summaries: Iterable[Summary]) -> list[Summary]:
    """Among those with as many targets. Partial runs come last."""
    return sorted(summaries, key=lambda one: (is_partial(one), -one.targets_scored, -one.skill))


def overall_rows(summaries: Sequence[Summary], rows: Sequence[Score]) -> list[dict[str, object]]:
    """Mean skill, the best first among those with as many targets. There is none of a lone target."""
    lines: list[dict[str, object]] = []
    for one in best_first(summaries):
        own = [row for row in rows if label_of(row) == label_of(one) and row.value is not None]
        failed = [row.failure_rate or 0 for row in own if isinstance(row, ScoreRow)]
        lines.append(
            {
                "Intelligence": label_of(one) + " (partial)" * is_partial(one),
                "Mean skill": cell_text(one.skill),
                "95% interval": format_interval(one.ci_low, one.ci_high),
                "Failed": percent(sum(failed) / len(failed)) if failed else None,
                "Targets": f"{one.targets_scored} of {one.targets}",
                "Cost": dollars(one.api_cost),
                "Notes": "; ".join(dict.fromkeys(doubt for row in own for doubt in doubts_of(row.flags))),
            }
        )
    return (
        without_empty(lines, ("Failed", "Cost", "Notes")) if any(one.targets > 1 for one in summaries) else []
    )


def is_partial(summary: Summary) -> bool:
    return isinstance(summary, SetSummary) and summary.partial


def sample_notes(cohorts: Mapping[str, ShownCohort]) -> list[str]:
    note = (
        "Agents are scored on a sample of the patients, and models on everyone. "
        "`medomni bench compare` sets a model against an agent on the agents' sample."
    )
    return [note] if any(cohort.on_sample for cohort in cohorts.values()) else []


def rungs_of(task: BuiltTask) -> dict[str, str]:
    return {arm.variant: ", ".join(arm.adds) for arm in task.manifest.arms if arm.variant and arm.adds}


def cohorts_of(analysis: Analysis) -> dict[str, ShownCohort]:
    cohorts = {}
    for one in analysis.questions:
        task, sample = one.task, one.of_sample
        asked = {
            label: analysis.asked[task.name, one.target.name, label]
            for label, side in analysis.sides.items()
            if task.name in side.repetitions
        }
        cohorts[task.name] = ShownCohort(
            f"{len(one.persons):,}",
            task.manifest.edition == DUMMY,
            rungs_of(task),
            f"{len(sample.persons):,}" if sample else None,
            frozenset(label for label, question in asked.items() if question is sample),
            {label: f"{len(question.persons):,}" for label, question in asked.items() if question.is_pilot},
            {label: why for (name, label), why in analysis.untrained.items() if name == task.name},
        )
    return cohorts


def private_table(analysis: Analysis, rows: Iterable[ScoreRow]) -> ScoreTable:
    def cells(row: ScoreRow) -> dict[str, str | None]:
        own = row.cells()
        return {
            heading: None if own[name] is None else cell_text(own[name])
            for name, heading in _HEADINGS.items()
        }

    return score_table(rows, cells, cohorts_of(analysis))
