"""Whether one side does better than another on the same patients."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

import polars as pl

from medomni.bench.scoring.metrics import find_metric
from medomni.bench.scoring.sides import Side, builds_of, open_stored, sides_named, sides_of
from medomni.bench.scoring.subgroups import require_attributes
from medomni.bench.scoring.tables import typed_frame, without_empty
from medomni.bench.scoring.targets import Question, mean_skill, questions_of
from medomni.bench.stats.estimate import Estimate, Mean, Obstacle, holm, paired
from medomni.bench.stats.intervals import ALPHA, format_interval, format_p
from medomni.bench.stats.rows import FEWEST_PERSONS
from medomni.bench.stats.sample_size import POWER
from medomni.bench.stored import StoredRuns
from medomni.core.contracts.records import PARTIAL, TABLES_ONLY
from medomni.core.display import Row, Tabular, text_table
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.selection import Selection, each_once
from medomni.core.workspace import Workspace

Verdict = Literal["better", "worse", "not distinguishable", "no verdict"]


@dataclass(frozen=True)
class Difference:
    """A minus B. The verdict is about A, so a negative difference in an error is `better`."""

    task: str | None  # None over the set.
    target: str | None
    metric: str
    n_persons: int
    value_a: float
    value_b: float
    difference: float
    ci_low: float
    ci_high: float
    difference_worst: float  # With each side's failures counted as wrong.
    p_value: float
    p_adjusted: float  # For the number of targets.
    verdict: Verdict
    worth_detecting: float  # A fifth of the way from chance to perfect.
    n_needed: int | None  # The persons that would detect that much.
    subgroup: str | None = None
    n_needed_reason: Obstacle | None = None  # Why `n_needed` is null.
    partial: bool = False  # It rests on a pilot's patients.

    @property
    def is_too_small(self) -> bool:
        """No difference was found, and a cohort of this size would often miss one that matters."""
        return self.verdict == "not distinguishable" and (self.n_needed or math.inf) > self.n_persons

    def cells(self) -> dict[str, object]:
        shortage = (
            f"cohort too small: needs about {_rounded(self.n_needed)}"
            if self.n_needed
            else self.n_needed_reason
        )
        return {
            "task": self.task or "all",
            "target": self.target,
            "subgroup": self.subgroup,
            "metric": self.metric,
            "n": self.n_persons,
            "A": self.value_a,
            "B": self.value_b,
            "A - B": self.difference,
            "95% interval": format_interval(self.ci_low, self.ci_high),
            "p": format_p(self.p_value),
            "p corrected": format_p(self.p_adjusted),
            "A is": self.verdict + f" ({PARTIAL})" * self.partial,
            "why": shortage if self.is_too_small else "",
        }


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """Two sides on the same patients. It prints as a table, and shows as one in a notebook."""

    a: str
    b: str
    targets: tuple[Difference, ...]
    overall: Difference  # On the scale where 0 is chance and 1 is perfect; a lone target keeps its own.
    sentence: str
    notes: tuple[str, ...]
    subgroups: tuple[Difference, ...] = ()  # Their p-values are corrected for their own number.

    @property
    def _differences(self) -> list[Difference]:
        return [*self.targets, *([self.overall] if len(self.targets) > 1 else []), *self.subgroups]

    def data_rows(self) -> Sequence[Row]:
        return [asdict(one) for one in self._differences]

    def to_polars(self) -> pl.DataFrame:
        """A row for each target. Where there are several, one with no task is over all. Then subgroups."""
        return typed_frame(Difference, self.data_rows())

    def shown_rows(self) -> Sequence[Row]:
        return without_empty([one.cells() for one in self._differences], ("subgroup", "why"))

    def remarks(self) -> Sequence[str]:
        return [*self.notes, self.sentence]

    def text(self) -> str:
        """The two sides' names, all the differences, and the verdict."""
        lines = [f"A: {self.a}", f"B: {self.b}", "", text_table(self.shown_rows()), "", *self.remarks()]
        return "\n".join(lines)


def compare(
    workspace: Workspace, selection: Selection, a: str, b: str, *, by: str | Sequence[str] | None = None
) -> Comparison:
    """Test whether A does better than B, on the patients and targets that both were asked about.

    Args:
        workspace: Where the builds and runs are.
        selection: The tasks, from `medomni.core.selection.select`.
        a: The side that the verdict is about, as `<intelligence>[:<arm>[/<variant>]]`.
        b: The other side, in the same form.
        by: Also compare them in the subgroups of these attributes. The verdict stays that on everyone.

    Returns:
        The paired difference on each target and over all tasks, with a verdict and one `sentence`.

    Raises:
        MedOmniError: If a side is unknown or unfinished, or the two share no patients.

    Example:
        `compare(workspace, select(workspace, "medomni-bench/demo"), "gbm", "logistic").sentence`
    """
    tasks, stored = open_stored(workspace, selection), StoredRuns.read(workspace)
    sides = sides_of(workspace, stored, tasks, selection)
    # Where one side ran only a replaced build, the other may have run that too.
    pair = [_one_side(sides, name, selection) for name in (a, b)]
    tasks = [builds_of([task], pair)[-1] for task in tasks]
    if any(task.replaced for task in tasks):
        sides = sides_of(workspace, stored, tasks, selection)
    first, second = _one_side(sides, a, selection), _one_side(sides, b, selection)
    if first is second:
        raise UsageError(f"Both sides are {first.label}. Name two intelligences, or two arms of one.")
    require_attributes(tasks, each_once(by))
    return compare_sides(selection, questions_of(tasks), first, second, each_once(by))


def compare_sides(
    selection: Selection, asked: Sequence[Question], first: Side, second: Side, by: Sequence[str] = ()
) -> Comparison:
    questions, notes = _shared(asked, first, second, selection)
    if first.intelligence.kind != second.intelligence.kind:
        notes += [
            f"{one.target.name} of {one.task.name} is scored with even classes, as only the agent was told. "
            "That lowers the model's kappa. For a fair comparison, use a cohort with a fixed `select.n`."
            for one in questions
            if one.target.kind == "ordinal"
            and one.task.is_balanced(one.target, len(one.answers))
            and not one.task.is_balanced(one.target, one.task.anchors.height)
        ]
    of_a, of_b = _estimates(questions, first, second)
    targets = _corrected(questions, of_a, of_b)
    overall = targets[0]
    if len(targets) > 1:
        skill_a, skill_b = (mean_skill(list(zip(questions, own, strict=True))) for own in (of_a, of_b))
        overall = replace(_difference(skill_a, skill_b, None), partial=any(one.partial for one in targets))
        overall = _judged(overall, overall.p_value, higher_is_better=True)
    sentence = _sentence(first.label, second.label, overall, len(targets), len(asked))
    parts = [part for question in questions for name in by for part in question.subgroups(name)]
    large = [
        part
        for part in parts
        if not part.undefined and part.metric.size(part.answers) > FEWEST_PERSONS - 1e-6
    ]
    if small := len(parts) - len(large):
        notes.append(
            f"Left out {small:,} of {len(parts):,} subgroups, which have too few patients in a class."
        )
    subgroups = _corrected(large, *_estimates(large, first, second)) if large else ()
    return Comparison(first.label, second.label, targets, overall, sentence, tuple(notes), subgroups)


def _estimates(questions: Sequence[Question], *sides: Side) -> list[list[Estimate]]:
    return [[one.estimate(side.finished(one.task.name)) for one in questions] for side in sides]


def _corrected(
    questions: Sequence[Question], of_a: Sequence[Estimate], of_b: Sequence[Estimate]
) -> tuple[Difference, ...]:
    """The difference on each question, judged by a p-value that allows for their number."""
    differences = [
        _difference(Mean.of([one]), Mean.of([other]), question)
        for question, one, other in zip(questions, of_a, of_b, strict=True)
    ]
    corrected = holm([one.p_value for one in differences])
    return tuple(
        _judged(one, p_value, question.metric.higher_is_better)
        for one, p_value, question in zip(differences, corrected, questions, strict=True)
    )


def judged_together(differences: Sequence[Difference | None]) -> list[Difference | None]:
    """Judge the differences again, allowing for their number. A test still to be made, a None, counts too."""
    corrected = holm([one.p_value if one else 1.0 for one in differences]) if differences else []
    return [
        one and _judged(one, p_value, one.task is None or find_metric(one.metric).higher_is_better)
        for one, p_value in zip(differences, corrected, strict=True)
    ]


def _one_side(sides: Sequence[Side], reference: str, selection: Selection) -> Side:
    found = sides_named(sides, reference)
    found = [side for side in found if side.repetitions] or found
    found = [side for side in found if not side.is_abandoned(selection)] or found
    found = [side for side in found if not side.is_superseded] or found
    if len(found) > 1:
        raise MedOmniError(f"{reference!r} could be {' or '.join(side.label for side in found)}. Name one.")
    return found[0]


def are_one_model(a: Side, b: Side, task: str) -> bool:
    """Two arms of a model that got nothing from an encoder. Their zero would dilute a mean effect."""
    passes = [one for side in (a, b) for one in side.finished(task)]
    return a.intelligence == b.intelligence and all(TABLES_ONLY in one.flags for one in passes)


def _shared(
    questions: Sequence[Question], a: Side, b: Side, selection: Selection
) -> tuple[list[Question], list[str]]:
    """The targets that both sides answered for every patient, and a note on each that is left out."""
    shared, notes, alike = [], [], 0
    for question in (one.as_asked_of(a, b) for one in questions):
        task = question.task.name
        if absent := [side.label for side in (a, b) if task not in {*side.repetitions, *side.outdated}]:
            notes.append(f"Left out {task}: {' and '.join(absent)} did not run it.")
        elif unfinished := [side for side in (a, b) if not side.finished(question.task)]:
            reasons = "\n".join(refusal for side in unfinished for refusal in side.refusals(selection))
            reasons = reasons or f"They ran different builds of {task}. Run both on the present one."
            raise MedOmniError(f"The two sides' patients differ, so they cannot be compared.\n{reasons}")
        elif question.undefined:
            notes.append(f"Left out {question.target.name} of {task}: {question.undefined.rstrip('.')}.")
        elif are_one_model(a, b, task):
            notes.append(f"Left out {task}: no encoder measured a file, so both sides are the same model.")
            alike += 1
        else:
            shared.append(question)
    if alike and not shared:
        raise MedOmniError(
            "\n".join(
                [
                    f"{a.label} and {b.label} differ on none of these tasks.",
                    *dict.fromkeys(notes),
                    "Compare them on a task with files that an encoder measures.",
                ]
            )
        )
    if not shared:
        raise MedOmniError(
            "\n".join(
                [
                    f"{a.label} and {b.label} share no patients with a target that can be scored.",
                    *dict.fromkeys(notes),
                    f"Run both with `medomni bench run {selection.as_arguments}`.",
                ]
            )
        )
    for side in (a, b):
        notes += side.refusals(selection)
        flags = {flag for q in shared for one in side.finished(q.task.name) for flag in one.flags}
        notes += [f"{side.label}: {flag}." for flag in sorted(flags)]
    return shared, list(dict.fromkeys(notes))


def _difference(a: Mean, b: Mean, question: Question | None) -> Difference:
    test = paired(a, b)
    widest = question.metric.highest - question.metric.lowest if question else math.inf
    return Difference(
        task=question.task.name if question else None,
        target=question.target.name if question else None,
        metric=question.target.metric if question else "skill",
        n_persons=a.n_persons,
        value_a=a.value,
        value_b=b.value,
        difference=test.difference,
        ci_low=max(test.interval[0], -widest),
        ci_high=min(test.interval[1], widest),
        difference_worst=a.worst - b.worst,
        p_value=test.p_value,
        p_adjusted=test.p_value,
        verdict="not distinguishable",
        worth_detecting=test.worth_detecting,
        n_needed=test.n_needed,
        n_needed_reason=test.n_needed_reason,
        subgroup=question.subgroup if question else None,
        partial=bool(question and question.is_pilot),
    )


def _judged(result: Difference, p_adjusted: float, higher_is_better: bool) -> Difference:
    verdict: Verdict = "better" if (result.difference > 0) == higher_is_better else "worse"
    if p_adjusted >= ALPHA:
        verdict = "not distinguishable"
    elif result.difference * result.difference_worst <= 0:
        verdict = "no verdict"
    return replace(result, p_adjusted=p_adjusted, verdict=verdict)


def _sentence(a: str, b: str, overall: Difference, compared: int, everything: int) -> str:
    scope = f"{compared} targets" if compared == everything else f"{compared} of {everything} targets"
    scope = f" over {scope}" if everything > 1 else ""
    scope += f" ({PARTIAL})" * overall.partial
    claim = {
        "better": f"{a} is better than {b}{scope}",
        "worse": f"{a} is worse than {b}{scope}",
        "not distinguishable": f"{a} and {b} are not distinguishable at this n{scope}",
        "no verdict": f"No verdict on {a} and {b}{scope}, as counting failures as wrong reverses their order",
    }[overall.verdict]
    p_value = f"p = {format_p(overall.p_value)}".replace("= <", "< ")
    return (
        f"{claim}: {overall.metric} {overall.value_a:.3f} against {overall.value_b:.3f}, a difference of "
        f"{overall.difference:+.3f} (95% interval {overall.ci_low:+.3f} to {overall.ci_high:+.3f}, "
        f"{p_value}, {overall.n_persons:,} patients).{_shortage(overall)}"
    )


def _shortage(result: Difference) -> str:
    if not result.is_too_small:
        return ""
    aim = f"to detect a difference of {result.worth_detecting:.2g} with {POWER:.0%} power"
    if result.n_needed_reason == "too few rare answers":
        return (
            " The cohort is too small to tell: the rare, far answers that it lacks could alone make a "
            f"difference of {result.worth_detecting:.2g}, so it cannot say how many patients it takes."
        )
    if result.n_needed is None:
        return f" The repetitions differ too much {aim}. Run more of them."
    return f" The cohort is too small to tell: it takes about {_rounded(result.n_needed)} patients {aim}."


def _rounded(persons: int) -> str:
    """Up to two figures, which is more than is known of it."""
    step = 10 ** max(len(str(persons)) - 2, 0)
    return f"{math.ceil(persons / step) * step:,}"
