import numpy as np
from pytest import approx

from tests.perception.signals.reading import CGM, WATCH_BREATH, WATCH_HEART, WATCH_SPO2, labels, spans
from tests.perception.signals.synthetic import noise

MINUTES = np.arange(3 * 1440)
DAILY = np.cos(2 * np.pi * MINUTES / 1440)


def test_hypoglycaemia_needs_15_minutes_and_does_not_span_a_gap(encode):
    glucose = 120 + 30 * DAILY[::5]
    glucose[100:104] = glucose[200:202] = glucose[300:312] = 60
    glucose[302:310] = np.nan
    evidence = encode(CGM, 1 / 300, {"cgm": glucose})
    assert spans(evidence, "hypoglycaemia") == approx(np.array([[30000, 31200]]))
    assert labels(evidence)["coverage"] == approx(99, abs=0.2)


def test_resting_rate_and_daily_swing_despite_gaps_and_zeros(encode):
    rate = 75 + 15 * DAILY + noise(len(DAILY))
    rate[100:300], rate[1500:1600] = np.nan, 0
    found = labels(encode(WATCH_HEART, 1 / 60, {"heart-rate": rate}))
    assert [found["resting_heart_rate"], found["daily_amplitude"], found["days"]] == approx(
        [60, 15, 3], abs=0.3
    )
    assert found["coverage"] == approx(93, abs=0.3)


def test_part_of_a_day_gives_no_daily_figures(encode):
    found = labels(encode(WATCH_HEART, 1 / 60, {"heart-rate": 75 + 15 * DAILY[:400]}))
    assert not {"resting_heart_rate", "daily_amplitude"} & found.keys()


def test_breathing_and_saturation(encode):
    assert labels(encode(WATCH_BREATH, 1 / 60, {"resp-rate": 14 + 2 * DAILY}))["breathing_rate"] == 14
    assert labels(encode(WATCH_SPO2, 1 / 60, {"spo2": 92 + 4 * DAILY}))["time_under_90"] == approx(
        33.3, abs=0.1
    )
