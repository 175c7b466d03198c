"""Seeded patients who are followed over time: to an event, or hour by hour with alarms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medomni.bench.scoring.metrics import CONCORDANCE
from medomni.bench.scoring.sample import Sample
from medomni.bench.stats import alarms

HORIZON = 48


def patients(seed, count=300, censoring=80, competing=100, repeats=1):
    rng = np.random.default_rng(seed)
    sign = rng.normal(size=count)
    times = rng.exponential(
        np.array([np.full(count, censoring), 90 * np.exp(-sign), np.full(count, competing)])
    )
    risk = np.round(1 / (1 + np.exp(1 - sign + rng.normal(size=count))), 2)
    person = np.repeat(np.arange(count), repeats)
    hours, outcome = times.min(axis=0)[person], times.argmin(axis=0)[person]
    return Sample.of(hours, risk[person], person=person, outcome=outcome, horizon=HORIZON)


def ward(rng, count):
    stays = [
        [0] * rng.integers(0, 40) + [1] * (rng.integers(1, 14) * (rng.random() < 0.3)) or [0]
        for _ in range(count)
    ]
    raised = [rng.random(len(labels)) < rng.random() * (0.2 + 0.8 * np.array(labels)) for labels in stays]
    return stays, raised


def as_rows(stays, raised):
    to_onset = [(own.index(1) + 6 if 1 in own else np.nan) - np.arange(len(own)) for own in stays]
    person = np.repeat(np.arange(len(stays)), list(map(len, stays)))
    return Sample.of(np.concatenate(stays), np.concatenate(raised), person=person), np.concatenate(to_onset)


@dataclass(frozen=True)
class Followed:
    """The truth is the concordance of a large population in which nobody is censored."""

    competing: float = 100
    repeats: int = 1

    @cached_property
    def truth(self):
        return CONCORDANCE.value(patients(0, 200_000, censoring=1e12, competing=self.competing))

    def interval(self, rng, n):
        sample = patients(rng, n, competing=self.competing, repeats=self.repeats)
        return None if CONCORDANCE.undefined(sample) else CONCORDANCE.interval(sample)


class Alarmed:
    @cached_property
    def truth(self):
        return alarms.utility(*as_rows(*ward(np.random.default_rng(0), 50_000))).value

    def interval(self, rng, n):
        measure = alarms.utility(*as_rows(*ward(rng, n)))
        return measure and measure.interval


COURSES = {
    "Concordance, censoring and competing events": Followed(),
    "Concordance, censoring only": Followed(competing=1e12),
    "Concordance, three equal rows a person": Followed(repeats=3),
    "Utility, three stays in ten with an onset": Alarmed(),
}
