from pathlib import Path

import edfio
import numpy as np
import pytest
from pytest import approx

from medomni.perception.encoder import Job
from medomni.perception.encoders.signals.reporting import Report
from medomni.perception.encoders.signals.sleep import report_night
from tests.perception.signals.reading import (
    BELTS,
    CHIN,
    CO2,
    EYES,
    FLOW,
    IMPEDANCE,
    LIMBS,
    POSITION,
    PSG,
    PULSE,
    SLEEP,
    SNORE,
    SPO2,
    labels,
    spans,
)
from tests.perception.signals.synthetic import breathing, bursts, clock, during, ecg, noise, pulse_wave


@pytest.mark.parametrize("per_minute", [5, 14, 45])
def test_breathing_rate_under_drift_and_heartbeat(encode, per_minute):
    t = clock(300, 20)
    wave = breathing(per_minute, 300) + t / 30 + 0.2 * np.sin(2 * np.pi * 1.3 * t)
    found = labels(encode(IMPEDANCE, 20, {"Resp": wave}))
    assert found["breathing_rate", "Resp"] == approx(per_minute, abs=0.3)
    assert found["apnoea_like_index", "Resp"] == found["reduced_breathing_index", "Resp"] == 0


def test_apnoeas_are_counted_but_no_short_stop_gap_or_lost_sensor(encode):
    stops, shallow = [(200, 220), (400, 412), (600, 660)], [(800, 824)]
    wave = breathing(15, 1800, stops=[*stops, (300, 306), (1200, 1440)], shallow=shallow)
    wave[during(clock(1800, 20), [(1000, 1030)])] = np.nan
    evidence = encode(FLOW, 20, {"thermistor": wave})
    found = labels(evidence)
    hours = found["analysed_time", "thermistor"] / 3600
    assert hours == approx(1530 / 3600, abs=0.01)
    assert spans(evidence, "apnoea_like") == approx(np.array(stops), abs=1.5)
    assert found["reduced_breathing_index", "thermistor"] == approx(4 / hours, abs=0.01)


def test_severe_apnoea_is_not_taken_for_noise_and_its_list_is_short_by_default(encode):
    stops = [(start, start + 36) for start in range(20, 1180, 60)]
    wave = {"nasal-pressure": breathing(15, 1200, stops=stops)}
    evidence = encode(FLOW, 20, wave)
    assert labels(evidence)["apnoea_like_index", "nasal-pressure"] == approx(60, abs=0.1)
    assert len(evidence.outputs.events) == 5 and "5 longest of 20" in evidence.notes[0]
    assert len(spans(encode(FLOW, 20, wave, all_events=True), "apnoea_like")) == 20


def test_belts_that_move_against_each_other(encode):
    thorax = breathing(15, 400)
    abdomen = np.where(during(clock(400, 20), [(100, 200)]), -thorax, thorax)
    assert labels(encode(BELTS, 20, {"thorax": thorax, "abdomen": abdomen}))["paradoxical_time"] == approx(
        25, abs=3
    )


def test_a_dead_channel_costs_a_sleep_study_only_its_own_values(encode):
    channels = {
        "ecg": ecg(np.arange(0.5, 119.5, 0.8), 120, 200) + 0.01 * noise(24000),
        "pleth": pulse_wave(75, 120, 200),
        "thx": breathing(12, 120, 200),
        "abd": np.zeros(24000),
    }
    evidence = encode(PSG, 200, channels)
    found = labels(evidence)
    rates = [found["heart_rate", "ecg"], found["pulse_rate", "pleth"], found["breathing_rate", "thx"]]
    assert rates == approx([75, 75, 12], abs=0.2)
    assert evidence.notes == ("abd: the signal is flat.",) and "paradoxical_time" not in found


def test_capnogram(encode):
    t = clock(600, 20)
    exhaled = np.interp(t % 5, [0, 0.3, 3, 3.3, 5], [0, 0.9, 1, 0, 0]) * ~during(t, [(100, 125)])
    wave = 2 + np.where(t < 450, 36, 53) * exhaled + 0.1 * noise(len(t))
    evidence = encode(CO2, 20, {"etco2-waveform": wave, "transcutaneous": 40 + t / 60})
    found = labels(evidence)
    assert [found[name, "etco2-waveform"] for name in ("co2", "inspired_co2", "breathing_rate")] == approx(
        [38, 2, 12], abs=0.5
    )
    assert found["time_over_50", "etco2-waveform"] == approx(25, abs=1.5)
    assert spans(evidence, "apnoea_like") == approx(np.array([[98.3, 125]]), abs=1.5)
    assert found["co2", "transcutaneous"] == approx(45, abs=0.1)


def test_desaturations_by_depth_without_probe_faults_or_slow_drift(encode):
    t = clock(3600, 10)
    saturation = np.interp(t, [0, 2400, 3000, 3600], [96, 96, 92, 96])
    for number, depth in enumerate([2, 3, 3, 4, 5, 10]):
        saturation -= depth * np.interp(t - 200 * (number + 1), [0, 20, 30, 40], [0, 1, 1, 0])
    saturation = np.rint(saturation)
    under = np.sum(saturation < 90) / 600
    saturation[during(t, [(1600, 1700)])] = 0
    saturation[during(t, [(1900, 1902)])] = 70
    found = labels(encode(SPO2, 10, {"spo2": saturation}))
    hours = found["analysed_time"] / 3600
    assert hours == approx(3490 / 3600, abs=0.003)
    assert [found["odi_3"], found["odi_4"]] == approx([5 / hours, 3 / hours], abs=0.01)
    assert found["spo2_lowest"] == 86 and found["minutes_under_90"] == approx(under, abs=0.03)


def test_pulse_rises(encode):
    t = clock(1800, 10)
    found = labels(encode(PULSE, 10, {"pulse": 60 + np.interp(t % 180, [60, 70, 90], [0, 12, 0])}))
    assert (found["pulse_rate"], found["pulse_rise_index"], found["time_over_100"]) == (60, 20, 0)


def test_positions_ignore_a_passing_turn(encode):
    codes = np.repeat([1.0, 3, 2, 1], [9000, 30, 4500, 4500])
    found = labels(encode(POSITION, 10, {"position": codes}))
    assert found == {
        ("time_in_position", "code 1"): 75,
        ("time_in_position", "code 2"): 25,
        "position_changes": 4,
        "analysed_time": 1800,
    }


def test_chin_tone_and_bursts(encode):
    found = labels(
        encode(
            CHIN, 200, {"chin1-chin2": bursts([(50, 51), (200, 203), (400, 400.5)], 600, rest=4, strength=40)}
        )
    )
    assert found["tone"] == approx(4, rel=0.1) and found["burst_index"] == 18


def test_periodic_leg_movements(encode):
    periodic = [(start, start + 2) for start in range(30, 180, 30)]
    left = bursts([*periodic, (300, 300.2), (350, 365), (500, 501)], 600)
    right = bursts([(start + 1, end + 1) for start, end in periodic], 600)
    evidence = encode(LIMBS, 200, {"leg-left": left, "leg-right": right})
    found = labels(evidence)
    assert (found["movement_index", "leg-left"], found["movement_index", "leg-right"]) == (36, 30)
    assert (found["leg_movement_index"], found["periodic_leg_movement_index"]) == (36, 30)
    assert spans(evidence, "periodic_series") == approx(np.array([[30, 152]]), abs=0.3)


def test_snores_come_at_the_pace_of_breathing(encode):
    sounds = [(start, start + 1) for start in (*range(100, 220, 4), 400, 500)]
    found = labels(encode(SNORE, 200, {"snore": bursts(sounds, 600)}))
    assert found["snore_index"] == 180 and found["snoring_time"] == approx(19.5, abs=0.2)


def test_only_opposed_and_brisk_deflections_are_eye_movements(encode):
    t = clock(300, 200)

    def deflections(times):
        return sum(np.interp(t - time, [0, 0.15, 3], [0, 120, 0]) for time in times)

    eyes = deflections(range(35, 85, 5)) + 60 * np.sin(1.2 * (t - 200)) * (t > 200)
    brain = deflections([120, 150]) + 10 * noise(len(t), "pink")
    found = labels(
        encode(EYES, 200, {"e1-m2": brain + eyes, "e2-m1": brain - eyes + 2 * noise(len(t), seed=1)})
    )
    assert (found["rapid_eye_movement_index"], found["eye_active_time"]) == (120, 20)


def test_a_hypnogram_is_summed_up_and_no_latency_crosses_a_gap():
    def summary(*runs):
        report = Report(Job(Path(), ""))
        report_night(report, np.repeat(*zip(*runs, strict=True)))
        return {label.label: label.value for label in report.labels}

    night = [("WAKE", 20), ("N1", 10), ("N2", 40), ("WAKE", 6), ("N3", 30), ("REM", 20), ("WAKE", 74)]
    assert summary(*night) == {
        "total_sleep_time": 50, "sleep_efficiency": 50, "n1_share": 10, "n2_share": 40, "n3_share": 30,
        "rem_share": 20, "wake_after_sleep_onset": 3, "awakenings": 1, "sleep_latency": 10,
        "rem_latency": 43,
    }  # fmt: skip
    broken = summary(("", 4), *night[:3], ("", 4), *night[3:])
    assert broken["sleep_efficiency"] == 50 and not {"sleep_latency", "rem_latency"} & broken.keys()


@pytest.mark.slow
def test_staging_is_yasas_own_and_the_card_admits_its_errors_on_a_waking_person(gateway, real_data):
    yasa, mne = pytest.importorskip("yasa"), pytest.importorskip("mne")
    path = real_data / "sleep-edf/short_psg.edf"
    evidence = gateway.encode(SLEEP, "sleep-edf/short_psg.edf", {"all_events": True})
    eeg = edfio.read_edf(path).get_signal("EEG Fpz-Cz").data
    own = yasa.SleepStaging(mne.io.RawArray([eeg / 1e6], mne.create_info(["x"], 100, "eeg")), "x").predict()
    assert labels(evidence)["confidence"] == approx(100 * own.proba.max(axis=1).mean(), abs=0.2)
    awake = during(np.arange(15, 300, 30), spans(evidence, "wake"))
    assert awake.tolist() == (own.hypno == "WAKE").tolist()
    assert f"took {np.sum(~awake)} of 10 epochs for sleep" in " ".join(gateway.card(SLEEP).limits)
