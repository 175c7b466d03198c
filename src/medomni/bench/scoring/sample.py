"""The answers and predictions of one target, as every metric takes them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Sample:
    truth: Floats
    prediction: Floats  # NaN where the intelligence failed.
    weight: Floats
    person: Integers  # Counted from 0. One person's rows are not independent.
    classes: tuple[int, ...] | None = None

    @classmethod
    def of(
        cls,
        truth: ArrayLike,
        prediction: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        person: ArrayLike | None = None,
        classes: tuple[int, ...] | None = None,
    ) -> "Sample":
        """Unless told otherwise, rows weigh the same and each is a person of its own."""
        answers = np.asarray(truth, dtype=np.float64)
        return cls(
            answers,
            np.asarray(prediction, dtype=np.float64),
            np.ones(len(answers)) if weight is None else np.asarray(weight, dtype=np.float64),
            np.arange(len(answers)) if person is None else np.unique(person, return_inverse=True)[1],
            classes,
        )

    def __len__(self) -> int:
        return len(self.truth)

    def rows(self, keep: NDArray[np.bool_]) -> "Sample":
        return Sample(
            self.truth[keep], self.prediction[keep], self.weight[keep], self.person[keep], self.classes
        )

    def predicting(self, prediction: ArrayLike) -> "Sample":
        return replace(self, prediction=np.full(len(self), prediction, dtype=np.float64))

    def weighted(self, weight: Floats) -> "Sample":
        return replace(self, weight=weight)

    def filled(self, answer: ArrayLike) -> Floats:
        """The predictions, with `answer` in place of each failure."""
        return np.where(self.failed, answer, self.prediction)

    @cached_property
    def failed(self) -> NDArray[np.bool_]:
        return np.isnan(self.prediction)

    @cached_property
    def share(self) -> Floats:
        """The weights, scaled to sum to 1."""
        return self.weight / np.sum(self.weight)

    @cached_property
    def rank(self) -> Integers:
        """Each prediction's place among the distinct ones, from 0. Failures share the last place."""
        return np.unique(self.prediction, return_inverse=True)[1]

    @cached_property
    def rows_per_person(self) -> Integers:
        return np.bincount(self.person)

    @cached_property
    def n_persons(self) -> int:
        return int(np.count_nonzero(self.rows_per_person))

    def by_person(self, shifts: Floats) -> Floats:
        """How far leaving out each person moves a score, given how far leaving out each row does."""
        rows_left = np.maximum(len(self) - self.rows_per_person, 1)
        centred = shifts - np.mean(shifts)
        return np.bincount(self.person, centred) * (len(self) - 1) / rows_left

    def variance(self, shifts: Floats) -> float:
        """The jackknife variance of a score, over persons."""
        return float(np.sum(self.by_person(shifts) ** 2)) * (1 - 1 / self.n_persons)

    def effective_size(self, among: NDArray[np.bool_] | slice = slice(None)) -> float:
        """How many equally weighted persons these rows are worth, if a person's rows were all alike."""
        totals = np.bincount(self.person[among], self.weight[among])
        return float(np.sum(totals) ** 2 / np.sum(totals**2))
