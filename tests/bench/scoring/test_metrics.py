import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from medomni.bench.scoring.metrics import AUC, MAE, QWK, Metric
from medomni.bench.scoring.sample import Sample
from medomni.bench.stats import probability
from medomni.bench.stats.estimate import holm

NAN = float("nan")


@st.composite
def samples(draw, classes, failures=False):
    """Few distinct values, so that ties are common."""
    said = st.sampled_from([*np.linspace(classes[0], classes[-1], 11), *([NAN] * 3 if failures else [])])
    row = st.tuples(st.sampled_from(classes), said, st.sampled_from([1, 1, 2.5, 9]))
    truth, prediction, weight = zip(*draw(st.lists(row, min_size=4, max_size=25)), strict=True)
    assume(sorted(map(truth.count, set(truth)))[-2:][0] >= 2 and len(set(truth)) > 1)
    return Sample.of(truth, prediction, weight=weight, classes=classes)


@given(samples((0, 1)))
def test_binary_scores_equal_scikit_learn(sample):
    arguments, weight = (sample.truth, sample.prediction), {"sample_weight": sample.weight}
    assert AUC.value(sample) == pytest.approx(sk.roc_auc_score(*arguments, **weight), abs=1e-12)
    assert probability.brier(sample).value == pytest.approx(sk.brier_score_loss(*arguments, **weight))
    expected = sk.average_precision_score(*arguments, **weight)
    assert probability.average_precision(sample).value == pytest.approx(expected, abs=1e-12)
    observed, predicted = calibration_curve(*arguments, n_bins=10)
    unweighted = probability.calibration_error(Sample.of(*arguments), bins_equal=True)
    assert unweighted.value == pytest.approx(np.mean(np.abs(observed - predicted)), abs=1e-12)


@given(samples((0, 1, 2, 7)))
def test_qwk_and_mae_equal_scikit_learn(sample):
    nearest = [min(sample.classes[::-1], key=lambda one: abs(one - said)) for said in sample.prediction]
    kappa = sk.cohen_kappa_score(
        sample.truth, nearest, labels=list(sample.classes), weights="quadratic", sample_weight=sample.weight
    )
    error = sk.mean_absolute_error(sample.truth, sample.prediction, sample_weight=sample.weight)
    assert (QWK.value(sample), MAE.value(sample)) == pytest.approx((kappa, error), abs=1e-9)


@given(samples((0, 1), failures=True))
def test_a_pair_with_a_failure_counts_one_half_and_at_worst_nothing(sample):
    rows = list(zip(sample.truth, sample.prediction, sample.weight, strict=True))
    pairs = [(p, n, wp * wn) for tp, p, wp in rows for tn, n, wn in rows if tp > tn]
    for failure, measured in ((0.5, AUC.value(sample)), (0, AUC.worst(sample))):
        credit = [failure if np.isnan(p + n) else (p > n) + (p == n) / 2 for p, n, _ in pairs]
        assert measured == pytest.approx(np.average(credit, weights=[w for *_, w in pairs]))


def test_a_failure_gets_the_best_constant_and_at_worst_the_farthest_answer():
    numbers = Sample.of([1, 2, 3, 4, 50], [1, 2, 3, 4, NAN])
    assert (MAE.value(numbers), MAE.worst(numbers)) == pytest.approx((47 / 5, 49 / 5))
    truth = [0, 0, 1, 1, 2, 2]
    grades = Sample.of(truth, [NAN, 0, 1, 1, 2, NAN], classes=(0, 1, 2))
    expected = [
        sk.cohen_kappa_score(truth, [a, 0, 1, 1, 2, b], weights="quadratic") for a, b in ((1, 1), (2, 0))
    ]
    assert [QWK.value(grades), QWK.worst(grades)] == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "classes"), [(AUC, (0, 1)), (QWK, (0, 1, 2)), (MAE, (0, 1, 2, 7))])
@given(data=st.data())
def test_closed_forms_equal_leaving_each_row_out(metric, classes, data):
    sample = data.draw(samples(classes, failures=metric is AUC))
    assert metric.shifts(sample) == pytest.approx(Metric.shifts(metric, sample), abs=1e-9)


@pytest.mark.parametrize(("metric", "classes"), [(AUC, (0, 1)), (QWK, (0, 1, 2)), (MAE, (0, 1, 2, 7))])
@given(data=st.data())
def test_an_interval_has_width_and_holds_its_score(metric, classes, data):
    sample = data.draw(samples(classes, failures=True))
    for one in (sample, sample.predicting(sample.truth), sample.predicting(NAN), sample.predicting(1)):
        low, high = metric.interval(one)
        assert metric.lowest <= low <= metric.value(one) <= high <= metric.highest
        assert high - low > 0.01
        assert (metric.value(one) - metric.worst(one)) * (1 if metric.higher_is_better else -1) >= -1e-12


def test_a_balanced_cohort_gets_the_plain_newcombe_interval():
    sample = Sample.of([0] * 10 + [1] * 10, [*range(10), *np.arange(10) + 2.5])
    for limit in AUC.interval(sample):
        variance = limit * (1 - limit) * (1 + 9 * (1 - limit) / (2 - limit) + 9 * limit / (1 + limit)) / 100
        assert abs(AUC.value(sample) - limit) / variance**0.5 == pytest.approx(1.959964)


@pytest.mark.parametrize("metric", [AUC, QWK, MAE])
@pytest.mark.parametrize("noise", [0, 0.6])
def test_copies_of_a_person_do_not_narrow_the_interval(metric, noise):
    truth = np.arange(60) % 2
    said = truth + np.random.default_rng(0).normal(0, noise, 60)
    once = metric.interval(Sample.of(truth, said))
    copied = Sample.of(np.tile(truth, 6), np.tile(said, 6), person=np.tile(np.arange(60), 6))
    assert metric.interval(copied) == pytest.approx(once, abs=0.015)


def test_confident_mistakes_widen_the_interval_to_delongs():
    truth = np.arange(4000) % 2
    said = np.where(np.arange(4000) % 20 == 1, -99, 4 * truth + np.random.default_rng(0).normal(size=4000))
    pairs = said[truth == 1, None] > said[truth == 0]
    delong = sum(pairs.mean(axis=axis).var(ddof=1) / 2000 for axis in (0, 1)) ** 0.5
    assert np.ptp(AUC.interval(Sample.of(truth, said))) == pytest.approx(2 * 1.96 * delong, rel=0.01)


def test_a_bin_of_positives_alone_may_hide_the_negatives_that_weigh_more():
    truth = np.arange(20) < 10
    sample = Sample.of(truth, np.where(np.arange(20) < 3, 0.95, 0.05), weight=np.where(truth, 1, 9))
    top, sampled = (
        probability.calibration_bins(sample)[-1],
        stats.binomtest(3, 3).proportion_ci(method="wilson"),
    )
    assert (top.observed, top.low) == pytest.approx((1, sampled.low / (sampled.low + 9 * (1 - sampled.low))))


def test_holm_corrects_step_by_step():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
