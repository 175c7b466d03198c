"""Alarm scores, against the challenge's definition written out hour by hour."""

import numpy as np
import pytest

from medomni.bench.stats import alarms
from tests.bench.scoring.courses import as_rows, ward


def earned(labels, raised):
    """One stay's utility, from the table in Reyna et al. 2020."""
    onset, total = labels.index(1) + 6 if 1 in labels else None, 0
    for hour, alarm in enumerate(raised):
        if onset is None:
            total += -0.05 if alarm else 0
        elif (d := hour - onset) <= -6:
            total += max((d + 12) / 6, -0.05) if alarm else 0
        elif d <= 3:
            total += (3 - d) / 9 if alarm else -2 * (d + 6) / 9
    return total


def normalised(stays, raised):
    def total(choose):
        return sum(earned(labels, choose(labels, own)) for labels, own in zip(stays, raised, strict=True))

    def best(labels, _):
        return [1 in labels and -12 <= hour - labels.index(1) - 6 <= 3 for hour in range(len(labels))]

    silent = total(lambda labels, _: [0] * len(labels))
    return (total(lambda _, own: own) - silent) / (total(best) - silent)


def test_the_transcription_gives_the_organisers_example():
    assert earned([0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 1, 1]) == pytest.approx(3.3889, abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_utility_is_the_challenges(seed):
    stays, raised = ward(np.random.default_rng(seed), 60)
    assert alarms.utility(*as_rows(stays, raised)).value == pytest.approx(normalised(stays, raised))


def test_the_interval_of_utility_is_clustered_by_person():
    rng = np.random.default_rng(0)
    truth = alarms.utility(*as_rows(*ward(rng, 8000))).value
    low, high = np.array([alarms.utility(*as_rows(*ward(rng, 100))).interval for _ in range(150)]).T
    assert np.mean((low <= truth) & (truth <= high)) > 0.9
    assert np.mean(high - low) < 0.3


def test_lead_time_counts_from_the_first_alarm_in_time():
    """Each onset is at hour 20. An alarm at hour 2 is too early, and one at hour 20 too late."""
    hours = [(2, 8, 9), (10,), (15, 19), (19,), (17,), (2, 20), ()]
    stays = [[0] * 14 + [1] * 9 for _ in hours]
    rows, to_onset = as_rows(stays, [np.isin(np.arange(23), own) for own in hours])
    warned, lead = alarms.warnings(rows, to_onset, rows.person)
    assert (warned.value, lead.value) == pytest.approx((5 / 7, (12 + 10 + 5 + 1 + 3) / 5))
    assert alarms.per_day(rows, 1).value == pytest.approx(10 / (7 * 23 / 24))


def test_the_threshold_is_where_an_alarm_breaks_even():
    stays = [[0] * 20 + [1] * 10, [0] * 50]
    rows, to_onset = as_rows(stays, [np.zeros(len(own)) for own in stays])
    for_a_case = earned(stays[0], [1] * 30) - earned(stays[0], [0] * 30) + 30 * 0.05
    assert alarms.threshold(rows.truth, to_onset) * for_a_case / 10 == pytest.approx(0.05)
