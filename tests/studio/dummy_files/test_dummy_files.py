import gzip
from datetime import UTC, datetime

import numpy as np
import pytest
import vitaldb
import wfdb
from scipy import signal
from wfdb import processing

from medomni.core.families.conformance import problems
from medomni.core.families.probe import probe
from medomni.core.families.reading import read, source_files
from medomni.core.families.registry import list_families
from medomni.core.families.staging import stage
from medomni.studio.preview.dummy_files import (
    TRACKS,
    Patient,
    write_bedside,
    write_family,
    write_psg,
    write_vital,
)
from tests.core.families.sources import ABP, CVP, ECG, PPG, contents

IN_USE = {id_: family for id_, family in list_families().items() if family.status != "deprecated"}
CANARY = "CANARY7f3a"
START = datetime(2031, 7, 9, 22, 15)


def all_bytes(path):
    data = b"".join(file.read_bytes() for file in source_files(path))
    return gzip.decompress(data) if path.suffix == ".vital" else data


@pytest.mark.parametrize("family", IN_USE)
def test_each_family_conforms_is_seeded_and_stages_without_its_identifiers(tmp_path, family):
    def write(folder, patient, start=START):
        seconds = 30 if IN_USE[family].kind == "signals" else None
        return write_family(family, tmp_path / folder / "s12345", patient, seconds, start)

    path = write("a", Patient(1, 1.5, CANARY))
    assert problems(family, path) == []
    assert all_bytes(path) == all_bytes(write("b", Patient(1, 1.5, CANARY)))
    if IN_USE[family].kind == "table":
        assert len(read(family, path).rows) > 0
        return
    assert CANARY.encode() in all_bytes(path)
    staged = stage(family, path, tmp_path / "staged", "0")
    assert problems(family, staged.path) == []
    anonymous = write("c", Patient(1, 1.5), datetime(2005, 1, 2)).absolute()
    assert contents(staged) == contents(stage(family, anonymous, tmp_path / "other", "0"))
    assert b"s12345" not in all_bytes(staged.path)


@pytest.mark.parametrize(
    ("write", "name", "count"),
    [(write_vital, "a.vital", 6), (write_psg, "a.h5", 13), (write_bedside, "a", 6)],
)
def test_a_raw_recording_supplies_its_families(tmp_path, write, name, count):
    path = write(tmp_path / name, Patient(2, 0, CANARY), 20, START)
    found = probe(path, IN_USE)
    start = START.replace(tzinfo=UTC) if name.endswith(".vital") else START  # Only that format states a zone.
    assert (found.start, round(found.duration), len(found.supplies)) == (start, 20, count)
    assert CANARY.encode() in all_bytes(path)
    for family in found.supplies:
        staged = stage(family, path, tmp_path / family, "0", until=15)
        assert problems(family, staged.path) == []
        assert CANARY.encode() not in all_bytes(staged.path)


def test_vitaldb_reads_the_vital_file(tmp_path):
    path = write_vital(tmp_path / "a.vital", Patient(1, 0, CANARY), 10, silent_for=100)
    file = vitaldb.VitalFile(str(path))
    assert file.get_track_names() == [*TRACKS, "EVENT"]
    expected = file.to_numpy(["SNUADC/ART"], 1 / 500)[:, 0]
    channel = read(ABP, path).channels["ART"]
    assert channel.start == 100 and np.isnan(expected[:50_000]).all()
    np.testing.assert_array_equal(channel.values, expected[50_000:])
    assert stage(CVP, path, tmp_path, "0").start == 100


def test_wfdb_reads_the_bedside_record(tmp_path):
    path = write_bedside(tmp_path / "81739927", Patient(1), 200, START)
    record = wfdb.rdrecord(str(path.with_suffix("")), smooth_frames=False)
    for family, name, source in ((ECG, "ii", "II"), (ABP, "ABP", "ABP"), (PPG, "pleth", "Pleth")):
        expected = record.e_p_signal[record.sig_name.index(source)]
        np.testing.assert_array_equal(read(family, path).channels[name].values, expected)
    numerics = read("numeric-observation", tmp_path / "81739927n.csv.gz").series["HR"]
    assert numerics.seconds == pytest.approx([0, 60, 120], abs=0.01)


def test_a_longer_recording_begins_with_the_shorter_one(tmp_path):
    short, long = (write_vital(tmp_path / f"{seconds}.vital", Patient(4, 1), seconds) for seconds in (20, 45))
    for family in (ABP, ECG, PPG, "capnography-mmhg"):
        one, other = (stage(family, path, tmp_path / path.stem, "0", until=20) for path in (short, long))
        assert contents(one) == contents(other)


def intervals(values):
    return np.diff(processing.xqrs_detect(values, 200, verbose=False)) / 200


def episodes(present):
    return np.count_nonzero(np.diff(present.astype(int)) == 1)


def envelope(values, size):
    return np.convolve(np.abs(values), np.ones(size) / size, "valid")


def slow_power(values):
    hertz, power = signal.welch(values, 200, nperseg=800)
    return power[hertz < 2].sum() / power.sum()


# The family, its length, a measure of its first channel, and the measure's range when well and when ill.
PLANTED = [
    ("ecg-1lead-200hz-uv", 40, lambda x: 60 / intervals(x / 1000).mean(), (50, 68), (85, 108)),
    (
        "ecg-1lead-200hz-uv",
        40,
        lambda x: (rr := intervals(x / 1000)).std() / rr.mean(),
        (0, 0.04),
        (0.08, 0.2),
    ),
    (ABP, 60, np.mean, (82, 105), (52, 72)),
    (CVP, 60, np.mean, (3, 7), (10, 14)),
    (PPG, 60, lambda x: len(signal.find_peaks(x, prominence=0.2)[0]), (50, 68), (85, 108)),
    ("capnography-mmhg", 60, np.max, (39, 45), (30, 36)),
    ("resp-impedance-62hz-ohm", 60, lambda x: len(signal.find_peaks(x, prominence=1)[0]), (9, 14), (17, 22)),
    ("spo2-series-10hz-pct", 1800, lambda x: episodes(x < np.median(x) - 3), (0, 2), (15, 25)),
    ("resp-flow", 1800, lambda x: episodes(envelope(x, 200) < 0.05), (0, 2), (15, 25)),
    ("emg-limb-200hz-uv", 1800, lambda x: episodes(x.reshape(-1, 200).std(1) > 10), (0, 2), (18, 26)),
    ("eeg-sleep-6ch-200hz-uv", 600, slow_power, (0.7, 0.9), (0.3, 0.7)),
    ("cgm-5min-mgdl", None, np.mean, (85, 110), (145, 185)),
    ("numeric-observation", None, np.sum, (8000, 14000), (1500, 5000)),
    ("retinal-heightmap-surfaces-f32", None, lambda x: (x[-1] - x[0]).mean() * 6, (295, 320), (235, 260)),
    ("octa-enface-slab-mono8-2d", None, lambda x: (x > 110).mean(), (0.4, 0.55), (0.2, 0.35)),
]


@pytest.mark.parametrize(("family", "seconds", "measure", "well", "ill"), PLANTED)
def test_severity_plants_a_signal_that_can_be_measured(tmp_path, family, seconds, measure, well, ill):
    for seed in (1, 2):
        for severity, (low, high) in ((-1.5, well), (1.5, ill)):
            content = read(family, write_family(family, tmp_path / "a", Patient(seed, severity), seconds))
            traces = getattr(content, "channels", None) or getattr(content, "series", {"": content})
            assert low <= measure(next(iter(traces.values())).values) <= high
