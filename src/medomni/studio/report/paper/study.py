"""One task of a paper: the patients, sides and subgroups that may be shown."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from medomni.bench.models.built_in import CROSS_FITTED
from medomni.bench.scoring.compare import are_one_model
from medomni.bench.scoring.over_time import at_horizon
from medomni.bench.scoring.records import at_pool
from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.score import ScoreRow
from medomni.bench.scoring.sides import Side
from medomni.bench.scoring.subgroups import divide
from medomni.bench.scoring.targets import Question
from medomni.bench.stats import probability
from medomni.bench.stats.calibration import SmoothCalibration
from medomni.bench.stats.decisions import Flagged
from medomni.core.built import STANDARD_ATTRIBUTES, BuiltTask
from medomni.core.contracts.records import ScoreRecord, ranks_only
from medomni.core.errors import MedOmniError
from medomni.core.splits import IN_TURN
from medomni.core.standing import change_since_build
from medomni.core.targets import kind_of
from medomni.core.timeline.series import Floats, Ints, Mask
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.definition import TaskDefinition, find_task
from medomni.studio.report.analysis import Analysis
from medomni.studio.report.paper.small_counts import Division, Headcount, safe_cuts
from medomni.studio.report.plots.looks import Look
from medomni.studio.report.score_table import label_of

# Risks at which one might act, in the order in which they are tried.
ROUND_RISKS = (0.1, 0.2, 0.05, 0.5, 0.3, 0.02, 0.01, 0.4, 0.7, 0.9)
_OTHER_RISKS = [digits / 10**power for power in (5, 4, 3, 2) for digits in range(10, 100)]


@dataclass(frozen=True, eq=False)
class Scored:
    """One side on one target, with a score that may leave."""

    side: Side
    question: Question  # On the side's own patients.
    row: ScoreRow
    record: ScoreRecord  # Of its first finished repetition.
    look: Look
    least: int

    @property
    def label(self) -> str:
        """Says so where the patients are only the agents' sample."""
        return self.side.label + " (sample)" * (not self.question.included.all())

    @property
    def has_risks(self) -> bool:
        return is_yes_or_no(self.question) and ranks_only(self.question.target.name) not in self.row.flags

    @property
    def left_out(self) -> list[str]:
        """The flag that says what its model left out in turn, if it did."""
        return [flag for flag in self.row.flags if flag.endswith(f"left out {IN_TURN}")]

    @property
    def is_trained_elsewhere(self) -> bool:
        return any(source.encoder is None for source in self.side.finished(self.question.task)[0].trained_on)

    def first(self, question: Question | None = None) -> Sample:
        """Its first finished repetition, on these of its patients."""
        return (question or self.question).sample(self.side.finished(self.question.task)[0])

    def risks_on(self, question: Question) -> Sample | None:
        """As the scorer takes them for Brier's score: yes or no, at the pool's rate, with failures filled."""
        if question.target.kind == "binary":
            return at_pool(self.side, question, self.first(question))
        if question.target.kind != "time_to_event" or (known := at_horizon(self.first(question))) is None:
            return None
        return known.predicting(known.filled(probability.prevalence(known)))

    @cached_property
    def risks(self) -> Sample | None:
        return self.risks_on(self.question)

    @cached_property
    def cuts(self) -> Floats:
        """The only risks at which any table or figure divides its classes."""
        if not (risks := self.risks):
            return np.empty(0)
        coarse = [*filter(None, [self.record.alarm_threshold]), *ROUND_RISKS]
        classes = risks.truth == 0, risks.truth == 1
        return safe_cuts(risks.prediction, Headcount(risks.person, self.least), classes, coarse, _OTHER_RISKS)

    @cached_property
    def smooth(self) -> SmoothCalibration | None:
        return SmoothCalibration.of(self.risks) if self.risks else None

    def smoothed(self) -> Flagged | None:
        """With each outcome replaced by its chance on the smooth curve, which allows finer steps."""
        if not (self.risks and self.smooth):
            return None
        said, heads = self.risks.prediction, Headcount(self.risks.person, self.least)
        cuts = safe_cuts(said, heads, [said >= 0], [*self.cuts, *_OTHER_RISKS])
        return (
            Flagged.of(replace(self.risks, truth=self.smooth.at(said)[0]), cuts)
            if len(cuts) > len(self.cuts)
            else None
        )


@dataclass(frozen=True, eq=False)
class TaskStudy:
    workspace: Workspace
    analysis: Analysis
    task: BuiltTask  # Under its present policy.
    cleared: Mapping[tuple[str, str, str], Question]  # By task, target and side's label.
    described: Sequence[Question]  # On all anchors: the targets whose classes may be counted.
    by: Sequence[str]
    least: int

    @cached_property
    def definition(self) -> TaskDefinition | None:
        """Only if the task is still what it was built from."""
        with suppress(MedOmniError):
            if not (self.task.replaced or change_since_build(self.workspace, self.task)):
                return find_task(self.workspace, self.task.name)
        return None

    @cached_property
    def alike(self) -> list[str]:
        """The arms of models that got nothing from an encoder, and so would only repeat the plain model."""
        ran = [side for side in self.analysis.sides.values() if side.finished(self.task)]
        plain = [side for side in ran if side.arm is None]
        return [
            one.label
            for one in ran
            if one.arm and any(are_one_model(one, other, self.task.name) for other in plain)
        ]

    def clears(self, row: ScoreRow) -> bool:
        return (
            row.task == self.task.name
            and row.value is not None
            and (row.task, row.target, label_of(row)) in self.cleared
        )

    @cached_property
    def scored(self) -> dict[str, list[Scored]]:
        """By target, the best first."""
        found: dict[str, list[Scored]] = {}
        for row in filter(self.clears, self.analysis.scores.rows):
            if (label := label_of(row)) not in self.alike:
                question = self.cleared[row.task, row.target, label]
                side = self.analysis.sides[label]
                record = self.analysis.records_of(row)[0]
                one = Scored(side, question, row, record, self.analysis.look(label), self.least)
                found.setdefault(row.target, []).append(one)
        for own in found.values():
            own.sort(
                key=lambda one: (one.row.value or 0) * (-1 if one.question.metric.higher_is_better else 1)
            )
        return found

    @property
    def everyone_scored(self) -> list[Scored]:
        return [one for own in self.scored.values() for one in own]

    @cached_property
    def heads(self) -> Headcount:
        """By anchor."""
        return Headcount(
            np.unique(self.task.anchors["person"].to_numpy(), return_inverse=True)[1], self.least
        )

    @cached_property
    def everyone(self) -> Mask:
        return np.ones(self.task.anchors.height, np.bool_)

    @cached_property
    def sample(self) -> Mask | None:
        """The agents' sample, if it is a part of the anchors and its size may be known."""
        rows = (one.question.included for one in self.everyone_scored)
        return next((own for own in rows if not own.all()), None)

    @cached_property
    def _samples(self) -> dict[str, Question]:
        parts = (one.question for one in self.everyone_scored if not one.question.included.all())
        return {question.target.name: question for question in parts}

    @property
    def is_cross_fitted(self) -> bool:
        """Whether a model that the paper scores predicted each of the task's folds from the others."""
        return any(CROSS_FITTED in one.row.flags and not one.left_out for one in self.everyone_scored)

    def on_sample(self, target: str) -> Question | None:
        return self._samples.get(target)

    def cases(self, question: Question) -> Mask:
        """By anchor: a yes, an event by the horizon, or else any answer but the commonest."""
        answers, rows = question.answers.plain_answers, question.included.copy()
        values, counts = np.unique(answers, return_counts=True)
        rows[question.included] = answers != (0 if is_yes_or_no(question) else values[np.argmax(counts)])
        return rows

    @cached_property
    def split_attribute(self) -> str | None:
        split = self.definition and self.definition.cohort.split
        return split.by if split and split.takes_turns else None

    @cached_property
    def attributes(self) -> dict[str, Division]:
        """Those that vary among the anchors, before any pooling. Sites come last, being the smallest."""
        declared = self.definition.cohort.attributes if self.definition else ()
        words = [name for name in declared if not self.task.anchors[name].dtype.is_float()]
        names = [*self.by, "age", "sex", self.split_attribute, *words, *STANDARD_ATTRIBUTES]
        divisions = {name: self.division(name) for name in names if name}
        return {name: one for name, one in divisions.items() if len(one.groups) > 1}

    def division(self, attribute: str) -> Division:
        """If only a few patients change group they keep their first, or the groups' sum would count them."""
        anchors, person = self.task.anchors, self.heads.person
        levels, names = divide(self.task, attribute)
        first = levels[self.first_anchors][person]
        is_ordered = attribute in anchors.columns and anchors[attribute].dtype.is_numeric()
        is_few = self.heads.is_small(self.heads.of(levels != first))
        return Division(first if is_few else levels, names, self.heads, is_ordered)

    @cached_property
    def first_anchors(self) -> Ints:
        """By person."""
        in_time = self.task.anchors["prediction_time"].arg_sort().to_numpy().astype(np.int64)
        return in_time[np.unique(self.heads.person[in_time], return_index=True)[1]]

    @cached_property
    def divisions(self) -> dict[str, Division]:
        """Pooled so that each group's size may be known. An attribute that cannot be is left out."""
        return _compatible(self.attributes, [self.everyone], [])

    @cached_property
    def sample_divisions(self) -> dict[str, Division]:
        return {} if self.sample is None else _compatible(self.divisions, [self.sample], [~self.sample])

    @cached_property
    def _by_question(self) -> dict[tuple[str, bool], dict[str, Division]]:
        return {}

    def divisions_for(self, question: Question) -> dict[str, Division]:
        """Pooled further, so that each group's classes may be known too."""
        key = question.target.name, bool(question.included.all())
        if key not in self._by_question:
            self._by_question[key] = self._divide_for(question)
        return self._by_question[key]

    def _classes(self, question: Question) -> list[Mask]:
        cases = self.cases(question)
        return [cases, question.included & ~self.heads.ever(cases)] if is_yes_or_no(question) else [cases]

    def _divide_for(self, question: Question) -> dict[str, Division]:
        classes = self._classes(question)
        if question.included.all():
            return _compatible(self.divisions, classes, [])
        divisions, outside = self.sample_divisions, []
        for whole in (one for one in self.described if one.target.name == question.target.name):
            outside = [
                rows & ~self.heads.ever(own) for rows, own in zip(self._classes(whole), classes, strict=True)
            ]
            divisions = {
                name: replace(one, pooled=one.pooled | divisions[name].pooled)
                for name, one in self.divisions_for(whole).items()
                if name in divisions
            }
        return _compatible(divisions, classes, [*outside, ~question.included])

    def subgroups(self, question: Question, division: Division) -> Iterator[tuple[int, Question]]:
        """The number of each group, and the question on its patients."""
        grouped = self.task.with_anchors(self.task.anchors.with_columns(group=division.numbers))
        return zip(division.groups, replace(question, task=grouped).subgroups("group"), strict=True)


def is_yes_or_no(question: Question) -> bool:
    return kind_of(question.target).predicts_risk


def _compatible(
    divisions: Mapping[str, Division], needed: Sequence[Mask], others: Sequence[Mask]
) -> dict[str, Division]:
    """Each one pooled. Those are left out that then have one group, or tell of few beside an earlier one."""
    kept: dict[str, Division] = {}
    parts = [*needed, *others]
    for name, division in divisions.items():
        pooled = division.pooling(needed, others)
        tells = (
            pooled.leaves_few_of(one, parts) or one.leaves_few_of(pooled, parts) for one in kept.values()
        )
        if len(pooled.groups) > 1 and not any(tells):
            kept[name] = pooled
    return kept
