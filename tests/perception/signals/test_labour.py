"""The cardiotocogram, on a labour whose truth is known."""

import numpy as np
from pytest import approx

from tests.perception.signals.reading import CTG, labels, spans
from tests.perception.signals.synthetic import clock, during

T = clock(3600, 4)
PEAKS = np.arange(120, 3600, 200)
WAVER = 4 * np.sin(2 * np.pi * T / 12)


def triangles(centres, half_width):
    return sum(np.maximum(1 - np.abs(T - centre) / half_width, 0) for centre in centres)


def labour(lag=35):
    """Two accelerations in the first half hour, and a deceleration after each contraction of the second."""
    heart = 140 + WAVER + 25 * triangles([400, 1000], 25) - 50 * triangles(PEAKS[PEAKS > 1800] + lag, 30)
    return {"FHR": heart, "UC": 10 + 50 * triangles(PEAKS, 40) + WAVER / 4}


def test_baseline_variability_excursions_and_contractions(encode):
    evidence = encode(CTG, 4, labour(), all_events=True)
    found, last = labels(evidence), "last_30_min"
    assert [found["baseline"], found["baseline_lowest", last]] == approx([140, 140], abs=1.5)
    assert found["variability"] == approx(8, abs=1.5) and found["signal_loss"] == 0
    assert [found["accelerations"], found["accelerations", last]] == approx([2, 0])
    assert [found["decelerations"], found["decelerations", last]] == approx([9, 18])
    assert found["deceleration_area", last] == approx(18 * 50 * 30 / 60, rel=0.07)
    assert found["contractions"] == approx(3) and len(spans(evidence, "contraction")) == len(PEAKS)
    assert [found["contractions_with_late"], found["contractions_with_late", last]] == [50, 100]
    assert found["deceleration_lag"] == approx(35, abs=3)
    early = labels(encode(CTG, 4, labour(lag=0)))
    assert [early["contractions_with_deceleration", last], early["contractions_with_late", last]] == [100, 0]


def test_lost_or_halved_signal_is_no_deceleration_and_a_long_fall_is_prolonged(encode):
    heart = 140 + WAVER - 50 * during(T, [(2000, 2240)])
    heart[during(T, [(300, 660), (3000, 3600)])] = 0
    heart[during(T, [(900, 903)])] /= 2
    evidence = encode(CTG, 4, {"FHR": heart, "UC": np.zeros(len(T))})
    found = labels(evidence)
    assert spans(evidence, "deceleration") == approx(np.array([[2000, 2240]]), abs=5)
    assert found["prolonged_decelerations"] == 1 and found["baseline_lowest"] == approx(140, abs=1.5)
    assert found["signal_loss"] == approx(100 * 363 / 3000, abs=0.1)
    assert found["time_under_110", "last_30_min"] == approx(100 * 240 / 1800, abs=0.1)
    assert "contractions" not in found and "UC: the signal is flat." in evidence.notes
