"""Whether one side does better than another on the same patients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from medomni.bench.scoring.sides import Side, read_sides, sides_named
from medomni.bench.scoring.targets import Question, mean_skill, questions_of
from medomni.bench.stats.estimate import Mean, holm, paired
from medomni.bench.stats.intervals import ALPHA, format_p
from medomni.core.built import open_built
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.selection import Selection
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


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    targets: tuple[Difference, ...]
    overall: Difference  # On the scale where 0 is chance and 1 is perfect; a lone target keeps its own.
    sentence: str
    notes: tuple[str, ...]


def compare(workspace: Workspace, selection: Selection, a: str, b: str) -> Comparison:
    """Each side is `<intelligence>[:<arm>[/<variant>]]`."""
    tasks = open_built(workspace, selection)
    sides = read_sides(workspace, tasks)
    first, second = _one_side(sides, a, selection), _one_side(sides, b, selection)
    if first is second:
        raise UsageError(f"Both sides are {first.label}. Name two intelligences, or two arms of one.")
    return compare_sides(selection, questions_of(tasks), first, second)


def compare_sides(selection: Selection, asked: Sequence[Question], first: Side, second: Side) -> Comparison:
    questions, notes = _shared(asked, first, second, selection)
    of_a, of_b = ([q.estimate(side.finished(q.task.name)) for q in questions] for side in (first, second))
    targets = [
        _difference(Mean.of([one]), Mean.of([other]), question)
        for question, one, other in zip(questions, of_a, of_b, strict=True)
    ]
    corrected = holm([target.p_value for target in targets])
    targets = [
        _judged(target, p_value, question.metric.higher_is_better)
        for target, p_value, question in zip(targets, corrected, questions, strict=True)
    ]
    overall = targets[0]
    if len(targets) > 1:
        skill_a, skill_b = (mean_skill(list(zip(questions, own, strict=True))) for own in (of_a, of_b))
        overall = _difference(skill_a, skill_b, None)
        overall = _judged(overall, overall.p_value, higher_is_better=True)
    sentence = _sentence(first.label, second.label, overall, len(targets), len(asked))
    return Comparison(first.label, second.label, tuple(targets), overall, sentence, tuple(notes))


def _one_side(sides: Sequence[Side], reference: str, selection: Selection) -> Side:
    found = sides_named(sides, reference)
    found = [side for side in found if side.repetitions] or found
    found = [side for side in found if not side.is_abandoned(selection)] or found
    if len(found) > 1:
        raise MedOmniError(f"{reference!r} could be {' or '.join(side.label for side in found)}. Name one.")
    return found[0]


def _shared(
    questions: Sequence[Question], a: Side, b: Side, selection: Selection
) -> tuple[list[Question], list[str]]:
    """The targets that both sides answered for every patient, and a note on each that is left out."""
    shared, notes = [], []
    for question in questions:
        task = question.task.name
        if absent := [side.label for side in (a, b) if task not in {*side.repetitions, *side.outdated}]:
            notes.append(f"Left out {task}: {' and '.join(absent)} did not run it.")
        elif unfinished := [side for side in (a, b) if not side.finished(task)]:
            reasons = "\n".join(refusal for side in unfinished for refusal in side.refusals(selection))
            raise MedOmniError(f"The two sides' patients differ, so they cannot be compared.\n{reasons}")
        elif question.undefined:
            notes.append(f"Left out {question.target.name} of {task}: {question.undefined.rstrip('.')}.")
        else:
            shared.append(question)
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
    return Difference(
        task=question.task.name if question else None,
        target=question.target.name if question else None,
        metric=question.target.metric if question else "skill",
        n_persons=a.n_persons,
        value_a=a.value,
        value_b=b.value,
        difference=test.difference,
        ci_low=test.interval[0],
        ci_high=test.interval[1],
        difference_worst=a.worst - b.worst,
        p_value=test.p_value,
        p_adjusted=test.p_value,
        verdict="not distinguishable",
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
        f"{p_value}, {overall.n_persons:,} patients)."
    )
