"""Every signal encoder measures a part of a recording when asked."""

import numpy as np
import pytest
from pytest import approx

from medomni.core.families.registry import get_family
from medomni.perception.api import encode as encode_file
from medomni.perception.catalogue import Catalogue
from medomni.studio.preview.dummy_files import Patient, write_family
from tests.perception.signals.reading import CGM, DIAGNOSIS, ECG, labels, spans
from tests.perception.signals.synthetic import clock, ecg, noise

TIMES = np.append(np.arange(0.5, 60, 1), np.arange(60.2, 119.5, 0.5))


def test_each_encoder_of_signals_has_the_options(workspace):
    cards = [card for encoder in Catalogue(workspace).all() for card in encoder.cards.values()]
    signals = [card for card in cards if get_family(card.family).kind == "signals"]
    assert len(signals) > 20 and all({"start", "until"} <= card.options.keys() for card in signals)


@pytest.mark.parametrize(
    ("window", "first", "last", "rate"),
    [({"until": 40}, 0, 40, 60), ({"start": 70, "until": 100}, 70, 100, 120), ({"start": -30}, 90, 120, 120),
     ({"start": -500, "until": -80}, 0, 40, 60)],
)  # fmt: skip
def test_only_the_window_is_measured_and_events_keep_their_times(encode, window, first, last, rate):
    evidence = encode(
        ECG, 250, {"ii": ecg(TIMES, 120, qt=0.3) + 0.01 * noise(30000)}, all_events=True, **window
    )
    assert spans(evidence, "beat")[:, 0] == approx(TIMES[(first < TIMES) & (last > TIMES)] + 0.03, abs=0.02)
    assert labels(evidence)["heart_rate"] == approx(rate, abs=0.5)
    assert labels(evidence)["analysed_time"] == last - first and not evidence.notes


@pytest.mark.parametrize("window", [{"start": 130}, {"start": 50, "until": 20}, {"until": -200}])
def test_an_empty_window_says_so(encode, window):
    evidence = encode(ECG, 250, {"ii": ecg(TIMES, 120)}, **window)
    assert not evidence.healthy and "none of the recording's 120 s" in evidence.notes[0]


def test_readings_take_a_window_too(encode):
    t = clock(2 * 86400, 1 / 300)
    glucose = np.where(t < 86400, 110, 200) + 10 * np.sin(t * np.pi / 7200)
    assert labels(encode(CGM, 1 / 300, {"cgm": glucose}, start=-80000))["glucose_mean"] == approx(200, abs=1)


def test_the_window_reaches_the_encoder_that_another_builds_on(tmp_path):
    path = write_family("ecg-12lead-500hz-mv", tmp_path / "ecg", Patient(seed=1), seconds=20)
    assert encode_file(path, DIAGNOSIS, {"start": 10}).healthy
    assert "less than 5 s" in encode_file(path, DIAGNOSIS, {"start": 17}).notes[0]
