"""How precise a cohort's score will be, before anything is run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from medomni.bench.scoring.metrics import find_metric
from medomni.bench.scoring.sample import Sample
from medomni.bench.stats.intervals import Z, auc_variance, newcombe, t_quantile
from medomni.core.errors import UsageError

POWER = 0.8
CORRELATION = 0.5  # Between two sides' scores on the same patients.


@dataclass(frozen=True)
class Precision:
    metric: str
    n: int
    assumed: float  # A score halfway from chance to perfect.
    width: float  # Of its 95% interval at this n.
    difference: float
    n_needed: int  # With the same mix of answers.

    @property
    def sentence(self) -> str:
        return (
            f"At n = {self.n:,}, {self.metric} near {self.assumed:.3g} has a 95% interval about "
            f"{self.width:.2g} wide. To detect a difference of {self.difference:.3g} between two sides "
            f"({POWER:.0%} power) takes about {self.n_needed:,} patients."
        )


def plan_precision(
    metric: str,
    truth: Sequence[float],
    classes: tuple[int, ...] | None,
    difference: float | None = None,
    *,
    weight: ArrayLike | None = None,
    person: ArrayLike | None = None,
) -> Precision | None:
    """None if these answers cannot be scored. `difference` is in the metric's units."""
    scorer, n = find_metric(metric), len(truth)
    answers = Sample.of(truth, np.full(n, np.nan), weight=weight, person=person, classes=classes)
    if not n or scorer.undefined(answers):
        return None
    span = scorer.perfect - scorer.chance(answers)
    assumed = scorer.perfect - span / 2
    difference = abs(span) / 5 if difference is None else difference
    if not abs(span) / 1e6 < difference <= abs(span):
        raise UsageError(f"A difference in {metric} must be above 0 and at most {abs(span):.3g} here.")
    if metric == "auc":
        positives = float(np.sum(answers.truth))
        low, high = newcombe(assumed, positives, n - positives)
        width, spread = high - low, 1000 * n * auc_variance(assumed, 1000 * positives, 1000 * (n - positives))
    else:
        # Per patient: a correlation's variance for agreement, and that of exponential errors for an error.
        spread = (1 - assumed**2) ** 2 if scorer.higher_is_better else (span / 2) ** 2
        width = 2 * t_quantile(n - 1) * math.sqrt(spread / n)
    needed = (Z + float(ndtri(POWER))) ** 2 * 2 * (1 - CORRELATION) * spread / difference**2
    # A small sample pays for estimating its own variance.
    needed += Z**2 * n / scorer.size(answers)
    return Precision(metric, n, assumed, width, difference, math.ceil(needed))
