"""Scores of probabilities for a binary outcome beside the AUC, each with its interval."""

from typing import NamedTuple

import numpy as np

from medomni.bench.scoring.intervals import Interval, bounded, unseen_share, wilson
from medomni.bench.scoring.sample import Floats, Sample

BIN_EDGES = np.linspace(0, 1, 11)[1:-1]


class Measure(NamedTuple):
    value: float
    interval: Interval


def prevalence(sample: Sample) -> float:
    return float(np.average(sample.truth, weights=sample.weight))


def shift_odds(probability: Floats, before: float, after: float) -> Floats:
    """Probabilities given for one prevalence, moved to another by Bayes' rule."""
    positive = probability * after / before
    return positive / (positive + (1 - probability) * (1 - after) / (1 - before))


def _ratio(sample: Sample, numerator: Floats, denominator: Floats, coin: float) -> Measure:
    """A ratio of weighted sums, from 0 to 1. Patients too rare to be seen may score `coin`, as guesses do."""
    total = np.sum(sample.weight * denominator)
    value = float(np.sum(sample.weight * numerator) / total)
    variance = sample.variance(sample.weight * (numerator - value * denominator) / total)
    size = sample.effective_size(denominator > 0)
    low, high = bounded(value, variance, size)
    unseen = value + unseen_share(size) * (coin - value)
    return Measure(value, (min(low, unseen), max(high, unseen)))


def accuracy(sample: Sample) -> Measure:
    """Of predictions that are 0 or 1."""
    return _ratio(sample, (sample.prediction == sample.truth) * 1.0, np.ones(len(sample)), coin=0.5)


def f1(sample: Sample) -> Measure:
    """Of predictions that are 0 or 1. Some answer or prediction must be 1."""
    return _ratio(sample, 2 * sample.prediction * sample.truth, sample.prediction + sample.truth, coin=0.5)


def brier(sample: Sample) -> Measure:
    return _ratio(sample, (sample.prediction - sample.truth) ** 2, np.ones(len(sample)), coin=0.25)


def average_precision(sample: Sample) -> Measure:
    """The mean, over the positives, of the precision at their threshold. Both classes must be present."""
    positive = np.bincount(sample.rank, sample.weight * sample.truth)
    flagged = np.cumsum(np.bincount(sample.rank, sample.weight)[::-1])[::-1]
    precision = np.cumsum(positive[::-1])[::-1] / flagged
    value = min(float(np.sum(positive * precision) / np.sum(positive)), 1)
    # A row adds its own precision if it is positive, and moves the precision at every threshold below it.
    reach = positive / flagged
    if_negative = -np.cumsum(reach * precision)
    if_positive = if_negative + np.cumsum(reach) + precision - value
    pull = np.where(sample.truth == 1, if_positive[sample.rank], if_negative[sample.rank])
    variance = sample.variance(sample.weight * pull / np.sum(positive))
    size = sample.effective_size(sample.truth == 1)
    lows, highs = zip(bounded(value, variance, size), wilson(value, size), strict=True)
    # A few negatives can stand for most of a pool, and then miss the high scorers that precision hangs on.
    negative = sample.truth == 0
    unseen = np.sum(sample.weight[negative]) * unseen_share(sample.effective_size(negative))
    with_unseen = float(np.sum(positive * precision * flagged / (flagged + unseen)) / np.sum(positive))
    return Measure(value, (min(*lows, with_unseen), max(highs)))


def calibration_error(sample: Sample) -> Measure:
    """The mean gap between predicted and observed risk, over the non-empty of ten equal-width bins."""
    bins = np.searchsorted(BIN_EDGES, sample.prediction)
    gaps = []
    for number in np.flatnonzero(np.bincount(bins)):
        inside = sample.rows(bins == number)
        observed, predicted = prevalence(inside), np.average(inside.prediction, weights=inside.weight)
        low, high = wilson(observed, inside.effective_size())
        nearest = max(low - predicted, predicted - high, 0)
        gaps.append((abs(observed - predicted), nearest, max(high - predicted, predicted - low)))
    value, low, high = np.mean(gaps, axis=0).tolist()
    return Measure(value, (low, high))
