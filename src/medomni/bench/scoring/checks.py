"""What a run asks of scoring before it spends anything, and of each prediction."""

import math

import numpy as np

from medomni.bench.scoring.metrics import find_metric
from medomni.bench.scoring.sample import Sample
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import Atom, Target
from medomni.core.errors import MedOmniError

LARGEST_PREDICTION = 1e30  # Far past any measurement; sums of higher powers of it are still finite.


def prediction_problem(target: Target, value: float) -> str | None:
    """Why a submitted value cannot be scored, if it cannot."""
    low, high = valid_range(target)
    if not math.isfinite(value):
        return f"{target.name} is {value}, not a finite number"
    return None if low <= value <= high else f"{target.name} is {value:g}, outside {low:g} to {high:g}"


def valid_range(target: Target) -> tuple[float, float]:
    if target.classes:
        return min(target.classes), max(target.classes)
    return -LARGEST_PREDICTION, LARGEST_PREDICTION


def person_of(atom: Atom) -> int:
    return atom.subject if atom.person is None else atom.person


def answers_of(task: BuiltTask, target: Target) -> Sample:
    """The target's answers with no prediction yet. Weights undo a balance made for another target."""
    atoms, truth = task.content.atoms, task.answers(target.name)
    allowed = (0, 1) if target.metric == "auc" else target.classes
    for answer in truth:
        if not math.isfinite(answer) or (allowed and answer not in allowed):
            raise _broken(task, target, f"{answer:g} is not an answer that {target.metric} can score")
    return Sample.of(
        truth,
        np.full(len(truth), np.nan),
        weight=None if target.name == task.content.balanced_on else [atom.weight for atom in atoms],
        person=[person_of(atom) for atom in atoms],
        classes=target.classes,
    )


def check_scoring(task: BuiltTask) -> None:
    """Refuse a task unless the true answers score perfectly, and the best constant scores at chance."""
    for target in task.content.targets:
        metric, answers = find_metric(target.metric), answers_of(task, target)
        if target.unscorable or metric.undefined(answers):
            continue
        if not math.isclose(oracle := metric.value(answers.predicting(answers.truth)), metric.perfect):
            raise _broken(task, target, f"the true answers score {oracle:g}, not {metric.perfect:g}")
        median = np.quantile(answers.truth, 0.5, weights=answers.weight, method="inverted_cdf")
        constants = [median, np.average(answers.truth, weights=answers.weight)]
        scores = [metric.value(answers.predicting(constant)) for constant in constants]
        best, chance = (max if metric.higher_is_better else min)(scores), metric.chance(answers)
        if not math.isclose(best, chance, abs_tol=1e-9) or chance == metric.perfect:
            raise _broken(task, target, f"a constant answer scores {best:g}, where chance is {chance:g}")


def _broken(task: BuiltTask, target: Target, reason: str) -> MedOmniError:
    return MedOmniError(
        f"{task.name} cannot be scored on {target.name!r}: {reason}. "
        "Check the target's label and metric in its template, and build the task again."
    )
