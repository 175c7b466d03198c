"""Real recordings drop out, stick, jump and end early. None of that may crash an encoder."""

import numpy as np
import pytest

from medomni.core.families.data import Channel, Signals
from medomni.core.families.reading import read_signals
from medomni.perception.catalogue import Catalogue
from medomni.perception.encoder import Job, Unusable
from medomni.studio.preview.dummy_files import Patient, write_family
from tests.perception.signals.reading import CGM, SLEEP, WAVEFORM
from tests.perception.signals.test_unusable import CASES

ROUNDS = 30
WAVEFORMS = [encoder for encoder in CASES if encoder not in (CGM, SLEEP) and "wearable" not in encoder]


def damaged(channel, share, step, random):
    step *= random.choice([1, 2], p=[0.95, 0.05])
    values = channel.values[: int(share * len(channel.values)) : step].copy()
    for _ in range(random.integers(5)):
        start = random.integers(len(values) + 1)
        part = values[start : start + int(len(values) * random.random() ** 3)]
        part[:] = random.choice([np.nan, 0, 90]) + random.choice([0, 0, 30]) * random.normal(size=len(part))
    values[random.random(len(values)) < random.choice([0, 0, 0.001, 0.1])] = np.nan
    return Channel(channel.name, channel.rate_hz / step, values, channel.unit, random.choice([0, 0, 7.3]))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("encoder", WAVEFORMS)
def test_a_damaged_recording_is_measured_or_refused(encoder, workspace, tmp_path, monkeypatch):
    family, _, name = encoder.partition("__")
    path = write_family(family, tmp_path / "whole", Patient(seed=1, severity=1.5), seconds=CASES[encoder][2])
    whole, function = read_signals(family, path), Catalogue(workspace).encoder(name).function
    random, measured = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        share, step = random.choice([1, 1, random.random()]), random.choice([1, 1, 1, 2, 5, 40])
        # With all twelve leads hit, none would be left; and `waveform` needs every one.
        hit = random.permutation(list(whole.channels))[: 1 if encoder == WAVEFORM else 3]
        signals = Signals(
            whole.channels | {str(one): damaged(whole.channels[one], share, step, random) for one in hit}
        )
        monkeypatch.setattr(
            "medomni.perception.encoders.signals.reporting.read_signals", lambda *_, signals=signals: signals
        )
        try:
            findings = function(Job(path, family, {"all_events": True}))
        except Unusable:
            continue
        measured += 1
        assert all(
            0 <= label.value <= 100
            for label in findings.labels
            if "time" in label.label and label.unit == "%"
        )
        assert all(0 <= event.t_start <= event.t_end for event in findings.events)
    assert measured
