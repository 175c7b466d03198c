"""Nothing is measured on a signal that holds nothing."""

from importlib.util import find_spec

import numpy as np
import pytest

from medomni.perception.encoder import Unusable
from medomni.perception.encoders.signals.breaths import find_breathing
from medomni.perception.encoders.signals.heartbeats import find_beats
from medomni.perception.encoders.signals.pressure import pleth_pulses
from medomni.perception.encoders.signals.traces import Trace
from tests.perception.signals import reading
from tests.perception.signals.synthetic import clock, noise

# Channels, rate, seconds, and a plausible level and spread, so that no range check does the work.
LEADS = ["I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"]
CASES = {
    reading.ECG: (["ii", "v"], 250, 60, 0, 0.3),
    reading.SINGLE_LEAD: (["ecg"], 200, 60, 0, 300),
    reading.TWELVE: (["I", "II", "V1", "V5"], 500, 10, 0, 0.3),
    reading.WAVEFORM: (LEADS, 500, 10, 0, 0.3),
    reading.ABP: (["ABP"], 125, 60, 80, 15),
    reading.VENOUS: (["CVP", "PAP"], 125, 60, 15, 3),
    reading.PPG: (["pleth"], 100, 60, 0, 1),
    reading.IMPEDANCE: (["Resp"], 62.5, 300, 0, 1),
    reading.FLOW: (["thermistor"], 20, 300, 0, 1),
    reading.BELTS: (["thorax", "abdomen"], 50, 300, 0, 1),
    reading.CO2: (["etco2-waveform", "etco2-scalar"], 20, 300, 35, 8),
    reading.PSG: (["ecg", "pleth", "thx"], 200, 120, 0, 1),
    reading.SPO2: (["spo2"], 10, 600, 94, 2),
    reading.PULSE: (["pulse"], 10, 600, 70, 5),
    reading.POSITION: (["position"], 10, 600, 3, 1),
    reading.CHIN: (["chin1-chin2"], 200, 120, 0, 10),
    reading.LIMBS: (["leg-left"], 200, 120, 0, 10),
    reading.EYES: (["e1-m2", "e2-m1"], 200, 120, 0, 30),
    reading.SNORE: (["snore"], 200, 120, 0, 10),
    reading.SLEEP: (["c4-m1"], 100, 600, 0, 30),
    reading.CTG: (["FHR", "UC"], 4, 1800, 135, 12),
    reading.CGM: (["cgm"], 1 / 300, 86400, 130, 25),
    reading.WATCH_HEART: (["heart-rate"], 1 / 60, 36000, 75, 8),
    reading.WATCH_BREATH: (["resp-rate"], 1 / 60, 36000, 15, 2),
    reading.WATCH_SPO2: (["spo2"], 1 / 60, 36000, 93, 2),
}


@pytest.mark.parametrize("encoder", CASES)
def test_flat_empty_short_and_noise_are_unhealthy(encode, encoder):
    if encoder == reading.SLEEP and not find_spec("yasa"):
        pytest.skip("needs the extra `sleep`")
    names, rate, seconds, level, spread = CASES[encoder]
    count = round(rate * seconds)
    kinds = {
        "flat": lambda seed: np.zeros(count),
        "empty": lambda seed: np.full(count, np.nan),
        "short": lambda seed: noise(count, seed=seed)[:3],
        "sparse": lambda seed: np.where(np.arange(count) % 2, np.nan, noise(count, seed=seed)),
        "noise": lambda seed: noise(count, seed=seed),
    }
    for kind, make in kinds.items():
        evidence = encode(
            encoder, rate, {name: level + spread * make(seed) for seed, name in enumerate(names)}
        )
        assert not evidence.healthy and evidence.notes, (kind, evidence.outputs)


@pytest.mark.parametrize("find", [find_beats, pleth_pulses, find_breathing])
def test_no_cycles_in_coloured_noise_spikes_or_hum(find):
    signals = [noise(75000, colour, seed) for colour in ("pink", "brown") for seed in range(4)]
    signals += [np.random.default_rng(0).standard_t(2, 75000), np.sin(2 * np.pi * 50.1 * clock(300, 250))]
    for signal in signals:
        with pytest.raises(Unusable):
            find(Trace(signal, 250))
