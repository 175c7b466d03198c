import gzip
import struct

import edfio
import h5py
import numpy as np
import pytest
import wfdb

from medomni.core.errors import MedOmniError
from medomni.core.families import staging
from medomni.core.families.conformance import problems
from medomni.core.families.data import Channel, UnreadableFile
from medomni.core.families.probe import probe
from medomni.core.families.reading import read
from medomni.core.families.resampling import resample
from medomni.core.families.staging import NotConverted, stage, why_not
from medomni.core.storage.cache import Cache
from tests.core.families import sources
from tests.core.families.sources import ABP, CVP, ECG, FLOW, LIMB, contents, to_edf, to_vital, to_wfdb


def test_segments_with_different_gains_and_mixed_rates(tmp_path):
    ecg, pressure = np.sin(np.arange(4000) / 20).round(1), np.arange(1000) % 50 + 60.0
    for number, gain in enumerate((10, 200)):
        parts = {"II": ecg[number * 2000 :][:2000], "ABP": pressure[number * 500 :][:500]}
        to_wfdb(tmp_path, parts, 125, ["mV", "mmHg"], name=f"s{number}", gain=gain, per_frame=[4, 1])
    (tmp_path / "l.hea").write_text("l 2 125 0\n~ 0x4 3/mV 16 0 0 0 0 II\n~ 0 3/mmHg 16 0 0 0 0 ABP\n")
    (tmp_path / "r.hea").write_text("r/3 2 125 1000\nl 0\ns0 500\ns1 500\n")
    lead = read(ECG, tmp_path / "r.hea").channels["ii"]
    assert lead.rate_hz == 500
    np.testing.assert_allclose(lead.values, ecg)
    staged = stage(ABP, tmp_path / "r.hea", tmp_path / "out", "0", until=6)
    np.testing.assert_array_equal(
        wfdb.rdrecord(str(staged.path.with_suffix(""))).p_signal[:, 0], pressure[:750]
    )


@pytest.mark.parametrize(("fmt", "dtype"), [(1, "<f4"), (2, "<f8"), (3, "i1"), (5, "<i2"), (7, "<i4")])
def test_a_signed_track_stays_negative(tmp_path, fmt, dtype):
    path = to_vital(tmp_path, {"CVP": np.full(250, -3.0)}, 125, "mmHg", dtype=dtype, fmt=fmt)
    assert read(CVP, path).channels["CVP"].values.tolist() == [-3] * 250


@pytest.mark.parametrize(("family", "name"), [(CVP, "CVP"), (sources.PPG, "pleth")])
def test_a_negative_reading_taken_as_unsigned_is_flagged(tmp_path, family, name):
    values = np.full(250, 5.0)
    values[7] = 2**32 - 3
    signals = read(family, to_vital(tmp_path, {name: values}, 125, "mmHg"))
    assert np.flatnonzero(np.isnan(signals.channels[name].values)).tolist() == [7]
    assert "1 implausible values, such as 4.29e+09" in signals.notes[0]


def test_the_filler_of_a_packed_vital_file_is_a_gap(tmp_path):
    values = np.repeat([1, np.nan, 2], 100)
    path = to_vital(tmp_path, {"pleth": values}, 100, "", dtype="<i2", fmt=5, packed=True)
    np.testing.assert_array_equal(read(sources.PPG, path).channels["pleth"].values, values)


def test_a_scale_replaces_the_unit_and_is_not_applied_twice(tmp_path):
    path = to_vital(tmp_path, {"P2": np.full(500, 10.0)}, 500, "cmH2O")
    for scale in (None, {"Monitor/P2": 0.735559}):
        staged = stage(CVP, path, tmp_path / "out", "0", channels={"Monitor/P2": "CVP"}, scale=scale)
        np.testing.assert_allclose(read(CVP, staged.path).channels["CVP"].values, 7.35559, atol=3e-4)
    assert set(probe(path, [ABP, CVP], {"Monitor/P2": "CVP"}).supplies) == {CVP}


def test_units_are_converted_or_refused(tmp_path):
    micro = to_edf(tmp_path, {"ECG II": np.full(250, 300.0)}, 250, "uV")
    np.testing.assert_allclose(read(ECG, micro).channels["ii"].values, 0.3)
    assert problems(ECG, micro) == ["Its format is edf, not wfdb.", "ECG II is in uV, not mV."]
    assert "does not convert to mmHg" in why_not(ABP, to_wfdb(tmp_path, {"ABP": np.ones(250)}, 125, "NU"))


@pytest.mark.parametrize(("source", "target"), [(500, 125), (62.5, 20), (360, 250), (124.945, 100)])
def test_resampling_keeps_the_band_and_removes_what_would_alias(source, target):
    def through(hertz):
        values = np.sin(2 * np.pi * hertz * np.arange(round(20 * source)) / source)
        return resample(Channel("x", source, values, ""), target).values[3 * target : 17 * target]

    times = np.arange(3 * target, 17 * target) / target
    np.testing.assert_allclose(through(0.35 * target), np.sin(2 * np.pi * 0.35 * target * times), atol=1e-3)
    assert np.abs(through(0.52 * target)).max() < 1e-3


def test_gaps_stay_gaps_in_edf(tmp_path):
    values = np.full(5000, 40.0)
    values[1000:1500] = values[3001] = np.nan
    staged = stage(LIMB, to_wfdb(tmp_path, {"lat": values}, 500, "uV"), tmp_path / "out", "0")
    channel = read(LIMB, staged.path).channels["leg-left"]
    assert np.flatnonzero(np.isnan(channel.values)).tolist() == [*range(400, 600), 1200]
    assert set(channel.values[~np.isnan(channel.values)]) == {40}
    assert edfio.read_edf(staged.path).annotations[0] == (2, 1, "BAD_gap leg-left")


def test_an_interrupted_edf_keeps_its_clock(tmp_path):
    signal = edfio.EdfSignal(np.repeat([1.0, 2, 3], 20), 20, label="ptaf", physical_range=(-32768, 32767))
    data = edfio.Edf([signal], annotations=[]).to_bytes()
    (tmp_path / "a.edf").write_bytes(data.replace(b"EDF+C", b"EDF+D").replace(b"+2\x14\x14", b"+5\x14\x14"))
    values = read(FLOW, tmp_path / "a.edf").channels["nasal-pressure"].values
    np.testing.assert_array_equal(values, np.repeat([1, 2, np.nan, np.nan, np.nan, 3], 20))
    assert stage(FLOW, tmp_path / "a.edf", tmp_path, "0", until=4).end == 2


@pytest.mark.parametrize(
    "size", [digit * 10.0**power for power in range(-2, 7) for digit in (1.1, 3, 6)][:-2]
)
def test_edf_holds_values_of_any_size(tmp_path, size):
    values = np.append(np.linspace(-size, size, 39), 0)
    staged = stage(FLOW, to_vital(tmp_path, {"ptaf": values}, 20, "", dtype="<f8", fmt=2), tmp_path, "0")
    stored = edfio.read_edf(staged.path).signals[0].data
    np.testing.assert_allclose(stored, values, rtol=0, atol=max(4e-5 * size, 6e-6))
    assert read(FLOW, staged.path).channels["nasal-pressure"].values[-1] == 0


def test_a_long_edf_reads_as_its_parts_do(tmp_path):
    path = to_edf(tmp_path, {"lat": np.random.default_rng(0).uniform(-300, 300, 300_000)}, 200, "uV")
    whole = read(LIMB, path).channels["leg-left"].values
    np.testing.assert_allclose(whole, edfio.read_edf(path).signals[0].data, atol=1e-6)
    np.testing.assert_array_equal(whole[:2000], read(LIMB, path, until=10).channels["leg-left"].values)


def test_a_faint_signal_gets_a_smaller_unit(tmp_path):
    staged = stage(FLOW, to_vital(tmp_path, {"ptaf": np.full(20, 3e-6)}, 20, "V"), tmp_path, "0")
    channel = read(FLOW, staged.path).channels["nasal-pressure"]
    assert (channel.values[0], channel.unit) == (3, "uV")


def test_codes_are_held_and_never_interpolated(tmp_path):
    family = "body-position-code-10hz"
    staged = stage(family, to_edf(tmp_path, {"Position": np.array([1.0, 4, 2])}, 1, ""), tmp_path, "0")
    assert read(family, staged.path).channels["position"].values.tolist() == [1] * 10 + [4] * 10 + [2] * 10


@pytest.mark.parametrize("suffix", [".hea", ".edf", ".h5", ".vital", ".dcm", ".png", ".json", ".csv", ".xyz"])
@pytest.mark.parametrize("data", [b"", b"\x00\xffnot a recording\n" * 40])
def test_a_damaged_file_gives_a_reason(tmp_path, suffix, data):
    family = {
        ".dcm": "fundus-faf-mono8-2d",
        ".png": "cxr-radiograph-2d",
        ".json": sources.CGM,
        ".csv": sources.CGM,
    }
    path = tmp_path / f"bad{suffix}"
    path.write_bytes(data)
    outcome = stage(family.get(suffix, ABP), path, tmp_path / "out", "0")
    assert path.name in outcome.reason
    assert list((tmp_path / "out").iterdir()) == []


def test_a_cut_off_download_is_not_taken_for_a_short_recording(tmp_path):
    path = to_vital(tmp_path, {"ART": np.random.default_rng(0).uniform(50, 90, 5000)}, 125, "mmHg")
    path.write_bytes(path.read_bytes()[:5000])
    assert "whole" in why_not(ABP, path)


def test_a_cut_off_edf_serves_only_the_span_that_it_still_holds(tmp_path):
    path = to_edf(tmp_path, {"lat": np.ones(2000)}, 200, "uV")
    path.write_bytes(path.read_bytes()[:-1000])
    assert "shorter than its header" in why_not(LIMB, path, until=8)
    assert why_not(LIMB, path, until=7) is None


def test_a_fault_is_told_from_a_file_with_nothing_to_give(tmp_path):
    path = to_wfdb(tmp_path, {"ABP": np.ones(500), "II": np.ones(500)}, 125, "mmHg")
    outcomes = [
        stage(family, path, tmp_path, "0", until=until) for family, until in ((ABP, 0), (CVP, 2), (ECG, 2))
    ]
    path.with_suffix(".dat").write_bytes(bytes(8))
    outcomes.append(stage(ABP, path, tmp_path, "0"))
    assert [outcome.faulty for outcome in outcomes] == [False, False, True, True]


@pytest.mark.parametrize(
    "first_line", ["record 1 125 500", "record 3 125 500", "record 2 125Hz 500", "record 2 -125 500"]
)
def test_a_header_that_would_put_samples_at_other_times_is_refused(tmp_path, first_line):
    path = to_wfdb(tmp_path, {"ABP": np.ones(500), "II": np.ones(500)}, 125, "mmHg")
    path.write_text("\n".join([first_line, *path.read_text().splitlines()[1:]]))
    assert "cannot be read" in why_not(ABP, path, until=1)


def test_differences_are_summed_from_the_start_of_the_record(tmp_path):
    (tmp_path / "r.hea").write_text("r 1 125 250\nr.dat 8 1/mmHg 8 0 0 0 0 ABP\n")
    (tmp_path / "r.dat").write_bytes(bytes([1] * 250))
    assert read(ABP, tmp_path / "r.hea", start=1).channels["ABP"].values.tolist() == list(range(126, 251))


def test_a_vital_track_that_is_declared_anew_takes_its_new_gain(tmp_path):
    def part(gain, second):
        names = b"\3\0\0\0ART\4\0\0\0mmHg"
        track = struct.pack("<HBB", 1, 1, 5) + names + struct.pack("<ffIfdd", 0, 0, 0, 125, gain, 0)
        record = struct.pack("<HdHI125h", 10, sources.ORIGIN + second, 1, 125, *[40] * 125)
        return b"".join(
            struct.pack("<BI", kind, len(body)) + body for kind, body in enumerate((track, record))
        )

    (tmp_path / "a.vital").write_bytes(
        gzip.compress(b"VITA\3\0\0\0\12\0" + bytes(10) + part(1, 0) + part(2, 1))
    )
    assert read(ABP, tmp_path / "a.vital").channels["ART"].values.tolist() == [40] * 125 + [80] * 125


def test_the_wrong_family_lists_what_the_file_has(tmp_path):
    with pytest.raises(UnreadableFile, match=r"no channel of abp.*It has: II"):
        read(ABP, to_wfdb(tmp_path, {"II": np.ones(9)}, 250, "mV"))


@pytest.mark.parametrize("fmt", ["16", "212"])
def test_a_header_with_no_length_and_a_micro_sign(tmp_path, fmt):
    path = to_wfdb(tmp_path, {"II": np.full(500, 8.0)}, 250, "uV", fmt=fmt)
    path.write_text(f"record 1 250\nrecord.dat {fmt} 100/µV 12 0 0 0 0 II\n", encoding="utf-8")
    assert read(ECG, path, until=1).channels["ii"].values.tolist() == [0.008] * 250


def test_a_short_signal_file_or_one_in_another_folder_is_refused(tmp_path):
    path = to_wfdb(tmp_path, {"ABP": np.ones(500)}, 125, "mmHg")
    path.with_suffix(".dat").write_bytes(bytes(600))
    assert "shorter than its header" in why_not(ABP, path)
    assert why_not(ABP, path, until=2) is None
    path.write_text(path.read_text().replace("record.dat", "../record.dat"))
    assert "not a line of a header" in why_not(ABP, path)


def test_hdf5_does_not_reach_into_other_files(tmp_path):
    other = sources.to_hdf5(tmp_path, {"lat": np.ones(400)}, 200, "uV")
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["signals/lat"] = h5py.ExternalLink(str(other), "signals/lat")
    assert "stored elsewhere" in why_not(LIMB, tmp_path / "link.h5")


def test_a_header_that_claims_years_is_refused_at_once(tmp_path):
    to_wfdb(tmp_path, {"ABP": np.ones(125)}, 125, "mmHg", name="s")
    (tmp_path / "r.hea").write_text("r/2 1 125 9000000125\n~ 9000000000\ns 125\n")
    assert "shorter span" in why_not(ABP, tmp_path / "r.hea")


def test_the_cache_converts_once_and_sees_a_changed_signal_file(tmp_path, workspace, monkeypatch):
    source, cache, reads = to_wfdb(tmp_path, {"ABP": np.ones(250)}, 125, "mmHg"), Cache(workspace), []
    plain = stage(ABP, source, tmp_path / "plain", "0")
    monkeypatch.setattr(staging, "read", lambda *args, **options: reads.append(1) or read(*args, **options))
    first, second = (stage(ABP, source, tmp_path / name, "0", cache=cache) for name in "ab")
    assert (len(reads), contents(first)) == (1, contents(plain))
    assert first.path.samefile(second.path)
    assert isinstance(stage(ABP, source, tmp_path / "c", "0", until=0, cache=cache), NotConverted)
    source.with_suffix(".dat").write_bytes(np.full(250, 700, "<i2").tobytes())
    assert read(ABP, stage(ABP, source, tmp_path / "a", "0", cache=cache).path).channels["ABP"].values[0] == 7


def test_a_misspelt_cut_is_not_ignored(tmp_path):
    with pytest.raises(TypeError, match="untill"):
        stage(ABP, to_wfdb(tmp_path, {"ABP": np.ones(250)}, 125, "mmHg"), tmp_path, "0", untill=1)


def test_a_stem_cannot_leave_the_folder(tmp_path):
    with pytest.raises(MedOmniError, match="cannot name a staged file"):
        stage(ABP, tmp_path / "a.hea", tmp_path, "../x")
