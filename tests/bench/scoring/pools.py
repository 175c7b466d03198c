"""Finite pools whose true scores are known exactly, and cohorts drawn from them as a build draws them."""

import csv
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from medomni.bench.scoring.metrics import AUC, MAE
from medomni.bench.scoring.sample import Sample
from medomni.bench.stats.rows import class_sizes

POOL = 200_000


class Pool:
    """A subclass gives `whole`: two sides that score the same, each as a sample of the whole pool."""

    @cached_property
    def truth(self):
        return self.metric.value(self.whole[0])

    def draw(self, rng, n, correlation=None, sides=1):
        """The pool fixes how its sides correlate."""
        rows, weight = self.cohort(rng, n)
        return [
            Sample.of(
                one.truth[rows], one.prediction[rows], weight=weight, constant=one.constant, pool=one.pool
            )
            for one in self.whole[:sides]
        ]


@dataclass(frozen=True)
class Outcome(Pool):
    """A binary target, in a cohort that is balanced on it, on another target, or on none.

    The risks are exactly right, unless `boldness` stretches their log odds and `offset` moves them.
    """

    prevalence: float
    auc: float = 0.8
    balanced_on: str | float | None = "itself"  # Or the prevalence of the other, related, target.
    boldness: float = 1
    offset: float = 0
    fewest: int = 0  # A cohort is drawn again until each class is worth this many, as a build demands.
    metric = AUC

    @cached_property
    def _frailty(self):
        return np.random.default_rng(1).normal(size=(2, POOL))

    @cached_property
    def whole(self):
        answer = self._frailty[0] > ndtri(1 - self.prevalence)
        shared, *own = np.random.default_rng(2).normal(size=(3, POOL))
        gap = 2**0.5 * ndtri(self.auc)
        evidence = (gap * (gap * (answer - 0.5) + (shared + z) / 2**0.5) for z in own)
        return [
            Sample.of(answer, expit(logit(self.prevalence) + self.offset + self.boldness * one))
            for one in evidence
        ]

    @cached_property
    def share(self):
        return float(np.mean(self.whole[0].truth))

    @cached_property
    def _strata(self):
        if self.balanced_on is None:
            return [np.arange(POOL)]
        if self.balanced_on == "itself":
            chosen = self.whole[0].truth == 1
        else:
            chosen = np.array([0.5, 0.75**0.5]) @ self._frailty > ndtri(1 - self.balanced_on)
        return [np.flatnonzero(chosen), np.flatnonzero(~chosen)]

    def cohort(self, rng, n):
        each = n // len(self._strata)
        weight = np.repeat([len(stratum) / each for stratum in self._strata], each)
        while True:
            rows = np.concatenate([rng.choice(stratum, each) for stratum in self._strata])
            sizes = class_sizes(self.whole[0].truth[rows], weight) if self.fewest else {}
            if min(sizes.get(0, 0), sizes.get(1, 0)) >= self.fewest:
                return rows, weight


SHAPES = {
    "normal": lambda z: z,
    "log-normal": np.exp,
    "two humps": lambda z: 0.25 * z + 6 * (z > ndtri(0.97)),
    "Pareto": lambda z: ndtr(-z) ** -0.5,
    "mostly zero": lambda z: np.expm1(np.maximum(z - 0.8, 0) * 2),
    "a long lower tail": lambda z: 100 - np.exp(z),
}


def shaped(name):
    return SHAPES[name](ndtri((np.arange(5000) + 0.5) / 5000))


def creatinine(data):
    """VitalDB's creatinine before surgery, in mg/dL."""
    with (data / "vitaldb/clinical_data.csv").open(encoding="utf-8-sig") as file:
        return np.array([float(row["preop_cr"]) for row in csv.DictReader(file) if row["preop_cr"]])


@dataclass(frozen=True, eq=False)
class Measurement(Pool):
    """A numeric target. The second side's errors are normal, and the first's have the same mean size.

    `errors` is "misses the tail" (the median for the farthest 3%, and close for the rest), "shrinks" (halfway
    to the median) or "log-normal" (whatever the answer). With `heavy`, half the cohort weighs that much more.
    """

    answers: np.ndarray
    errors: str = "misses the tail"
    heavy: float = 1
    metric = MAE

    @cached_property
    def whole(self):
        answer, median = np.tile(self.answers, 10), float(np.median(self.answers))
        far = np.abs(answer - median)
        first, second = np.random.default_rng(3).normal(size=(2, len(answer)))
        close = 0.25 * far.mean() * first
        error = {
            "misses the tail": np.where(far > np.quantile(far, 0.97), median - answer, close),
            "shrinks": (median - answer) / 2 + close,
            "log-normal": 0.3 * far.mean() * np.exp(first),
        }[self.errors]
        pool = [part.mean() for part in np.array_split(np.sort(self.answers), 1000)]
        return [
            Sample.of(answer, answer + one, constant=median, pool=pool)
            for one in (error, second * np.abs(error).mean() / np.abs(second).mean())
        ]

    def cohort(self, rng, n):
        return rng.integers(len(self.whole[0]), size=n), np.where(np.arange(n) % 2, self.heavy, 1)
