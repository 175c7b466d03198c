"""The checks' own statistics, against SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from medomni.core.ranking import auc
from medomni.studio.build.leaks import quick_model, ranks, signs


def test_ranks_correlation_and_auc():
    rng = np.random.default_rng(0)
    x, y = rng.integers(9, size=200).astype(float), rng.normal(size=200)
    assert ranks.correlation(ranks.ranks(x), ranks.ranks(x + y))[0] == pytest.approx(
        stats.spearmanr(x, x + y)[0]
    )
    assert auc(ranks.ranks(x), y > 0) == pytest.approx(roc_auc_score(y > 0, x))


def test_a_group_in_one_class_has_the_binomial_p():
    died = np.arange(200) < 50
    future = signs.Future({"death": died}, {}, died.astype(int))
    sign = next(signs.of_flag("X", np.arange(200) < 20, future))
    odds = 3 * 30.5 / 150.5
    assert sign.p == pytest.approx(stats.binom.sf(19, 20, odds / (1 + odds)))


def test_the_quick_model_leaves_each_patient_out():
    rng = np.random.default_rng(1)
    x = rng.normal(size=60)
    is_positive = x + rng.normal(size=60) > 0
    z, y = stats.zscore(stats.rankdata(x))[:, None], is_positive - is_positive.mean()
    left_out = [
        Ridge(10, fit_intercept=False).fit(np.delete(z, i, 0), np.delete(y, i)).predict(z[[i]])[0]
        for i in range(60)
    ]
    (gain,) = quick_model.gains([], [[x]], is_positive)
    assert gain == pytest.approx(roc_auc_score(is_positive, left_out) - 0.5, abs=1e-3)


def test_the_absence_of_a_rare_risk_is_not_in_one_class_while_it_holds_most_deaths():
    patient = np.arange(3000)
    has, dies = patient < 10, (patient < 5) | (patient >= 2975)
    future = signs.Future({"death": dies}, {}, dies.astype(np.int64))
    assert all(sign.p == 1 for sign in signs.of_flag("a block", has, future))
