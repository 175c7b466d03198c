"""Fibrillation, flutter, odd beats and pauses, on signals whose truth is known."""

import numpy as np
import pytest
from pytest import approx

from tests.perception.signals.reading import ECG, TWELVE, labels, spans
from tests.perception.signals.synthetic import bump, clock, during, ecg, noise, repeated
from tests.perception.signals.test_heart import dirty, twelve_leads

CHAOS = np.cumsum(np.random.default_rng(1).lognormal(np.log(0.75), 0.2, 150))


def broad(times, seconds):
    return repeated(lambda t: -1.2 * bump(t, 0, 0.15) + 0.4 * bump(t, 0.15, 0.42), times, seconds, 250)


def sawtooth(seconds, rate):
    return np.interp(clock(seconds, rate) * 5 % 1, [0, 0.7, 1], [0.15, -0.15, 0.15])


def test_an_irregular_rhythm_is_fibrillation_only_without_p_waves(encode):
    for p, expected in ((0.15, 0), (0, 100)):
        found = labels(encode(ECG, 250, {"ii": dirty(ecg(CHAOS, CHAOS[-1] + 0.5, p=p))}))
        assert (found["irregular_time"], found["fibrillation_time"]) == approx((100, expected), abs=10)
    assert found["premature_beats"] == 0


def test_ventricular_beats_are_counted_when_a_little_early_and_make_no_fibrillation(encode):
    random, times = np.random.default_rng(0), np.arange(0.5, 119, 0.8)
    odd = random.random(len(times)) < 0.34
    early = times[odd] - random.uniform(0.1, 0.25, odd.sum())
    lead = dirty(ecg(times[~odd], 120, p=0.03) + broad(early - 0.04, 120))
    evidence = encode(ECG, 250, {"ii": lead}, all_events=True)
    found = labels(evidence)
    assert found["premature_beats"] == approx(100 * odd.mean(), abs=3)
    assert np.abs(spans(evidence, "premature_beat")[:, :1] - early).min(axis=1).max() < 0.12
    assert found["irregular_time"] == found["fibrillation_time"] == 0


@pytest.mark.parametrize("waves_to_a_beat", [2, 3, 4])
def test_flutter_is_told_from_a_sinus_rhythm_of_the_same_rate(encode, waves_to_a_beat):
    times = np.arange(0.5, 59.5, 0.2 * waves_to_a_beat)
    shape = {"qt": 0.3, "pr": 0.13}
    flutter = encode(ECG, 250, {"ii": dirty(ecg(times, 60, p=0, t_wave=0.04, **shape) + sawtooth(60, 250))})
    assert labels(flutter)["flutter_time"] > 90 and len(spans(flutter, "flutter")) == 1
    assert labels(encode(ECG, 250, {"ii": dirty(ecg(times, 60, **shape))}))["flutter_time"] == 0


def test_flutter_has_no_pr(encode):
    leads = twelve_leads(np.arange(0.4, 9.6, 0.8), p=0, t_wave=0.05)
    evidence = encode(TWELVE, 500, {name: lead + sawtooth(10, 500) for name, lead in leads.items()})
    assert "pr" not in labels(evidence) and "flutter" in evidence.notes[0]


@pytest.mark.parametrize("loss", ["stuck", "drifting", "muted", "only this lead"])
def test_a_lost_lead_is_no_pause(encode, loss):
    times, t = np.arange(0.5, 59.5, 0.8), clock(60, 250)
    lost = during(t, [(22.6, 25.9)])
    leads = {"ii": dirty(ecg(times[(times < 22.6) | (times > 25.9)], 60))}
    assert len(spans(encode(ECG, 250, leads), "pause")) == 1
    if loss == "only this lead":
        leads["v"] = dirty(ecg(times, 60), seed=1)
    elif loss == "drifting":
        leads["ii"] += 3 * bump(t, 22.6, 25.9) ** 2
    else:
        level = np.linspace(*leads["ii"][lost][[0, -1]], lost.sum())
        leads["ii"][lost] = level[0] if loss == "stuck" else level + 0.002 * noise(lost.sum())
    evidence = encode(ECG, 250, leads)
    assert not len(spans(evidence, "pause")) and labels(evidence)["longest_rr"] < 1
