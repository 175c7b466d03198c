"""Scores of a time to event, against hazardous, lifelines and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hazardous.metrics import brier_score_incidence, concordance_index_incidence
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from medomni.bench.scoring.metrics import CONCORDANCE
from medomni.bench.scoring.over_time import horizon_scores
from medomni.bench.scoring.sample import Sample
from tests.bench.scoring.courses import HORIZON, patients


def by_pairs(sample, failure):
    follow_up = sample.follow_up
    hours, outcome, risk, weight = sample.truth, sample.outcome, sample.prediction, sample.weight

    def followed(time):
        lost = [(hours == at) & (outcome == 0) for at in np.unique(hours[(outcome == 0) & (hours < time)])]
        return np.prod([1 - weight[now].sum() / weight[now | (hours > hours[now][0])].sum() for now in lost])

    inverse, right, every = [1 / followed(min(time, HORIZON)) for time in hours], 0, 0
    for i in np.flatnonzero(follow_up.is_case):
        for j in range(len(hours)):
            outlasts = hours[j] > hours[i] or (hours[j] == hours[i] and outcome[j] == 0)
            if outlasts or outcome[j] > 1:
                pair = weight[i] * weight[j] * inverse[i] * inverse[i if outlasts else j]
                every += pair
                right += pair * np.nan_to_num((np.sign(risk[i] - risk[j]) + 1) / 2, nan=failure)
    return right / every


def test_without_censoring_concordance_is_harrells():
    sample = patients(0, censoring=1e12, competing=1e12)
    expected = concordance_index(sample.truth, -sample.prediction, sample.truth <= HORIZON)
    assert CONCORDANCE.value(sample) == pytest.approx(expected)


@pytest.mark.parametrize("competing", [100, 1e12])
def test_the_scores_agree_with_other_libraries(competing):
    sample = patients(1, competing=competing)
    truth, risk = (
        pd.DataFrame({"event": sample.outcome, "duration": sample.truth}),
        sample.prediction[:, None],
    )
    grid, scores = np.array([HORIZON], float), horizon_scores(sample)
    expected = concordance_index_incidence(
        truth, np.c_[risk, risk], truth, time_grid=np.r_[0, grid], taus=grid
    )
    assert CONCORDANCE.value(sample) == pytest.approx(expected[0], abs=1e-4)
    assert scores["brier"] == pytest.approx(brier_score_incidence(truth, truth, risk, grid, 1)[0], abs=1e-4)
    known = (sample.outcome > 0) | (sample.truth > HORIZON)
    followed = (
        KaplanMeierFitter().fit(sample.truth, sample.outcome == 0).predict(sample.truth.clip(0, HORIZON))
    )
    cases = (sample.outcome == 1) & (sample.truth <= HORIZON)
    expected = roc_auc_score(cases[known], risk[known], sample_weight=1 / followed.to_numpy()[known])
    assert scores["time_dependent_auc"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_ties_weights_and_failures_count_as_pair_by_pair(seed):
    rng, drawn = np.random.default_rng(seed), patients(seed, 80)
    risk = np.where(rng.random(80) < 0.1, np.nan, drawn.prediction.round(1))
    hours = 8 * np.ceil(drawn.truth / 8)
    sample = Sample.of(hours, risk, weight=rng.uniform(1, 3, 80), outcome=drawn.outcome, horizon=HORIZON)
    assert CONCORDANCE.value(sample) == pytest.approx(by_pairs(sample, 0.5))
    assert CONCORDANCE.worst(sample) == pytest.approx(by_pairs(sample, 0))
    assert sample.follow_up.known_weight.sum() == pytest.approx(sample.weight.sum())


def test_shifts_are_those_of_leaving_a_patient_out():
    sample = patients(2, 40, censoring=1e12)
    without = [CONCORDANCE.value(sample.rows(np.arange(40) != row)) for row in range(40)]
    assert CONCORDANCE.shifts(sample) == pytest.approx(CONCORDANCE.value(sample) - np.array(without))


def test_the_interval_holds_the_uncensored_value_when_persons_repeat():
    truth = CONCORDANCE.value(patients(0, 30_000, censoring=1e12))
    low, high = np.array([CONCORDANCE.interval(patients(seed, 150, repeats=3)) for seed in range(1, 151)]).T
    assert np.mean((low <= truth) & (truth <= high)) > 0.9
    assert np.mean(high - low) < 0.25


def test_no_score_at_a_horizon_that_nobody_was_followed_to():
    assert not horizon_scores(Sample.of([1, 2, 3, 4], [0.9, 0.1, 0.5, 0.2], outcome=[1, 2, 1, 0], horizon=9))
