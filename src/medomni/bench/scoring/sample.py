"""The answers and predictions of one target, as every metric takes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medomni.bench.stats.rows import Floats, Rows


@dataclass(frozen=True)
class Sample(Rows):
    """`truth`, `prediction`, `weight` and `person`, row by row. A prediction is NaN where it failed."""

    classes: tuple[int, ...] | None = None
    constant: float | None = None  # The best answer for anyone, as known from outside these rows.
    pool: Floats | None = None  # For a number, the answers of the pool that the rows were drawn from.

    @classmethod
    def of(
        cls,
        truth: ArrayLike,
        prediction: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        person: ArrayLike | None = None,
        classes: tuple[int, ...] | None = None,
        constant: float | None = None,
        pool: ArrayLike | None = None,
    ) -> "Sample":
        """Unless told otherwise, rows weigh the same and each is a person of its own."""
        answers = np.asarray(truth, dtype=np.float64)
        return cls(
            answers,
            np.asarray(prediction, dtype=np.float64),
            np.ones(len(answers)) if weight is None else np.asarray(weight, dtype=np.float64),
            np.arange(len(answers)) if person is None else np.unique(person, return_inverse=True)[1],
            classes,
            constant,
            None if pool is None else np.asarray(pool, dtype=np.float64),
        )

    def filled(self, answer: ArrayLike) -> Floats:
        """The predictions, with `answer` in place of each failure."""
        return np.where(self.failed, answer, self.prediction)

    @cached_property
    def failed(self) -> NDArray[np.bool_]:
        return np.isnan(self.prediction)
