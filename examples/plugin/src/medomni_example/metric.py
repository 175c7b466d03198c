"""Root mean squared error. MedOmni adds the interval and the paired comparison."""

import numpy as np

from medomni.bench.scoring.metrics import Metric
from medomni.bench.scoring.sample import Sample


class Rmse(Metric):
    perfect, lowest, higher_is_better = 0, 0, False

    def value(self, sample: Sample) -> float:
        said = sample.filled(np.average(sample.truth, weights=sample.weight))  # A failure earns chance.
        return float(np.average((said - sample.truth) ** 2, weights=sample.weight) ** 0.5)

    def worst(self, sample: Sample) -> float:
        low, high = sample.truth.min(), sample.truth.max()
        farthest = np.where(sample.truth < (low + high) / 2, high, low)
        return self.value(sample.predicting(sample.filled(farthest)))


RMSE = Rmse()
