"""How well risks fit a population: their level and their spread, with intervals clustered by person."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from medomni.bench.stats.intervals import Measure, t_quantile
from medomni.bench.stats.rows import FEWEST_PERSONS, Floats, Rows

_SUREST = 1e-6  # A risk of 0 or 1 has no log-odds.


def log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(risks.clip(_SUREST, 1 - _SUREST)))


def _size(sample: Rows) -> float | None:
    """The persons in the smaller class, if they are enough for an interval."""
    size = min(sample.class_size) if 0 < np.sum(sample.truth) < len(sample) else 0
    return size if round(size, 6) >= FEWEST_PERSONS else None


def _half_width(sample: Rows, influence: Floats, size: float) -> float:
    """`influence` is each row's share in the estimate's error."""
    variance = float(np.sum(sample.person_totals(influence) ** 2)) * size / (size - 1)
    return t_quantile(size - 1) * math.sqrt(variance)


def observed_over_expected(sample: Rows) -> Measure | None:
    """Events over summed risks: 1 is right, and above 1 the risks are too low."""
    observed, expected = sample.weight * sample.truth, sample.weight * sample.prediction
    if not (size := _size(sample)) or not expected.any():
        return None
    ratio = float(np.sum(observed) / np.sum(expected))
    factor = math.exp(_half_width(sample, observed / np.sum(observed) - expected / np.sum(expected), size))
    return Measure(ratio, (ratio / factor, ratio * factor))


def calibration_slope(sample: Rows) -> Measure | None:
    """Of the outcome's logistic fit on the log-odds: 1 is right, and below 1 the risks are too extreme."""
    if not (size := _size(sample)):
        return None
    scores = log_odds(sample.prediction)
    of_no, of_yes = scores[sample.truth == 0], scores[sample.truth == 1]
    if of_no.max() <= of_yes.min() or of_yes.max() <= of_no.min():  # No finite slope fits best.
        return None
    spread = float(np.std(scores))
    inputs = np.array([np.ones(len(sample)), (scores - np.mean(scores)) / spread])

    def cost(fit: Floats) -> tuple[float, Floats]:
        fitted = fit @ inputs
        loss = sample.share @ (np.logaddexp(0, fitted) - sample.truth * fitted)
        return float(loss), inputs @ (sample.share * (expit(fitted) - sample.truth))

    def curvature(fit: Floats) -> Floats:
        risk = expit(fit @ inputs)
        matrix: Floats = (inputs * (sample.share * risk * (1 - risk))) @ inputs.T
        return matrix

    fit = minimize(cost, np.zeros(2), jac=True, hess=curvature, method="trust-exact", tol=1e-10).x
    gradients = inputs * (sample.share * (sample.truth - expit(fit @ inputs)))
    slope = float(fit[1]) / spread
    half = _half_width(sample, np.linalg.solve(curvature(fit), gradients)[1], size) / spread
    return Measure(slope, (slope - half, slope + half))
