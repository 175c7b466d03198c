import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from medomni.bench.scoring.sample import Sample
from medomni.bench.stats.probability import min_sensitivity_precision


def drawn(rng, size):
    truth = (rng.random(size) < 0.15).astype(float)
    return truth, 1 / (1 + np.exp(-(1.5 * truth + rng.normal(size=size))))


@pytest.mark.parametrize("digits", [0, 1, 6])
def test_it_is_the_best_lesser_on_scikit_learns_curve(digits):
    rng = np.random.default_rng(digits)
    (truth, said), weight = drawn(rng, 300), rng.uniform(1, 3, 300)
    precision, recall, _ = precision_recall_curve(truth, said.round(digits), sample_weight=weight)
    value, (low, high) = min_sensitivity_precision(Sample.of(truth, said.round(digits), weight=weight))
    assert value == pytest.approx(np.minimum(precision, recall).max())
    assert low < value < high


def test_its_interval_covers_the_populations_value():
    rng = np.random.default_rng(0)
    true = min_sensitivity_precision(Sample.of(*drawn(rng, 300_000))).value
    intervals = [min_sensitivity_precision(Sample.of(*drawn(rng, 500)))[1] for _ in range(400)]
    assert np.mean([low <= true <= high for low, high in intervals]) >= 0.93
