"""A target's answers as a metric takes them, and the proof before a run that they can be scored."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from medomni.bench.scoring.metrics import find_metric
from medomni.bench.scoring.sample import Sample
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import Target
from medomni.core.errors import MedOmniError
from medomni.core.targets import event_column, kind_of
from medomni.core.timeline.series import Floats


def answers_of(task: BuiltTask, target: Target, weight: pl.Series) -> Sample:
    """The answers of the anchors whose `weight` is not null, with no prediction yet."""
    included = weight.is_not_null()
    truth = task.anchor_answers[target.name].filter(included).cast(pl.Float64).to_numpy()
    for answer in np.unique(truth).tolist():
        if not kind_of(target).is_answer(target, answer):
            raise _broken(task, target, f"{answer:g} is not an answer that {target.metric} can score")
    is_balanced = task.is_balanced(target, len(truth))
    weights = weight.drop_nulls().to_numpy()
    return Sample.of(
        truth,
        np.full(len(truth), np.nan),
        weight=_balanced_weight(task, target, truth, weights) if is_balanced else weights,
        person=task.anchors["person"].filter(included).to_numpy(),
        classes=target.classes,
        constant=_constant(target, is_balanced),
        pool=target.pool_answers,
        outcome=task.anchor_answers[event_column(target.name)].filter(included) if target.horizon else None,
        horizon=target.horizon,
    )


def _balanced_weight(task: BuiltTask, target: Target, truth: Floats, weight: Floats) -> Floats | None:
    """For the target that the cohort was balanced on: the population that an agent was told of."""
    if target.kind != "binary" or task.content.probabilities_for == "cohort":
        return None
    # The pool's rate of yes. Within each class, a balance on a second condition stays.
    answer = truth.astype(np.int64)
    return np.bincount(answer, weight)[answer] / np.bincount(answer)[answer]


def _constant(target: Target, is_balanced: bool) -> float | None:
    """What one would answer for everyone, without having seen the cohort."""
    if not (target.classes and target.pool_counts):
        return target.constant
    if target.kind == "binary":
        return target.pool_counts[1] / sum(target.pool_counts)
    counts = None if is_balanced else target.pool_counts
    return target.classes[math.floor(np.average(range(len(target.classes)), weights=counts) + 0.5)]


def check_scoring(task: BuiltTask) -> None:
    """Refuse a task unless the true answers score perfectly, and the best constant scores at chance."""
    for target in task.content.targets:
        metric = find_metric(target.metric)
        answers = replace(answers_of(task, target, task.anchors["weight"]), constant=None)
        if target.unscorable or metric.undefined(answers):
            continue
        if not math.isclose(
            oracle := metric.value(answers.predicting(answers.best_prediction)), metric.perfect
        ):
            raise _broken(task, target, f"the true answers score {oracle:g}, not {metric.perfect:g}")
        constants = [answers.median_answer, np.average(answers.truth, weights=answers.weight)]
        scores = [metric.value(answers.predicting(constant)) for constant in constants]
        best, chance = (max if metric.higher_is_better else min)(scores), metric.chance(answers)
        if not math.isclose(best, chance, abs_tol=1e-9) or chance == metric.perfect:
            raise _broken(task, target, f"a constant answer scores {best:g}, where chance is {chance:g}")


def _broken(task: BuiltTask, target: Target, reason: str) -> MedOmniError:
    return MedOmniError(
        f"{task.name} cannot be scored on {target.name!r}: {reason}. "
        "Check the target's label and metric in its template, and build the task again."
    )
