"""What a learner is given and gives back. Each is a module with `fit` and `scores`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Protocol

from numpy.typing import NDArray

from medomni.bench.models.features import Matrix
from medomni.bench.models.objectives import Objective
from medomni.core.contracts.saved_model import Feature
from medomni.core.timeline.series import Floats, Mask

Weights = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Part:
    matrix: Matrix
    labels: Floats  # Scaled by the objective.


@dataclass(frozen=True)
class Problem:
    objective: Objective
    features: Sequence[Feature]
    train: Part
    tuning: Part | None  # None when it is too small to choose anything by.
    pretrained: Weights
    seed: int

    def only(self, kept: Mask) -> "Problem":
        """The same, with some of the features."""
        return replace(
            self,
            features=list(compress(self.features, kept)),
            train=Part(self.train.matrix[:, kept], self.train.labels),
            tuning=self.tuning and Part(self.tuning.matrix[:, kept], self.tuning.labels),
        )


@dataclass(frozen=True)
class Fit:
    weights: Weights
    settings: dict[str, float]
    importance: Floats  # For each feature, on any scale.


class Learner(Protocol):
    def fit(self, problem: Problem) -> Fit: ...

    def scores(self, weights: Weights, matrix: Matrix) -> Floats: ...
