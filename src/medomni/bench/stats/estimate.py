"""Means and differences of scores, with a jackknife over persons and over repetitions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from medomni.bench.stats.intervals import Interval, bounded, t_quantile
from medomni.bench.stats.rows import Floats, Integers

LOWEST_SKILL = -1  # An error has no bound, and one wild answer must not outweigh a whole set.


@dataclass(frozen=True)
class Estimate:
    """One intelligence's score on one target."""

    values: Floats  # By repetition.
    shifts: Floats  # By repetition and person: how far the score falls without that person.
    worst: float
    size: float  # The number of persons that limits its precision.
    span: float  # From chance to perfect.

    @property
    def value(self) -> float:
        return float(np.mean(self.values))


@dataclass(frozen=True)
class Mean:
    """The mean of one intelligence's estimates. A person's shifts add up over them before squaring."""

    value: float
    worst: float
    shifts: Floats  # By person.
    n_persons: int
    size: float
    step: float  # The spread from one person per estimate going from perfect to chance.
    between_reps: float  # The variance that whole repetitions add to what the persons already show.
    over_reps: float  # The variance over repetitions as measured, with the persons' part still in it.
    reps: int

    @classmethod
    def of(cls, estimates: Sequence[Estimate], persons: Sequence[Integers] | None = None) -> "Mean":
        """`persons` numbers each estimate's persons, so that one person has one number in all of them."""
        persons = persons or [np.arange(estimate.shifts.shape[1]) for estimate in estimates]
        count, reps = len(estimates), max(len(estimate.values) for estimate in estimates)
        everyone = np.unique(np.concatenate(persons))
        shifts, by_rep, by_both = np.zeros(len(everyone)), np.zeros(reps), np.zeros((reps, len(everyone)))
        for estimate, own in zip(estimates, persons, strict=True):
            columns, own_reps = np.searchsorted(everyone, own), len(estimate.values)
            averaged = np.mean(estimate.shifts, axis=0)
            shifts[columns] += averaged / count
            if own_reps > 1:
                scale = count * math.sqrt(own_reps * (own_reps - 1))
                by_rep[:own_reps] += (estimate.values - estimate.value) / scale
                by_both[:own_reps, columns] += (estimate.shifts - averaged) / scale
        return cls(
            value=math.fsum(estimate.value for estimate in estimates) / count,
            worst=math.fsum(estimate.worst for estimate in estimates) / count,
            shifts=shifts,
            n_persons=len(everyone),
            size=min(sum(estimate.size for estimate in estimates), len(everyone)),
            step=math.hypot(*(estimate.span / estimate.size for estimate in estimates)) / count,
            between_reps=max(float(np.sum(by_rep**2) - np.sum(by_both**2)), 0),
            over_reps=float(np.sum(by_rep**2)),
            reps=reps,
        )

    def skill_interval(self) -> Interval:
        variance, freedom = _uncertainty(self.shifts, [self])
        return bounded(self.value, variance, self.size, LOWEST_SKILL, t_quantile(freedom))


@dataclass(frozen=True)
class Paired:
    difference: float
    interval: Interval
    p_value: float


def paired(a: Mean, b: Mean) -> Paired:
    """A minus B, which must have the same persons."""
    variance, freedom = _uncertainty(a.shifts - b.shifts, [a, b])
    difference, error = a.value - b.value, math.sqrt(variance)
    half = t_quantile(freedom) * error
    p_value = 2 * float(stdtr(freedom, -abs(difference) / error))
    return Paired(difference, (difference - half, difference + half), p_value)


def _uncertainty(shifts: Floats, sides: Sequence[Mean]) -> tuple[float, float]:
    """The variance, which is never zero, and Satterthwaite's degrees of freedom for it."""
    first = sides[0]
    over_persons = max(float(np.sum(shifts**2)) * (1 - 1 / first.n_persons), first.step**2)
    variance = over_persons + sum(side.between_reps for side in sides)
    doubt = (over_persons / variance) ** 2 / max(first.size - 1, 1)
    for side in sides:
        # `between_reps` is a remainder, so it is as uncertain as the variance that it is left of.
        doubt += (side.over_reps / variance) ** 2 / max(side.reps - 1, 1)
    # At one degree of freedom, all that two repetitions give, an interval would span the whole scale.
    return variance, max(1 / doubt, 2 if first.size >= 3 else 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected for their number, whatever the dependence between them."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(p_value), 1) for p_value in corrected[np.argsort(order)]]


def mean_interval(estimate: Estimate, intervals: Sequence[Interval], unseen: Interval) -> Interval:
    """For the mean over repetitions, from each one's own interval. No averaging narrows it past `unseen`."""
    if len(intervals) == 1:
        return intervals[0]
    mean, (low, high) = Mean.of([estimate]), np.mean(intervals, axis=0).tolist()
    # Averaging removes the part of a patient's noise that differs between repetitions. Two runs get no
    # credit for it, since they can miss a difference in quality altogether.
    single = float(np.sum(estimate.shifts**2)) / mean.reps
    left = math.sqrt(float(np.sum(mean.shifts**2)) / single) if single > 1e-24 and mean.reps > 2 else 1
    extra = t_quantile(_uncertainty(mean.shifts, [mean])[1]) * math.sqrt(mean.between_reps)
    below, above = (math.hypot(left * (limit - mean.value), extra) for limit in (low, high))
    return min(mean.value - below, max(unseen[0], low)), max(mean.value + above, min(unseen[1], high))
