import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from medomni.bench.scoring.sample import Sample
from medomni.bench.stats.calibration import calibration_slope, observed_over_expected


def test_the_slope_is_that_of_a_weighted_logistic_fit():
    random = np.random.default_rng(0)
    risk, weight = random.uniform(0.01, 0.9, 500), random.uniform(1, 5, 500)
    truth = random.random(500) < expit(0.6 * logit(risk) - 1)
    oracle = LogisticRegression(C=1e12, tol=1e-12).fit(logit(risk)[:, None], truth, weight)
    slope = calibration_slope(Sample.of(truth, risk, weight=weight))
    assert slope.value == pytest.approx(oracle.coef_[0, 0], abs=1e-5)


@pytest.mark.parametrize("measure", [calibration_slope, observed_over_expected])
def test_intervals_cover_the_truth_where_a_person_has_many_like_rows(measure):
    random, covered = np.random.default_rng(1), []
    for _ in range(200):
        risk = expit(random.normal(-1.5, 1, 200))
        person = np.repeat(np.arange(200), random.integers(1, 20, 200))
        truth = random.random(200) < risk
        low, high = measure(Sample.of(truth[person], risk[person], person=person)).interval
        covered.append(low <= 1 <= high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_there_is_no_slope_for_few_cases_or_risks_that_part_the_classes():
    truth = np.arange(40) < 20
    assert calibration_slope(Sample.of(truth, np.where(truth, 0.8, 0.2))) is None
    assert calibration_slope(Sample.of(truth, np.full(40, 0.5))) is None
    assert observed_over_expected(Sample.of(np.arange(40) < 3, np.full(40, 0.1))) is None
