"""The intervals and tests keep their promises. A quick run allows for its own sampling error."""

from functools import partial

import numpy as np
import pytest

from medomni.bench.scoring.planning import plan_precision
from medomni.bench.stats import probability
from medomni.core.errors import UsageError
from tests.bench.scoring import simulation
from tests.bench.scoring.simulation import HARD_POPULATIONS, POPULATIONS, SIZES, Binary

FULL = 2000
EVERYONE = POPULATIONS | HARD_POPULATIONS
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[150, pytest.param(FULL, marks=pytest.mark.slow)])
def trials(request):
    return request.param


def slack(trials):
    return 0 if trials == FULL else 2 * (0.05 * 0.95 / trials) ** 0.5


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", EVERYONE)
def test_intervals_cover_the_truth(name, n, trials):
    covered = simulation.coverage(EVERYONE[name], n, trials)
    assert covered >= 0.92 - slack(trials)
    assert n == 20 or covered <= 0.98 + slack(trials)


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


@pytest.mark.parametrize(
    "measure", [probability.average_precision, probability.brier, probability.calibration_error]
)
def test_reweighted_intervals_cover_the_pools_truth(measure, trials):
    assert simulation.probability_coverage(measure, 50, trials) >= 0.92 - slack(trials)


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
