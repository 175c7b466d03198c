import numpy as np
import pytest
from pytest import approx

from tests.perception.signals import synthetic
from tests.perception.signals.reading import ABP, ECG, PPG, SINGLE_LEAD, TWELVE, VENOUS, labels, spans
from tests.perception.signals.synthetic import clock, during, ecg, noise, pulse_wave

LIMB_ANGLES = {"I": 0, "II": 60, "III": 120, "aVR": -150, "aVL": -30, "aVF": 90}


def dirty(clean, rate=250, seed=0):
    t = np.arange(len(clean)) / rate
    return clean + 0.02 * noise(len(t), seed=seed) + 0.3 * np.sin(1.5 * t) + 0.05 * np.sin(2 * np.pi * 50 * t)


def rhythm_of(encode, intervals, **options):
    times = np.cumsum(intervals)
    return encode(ECG, 250, {"ii": dirty(ecg(times, times[-1] + 0.6))}, **options)


@pytest.mark.parametrize("per_minute", [32, 60, 130, 200])
@pytest.mark.parametrize("sign", [1, -1])
def test_every_beat_is_found_at_any_rate_and_polarity(encode, per_minute, sign):
    times = np.arange(0.5, 59.5, 60 / per_minute)
    lead = sign * dirty(ecg(times, 60, qt=0.38 * np.sqrt(60 / max(per_minute, 60)), p=0.1))
    evidence = encode(ECG, 250, {"ii": lead}, all_events=True)
    assert spans(evidence, "beat")[:, 0] == approx(times + 0.03, abs=0.02)
    assert labels(evidence)["heart_rate"] == approx(per_minute, abs=0.5)


def test_a_t_wave_taller_than_the_qrs_is_no_beat(encode):
    times = np.arange(0.5, 59.5, 1.0)
    lead = dirty(ecg(times, 60, qt=0.46, t_wave=1.5))
    assert labels(encode(ECG, 250, {"ii": lead}))["beats"] == len(times)


def test_microvolts_give_the_same_as_millivolts(encode):
    lead = dirty(ecg(np.arange(0.5, 29.5, 0.8), 30))
    assert labels(encode(SINGLE_LEAD, 250, {"ecg": 1000 * lead})) == approx(
        labels(encode(ECG, 250, {"ii": lead}))
    )


def test_variability_is_that_of_the_intervals_and_ignores_a_premature_beat(encode):
    normal = 0.9 + 0.05 * np.sin(np.arange(200) * 1.2)
    found = labels(rhythm_of(encode, np.insert(normal, 100, [0.55, 1.25])))
    assert found["sdnn"] == approx(1000 * normal.std(), abs=1.5)
    assert found["rmssd"] == approx(1000 * np.sqrt(np.mean(np.diff(normal) ** 2)), abs=1.5)
    assert found["premature_beats"] == approx(0.5, abs=0.01)
    assert found["irregular_time"] == 0


def test_fibrillation_is_irregular_and_bigeminy_is_not(encode):
    chaos = np.random.default_rng(1).lognormal(np.log(0.7), 0.2, 1200)
    evidence = rhythm_of(encode, np.concatenate([np.full(1000, 0.84), chaos]), all_events=True)
    assert labels(evidence)["irregular_time"] == approx(50, abs=8)
    assert spans(evidence, "irregular")[0, 0] == approx(840, abs=20)
    bigeminy = labels(rhythm_of(encode, np.tile([0.55, 1.15], 60)))
    assert bigeminy["irregular_time"] == 0 and bigeminy["premature_beats"] == approx(50, abs=1)
    assert "sdnn" not in bigeminy


def test_a_pause_is_reported_and_a_gap_is_not(encode):
    times = np.delete(np.arange(0.5, 119.5, 0.8), [30, 31, 32])
    lead = dirty(ecg(times, 120))
    lead[during(clock(120, 250), [(62, 88)])] = np.nan
    evidence = encode(ECG, 250, {"ii": lead}, all_events=True)
    found, beats = labels(evidence), spans(evidence, "beat")[:, 0]
    assert spans(evidence, "pause") == approx(np.array([[23.73, 26.93]]), abs=0.02)
    assert found["longest_rr"] == approx(3.2, abs=0.02) and found["analysed_time"] <= 94
    assert not np.any((beats > 62) & (beats < 88))


def test_another_lead_fills_in_while_one_is_off(encode):
    times = np.arange(0.5, 119.5, 0.8)
    first, second = dirty(ecg(times, 120)), dirty(-0.5 * ecg(times, 120), seed=1)
    first[10000:20000] = 0.4 * noise(10000)
    found = labels(encode(ECG, 250, {"ii": first, "v": second}))
    assert found["beats"] == approx(len(times), abs=2)  # One may be lost or gained at each change of lead.
    assert found["analysed_time"] > 119 and found["longest_rr"] == approx(0.8, abs=0.02)


def twelve_leads(times, axis=45, st=0.0, **shape):
    gains = {
        name: np.cos(np.radians(angle - axis)) * (0.866 if "a" in name else 1)
        for name, angle in LIMB_ANGLES.items()
    }
    gains |= {"V1": -1.2, "V2": -0.6, "V3": 0.5, "V4": 1.0, "V5": 1.5, "V6": 1.1}
    wander = 0.2 * np.sin(1.1 * clock(10, 500))
    return {
        name: gain * ecg(times, 10, 500, st=st * (name == "V4"), **shape)
        + wander
        + 0.01 * noise(5000, seed=seed)
        for seed, (name, gain) in enumerate(gains.items())
    }


@pytest.mark.parametrize(
    ("cycle", "pr", "qrs", "qt", "axis", "st"),
    [(1.0, 0.16, 0.09, 0.4, 45, 0), (1.2, 0.26, 0.15, 0.52, -60, 0.2), (0.55, 0.13, 0.07, 0.33, 120, -0.15)],
)
def test_intervals_axis_and_st_level(encode, cycle, pr, qrs, qt, axis, st):
    found = labels(
        encode(TWELVE, 500, twelve_leads(np.arange(0.4, 9.6, cycle), axis, st, pr=pr, qrs=qrs, qt=qt))
    )
    assert [found["pr"], found["qrs"], found["qt"]] == approx([1000 * pr, 1000 * qrs, 1000 * qt], abs=20)
    assert found["qtc"] == approx(found["qt"] / np.cbrt(cycle), abs=1)
    assert found["qrs_axis"] == approx(axis, abs=3)
    assert found["sokolow_lyon"] == approx(2.7, abs=0.1)
    assert [found["st_level", "V4"], found["st_level", "V5"]] == approx([st, 0], abs=0.03)


def test_no_pr_without_p_waves_and_no_value_for_a_flat_lead(encode):
    leads = twelve_leads(np.cumsum(np.random.default_rng(0).uniform(0.6, 1.1, 11)), p=0)
    leads = {name: lead + 0.05 * np.sin(2 * np.pi * 6.3 * clock(10, 500)) for name, lead in leads.items()}
    evidence = encode(TWELVE, 500, leads | {"V1": np.zeros(5000)})
    assert not {"pr", "sokolow_lyon", ("st_level", "V1")} & labels(evidence).keys()
    assert "qrs" in labels(evidence) and "V1: the signal is flat." in evidence.notes


def test_a_noisy_or_broken_lead_gives_no_value_and_spoils_no_other(encode):
    leads = twelve_leads(np.arange(0.4, 9.6, 0.9))
    clean = labels(encode(TWELVE, 500, leads))
    leads["V2"], leads["V3"][:2400] = 3 * noise(5000, "pink"), np.nan
    found = labels(encode(TWELVE, 500, leads))
    assert clean.keys() - found.keys() == {("st_level", "V2"), ("st_level", "V3")}
    assert found == approx({name: clean[name] for name in found}, abs=4)


def test_time_under_65_counts_hypotension_but_no_gap_flush_or_zeroing(encode):
    t, wave = clock(600, 125), pulse_wave(75, 600)
    low = during(t, [(400, 520)])
    pressure = np.where(low, 40 + 35 * wave, 70 + 50 * wave) + 0.3 * noise(len(t))
    pressure[during(t, [(60, 90)])] = np.nan
    pressure[during(t, [(150, 156)])] = 300
    pressure[during(t, [(200, 224)])] = 0.3 * noise(3000)
    evidence = encode(ABP, 125, {"ABP": pressure})
    found = labels(evidence)
    assert [found["systolic"], found["diastolic"], found["pulse_rate"]] == approx([120, 70, 75], abs=1)
    assert found["minutes_under_65"] == approx(2, abs=0.04)
    assert found["time_under_65"] == approx(100 * 120 / 540, abs=1)
    assert found["mean_pressure_lowest"] == approx(40 + 35 * wave.mean(), abs=0.5)
    assert found["area_under_65"] == approx(2 * (25 - 35 * wave.mean()), abs=1)
    assert found["mean_pressure_last"] == approx(pressure[t > 300].mean(), abs=0.5)
    assert spans(evidence, "hypotension") == approx(np.array([[400, 520]]), abs=2)


@pytest.mark.parametrize("per_minute", [35, 70, 180])
def test_a_dicrotic_wave_is_no_pulse(encode, per_minute):
    wave = pulse_wave(per_minute, 60, 100) + 0.5 * np.sin(1.3 * clock(60, 100)) + 0.01 * noise(6000)
    found = labels(encode(PPG, 100, {"pleth": wave}))
    assert found["pulse_rate"] == approx(per_minute, abs=1) and found["uneven_pulses"] < 5


def test_each_line_has_its_own_mean(encode):
    wave, breath = pulse_wave(80, 100), synthetic.breathing(12, 100, 125)
    lines = {
        "CVP": 8 + 2 * breath,
        "PAP": 12 + 20 * wave,
        "ICP": np.where(clock(100, 125) < 70, 10, 28) + 4 * wave,
    }
    found = labels(encode(VENOUS, 125, lines))
    assert found["mean_pressure", "CVP"] == approx(8, abs=0.1)
    assert [found["systolic", "PAP"], found["diastolic", "PAP"]] == approx([32, 12], abs=0.5)
    assert found["time_over_22", "ICP"] == 30
