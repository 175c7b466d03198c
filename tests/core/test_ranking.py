import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from medomni.core.ranking import auc


def test_auc_equals_scikit_learns_with_ties_and_weights():
    random = np.random.default_rng(0)
    values, truth, weights = random.integers(0, 6, 80) / 5, random.random(80) < 0.3, random.random(80)
    assert auc(values, truth) == pytest.approx(roc_auc_score(truth, values))
    assert auc(values, truth, weights) == pytest.approx(roc_auc_score(truth, values, sample_weight=weights))
