"""Scores of probabilities for a binary outcome beside the AUC, each with its interval."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from medomni.bench.stats.intervals import Measure, Z, allowing_for, bounded, unseen_share, wilson
from medomni.bench.stats.rows import Floats, Rows, effective_size

BIN_EDGES = np.linspace(0, 1, 11)[1:-1]


def prevalence(sample: Rows) -> float:
    return float(np.sum(sample.class_weight[1]) / np.sum(sample.weight))


def shift_odds(probability: Floats, before: float, after: float) -> Floats:
    """Probabilities given for one prevalence, moved to another by Bayes' rule."""
    positive = probability * after / before
    return positive / (positive + (1 - probability) * (1 - after) / (1 - before))


def _ratio(sample: Rows, numerator: Floats, denominator: Floats, coin: float) -> Measure:
    """Of sums by person, from 0 to 1. Patients too rare to be seen may score `coin`, as guesses do."""
    total = np.sum(denominator)
    value = float(np.sum(numerator) / total)
    gaps = numerator - value * denominator
    variance = float(np.einsum("i,i", gaps, gaps) / total**2) / max(1 - 1 / sample.n_persons, 0.5)
    size = effective_size(denominator)
    low, high = bounded(value, variance, size)
    unseen = value + unseen_share(size) * (coin - value)
    return Measure(value, (min(low, unseen), max(high, unseen)))


def accuracy(sample: Rows) -> Measure:
    """Of predictions that are 0 or 1."""
    right = sample.person_totals(sample.weight * (sample.prediction == sample.truth))
    return _ratio(sample, right, sample.person_weight, coin=0.5)


def f1(sample: Rows) -> Measure:
    """Of predictions that are 0 or 1. Some answer or prediction must be 1."""
    flagged = sample.weight * sample.prediction
    found = sample.person_totals(flagged * sample.truth)
    return _ratio(sample, 2 * found, sample.person_totals(flagged + sample.weight * sample.truth), coin=0.5)


def brier(sample: Rows) -> Measure:
    errors = sample.person_totals(sample.weight * (sample.prediction - sample.truth) ** 2)
    return _ratio(sample, errors, sample.person_weight, coin=0.25)


def average_precision(sample: Rows) -> Measure:
    """The mean, over the positives, of the precision at their threshold. Both classes must be present."""
    negative, positive = sample.class_weight_by_rank
    is_threshold = positive > 0
    thresholds = np.flatnonzero(is_threshold)
    gained, total = positive[thresholds], np.sum(positive)
    found = np.cumsum(gained[::-1])[::-1]
    flagged = found + np.cumsum(negative[::-1])[::-1][thresholds]
    precision = found / flagged
    value = min(float(np.sum(gained * precision) / total), 1)
    # A row adds its own precision if it is positive, and moves the precision at every threshold it passes.
    pull = np.zeros((2, len(thresholds) + 1))
    pull[0, 1:] = -np.cumsum(gained / flagged * precision)
    pull[1, 1:] = pull[0, 1:] + np.cumsum(gained / flagged) + precision - value
    passed = np.cumsum(is_threshold)[sample.rank] + pull.shape[1] * (sample.truth == 1)
    variance = sample.variance(sample.weight * (pull / total).ravel()[passed])
    negatives, positives = sample.class_size
    # A few negatives can stand for most of a pool, and then miss the high scorers that precision hangs on.
    unseen = np.sum(negative) / negatives / 6
    loss = value - float(np.sum(gained * found / (flagged + unseen)) / total)
    return Measure(value, allowing_for(loss, value, variance, positives))


class Bin(NamedTuple):
    predicted: float
    observed: float
    low: float  # Of the observed risk's interval.
    high: float


def _mean(values: Floats, weight: Floats) -> float:
    return float((values * weight).sum() / weight.sum())


def calibration_bins(sample: Rows, edges: Floats = BIN_EDGES) -> list[Bin]:
    """The non-empty bins of predicted risk, which are ten of equal width unless `edges` part them."""
    sample = sample if sample.in_order else sample.rows(np.argsort(sample.prediction, kind="stable"))
    # A bin may hold none of a class that weighs much. So its interval is for the mix of classes as sampled,
    # and then moved to the pool's.
    sampled, pooled = float(np.mean(sample.truth)), prevalence(sample)
    odds = pooled * (1 - sampled) / (sampled * (1 - pooled)) if 0 < sampled < 1 else 1
    even = sample.weighted(sample.weight * (odds + (1 - odds) * sample.truth))
    alone = sample.n_persons == len(sample)
    ends = {0, *np.searchsorted(sample.prediction, edges, side="right").tolist(), len(sample)}
    bins = []
    for start, end in pairwise(sorted(ends)):
        own, weight = even.rows(slice(start, end)), sample.weight[start:end]
        predicted, observed = (_mean(part, weight) for part in (own.prediction, own.truth))
        size = effective_size(own.weight if alone else own.person_weight)
        limits = np.array(wilson(_mean(own.truth, own.weight), size))
        low, high = shift_odds(limits, 0.5, odds / (1 + odds)).tolist()
        bins.append(Bin(predicted, observed, min(low, observed), max(high, observed)))
    return bins


def calibration_error(sample: Rows) -> Measure:
    """The mean gap between predicted and observed risk, over the bins."""
    predicted, observed, low, high = np.array(calibration_bins(sample)).T
    gaps = np.abs(observed - predicted)
    inwards = np.where(observed > predicted, observed - low, high - observed)
    outwards = np.maximum(high - predicted, predicted - low) - gaps
    # Noise alone makes a gap, of 0.8 standard errors on average, in a bin that may have none.
    noise = np.minimum(gaps, 0.8 * inwards / Z) * (gaps <= inwards)
    value = float(np.mean(gaps))
    below = (float(np.sum(noise)) + math.hypot(*inwards)) / len(gaps)
    return Measure(value, (max(value - below, 0), min(value + math.hypot(*outwards) / len(gaps), 1)))
