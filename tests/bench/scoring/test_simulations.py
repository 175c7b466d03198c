"""The intervals and tests keep their promises. A quick run allows for its own sampling error."""

from functools import partial

import numpy as np
import pytest

from medomni.bench.scoring.planning import plan_precision
from medomni.bench.stats import probability
from medomni.core.errors import UsageError
from tests.bench.scoring import simulation
from tests.bench.scoring.pools import Outcome
from tests.bench.scoring.simulation import (
    HARD_POPULATIONS,
    MEASUREMENTS,
    OUTCOMES,
    POPULATIONS,
    SIZES,
    Binary,
)

QUICK, FULL = 150, 2000
EVERYONE = POPULATIONS | HARD_POPULATIONS
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[QUICK, pytest.param(FULL, marks=pytest.mark.slow)])
def trials(request):
    return request.param


def slack(trials):
    return 0 if trials == FULL else 2 * (0.05 * 0.95 / trials) ** 0.5


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", EVERYONE)
def test_intervals_cover_the_truth(name, n, trials):
    covered = simulation.coverage(EVERYONE[name], n, trials)
    assert covered >= 0.92 - slack(trials)
    # Near a perfect AUC the lower limit allows for confident mistakes, which this population does not make.
    assert n == 20 or covered <= (0.985 if name == "AUC 0.97" else 0.98) + slack(trials)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", POPULATIONS)
def test_no_difference_is_seldom_claimed(name, n, trials):
    assert simulation.false_claims(POPULATIONS[name], n, trials) <= 0.06 + slack(trials)


@pytest.mark.parametrize("n", [20, pytest.param(50, marks=pytest.mark.slow), 200])
def test_sets_repetitions_and_differences(n, trials):
    for covered in (simulation.set_coverage, simulation.drifting_coverage, simulation.repeated_coverage):
        assert covered(n, trials) >= 0.92 - slack(trials)
    assert simulation.difference_coverage(Binary(0.9), Binary(0.75), n, trials) >= 0.92 - slack(trials)
    two_repetitions = partial(simulation.drifting_false_claims, reps=2)
    for claimed in (simulation.set_false_claims, simulation.drifting_false_claims, two_repetitions):
        assert claimed(n, trials) <= 0.06 + slack(trials)


def test_a_calibrated_model_is_seldom_called_miscalibrated(trials):
    assert simulation.calibrated_coverage(200, trials) >= 0.92 - slack(trials)


def test_the_planned_n_detects_the_difference(trials):
    plan = plan_precision("auc", [0, 1] * 10, (0, 1), difference=0.1)
    assert 0.75 - slack(trials) <= simulation.power(Binary(0.8), Binary(0.7), plan.n_needed, trials) <= 0.9


@pytest.mark.parametrize(
    ("metric", "population"),
    [("auc", Binary(0.75)), ("qwk", simulation.Ordinal(1.8)), ("mae", simulation.Numeric("exponential"))],
)
def test_the_planned_width_is_the_one_met(metric, population):
    rng = np.random.default_rng(0)
    samples = [population.draw(rng, 200)[0] for _ in range(50)]
    width = np.mean([np.ptp(population.metric.interval(sample)) for sample in samples])
    assert plan_precision(metric, samples[0].truth, samples[0].classes).width == pytest.approx(
        width, rel=0.15
    )


def test_planning_refuses_what_has_no_answer():
    assert plan_precision("auc", [1, 1], (0, 1)) is None
    with pytest.raises(UsageError, match=r"at most 0\.5"):
        plan_precision("auc", [0, 1], (0, 1), difference=5)


@pytest.mark.parametrize("n", [20, 50])
@pytest.mark.parametrize("name", MEASUREMENTS)
def test_skewed_answers_keep_their_coverage_and_earn_no_false_verdict(name, n):
    assert simulation.coverage(MEASUREMENTS[name], n, QUICK) >= 0.92 - slack(QUICK)
    assert simulation.false_claims(MEASUREMENTS[name], n, QUICK) <= 0.07


def test_the_tail_of_real_creatinine_is_allowed_for(real_data):
    for pool in simulation.creatinine_pools(real_data).values():
        assert simulation.coverage(pool, 20, QUICK) >= 0.92 - slack(QUICK)
        assert simulation.false_claims(pool, 20, QUICK) <= 0.07
        assert simulation.loses_to_a_crash(pool, 20, QUICK) <= 0.12
    assert simulation.skewed_set_false_claims(20, QUICK) <= 0.07


@pytest.mark.parametrize("name", OUTCOMES)
def test_reweighted_scores_hold_the_pools_truth_or_are_null(name):
    for measure in (probability.brier, probability.calibration_error):
        assert simulation.probability_coverage(measure, OUTCOMES[name], 20, QUICK) >= 0.92 - slack(QUICK)
    for n in (20, 200):
        excess = simulation.precision_excess(OUTCOMES[name], n, QUICK)
        assert excess is None or abs(excess) <= 0.2


def test_average_precision_is_given_where_it_can_be():
    for name, n in (("50% positive, AUC 0.6", 20), ("30% positive", 200), ("10% positive", 600)):
        covered = simulation.probability_coverage(probability.average_precision, OUTCOMES[name], n, QUICK)
        assert covered >= 0.92 - slack(QUICK)


def test_the_planned_n_allows_for_weights():
    good, poor = (Outcome(0.137, auc, balanced_on=0.009) for auc in (0.8, 0.7))
    (cohort,) = good.draw(np.random.default_rng(0), 2000)
    plan = plan_precision("auc", cohort.truth, (0, 1), weight=cohort.weight)
    assert "(an effective 1,0" in plan.sentence
    assert 0.8 - 2 * slack(QUICK) <= simulation.power(good, poor, plan.n_needed, QUICK) <= 0.92


@pytest.mark.parametrize("measure", [probability.brier, probability.calibration_error])
def test_a_cohort_that_barely_has_five_in_a_class_keeps_its_coverage(measure):
    assert simulation.probability_coverage(measure, Outcome(0.1, balanced_on=None, fewest=5), 20, 100) >= 0.92


def test_the_patients_needed_for_a_skewed_number_do_not_depend_on_the_cohorts_size():
    pool = MEASUREMENTS["MAE, log-normal, tail missed"]
    settled = np.median(simulation.needed(pool, 2000, 20))
    for n in (20, 50):
        low, high = np.percentile(simulation.needed(pool, n, QUICK), [10, 90])
        assert settled / 2.5 < low and high < 2.5 * settled
